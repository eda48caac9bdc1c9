from dfs.net.doorway import listen

__all__ = ["listen"]
