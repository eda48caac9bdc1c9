"""A live, read-only web page about a cluster, served from the machine of whoever asks for it."""
