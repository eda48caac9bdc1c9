"""A hint for programs that pass a stream of megabyte blocks through memory."""

from dfs.units import MIB


def reuse_freed_blocks() -> None:
    """Keep glibc from returning each freed block to the kernel, only to fault its pages in again.

    It holds on to twice the size of the largest block that it has seen freed. This one is
    never touched, so it costs nothing.
    """
    bytes(24 * MIB)
