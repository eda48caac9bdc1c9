"""Runs the examples on a page of the manual.

A fenced block whose first line has title="NAME" is written to that file. In a `console` block, each line that
starts with "$ " is run by sh, and must print the lines that follow it, in which … stands for anything.
"""

import os
import re
import subprocess
import sysconfig
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"


def check_page(page, folder, environment=None):
    """Returns how many commands it ran."""
    environment = dict(environment or os.environ)
    environment["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), environment["PATH"]])
    commands = 0
    for info, body in re.findall(r"^```(.*)\n((?s:.*?))^```$", Path(page).read_text(), re.MULTILINE):
        if title := re.search(r'title="(.+?)"', info):
            (folder / title[1]).parent.mkdir(parents=True, exist_ok=True)
            (folder / title[1]).write_text(body)
        elif info == "console":
            for command, expected in re.findall(
                r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", body, re.MULTILINE
            ):
                done = subprocess.run(
                    command, shell=True, cwd=folder, env=environment, capture_output=True, text=True
                )
                pattern = ".*".join(map(re.escape, expected.split("…")))
                assert done.returncode == 0 and re.fullmatch(pattern, done.stdout, re.DOTALL), (
                    f"{command}\n{done.stdout}{done.stderr}"
                )
                commands += 1
    return commands
