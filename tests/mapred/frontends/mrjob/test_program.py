"""Jobs give the same bytes as under the real mrjob."""

import bz2
import gzip
import os
import textwrap
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from mapred.formats import BadInput
from mapred.task.failures import GaveUp, task_error
from tests.mapred.frontends.mrjob.oracle import ours, parts, real, same, write_job

WORDS = """
def mapper(self, _, line):
    for word in line.split():
        yield word, 1
"""
SUM = """
def {}(self, key, counts):
    yield key, sum(counts)
"""
COUNT = WORDS + SUM.format("reducer")
LIST = """
def reducer(self, key, values):
    yield key, list(values)
"""


def body(*pieces):
    return "".join(map(textwrap.dedent, pieces))


TASKS = {
    "word count": COUNT + SUM.format("combiner"),
    "mapper alone": WORDS,
    "reducer alone": LIST,
    "mapper and combiner": WORDS + SUM.format("combiner"),
    "functions return None or lists": """
        def mapper(self, _, line):
            return [[line, 1]] if "the" in line else None
        def reducer_init(self):
            pass
        def reducer(self, key, values):
            if "fox" in key:
                return [(key, len(list(values)))]
    """,
    "every hook": """
        def mapper_init(self):
            self.lines = 0
            yield None, "mapper_init"
        def mapper(self, _, line):
            self.lines += 1
        def mapper_final(self):
            yield None, self.lines
        def combiner_init(self):
            yield None, ["combiner sees the mapper's state", hasattr(self, "lines")]
        def combiner_final(self):
            yield None, "combiner_final"
        def reducer_init(self):
            yield "first", 0
        def reducer_final(self):
            yield "last", 0
    """,
    "a combiner that changes keys, and gets them in order": body(
        WORDS, "def combiner(self, word, counts):\n    yield None, [word, sum(counts)]\n", LIST
    ),
    "keys sort by their JSON": body(
        """
        def mapper(self, _, line):
            for key in (2, 10, "a b", "a", -1.5, None, True, [1, "x"], {"k": 1}, "\\xe9", "~"):
                yield key, len(line)
        """,
        LIST,
    ),
    "data goes through JSON at the yield": """
        def mapper(self, _, line):
            growing = []
            for value in ((1, (2,)), {1: 2}, float("nan"), 10**30, -0.0, 2.0, "\\ud800\\x7f"):
                growing.append(value)
                yield "all", growing
                yield ("one", float("nan")), value
        def reducer(self, key, values):
            yield repr(key), repr(list(values))
    """,
    "sorted values": body(
        """
        SORT_VALUES = True
        def mapper(self, _, line):
            for word in line.split():
                yield len(word) % 2, word
                yield len(word) % 2, len(line)
        def combiner(self, key, values):
            values = list(values)
            yield from ((key, value) for value in [*values, ["first", values[0]]])
        """,
        LIST,
    ),
    "steps of every shape": body(
        COUNT,
        """
        def swap(self, word, count):
            yield count, word
        def gather(self, count, words):
            yield None, [count, sorted(words)]
        def steps(self):
            from mrjob.job import MRStep as Imported
            class Swap(Imported):
                def __init__(step):
                    super().__init__(mapper=self.swap)
            return [
                MRStep(mapper=self.mapper, combiner=self.reducer),
                MRStep(reducer=self.reducer),
                Swap(),
                MRStep(reducer=self.gather),
                MRStep(mapper=self.swap),
            ]
        """,
    ),
    "counters and status": """
        def mapper(self, _, line):
            self.set_status("at %r" % line)
            self.increment_counter("a,b", 7)
            self.increment_counter("big", "sum", 2**60)
            yield line, None
        def reducer(self, key, values):
            self.increment_counter("a,b", "fewer", -2)
            yield key, 1
    """,
}


@pytest.mark.parametrize("name", TASKS)
def test_tasks(name):
    write_job(TASKS[name])
    same("text.gz")


def test_hooks_run_on_empty_input():
    write_job(TASKS["every hook"])
    Path("empty.gz").write_bytes(gzip.compress(b""))
    assert b"combiner_final" in same("empty.gz")


def test_each_file_gets_a_mapper_of_its_own():
    write_job("""
        is_header = True
        def mapper_init(self):
            self.name = jobconf_from_env("map.input.file")
        def mapper(self, _, line):
            if not self.is_header:
                yield line, [self.name, os.environ["mapreduce_map_input_file"]]
            self.is_header = False
    """)
    for name in "abc":
        Path(f"{name}.gz").write_bytes(gzip.compress(f"header\n{name}\n".encode()))
    assert same("a.gz", "b.gz", "c.gz").count(b"file://b.gz") == 2


@pytest.mark.parametrize(
    "members",
    [
        body(
            'def mapper_cmd(self):\n    return \'tr -s " " "\\n"\'\n',
            "def reducer_cmd(self):\n    return 'cat'\n",
        ),
        body(COUNT, "def combiner_cmd(self):\n    return ['uniq']\n"),
        body(
            COUNT,
            SUM.format("combiner"),
            """
            def mapper_pre_filter(self):
                return "grep -v lazy"
            def combiner_pre_filter(self):
                return "sh -c 'grep -v quick; exit 3'"
            def reducer_pre_filter(self):
                return "sed s/1$/7/"
            """,
        ),
        body(
            COUNT,
            """
            def steps(self):
                between = MRStep(mapper_cmd="sed s/o/0/")
                return [MRStep(mapper=self.mapper), between, MRStep(reducer=self.reducer)]
            """,
        ),
        body(LIST, "def mapper_cmd(self):\n    return 'echo $HOME | cat'\n"),
    ],
    ids=["commands alone", "combiner_cmd", "pre-filters", "between steps", "no shell"],
)
def test_commands(members):
    write_job(members)
    same("text.gz", runner="local")


def test_a_failing_command_fails_the_job():
    write_job("def mapper_cmd(self):\n    return 'sh -c \"echo broken >&2; exit 3\"'")
    with pytest.raises(GaveUp, match=r"status 3\.\nbroken"):
        ours("text")


def test_mapper_raw_gets_each_whole_file_decompressed():
    write_job("""
        def mapper_raw(self, path, uri):
            yield os.path.basename(uri), [os.path.splitext(path)[1], open(path, "rb").read().hex()]
        def reducer(self, name, values):
            yield name, list(values)
    """)
    Path("a.bin").write_bytes(b"\xff\xfe\r\n\0")
    Path("b.txt.gz").write_bytes(gzip.compress(b"b"))
    same("a.bin", "b.txt.gz", runner="local", split_bytes=2)


def test_the_default_input_is_utf8_or_latin1_line_by_line():
    write_job("def mapper(self, key, line):\n    yield key, line")
    Path("mixed").write_bytes(b"caf\xc3\xa9\r\ncaf\xe9\r\r\n\n a\rb\x0c\xe2\x80\xa8 \nlast")
    same("mixed")


CUSTOM = """
class Commas:
    def read(self, line):
        key, value = line.decode().split(",", 1)
        return key, value
    def write(self, key, value):
        return f"{key},{value}".encode()

class Shouting(protocol.JSONProtocol):
    def write(self, key, value):
        return super().write(key.upper(), value)
"""
TEXT_PROTOCOLS = [
    *(
        f"protocol.{name}{form}Protocol"
        for name in ("JSON", "Pickle", "Repr", "Raw", "Text")
        for form in ("", "Value")
    ),
    "Commas",
    "Shouting",
]


@pytest.mark.parametrize("name", [*TEXT_PROTOCOLS, "protocol.BytesProtocol", "protocol.BytesValueProtocol"])
def test_protocols_in_every_position(name):
    coded = "(lambda text: text.encode())" if "Bytes" in name else "str"
    write_job(
        f"""
        OUTPUT_PROTOCOL = {name}
        def mapper(self, _, line):
            for word in line.split():
                yield {coded}(word), {coded}(line)
        """,
        CUSTOM,
    )
    Path("written.gz").write_bytes(gzip.compress(same("text.gz")))
    write_job(
        f"""
        INPUT_PROTOCOL = {name}
        def internal_protocol(self):
            return {name}()
        def output_protocol(self):
            return protocol.ReprProtocol()
        def combiner(self, key, values):
            yield from ((key, value) for value in values)
        def reducer(self, key, values):
            yield from ((key, value) for value in values)
        """,
        CUSTOM,
    )
    same("written.gz")


def test_pickled_keys_of_the_jobs_own_class_group_by_their_bytes():
    write_job(
        """
        INTERNAL_PROTOCOL = protocol.PickleProtocol
        def mapper(self, _, line):
            for word in line.split():
                yield Length(len(word)), {word}
        def reducer(self, key, words):
            yield key.size, sorted(set().union(*words))
        """,
        "class Length:\n    def __init__(self, size):\n        self.size = size",
    )
    same("text")


SCALARS = (
    st.none()
    | st.booleans()
    | st.integers(-3, 11)
    | st.integers()
    | st.floats()
    | st.sampled_from(["a", "a b", "", '"', "\\", "\ud83d", "😀"])
    | st.text(max_size=3)
)
OBJECTS = st.recursive(
    SCALARS,
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.tuples(inner, inner)
        | st.dictionaries(st.sampled_from(["k", 1, None]), inner, max_size=2)
    ),
    max_leaves=4,
)


@st.composite
def generated_pairs(draw):
    """Rows of one shape, which fill typed columns, among pairs of any shape."""
    shapes = [
        st.integers(0, 12),
        st.text(max_size=2),
        st.floats(),
        st.tuples(st.text(max_size=1), SCALARS),
        OBJECTS,
    ]
    pairs = []
    for _ in range(draw(st.integers(1, 3))):
        keys = draw(st.lists(draw(st.sampled_from(shapes)), min_size=1, max_size=4))
        pairs += draw(st.lists(st.tuples(st.sampled_from(keys), draw(st.sampled_from(shapes))), min_size=1))
    # Real mrjob merges 1, 1.0 and true when they happen to be neighbours in one reducer's file.
    spelling = {}
    for key, _ in pairs:
        spelling.setdefault(repr(_loosely(key)), key)
    return [(spelling[repr(_loosely(key))], value) for key, value in pairs]


def _loosely(key):
    if isinstance(key, list | tuple):
        return [_loosely(item) for item in key]
    if isinstance(key, dict):
        return sorted((str(name), _loosely(item)) for name, item in key.items())
    return float(key) + 0.0 if isinstance(key, int | float) else key


@settings(max_examples=30, suppress_health_check=list(HealthCheck))
@given(
    pairs=generated_pairs(),
    internal=st.sampled_from(["JSON", "JSON", "JSON", "Pickle"]),
    sorts=st.booleans(),
    combiner=st.sampled_from(["None", "self.keep"]),
    second=st.sampled_from(
        ["", "MRStep(reducer=self.keep)", "MRStep(mapper=self.swap, reducer=self.reducer)"]
    ),
    split_bytes=st.sampled_from([7, 1000]),
    memory=st.sampled_from(["8KiB", "64MiB"]),
    reducers=st.sampled_from([None, 3]),
)
def test_generated_jobs(pairs, internal, sorts, combiner, second, split_bytes, memory, reducers):
    swapped = "[repr(value)]" if internal == "JSON" else "repr(value)"
    write_job(
        f"""
        INTERNAL_PROTOCOL = protocol.{internal}Protocol
        SORT_VALUES = {sorts}
        def mapper(self, _, line):
            yield PAIRS[int(line)]
        def keep(self, key, values):
            for value in values:
                yield key, value
        def swap(self, key, value):
            yield {swapped}, key
        def reducer(self, key, values):
            values = list(values)
            yield key, [repr(key), repr(values), values]
        def steps(self):
            return [MRStep(mapper=self.mapper, combiner={combiner}, reducer=self.reducer), {second}]
        """,
        f"nan, inf = float('nan'), float('inf')\nPAIRS = {pairs!a}",
    )
    Path("numbers").write_text("".join(f"{n}\n" for n in range(len(pairs))))
    same("numbers", split_bytes=split_bytes, settings={"rackwise.task.memory": memory}, reducers=reducers)


@pytest.mark.parametrize("internal", ["JSONProtocol", "ReprProtocol"])
def test_keys_group_by_their_encoded_bytes(internal):
    write_job(
        body(
            f"INTERNAL_PROTOCOL = protocol.{internal}\n",
            LIST,
            "def mapper(self, _, line):\n    return [(1, 'i'), (1.0, 'f')]",
        )
    )
    Path("one").write_text("line")
    assert ours("one").output == b'1\t["i"]\n1.0\t["f"]\n'


@pytest.mark.parametrize("value", ["{1}", "b'x'", "('x', b'x')"])
def test_what_json_cannot_hold_raises_at_its_record(value):
    write_job(body(f"def mapper(self, _, line):\n    yield 1, ({value} if 'lazy' in line else 1)\n", LIST))
    with pytest.raises(TypeError, match="not JSON serializable"):
        real("text")
    with pytest.raises(TypeError, match="not JSON serializable") as raised:
        ours("text")
    assert "text, line 2" in task_error(raised.value).message


def test_the_environment_describes_the_task_and_every_jobconf():
    write_job("""
        JOBCONF = {"a.flag": True, "a.gone": None, "a.typed": 1, "a.step": 1, "mapred.job.name": "n"}
        def mapper(self, _, line):
            names = "a.flag a.gone a.typed a.step mapreduce.job.name mapreduce.task.ismap mapred.task.is.map"
            names += " mapreduce.task.partition map.input.start mapreduce.map.input.length"
            yield [jobconf_from_env(name, "-") for name in names.split()], os.environ["WHO"]
        def reducer(self, key, values):
            names = "mapreduce_job_id mapred_job_id mapreduce_task_id mapred_tip_id mapreduce_task_attempt_id"
            yield key, [all(os.environ[name] for name in names.split()), os.environ["mapreduce_task_ismap"]]
            yield list(values), jobconf_from_env("mapreduce.map.input.file")
        def steps(self):
            return [MRStep(mapper=self.mapper, reducer=self.reducer, jobconf={"a.step": 3})]
    """)
    Path("one").write_text("line\n")
    same("--jobconf", "a.typed=2", "one", "-D", "a.step=2", "--cmdenv", "WHO=me")


# Where Rackwise does better


@pytest.mark.parametrize("compression", [gzip, bz2])
def test_every_member_of_an_archive_is_read(compression):
    write_job(COUNT)
    name = "two.gz" if compression is gzip else "two.bz2"
    Path(name).write_bytes(compression.compress(b"a\n") + compression.compress(b"a\n"))
    assert ours(name).output == b'"a"\t2\n'


def test_a_truncated_archive_fails_the_job():
    write_job(COUNT)
    Path("cut.gz").write_bytes(Path("text.gz").read_bytes()[:-12])
    with pytest.raises(BadInput, match=r"cut\.gz"):
        ours("cut.gz")


def test_a_bom_markers_and_dotfiles_are_not_input():
    write_job(COUNT)
    os.mkdir("in")
    for name in ("_SUCCESS", ".hidden", "data"):
        Path("in", name).write_bytes(b"\xef\xbb\xbfa\n")
    assert ours("in").output == b'"a"\t1\n'


def test_the_reducer_count_is_kept_and_the_parts_are_in_order():
    write_job(body("JOBCONF = {'mapred.reduce.tasks': 3}", COUNT))
    contents, _ = parts("text")
    assert len(contents) == 3 and all(contents)
    assert b"".join(contents) == real("text").output
    assert len(parts("text", reducers=2)[0]) == 2


@pytest.mark.parametrize(
    "member",
    [
        "def reducer_final(self): pass",
        "def reducer_pre_filter(self): return 'head'",
        "INTERNAL_PROTOCOL = protocol.JSONValueProtocol",
    ],
)
def test_a_reducer_that_may_look_across_keys_is_the_only_one(member):
    from mapred.task.loader import JobRequest, prepare

    write_job(COUNT)
    assert prepare(JobRequest("job.py")).plan.steps[0].reducers == 0
    write_job(body(COUNT, member))
    assert prepare(JobRequest("job.py")).plan.steps[0].reducers == 1


def test_the_field_comparator_and_partitioner_apply_as_on_hadoop():
    write_job(
        body(
            """
            SORT_VALUES = True
            JOBCONF = {
                "mapreduce.job.output.key.comparator.class": "KeyFieldBasedComparator",
                "mapreduce.partition.keycomparator.options": "-k1,1 -k2,2nr",
                "mapreduce.job.reduces": 2,
            }
            def mapper(self, _, line):
                yield from ((key, number) for number in (2, 100, -1, 10) for key in "abc")
            """,
            LIST,
        )
    )
    Path("one").write_text("line")
    a, b, c = (b'"%c"\t[100, 10, 2, -1]\n' % key for key in b"abc")
    assert parts("one")[0] == [b, a + c]
