"""The columnar partitioner and comparator against plain statements of Hadoop's rules."""

import re
from decimal import Decimal

import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from mapred.frontends.streaming.fields import KeyField, parse_key_fields
from mapred.frontends.streaming.jobconf import JobConf
from mapred.frontends.streaming.ordering import KeyOrder
from mapred.proto.task_pb2 import StepPlan
from mapred.task.program import Pairs

PIECES = [b"0", b"1", b"9", b"10", b"-", b".", b"a", b"\0", b"\xff", b":", b":"]
KEYS = st.lists(st.lists(st.sampled_from(PIECES), max_size=8).map(b"".join), min_size=1, max_size=12)
OPTIONS = st.from_regex(r"(-k[1-3](\.[1-3])?(,[1-3](\.[0-3])?)?n?r? ){1,2}", fullmatch=True)
SEPARATORS = st.sampled_from([b":", b"::"])


def stretch(key, field, separator):
    fields = key.split(separator)

    def start_of(number):
        return sum(len(each + separator) for each in fields[: number - 1])

    start = start_of(field.first_field) + field.first_byte - 1
    if start >= len(key):
        return None
    if not 0 < field.last_field <= len(fields):
        return key[start:]
    return key[start : start_of(field.last_field) + (field.last_byte or len(fields[field.last_field - 1]))]


def java_hash(data, seed):
    for byte in data:
        seed = 31 * seed + (byte - 256 * (byte > 127))
    return seed & 0x7FFFFFFF


def rows(keys, settings):
    column = pa.array([b"before the slice", *keys], pa.binary())[1:]
    return KeyOrder(JobConf(settings), StepPlan(reducers=1009, partitioned=True)).rows(Pairs(column, column))


@given(st.lists(st.binary(), min_size=1))
def test_the_default_partition_is_the_hash_of_the_key_from_one(keys):
    assert rows(keys, {}).partitions.to_pylist() == [java_hash(key, 1) % 1009 for key in keys]


@given(KEYS, OPTIONS, SEPARATORS)
def test_a_field_partition_is_the_hash_of_the_fields_from_zero(keys, options, separator):
    settings = {
        "mapred.partitioner.class": "KeyFieldBasedPartitioner",
        "mapred.text.key.partitioner.options": options,
        "map.output.key.field.separator": separator.decode(),
    }
    fields = parse_key_fields("", options)
    hashed = [b"".join(stretch(key, field, separator) or b"" for field in fields) for key in keys]
    assert rows(keys, settings).partitions.to_pylist() == [java_hash(data, 0) % 1009 for data in hashed]


@given(KEYS, OPTIONS, SEPARATORS)
def test_the_comparator_orders_by_each_field_in_turn(keys, options, separator):
    def comparable(key, field):
        text = stretch(key, field, separator)
        if text is None or not field.numeric:
            return () if text is None else (text,)
        sign, whole, fraction = re.match(r"(-?)(\d*)(?:\.(\d*))?", text.decode("latin-1")).groups("")
        return (Decimal(f"{sign}0{whole}.{fraction}0"),)

    expected = list(keys)
    for field in reversed(parse_key_fields("", options)):
        expected.sort(key=lambda key: comparable(key, field), reverse=field.reverse)
    settings = {
        "mapred.output.key.comparator.class": "KeyFieldBasedComparator",
        "mapred.text.key.comparator.options": options,
        "map.output.key.field.separator": separator.decode(),
    }
    encoded = dict(zip(keys, rows(keys, settings).keys.to_pylist(), strict=True))
    assert sorted(keys, key=encoded.get) == expected


def test_options_are_read_as_hadoop_reads_them():
    assert parse_key_fields("", "-n -k 2.3r,4.5 -k1 stray") == [
        KeyField(2, 3, 4, 5, reverse=True),
        KeyField(numeric=True),
    ]
    assert parse_key_fields("", "-nr") == [KeyField(numeric=True, reverse=True)]
    old = {"mapred.partitioner.class": "KeyFieldBasedPartitioner", "num.key.fields.for.partition": "2"}
    assert JobConf(old).partition_fields == [KeyField(last_field=2)]
