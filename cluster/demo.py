"""`make demo`: store real text, count its words, lose a rack, and read the result all the same."""

import heapq
import json
import os
import shlex
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

from dfs.commandline import interrupted_status, unwind_on_signals
from dfs.settings import HOME_VARIABLE
from dfs.units import format_size


def main() -> None:
    unwind_on_signals()
    try:
        _demonstrate()
    except KeyboardInterrupt as interrupt:
        sys.exit(interrupted_status(interrupt))


def _demonstrate() -> None:
    with tempfile.TemporaryDirectory(prefix="rackwise-demo-") as folder:
        os.chdir(folder)
        os.environ[HOME_VARIABLE] = str(Path(folder, "home"))
        try:
            _say("Start three racks of two nodes. Small chunks give a little text something to spread.")
            _run("cluster up --chunk-size 1MiB")
            _tour()
        finally:
            _say("Clean up.")
            _run("cluster destroy --yes", check=False)


def _tour() -> None:
    text = Path("python.txt")
    library = Path(sysconfig.get_path("stdlib"))
    sources = [*library.glob("*.py"), *library.glob("asyncio/*.py"), *library.glob("email/*.py")]
    text.write_bytes(b"".join(source.read_bytes() for source in sorted(sources)))
    _say(f"Store {format_size(text.stat().st_size)} of Python's own library, each chunk on three racks.")
    _run("dfs put python.txt /python.txt")
    _run("dfs locate /python.txt")

    _say("Count its words.")
    _run("mapred run wordcount dfs:///python.txt -o dfs:///counts --report report.json")
    maps = json.loads(Path("report.json").read_text())["locality"]
    print(f"Maps beside a replica: {maps['node']}; in its rack: {maps['rack']}; elsewhere: {maps['remote']}")
    before = _run("dfs cat '/counts/part-*'", capture=True)

    _say("Kill a whole rack, and read the result from the others.")
    _run("cluster kill rack-1")
    _run("cluster status", check=False)
    after = _run("dfs cat '/counts/part-*'", capture=True)
    if after != before:
        sys.exit("The result changed when the rack was lost.")
    counts = [line.split("\t") for line in after.splitlines()]
    print(f"The same {len(counts):,} distinct words. The commonest:")
    for word, count in heapq.nlargest(10, counts, key=lambda pair: int(pair[1])):
        print(f"{int(count):>10,}  {word}")


def _say(text: str) -> None:
    print(f"\n# {text}", flush=True)


def _run(command: str, *, check: bool = True, capture: bool = False) -> str:
    print(f"$ {command}", flush=True)
    name, *arguments = shlex.split(command)
    program = Path(sysconfig.get_path("scripts"), name)
    done = subprocess.run(
        [program, *arguments], stdout=subprocess.PIPE if capture else None, encoding="utf-8"
    )
    if check and done.returncode:
        sys.exit(done.returncode)
    return done.stdout


if __name__ == "__main__":
    main()
