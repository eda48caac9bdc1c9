"""The job master: the threads, streams and storage around the pure scheduler."""
