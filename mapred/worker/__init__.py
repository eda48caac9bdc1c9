"""The worker: runs attempts in warm task processes, and serves their runs to reducers."""
