"""Each node and master in a container, with an address and a volume of its own."""

from cluster.backends.docker.backend import DockerBackend

__all__ = ["DockerBackend"]
