"""Hadoop's settings: their old and new names, what they ask for, and those that are refused.

A setting that is not named here is harmless, and only reaches the tasks' environment.
"""

import enum
import re
from collections.abc import Collection, Mapping

from dfs.errors import InvalidRequest
from mapred.frontends.streaming.fields import KeyField, parse_key_fields
from mapred.task.ranges import MAX_REDUCERS

REDUCERS = "mapreduce.job.reduces"
PARTITIONER = "mapreduce.job.partitioner.class"
PARTITIONER_OPTIONS = "mapreduce.partition.keypartitioner.options"
INPUT_FORMAT = "mapreduce.job.inputformat.class"
OUTPUT_FORMAT = "mapreduce.job.outputformat.class"
MAP_KEY_FIELDS = "stream.num.map.output.key.fields"
MAX_SPLIT = "mapreduce.input.fileinputformat.split.maxsize"
MIN_SPLIT = "mapreduce.input.fileinputformat.split.minsize"
TIMEOUT_MS = "mapreduce.task.timeout"
JOB_NAME = "mapreduce.job.name"

_COMPARATOR = "mapreduce.job.output.key.comparator.class"
_COMPARATOR_OPTIONS = "mapreduce.partition.keycomparator.options"
_FIELD_SEPARATOR = "mapreduce.map.output.key.field.separator"
_INPUT_SEPARATOR = "mapreduce.input.keyvaluelinerecordreader.key.value.separator"
_OUTPUT_SEPARATOR = "mapreduce.output.textoutputformat.separator"
_LINES_PER_MAP = "mapreduce.input.lineinputformat.linespermap"
_COMPRESS = "mapreduce.output.fileoutputformat.compress"
_CODEC = "mapreduce.output.fileoutputformat.compress.codec"
_REDUCE_KEY_FIELDS = "stream.num.reduce.output.key.fields"

HADOOP_1_NAMES = {
    REDUCERS: "mapred.reduce.tasks",
    PARTITIONER: "mapred.partitioner.class",
    PARTITIONER_OPTIONS: "mapred.text.key.partitioner.options",
    INPUT_FORMAT: "mapred.input.format.class",
    OUTPUT_FORMAT: "mapred.output.format.class",
    MAX_SPLIT: "mapred.max.split.size",
    MIN_SPLIT: "mapred.min.split.size",
    TIMEOUT_MS: "mapred.task.timeout",
    JOB_NAME: "mapred.job.name",
    _COMPARATOR: "mapred.output.key.comparator.class",
    _COMPARATOR_OPTIONS: "mapred.text.key.comparator.options",
    _FIELD_SEPARATOR: "map.output.key.field.separator",
    _INPUT_SEPARATOR: "key.value.separator.in.input.line",
    _OUTPUT_SEPARATOR: "mapred.textoutputformat.separator",
    _LINES_PER_MAP: "mapred.line.input.format.linespermap",
    _COMPRESS: "mapred.output.compress",
    _CODEC: "mapred.output.compression.codec",
    "mapreduce.input.linerecordreader.line.maxlength": "mapred.linerecordreader.maxlength",
    "mapreduce.input.pathFilter.class": "mapred.input.pathFilter.class",
    "mapreduce.job.cache.archives": "mapred.cache.archives",
    "mapreduce.job.cache.files": "mapred.cache.files",
    "mapreduce.job.id": "mapred.job.id",
    "mapreduce.job.local.dir": "job.local.dir",
    "mapreduce.job.maps": "mapred.map.tasks",
    "mapreduce.job.output.group.comparator.class": "mapred.output.value.groupfn.class",
    "mapreduce.job.priority": "mapred.job.priority",
    "mapreduce.job.queuename": "mapred.job.queue.name",
    "mapreduce.job.user.name": "user.name",
    "mapreduce.map.input.file": "map.input.file",
    "mapreduce.map.input.length": "map.input.length",
    "mapreduce.map.input.start": "map.input.start",
    "mapreduce.map.output.key.class": "mapred.mapoutput.key.class",
    "mapreduce.task.attempt.id": "mapred.task.id",
    "mapreduce.task.id": "mapred.tip.id",
    "mapreduce.task.io.sort.mb": "io.sort.mb",
    "mapreduce.task.ismap": "mapred.task.is.map",
    "mapreduce.task.partition": "mapred.task.partition",
}
_CURRENT_NAMES = {old: new for new, old in HADOOP_1_NAMES.items()} | {
    # The spelling in the Streaming guide.
    "stream.num.reduce.output.fields": _REDUCE_KEY_FIELDS
}

# Settings that would change the result: the values that do not, and the way out.
_AS_TEXT = (("text",), "commands read and write lines of text")
_AS_COMMAND = ((), "give a command with -mapper, -combiner or -reducer")
_UNSUPPORTED: dict[str, tuple[Collection[str], str]] = {
    "textinputformat.record.delimiter": (("\n", "\r\n"), "join the lines of a record in the mapper"),
    "mapreduce.input.linerecordreader.line.maxlength": ((), "drop long lines in the mapper"),
    "mapreduce.input.pathFilter.class": ((), "choose the files with a glob"),
    "mapreduce.job.output.group.comparator.class": ((), "compare the fields in the reducer"),
    "mapreduce.job.cache.archives": ((), "ship them with -archives"),
    "mapreduce.job.cache.files": ((), "ship them with -files"),
    "mapreduce.map.output.key.class": (("org.apache.hadoop.io.Text",), "sort numbers with the -n comparator"),
    "mapreduce.output.basename": (("part",), "rename the parts with `dfs mv`"),
    "aggregate.max.num.unique.values": ((), "UniqValueCount counts every value"),
    "stream.recordreader.class": ((), "join the lines of a record in the mapper"),
    "stream.map.input": _AS_TEXT,
    "stream.map.output": _AS_TEXT,
    "stream.reduce.input": _AS_TEXT,
    "stream.reduce.output": _AS_TEXT,
    "mapred.mapper.class": _AS_COMMAND,
    "mapred.combiner.class": _AS_COMMAND,
    "mapred.reducer.class": _AS_COMMAND,
}
_CODECS = {"GzipCodec": "gzip", "BZip2Codec": "bzip2", "ZStandardCodec": "zstd"}


class InputFormat(enum.Enum):
    TEXT = "TextInputFormat"
    COMBINED_TEXT = "CombineTextInputFormat"
    KEY_VALUE = "KeyValueTextInputFormat"
    N_LINE = "NLineInputFormat"


def current_name(name: str) -> str:
    return _CURRENT_NAMES.get(name, name)


def spellings(name: str) -> list[str]:
    """A setting's names, in Hadoop 2 and then, if it differs, in Hadoop 1."""
    name = current_name(name)
    return [name, HADOOP_1_NAMES[name]] if name in HADOOP_1_NAMES else [name]


def variable_name(name: str) -> str:
    return re.sub(r"[^0-9A-Za-z]", "_", name)


def as_variables(settings: Mapping[str, str]) -> dict[str, str]:
    return {variable_name(each): value for name, value in settings.items() for each in spellings(name)}


def java_class(name: str) -> str:
    """Hadoop has most of its classes in two packages, so only the last part tells them apart."""
    return name.strip().rpartition(".")[2]


class JobConf:
    """One step's settings, checked. Of layers that give a setting, by either name, the last counts."""

    def __init__(self, *layers: Mapping[str, str]) -> None:
        self.settings = {current_name(name): value for layer in layers for name, value in layer.items()}
        self._refuse_unsupported()
        self.reducers = self.number(REDUCERS, most=MAX_REDUCERS)
        self.exit_status_counts = self.flag("stream.non.zero.exit.is.failure", default=True)

        formats = [known.value for known in InputFormat]
        self.input_format = InputFormat(self._class(INPUT_FORMAT, formats) or InputFormat.TEXT)
        self.input_separator = self._separator(_INPUT_SEPARATOR)[:1]
        self.lines_per_map = self.number(_LINES_PER_MAP, least=1) or 1
        is_text = self.input_format is InputFormat.TEXT
        self.ignores_input_key = self.flag("stream.map.input.ignoreKey", default=is_text)
        self.map_input_separator = self._separator("stream.map.input.field.separator")

        self.map_output_separator = self._separator("stream.map.output.field.separator")
        self.map_key_fields = self.number(MAP_KEY_FIELDS, least=1) or 1
        self.field_separator = self._separator(_FIELD_SEPARATOR)
        self.partitioner = self._class(PARTITIONER, ["HashPartitioner", "KeyFieldBasedPartitioner"])
        self.partition_fields = self._partition_fields()
        compares_fields = self._class(_COMPARATOR, ["KeyFieldBasedComparator"])
        self.sort_fields = self._key_fields(_COMPARATOR_OPTIONS) if compares_fields else []

        self.reduce_input_separator = self._separator("stream.reduce.input.field.separator")
        self.reduce_output_separator = self._separator("stream.reduce.output.field.separator")
        self.reduce_key_fields = self.number(_REDUCE_KEY_FIELDS, least=1)

        self._class(OUTPUT_FORMAT, ["TextOutputFormat"])
        self.output_separator = self.settings.get(_OUTPUT_SEPARATOR, "\t").encode()
        self.compression = self._compression()

    @property
    def shapes_shuffle(self) -> bool:
        """Whether anything but the text before a line's first tab, in byte order, decides where it goes."""
        separators = {self.map_output_separator, self.reduce_input_separator}
        return bool(self.partitioner or self.sort_fields or self.map_key_fields > 1 or separators != {b"\t"})

    def number(self, name: str, *, least: int = 0, most: int = 2**63 - 1) -> int | None:
        if name not in self.settings:
            return None
        text = self.settings[name].strip()
        if not (re.fullmatch(r"\d{1,19}", text) and least <= int(text) <= most):
            raise InvalidRequest(f"{name} is {text!r}; give a whole number from {least} to {most:,}")
        return int(text)

    def flag(self, name: str, *, default: bool = False) -> bool:
        text = self.settings.get(name, str(default)).strip().lower()
        if text not in ("true", "false"):
            raise InvalidRequest(f"{name} is {text!r}; give true or false")
        return text == "true"

    def _refuse_unsupported(self) -> None:
        for name, (harmless, way_out) in _UNSUPPORTED.items():
            if name in self.settings and self.settings[name] not in harmless:
                raise InvalidRequest(f"{name}={self.settings[name]!r} is not supported; {way_out}")

    def _separator(self, name: str) -> bytes:
        separator = self.settings.get(name, "\t")
        if not separator or "\n" in separator:
            raise InvalidRequest(f"{name} is {separator!r}; give one or more characters other than a newline")
        return separator.encode()

    def _class(self, name: str, known: Collection[str]) -> str | None:
        if name not in self.settings:
            return None
        if java_class(self.settings[name]) not in known:
            raise InvalidRequest(
                f"{self.settings[name]} is not supported as {name}; choose from {', '.join(known)}"
            )
        return java_class(self.settings[name])

    def _key_fields(self, name: str) -> list[KeyField]:
        return parse_key_fields(name, self.settings.get(name, ""))

    def _partition_fields(self) -> list[KeyField]:
        if self.partitioner != "KeyFieldBasedPartitioner":
            return []
        if count := self.number("num.key.fields.for.partition"):
            return [KeyField(last_field=count)]
        return self._key_fields(PARTITIONER_OPTIONS) or [KeyField()]

    def _compression(self) -> str | None:
        if not self.flag(_COMPRESS):
            return None
        codec = self._class(_CODEC, _CODECS)
        if codec is None:
            raise InvalidRequest(
                f"{_COMPRESS} alone means Hadoop's DefaultCodec, which is not supported; "
                f"add -D {_CODEC}=org.apache.hadoop.io.compress.GzipCodec"
            )
        return _CODECS[codec]
