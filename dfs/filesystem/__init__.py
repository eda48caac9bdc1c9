"""The Python API: an fsspec filesystem for `dfs://` addresses."""

from dfs.filesystem.filesystem import RackwiseFileSystem

__all__ = ["RackwiseFileSystem"]
