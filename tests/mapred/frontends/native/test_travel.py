"""Code and files reach a task that can see nothing of the submitter's folder."""

import contextlib
import pickle
import shutil
import subprocess
import sys
import textwrap

import pytest

import mapred
from dfs.errors import InvalidRequest
from mapred.task import loader
from mapred.task.failures import GaveUp
from mapred.task.inline import run_submission

JOB = """
    import mapred
    import utils
    from shapes.circle import NAME

    class Base(mapred.Job):
        pass

    class Describe(Base):
        def mapper(self, _, line):
            import late
            yield line, (utils.shout(NAME), late.VALUE)
"""
LAZY_JOB = """
    import mapred
    lazy import utils
    lazy import xml.dom.minidom
    lazy import xml.sax.saxutils
    lazy from shapes.circle import NAME

    class Describe(mapred.Job):
        def mapper(self, _, line):
            import late
            text = xml.dom.minidom.parseString(f"<a>{xml.sax.saxutils.escape(line)}</a>").firstChild
            yield text.firstChild.data, (utils.shout(NAME), late.VALUE)
"""
BESIDE = {
    "utils.py": "import cluster\ndef shout(text): return text.upper() + cluster.MARK",
    "cluster.py": "MARK = '!'",
    "late.py": "VALUE = 7",
    "shapes/__init__.py": "",
    "shapes/circle.py": "import pathlib\nNAME = pathlib.Path(__file__).with_name('name.txt').read_text()",
    "shapes/name.txt": "circle",
    "unrelated.py": "SECRET = 1",
}


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(textwrap.dedent(text))


def python(folder, *arguments):
    done = subprocess.run([sys.executable, *arguments], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("source", [JOB, LAZY_JOB], ids=["plain imports", "lazy imports"])
@pytest.mark.parametrize("job", ["'job.py'", "Describe"])
def test_a_job_runs_elsewhere_and_its_unguarded_script_does_not_run_again(tmp_path, job, source):
    driver = f"""
    import pickle
    from mapred.task import loader
    print("the driver runs")
    submission = loader.prepare(loader.JobRequest({job}, ["lines"]))
    open("../submission", "wb").write(pickle.dumps(submission))
    """
    write(tmp_path / "home", {"job.py": source, "driver.py": source + driver, **BESIDE})
    python(tmp_path / "home", "driver.py")
    shutil.rmtree(tmp_path / "home")
    (tmp_path / "lines").write_text("a\n")
    task = """if True:
        import pickle
        from mapred.task.inline import run_submission
        print(run_submission(pickle.load(open("submission", "rb"))).pairs)
    """
    assert python(tmp_path, "-c", task) == "[('a', ('CIRCLE!', 7))]\n"
    assert b"SECRET" not in pickle.loads((tmp_path / "submission").read_bytes()).bundle


def test_two_jobs_with_modules_of_one_name_do_not_mix_and_leave_nothing(tmp_path):
    source = "import mapred, helper\nclass J(mapred.Job):\n    def mapper(self, _, line): yield helper.N, 0"
    for number in (1, 2):
        write(tmp_path / str(number), {"job.py": source, "helper.py": f"N = {number}"})
        assert mapred.run_inline(tmp_path / f"{number}/job.py", lines=["x"]).pairs == [(number, 0)]
    assert not list(tmp_path.rglob("__pycache__"))


def test_files_archives_modules_and_setup_are_in_place(tmp_path):
    class Look(mapred.Job):
        def mapper(self, _, line):
            import os
            import pathlib

            import zipped_module

            texts = [pathlib.Path(name).read_text() for name in ("renamed", "tree/inner.txt", "made")]
            yield zipped_module.VALUE, (*texts, os.environ["FROM_SETUP"])

    write(tmp_path, {"side.txt": "side", "a/inner.txt": "inner", "z/zipped_module.py": "VALUE = 3"})
    result = mapred.run_inline(
        Look,
        lines=["x"],
        files=f"{tmp_path}/side.txt#renamed",
        archives=shutil.make_archive(tmp_path / "a", "gztar", tmp_path / "a") + "#tree",
        py_files=shutil.make_archive(tmp_path / "z", "zip", tmp_path / "z"),
        setup=["printf made > made", "export FROM_SETUP='a b'"],
    )
    assert result.pairs == [(3, ("side", "inner", "made", "a b"))]


def test_a_failed_setup_says_why():
    with pytest.raises(GaveUp, match="status 3:\nno compiler"):
        mapred.run_inline("wordcount", lines=["x"], setup="echo no compiler >&2; exit 3")


@pytest.mark.parametrize(
    ("source", "complaint"),
    [
        ("x = 1", "defines no subclass"),
        ("import mapred\nclass A(mapred.Job): pass\nclass B(mapred.Job): pass", "job.py:A"),
        ("def broken(:", "SyntaxError"),
    ],
)
def test_a_file_that_is_not_one_job_is_refused(tmp_path, source, complaint):
    write(tmp_path, {"job.py": source})
    with pytest.raises((InvalidRequest, GaveUp), match=complaint):
        loader.prepare(loader.JobRequest(str(tmp_path / "job.py"), ["x"]))


def test_one_of_several_jobs_is_chosen_by_name(tmp_path):
    source = "import mapred\nclass A(mapred.Job): pass\nclass B(mapred.Job): aggregate = 'count'"
    write(tmp_path, {"job.py": source, "lines": "x\ny\n"})
    submission = loader.prepare(loader.JobRequest(f"{tmp_path}/job.py:B", [str(tmp_path / "lines")]))
    assert run_submission(submission).pairs == [(None, 2)]


def test_what_cannot_be_pickled_is_named(tmp_path):
    with open(tmp_path / "log", "ab") as file, pytest.raises(InvalidRequest, match="mapper_init"):
        loader.prepare(loader.JobRequest(type("Holding", (mapred.Job,), {"log": file}), ["x"]))


def test_a_shipped_file_cannot_leave_the_working_folder():
    with pytest.raises(InvalidRequest, match="outside"):
        loader.prepare(loader.JobRequest("wordcount", ["x"], files=[f"{__file__}#../up"]))


NOTEBOOK = """
    import collections, pickle, mapred
    from mapred.task import loader
    Word = collections.namedtuple("Word", "text length")
    lines = 0

    class Gathers(mapred.Job):
        seen = collections.Counter()

        def mapper(self, _, line):
            global lines
            lines += 1
            self.seen.update(line.split())

        def mapper_final(self):
            for word, count in self.seen.items():
                yield Word(word, len(word)), Word(count, lines)

        def reducer(self, word, values):
            yield word.text, [tuple(value) for value in values if isinstance(value, Word)]
"""


@pytest.mark.parametrize("job", ["'job.py'", "Gathers"])
def test_each_task_gets_the_class_as_loaded_and_may_yield_the_modules_own_types(tmp_path, job):
    driver = f"""
    pickle.dump(loader.prepare(loader.JobRequest({job}, ["lines"])), open("submission", "wb"))
    """
    write(tmp_path, {"job.py": NOTEBOOK, "lines": "a b\na c\n"})
    python(tmp_path, "-c", textwrap.dedent(NOTEBOOK + driver))
    with contextlib.chdir(tmp_path):
        pairs = run_submission(pickle.loads((tmp_path / "submission").read_bytes()), split_bytes=3).pairs
    assert pairs == [("a", [(1, 1), (1, 1)]), ("b", [(1, 1)]), ("c", [(1, 1)])]


def test_a_pool_can_call_the_functions_that_came_with_a_class(tmp_path):
    script = """
    import functools, multiprocessing, pickle
    import mapred
    from mapred.task import loader

    def doubled(function):
        return functools.wraps(function)(lambda text: 2 * function(text))

    @doubled
    def size(text):
        return len(text)

    class Pooled(mapred.Job):
        def mapper(self, _, line):
            with multiprocessing.get_context("fork").Pool(1) as pool:
                yield line, pool.apply(size, [line])

    pickle.dump(loader.prepare(loader.JobRequest(Pooled, ["lines"])), open("submission", "wb"))
    """
    task = """
    import pickle
    from mapred.task.inline import run_submission

    assert run_submission(pickle.load(open("submission", "rb"))).pairs == [("abc", 6)]
    """
    write(tmp_path, {"lines": "abc\n"})
    python(tmp_path, "-c", textwrap.dedent(script))
    python(tmp_path, "-c", textwrap.dedent(task))


def test_a_class_travels_whatever_its_annotations_name(tmp_path):
    script = """
    import dataclasses, threading, typing
    import mapred
    lazy import only_for_checkers
    UNPICKLABLE = threading.Lock()

    @dataclasses.dataclass
    class Link:
        next: Link | None = None

    class Point(typing.NamedTuple):
        x: Unknown

    class Row:
        width: int

    class Job(mapred.Job):
        def mapper(self, _, line: only_for_checkers.Line, *, mark="!") -> Unknown:
            yield line + mark, repr((Link(Link()), Point(1), Row.__annotations__))

    print(mapred.run_inline(Job, lines=["a"]).pairs[0][0])
    from mapred.task import inline, loader
    print(inline.run_submission(loader.prepare(loader.JobRequest(Job, ["lines"]))).pairs[0][1])
    """
    write(tmp_path, {"script.py": script, "lines": "a"})
    expected = "a!\n(Link(next=Link(next=None)), Point(x=1), {'width': <class 'int'>})\n"
    assert python(tmp_path, "script.py") == expected


# Each line of CHECKS must be true in a process that has only the bundle and the pickles.
DECLARATIONS = """
    import functools, pickle, typing
    from annotationlib import ForwardRef
    import helper
    from cached import shout
    from pkg import util
    from pkg.util import Row, dump
    if typing.TYPE_CHECKING:
        from nowhere import Bar

    @functools.cache
    def fib(n: Bar): return n if n < 2 else fib(n - 1) + fib(n - 2)

    class Box[T: Box, U = int]:
        @functools.lru_cache(maxsize=3, typed=True)
        def twice(self, n): return 2 * n

    type Pair[T] = tuple[T, int]
    type Tree = list[Tree]
    type Unknown = list[Bar]
    Id = typing.NewType("Id", int)
    MISSING = sentinel("MISSING")
    wrapped = helper.wrapped

    def bounded[X: Bar, Y: (int, Bar), *Ts, **P](x: X, y: Y, z: tuple[*Ts], *a: P.args, **k: P.kwargs):
        return x

    CHECKS = {
        "lazy import under a decorator": lambda: wrapped(1) == "1",
        "lazy import in the job's package": lambda: dump(1) == "1" and util.half() == 0.5,
        "class of the job's package": lambda: type(pickle.loads(pickle.dumps(Row()))) is Row,
        "cached function": lambda: fib(20) == 6765 and fib.cache_info().misses == 21,
        "cached method": lambda: (
            Box().twice(2) == 4 and Box.twice.cache_parameters() == {"maxsize": 3, "typed": True}
        ),
        "cached function of a shipped module": lambda: shout("a") == "A",
        "alias": lambda: Pair.__value__ == tuple[Pair.__type_params__[0], int],
        "recursive alias": lambda: Tree.__value__ == ForwardRef("list[Tree]"),
        "alias for a checker": lambda: Unknown.__value__ == ForwardRef("list[Bar]"),
        "new type": lambda: Id(1) == 1,
        "sentinel": lambda: pickle.loads(pickle.dumps(MISSING)) is MISSING,
        "bound for a checker": lambda: bounded.__annotations__["x"].__bound__ == ForwardRef("Bar"),
        "default of a type parameter": lambda: typing.get_args(Box[str]) == (str, int),
    }

    class Job:
        checks, missing = CHECKS, MISSING
"""


def test_what_the_jobs_module_declares_travels_with_it(tmp_path):
    helper = """
    lazy import json
    class Wrapper:
        def __init__(self, function): self.function = function
        def __call__(self, x): return self.function(x)
    @Wrapper
    def wrapped(x): return json.dumps(x)
    """
    util = """
    lazy import json
    lazy import fractions
    class Row: pass
    def dump(x): return json.dumps(x)
    def half(): return fractions.Fraction(1, 2)
    """
    driver = """
    import pathlib, pickle, pkg
    from mapred.frontends.native import travel
    from mapred.task.bundle import Bundle
    bundle = Bundle()
    packed = [travel.pack(payload, pkg.Job, bundle) for payload in (pkg.Job, pkg.MISSING)]
    pathlib.Path("../packed").write_bytes(pickle.dumps(packed))
    pathlib.Path("../bundle.zip").write_bytes(bundle.pack())
    """
    task = """if True:
        import pickle, sys
        from mapred.frontends.native import travel
        sys.path.append("bundle.zip")
        job, missing = map(travel.unpack, pickle.load(open("packed", "rb")))
        print([name for name, check in job.checks.items() if not check()], job.missing is missing)
        print("pkg" in sys.modules)
    """
    cached = "import functools\n@functools.cache\ndef shout(text): return text.upper()"
    modules = {"pkg/__init__.py": DECLARATIONS, "pkg/util.py": util, "helper.py": helper, "cached.py": cached}
    write(tmp_path / "home", {"driver.py": driver, **modules})
    python(tmp_path / "home", "driver.py")
    assert python(tmp_path, "-c", task) == "[] True\nFalse\n"


class Singleton:
    def __reduce__(self):
        return "SINGLETON"


SINGLETON = Singleton()


def test_what_is_pickled_as_a_name_in_the_jobs_module_is_refused():
    class Holding(mapred.Job):
        held = SINGLETON

    with pytest.raises(InvalidRequest, match=r"SINGLETON is pickled as a name.*mapper_init"):
        loader.prepare(loader.JobRequest(Holding, ["x"]))
