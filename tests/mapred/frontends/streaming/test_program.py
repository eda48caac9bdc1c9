"""Streaming jobs, from the command's flags to the parts, in process."""

import gzip
import os
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import pyarrow as pa
import pytest

from dfs.errors import InvalidRequest
from mapred.frontends.streaming.command import as_request, streaming
from mapred.frontends.streaming.repeats import spell_out
from mapred.task import inline, loader
from mapred.task.failures import GaveUp
from mapred.task.program import Pairs

LIB = "org.apache.hadoop.mapred.lib"
ADDRESSES = b"11.12.1.2\n11.14.2.3\n11.11.4.1\n11.12.1.1\n11.14.2.2\n"
DOTTED = ["-D", "stream.map.output.field.separator=.", "-D", "stream.num.map.output.key.fields=4"]
CATS = ["-mapper", "/bin/cat", "-reducer", "/bin/cat"]


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def submission(*flags):
    context = streaming.make_context("streaming", ["-fs", "local", "-output", "unused", *flags])
    return loader.prepare(as_request(context.params))


def run(data, *flags, split_bytes=None, counters=None):
    """The bytes of each part."""
    if data is not None:
        Path("input").write_bytes(data)
        flags = ("-input", "input", *flags)
    with tempfile.TemporaryDirectory() as folder:
        result = inline.run_submission(submission(*flags), Path(folder, "out"), split_bytes)
        assert result.counters == (counters or {})
        return [part.read_bytes() for part in sorted(Path(folder, "out").glob("part-*"))]


def keys(part):
    return part.decode().split()


# The examples of Hadoop's Streaming guide


def test_the_guides_field_partitioner():
    parts = run(
        ADDRESSES,
        *DOTTED,
        *("-D", "map.output.key.field.separator=.", "-D", "mapreduce.partition.keypartitioner.options=-k1,2"),
        *("-D", "mapreduce.job.reduces=12", *CATS, "-partitioner", f"{LIB}.KeyFieldBasedPartitioner"),
    )
    assert len(parts) == 12
    assert sorted(map(keys, filter(None, parts))) == [
        ["11.11.4.1"],
        ["11.12.1.1", "11.12.1.2"],
        ["11.14.2.2", "11.14.2.3"],
    ]


def test_the_guides_field_comparator():
    comparator = "org.apache.hadoop.mapreduce.lib.partition.KeyFieldBasedComparator"
    (part,) = run(
        ADDRESSES,
        *("-D", f"mapreduce.job.output.key.comparator.class={comparator}", *DOTTED),
        *("-D", "mapreduce.map.output.key.field.separator=."),
        *("-D", "mapreduce.partition.keycomparator.options=-k2,2nr", "-D", "mapreduce.job.reduces=1", *CATS),
    )
    assert keys(part) == ["11.14.2.3", "11.14.2.2", "11.12.1.2", "11.12.1.1", "11.11.4.1"]


def test_the_guides_aggregate():
    Path("count.py").write_text(
        f"#!{sys.executable}\nimport sys\nfor line in sys.stdin:\n"
        "    print('LongValueSum:' + line[:-1].split('\\t')[0] + '\\t1')\n"
    )
    flags = "-mapper", "count.py", "-reducer", "aggregate", "-file", "count.py"
    assert run(b"b\tx\na\nb\ty\n", *flags, split_bytes=5) == [b"a\t1\nb\t2\n"]


@pytest.mark.parametrize(
    "flags",
    [["-D", "mapreduce.job.reduces=0", "-reducer", "wc"], ["-reducer", "NONE"], ["-numReduceTasks", "0"]],
)
def test_the_guides_map_only_job(flags):
    assert run(b"b\t1\na\nc\t2", "-mapper", "cat", *flags, split_bytes=5) == [b"b\t1\na\t\n", b"c\t2\n"]


def test_the_guides_cut():
    marks = b"alice\t50\nbruce\t70\ncharlie\t80\ndan\t75\n"
    assert run(marks, "-mapper", "cut -f2", "-reducer", "cat") == [b"50\t\n70\t\n75\t\n80\t\n"]


def test_the_guides_archive():
    Path("cache.txt").write_text("This is just the cache string\n")
    with tarfile.open("files.tgz", "w:gz") as archive:
        archive.add("cache.txt")
    flags = "-archives", "files.tgz#dir", "-mapper", "xargs cat", "-reducer", "cat"
    assert run(b"dir/cache.txt\n", *flags) == [b"This is just the cache string\t\n"]


# The rest


SUM = r"""awk -F'\t' '$1"" != k && NR > 1 {print k "\t" n; n = 0}
    {k = $1""; n += $2} END {if (NR) print k "\t" n}'"""


@pytest.mark.parametrize("flags", [[], ["-combiner", SUM, "-D", "rackwise.task.memory=4MiB"]])
def test_word_count_equals_the_shell_pipeline(flags):
    text = b"".join(path.read_bytes() for path in sorted(Path(os.__file__).parent.glob("[a-d]*.py")))
    mapper = r"""awk '{for (i = 1; i <= NF; i++) print $i "\t1"}'"""
    pipeline = subprocess.check_output(
        f"{mapper} | sort -s -t '\t' -k1,1 | {SUM}", shell=True, input=text, env=os.environ | {"LC_ALL": "C"}
    )
    assert len(pipeline) > 100_000
    assert run(
        text, "-mapper", mapper, "-reducer", SUM, "-cmdenv", "LC_ALL=C", *flags, split_bytes=400_000
    ) == [pipeline]


def test_bytes_pass_unchanged_and_values_keep_their_order():
    assert run(b"\xff\t\0\x80\n\nk\t2\nk\t1\n", *CATS) == [b"\t\nk\t2\nk\t1\n\xff\t\0\x80\n"]


def test_every_separator():
    settings = {
        "stream.map.output.field.separator": "::",
        "stream.num.map.output.key.fields": 2,
        "stream.reduce.input.field.separator": "=",
        "stream.reduce.output.field.separator": "=",
        "mapred.textoutputformat.separator": ",",
    }
    flags = [f"-D{name}={value}" for name, value in settings.items()]
    assert run(b"b::1::x::y\na::2\n", *CATS, *flags) == [b"a::2,\nb::1,x::y\n"]


def test_every_aggregator():
    lines = [
        *(f"LongValue{kind}:{kind}\t{n}" for kind in ("Sum", "Min", "Max") for n in (2**62, -3, 2**62 + 9)),
        *(f"StringValue{kind}:s{kind}\t{text}" for kind in ("Min", "Max") for text in "bac"),
        *("DoubleValueSum:small\t0.5", "DoubleValueSum:small\t1.5", "DoubleValueSum:large\t12500000"),
        *(f"UniqValueCount:u\t{text}" for text in "abab"),
        *("ValueHistogram:h\ta", "ValueHistogram:h\tb\t2", "ValueHistogram:h\tb"),
    ]
    (part,) = run("\n".join(lines).encode(), "-reducer", "aggregate", split_bytes=60)
    assert dict(line.split("\t", 1) for line in part.decode().splitlines()) == {
        "Sum": str(2**63 + 6),
        "Min": "-3",
        "Max": str(2**62 + 9),
        "sMin": "a",
        "sMax": "c",
        "small": "2.0",
        "large": "1.25E7",
        "u": "2",
        "h": "2\t1\t3\t3\t2.0\t1.0",
    }
    with pytest.raises(GaveUp, match="start each key with one of LongValueSum"):
        run(b"Sum:a\t1\n", "-reducer", "aggregate")


def test_key_value_input():
    flags = "-inputformat", "org.apache.hadoop.mapred.KeyValueTextInputFormat", "-mapper", "tr '\t' ="
    separator = "-D", "key.value.separator.in.input.line=,"
    assert run(b"a,1,2\nb\n", *flags, *separator) == [b"a=1,2\t\nb=\t\n"]


@pytest.mark.parametrize("split_bytes", [1, 4, 7, 100])
def test_n_line_input_gives_each_mapper_its_lines_and_their_offsets(split_bytes):
    flags = "-inputformat", f"{LIB}.NLineInputFormat", "-D", "mapred.line.input.format.linespermap=2"
    parts = run(b"a\r\nbb\nc\nd\ne", *flags, "-mapper", "xargs", "-reducer", "NONE", split_bytes=split_bytes)
    assert b"".join(parts) == b"0 a 3 bb\t\n6 c 8 d\t\n10 e\t\n"


def test_each_file_has_its_own_environment():
    for name in ("in/a", "in/sub/b", "in/_SUCCESS", "in/.hidden", "c", "d"):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text("line\n")
    mapper = "sh -c 'echo $map_input_file $mapreduce_map_input_length $my_odd_name $A $mapred_reduce_tasks'"
    flags = "-input", "in,c", "d", "-mapper", mapper, "-jobconf", "my.odd-name=x", "--cmdenv", "A=b=c"
    (part,) = run(None, *flags)
    assert part.decode() == "".join(f"file://{name} 5 x b=c 1\t\n" for name in ("c", "d", "in/a", "in/sub/b"))


def test_counters_and_status_are_taken_from_stderr(capsys):
    Path("bin").mkdir()
    Path("bin/cat").write_text(
        "while read line; do echo reporter:counter:g,lines,2 >&2; done\n"
        "echo reporter:status:busy >&2; echo hello >&2; printf reporter:counter:g,last,-1 >&2; echo mine"
    )
    counters = {"g": {"lines": 6, "last": -1}}
    assert run(b"a\nb\nc\n", "-file", "bin/cat", "-mapper", "bin/cat", counters=counters) == [b"mine\t\n"]
    assert capsys.readouterr().err == "hello\n"


def test_a_command_may_stop_reading_or_write_before_it_reads():
    data = b"0123456789\n" * 400_000
    assert run(data, "-mapper", "head -1") == [b"0123456789\t\n"]
    mapper = "sh -c 'head -c 3000000 /dev/zero; echo; wc -l'"
    assert run(data, "-mapper", mapper, "-reducer", "NONE")[0].endswith(b"\0\t\n400000\t\n")


@pytest.mark.parametrize(
    ("mapper", "message"),
    [
        ("sh -c 'echo why >&2; exit 2'", r"status 2\.\nwhy"),
        ("grep absent", r"stream\.non\.zero\.exit\.is\.failure=false"),
        ("cat | sort", "gets no shell"),
        ("sh -c 'kill -9 $$'", "was killed"),
        ("absent.py", "ship it with -files"),
        ("windows.sh", r"\\r\\n"),
        ("cat /dev/zero", "a line of over 1"),
    ],
)
def test_a_failure_says_why(mapper, message):
    Path("windows.sh").write_bytes(b"#!/bin/sh\r\ncat\r\n")
    with pytest.raises(GaveUp, match=message):
        run(b"a\n", "-mapper", mapper, "-files", "windows.sh", "-D", "rackwise.input.max_record_size=1MiB")


def test_the_exit_status_can_be_ignored():
    assert run(b"a\n", "-mapper", "grep b", "-D", "stream.non.zero.exit.is.failure=false") == [b""]


def test_settings_reach_the_plan():
    Path("site.xml").write_text(
        "<configuration><property><name>mapred.task.timeout</name><value>1500</value></property></configuration>"
    )
    compress = "-Dmapred.output.compress=true", "-Dmapred.output.compression.codec=x.GzipCodec"
    harmless = "-Dmapreduce.map.memory.mb=2048", "-Dmapred.reduce.taks=9", "-verbose"
    flags = "-conf", "site.xml", "-Dmapred.max.split.size=1000", *compress, *harmless
    plan = submission("-input", "x", *flags).plan
    assert (plan.settings["rackwise.task.timeout"], plan.split_bytes) == ("1500ms", 1000)
    assert list(map(gzip.decompress, run(b"a\n", *flags))) == [b"a\t\n"]


@pytest.mark.parametrize(
    "flags",
    [
        ["-D", "textinputformat.record.delimiter=;"],
        ["-outputformat", "org.apache.hadoop.mapred.SequenceFileOutputFormat"],
        ["-inputformat", "org.apache.hadoop.mapred.SequenceFileAsTextInputFormat"],
        ["-inputreader", "StreamXmlRecord"],
        ["-io", "typedbytes"],
        ["-partitioner", "my.Partitioner"],
        ["-mapper", f"{LIB}.FieldSelectionMapReduce"],
        ["-D", "mapred.output.key.comparator.class=my.Comparator"],
        ["-numReduceTasks", "many"],
        ["-partitioner", "KeyFieldBasedPartitioner", "-D", "mapred.text.key.partitioner.options=-k0"],
    ],
)
def test_what_would_change_the_result_is_refused_by_name(flags):
    with pytest.raises(InvalidRequest, match=flags[-1].rpartition("=")[2]):
        submission("-input", "x", *flags)


def test_combined_input_feeds_many_files_to_one_mapper():
    Path("in").mkdir()
    for name, data in {"a": b"one\r\ntwo", "b": b"", "c": b"\xef\xbb\xbfthree\n"}.items():
        Path("in", name).write_bytes(data)
    flags = "-input", "in", "-mapper", "cat -n", "-reducer", "NONE", "-inputformat", "CombineTextInputFormat"
    assert run(None, *flags, "-Dstream.map.input.ignoreKey=true")[0].split() == b"1 one 2 two 3 three".split()
    assert run(None, *flags)[0].split() == b"1 0 one 2 5 two 3 3 three".split()


@pytest.mark.parametrize("reducers", [1, 3])
def test_lines_that_travel_as_counts_reach_the_reducer_whole_and_in_input_order(reducers):
    """Of the stretches, the first and third are merged, and the others have a key with several values."""
    stretches = [b"b\t1\na\t2\n\nc\n", b"a\t3\na\t4\n", b"a\t5\nb\t6\n", b"c\nc\t7\n"]
    for number, stretch in enumerate(stretches):
        Path(f"in{number}").write_bytes(stretch * 50)
    flags = ["-input", "in0,in1,in2,in3", *CATS, "-numReduceTasks", str(reducers)]
    parts = run(None, *flags, "-D", f"mapreduce.input.fileinputformat.split.minsize={1 << 40}", split_bytes=1)
    pairs = [line.partition(b"\t")[::2] for stretch in stretches for line in (stretch * 50).splitlines()]
    found = [tuple(line.split(b"\t")) for part in parts for line in part.splitlines()]
    assert sorted(found, key=lambda pair: pair[0]) == sorted(pairs, key=lambda pair: pair[0])


def test_a_line_repeated_over_several_mebibytes_is_spelt_out_in_blocks():
    pairs = Pairs(pa.array([b"a", b"b", b"c", b"d"]), pa.array([b"x\n300000", b"y", b"\n400000", b"z\n2"]))
    blocks = list(map(bytes, spell_out(pairs, b"\t")))
    assert b"".join(blocks) == b"a\tx\n" * 300_000 + b"b\ty\n" + b"c\t\n" * 400_000 + b"d\tz\n" * 2
    assert len(blocks) == 2


def test_a_setting_too_long_for_the_environment_is_refused():
    with pytest.raises(InvalidRequest, match="at most 128KiB"):
        run(b"a\n", *CATS, "-D", "long=" + "x" * 140_000)
