"""WebHDFS, Hadoop's REST interface, in front of the filesystem."""

from dfs.gateway.application import Gateway

__all__ = ["Gateway"]
