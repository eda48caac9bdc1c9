"""What clients and chunkservers share: the replica format, writing down a chain, and verified reads."""
