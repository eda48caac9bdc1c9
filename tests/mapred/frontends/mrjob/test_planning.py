"""Options, shipped files and refusals."""

import shutil
import sys
from pathlib import Path

import pytest

from dfs.errors import InvalidRequest
from mapred.frontends.mrjob.refusals import parse_script
from mapred.task.failures import GaveUp
from mapred.task.loader import WrongUsage
from tests.mapred.frontends.mrjob.oracle import ours, same, write_job

MAPPER = "def mapper(self, _, line):\n    yield line, 1\n"


def test_options_come_in_any_order():
    write_job("""
        def configure_args(self):
            super().configure_args()
            self.add_passthru_arg("-n", "--number", type=int, default=1)
            self.add_passthru_arg("--note", action="append")
            self.add_passthru_arg("--loud", action="store_true")
            self.add_file_arg("--words")
            self.pass_arg_through("--label")
        def load_args(self, args):
            super().load_args(args)
            self.words = open(self.options.words).read()
        def mapper(self, _, line):
            options = self.options
            yield line, [options.number, options.note, options.loud, options.words, options.label, self.words]
    """)
    Path("side").mkdir()
    Path("side/stop.txt").write_text("the")
    options = ["--note", "text", "-n3", "--words=side/stop.txt", "--note", "b", "--label", "x"]
    output = same(*options[:3], "text.gz", "text", "--loud", *options[3:])
    assert ours("text.gz", *options[:2], "--loud", "text", *options[2:]).output == output


def test_options_by_name():
    write_job("""
        def configure_args(self):
            self.add_passthru_arg("--min-count", type=int)
            self.add_passthru_arg("--loud", action="store_true")
        def mapper_raw(self, path, uri):
            yield self.options.min_count, self.options.loud
    """)
    assert ours("text", options={"min_count": -3, "loud": True}).output == b"-3\ttrue\n"
    with pytest.raises(WrongUsage, match="--nope"):
        ours("text", "--nope")


def test_files_folders_archives_modules_and_setup_travel():
    write_job(
        """
        FILES = ["a.txt", "a.txt#renamed"]
        DIRS = ["data"]
        ARCHIVES = ["data.tar.gz#unpacked"]
        def files(self):
            return [*super().files(), "extra"]
        def mapper_raw(self, path, uri):
            import zipped
            names = "a.txt renamed data/b unpacked/b extra listed also/b data.tar.gz/b made".split()
            yield [open(name).read() for name in names], [beside.X, zipped.X, os.listdir(os.environ["TREE"])]
        """,
        "import beside",
        "src/job.py",
    )
    Path("src/data").mkdir()
    Path("lib").mkdir()
    for name in ("src/a.txt", "src/data/b", "extra", "listed", "src/beside.py", "lib/zipped.py"):
        Path(name).write_text(f"X = {name!r}")
    shutil.make_archive("src/data", "gztar", "src/data")
    shutil.make_archive("lib", "zip", "lib")
    same(
        *("text", "--files", "listed,src/beside.py", "--dirs", "src/data#also", "--py-files", "lib.zip"),
        *("--archives", "src/data.tar.gz", "--setup", "cp listed# made"),
        *("--setup", "export TREE=src/data.tar.gz#tree/"),
        job="src/job.py",
        runner="local",
    )


def test_the_script_chooses_the_class_and_may_set_globals_first(capsys):
    Path("job.py").write_text(
        "from mrjob.job import MRJob\n"
        "class A(MRJob):\n    def mapper_raw(self, path, uri): yield LATE, 1\n"
        "class B(A): pass\n"
        "LATE = 'late'\nprint('starting')\nA.run()\nraise SystemExit('never reached')\n"
    )
    main, mrjob = sys.modules["__main__"], sys.modules.get("mrjob")
    assert ours("text").output == b'"late"\t1\n'
    assert capsys.readouterr().out == ""
    assert (sys.modules["__main__"], sys.modules.get("mrjob")) == (main, mrjob)


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ("def steps(self): return [self.mr(mapper=self.mapper)]", "uses mr.*MRStep"),
        ("def configure_options(self): pass", "configure_options.*configure_args"),
        ("def configure_args(self): self.add_passthrough_option('-x')", "add_passthru_arg"),
        ("def configure_args(self): self.add_file_option('-x')", "add_file_arg"),
        ("def reducer(self, k, v): print 'x'", r"job\.py, line 10.*Python 2"),
        ("def reducer(self, k, v): return {}.iteritems()", "iteritems is Python 2; use items"),
        ("def reducer(self, k, v): return xrange(2)", "xrange is Python 2"),
        ("try: pass\nexcept ValueError, error: pass", "Python 2; use `as error`"),
        ("try: e = 1\nexcept (KeyError, OSError), e: pass", "Python 2; use `as e`"),
        ("def spark(self, a, b): pass", "SparkStep"),
        ("def steps(self):\n    from mrjob.step import JarStep\n    return [JarStep('a.jar')]", "JarStep"),
        ("import mrjob.emr", r"imports mrjob\.emr"),
        ("def steps(self): return []", "0 steps"),
        ("def map_pairs(self, pairs, step_num=0): pass", "overrides map_pairs"),
        ("HADOOP_OUTPUT_FORMAT = 'nicknack.MultipleValueOutputFormat'", "MultipleValueOutputFormat"),
        ("PARTITIONER = 'my.Partitioner'", r"my\.Partitioner"),
        ("JOBCONF = {'textinputformat.record.delimiter': ';'}", r"record\.delimiter"),
    ],
)
def test_what_cannot_work_is_refused_at_submission(members, message):
    write_job(MAPPER + members)
    with pytest.raises(InvalidRequest, match=message):
        ours("no such input")


@pytest.mark.parametrize("kinds", ["(OSError, WindowsError)", "OSError, KeyError", "OSError, error"])
def test_a_handler_of_two_kinds_is_not_taken_for_python_2(kinds):
    assert parse_script(f"from re import error\ntry: pass\nexcept {kinds}: pass".encode(), "job.py").body


@pytest.mark.parametrize("option", [["-r", "emr"], ["-c", "mrjob.conf"], ["--step-output-dir", "x"]])
def test_options_that_would_be_passed_over_are_refused(option):
    write_job(MAPPER)
    with pytest.raises(InvalidRequest, match=r"-r emr|not supported"):
        ours("text", *option)


def test_an_error_while_loading_shows_the_users_frames_alone():
    write_job(MAPPER, "1 / 0")
    with pytest.raises(GaveUp, match=r"(?s)job\.py.*ZeroDivisionError") as raised:
        ours("text")
    assert "frontends" not in str(raised.value)
