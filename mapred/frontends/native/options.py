"""A job's own options, from the command line or by name."""

import argparse
import os
from collections.abc import Mapping, Sequence
from typing import Any, NoReturn

from mapred.job import Job, SideFile
from mapred.task.bundle import Bundle
from mapred.task.loader import WrongUsage

_INPUTS = "inputs of the job"


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise WrongUsage(f"{self.prog}: {message}")


def parse(
    job: type[Job], name: str, arguments: Sequence[str], named: Mapping[str, object]
) -> tuple[argparse.Namespace, list[str]]:
    """The options, and the arguments that are inputs."""
    parser = _Parser(prog=name, description=job.__doc__, allow_abbrev=False)
    job.__new__(job).add_options(parser)
    actions = {action.dest: action for action in parser._actions if action.dest != "help"}
    for option, value in named.items():
        action = actions.get(option.lstrip("-").replace("-", "_"))
        if action is None:
            parser.error(f"there is no option {option!r}; the job has {', '.join(actions) or 'none'}")
        if action.choices is not None and not action.nargs and value not in action.choices:
            parser.error(f"{option} is {value!r}; choose from {', '.join(map(repr, action.choices))}")
        # As a default, text still goes through the option's type.
        action.required, action.default = False, os.fspath(value) if isinstance(value, os.PathLike) else value
    parser.add_argument(_INPUTS, nargs="*", metavar="INPUT")
    options = parser.parse_intermixed_args(arguments)
    return options, vars(options).pop(_INPUTS)


def ship_side_files(options: argparse.Namespace, bundle: Bundle) -> argparse.Namespace:
    """The options as tasks see them."""

    def shipped(value: Any) -> Any:
        if type(value) is list:
            return [shipped(item) for item in value]
        return bundle.add_file(value) if isinstance(value, SideFile) else value

    return argparse.Namespace(**{name: shipped(value) for name, value in vars(options).items()})
