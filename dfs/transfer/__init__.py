"""Between the filesystem and the world outside it: paths as people write them, put, get and sync."""
