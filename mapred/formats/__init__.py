"""Turns a range of a file into records, and columns into a file.

Importing this package loads neither pyarrow nor numpy: each format's module is loaded when it is used.
"""

from mapred.formats.errors import BadInput, BadOutput, Place
from mapred.formats.options import INPUT_FORMATS, OUTPUT_FORMATS, input_spec, output_spec
from mapred.formats.reading import Batch, can_split, probe, read, read_pieces
from mapred.formats.source import LocalSource, MemorySource, Piece, Source
from mapred.formats.writing import Column, Sink, Writer, open_writer, part_suffix

__all__ = [
    "INPUT_FORMATS",
    "OUTPUT_FORMATS",
    "BadInput",
    "BadOutput",
    "Batch",
    "Column",
    "LocalSource",
    "MemorySource",
    "Piece",
    "Place",
    "Sink",
    "Source",
    "Writer",
    "can_split",
    "input_spec",
    "open_writer",
    "output_spec",
    "part_suffix",
    "probe",
    "read",
    "read_pieces",
]
