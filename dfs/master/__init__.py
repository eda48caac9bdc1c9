"""The metadata master: `python -m dfs.master`."""
