"""Starting the compute peers, from an environment of their own."""

import contextlib
import subprocess
import sys
from pathlib import Path

import psutil

from tests.bench.measuring import Missing

HERE = Path(__file__).parent
_SCRIPTS = {
    "Spark RDD": ("pyspark", "on_spark.py", "rdd"),
    "Spark DataFrame": ("pyspark", "on_spark.py", "frame"),
    "Dask": ("distributed", "on_dask.py"),
    "DuckDB": ("duckdb", "on_duckdb.py"),
    "Polars": ("polars", "on_polars.py"),
}


def package_folder(python, package):
    find = f"import importlib.util as u; print(u.find_spec({package!r}).submodule_search_locations[0])"
    try:
        return Path(
            subprocess.check_output([python, "-c", find], stderr=subprocess.DEVNULL, text=True).strip()
        )
    except OSError, subprocess.CalledProcessError:
        raise Missing(f"`{package}` is not installed; `make bench-peers` installs it") from None


def command_of(peer, python, scratch):
    if peer != "Hadoop":
        package, script, *arguments = _SCRIPTS[peer]
        package_folder(python, package)
        return [python, HERE / script, *arguments]
    jars = package_folder(python, "pyspark") / "jars"
    wanted = ("hadoop-client-*", "slf4j-api*", "log4j-*", "jcl-over*", "commons-logging*")
    classes = ":".join([str(scratch), *(str(jar) for pattern in wanted for jar in jars.glob(pattern))])
    try:
        subprocess.run(
            ["javac", "-nowarn", "-proc:none", "-cp", classes, "-d", scratch, HERE / "OnHadoop.java"],
            check=True,
        )
    except FileNotFoundError:
        raise Missing("`javac` is not on the PATH") from None
    return ["java", "-Xmx6g", "-cp", classes, "OnHadoop"]


@contextlib.contextmanager
def running(command, scratch):
    """Gives `run(workload, input folder, output folder)`."""
    log_path = scratch / "peer.log"
    with (
        log_path.open("wb") as log,
        subprocess.Popen(command, stdin=-1, stdout=-1, stderr=log, cwd=scratch, text=True) as peer,
    ):

        def run(*request):
            print(*request, sep="\t", file=peer.stdin, flush=True)
            if peer.stdout.readline() != "done\n":
                print(log := log_path.read_text(errors="replace")[-3000:], file=sys.stderr)
                raise RuntimeError(f"the peer stopped: {log[-200:]}")

        try:
            yield run
        finally:
            with contextlib.suppress(psutil.NoSuchProcess):
                for process in [*psutil.Process(peer.pid).children(recursive=True), peer]:
                    with contextlib.suppress(psutil.NoSuchProcess):
                        process.kill()
