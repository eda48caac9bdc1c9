"""The daemon that keeps a node's replicas. Run it with `python -P -m dfs.chunkserver`."""
