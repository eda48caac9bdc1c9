"""What the `dfs`, `mapred` and `cluster` commands share: failures as one message, and common options."""

import importlib
import os
import signal
import sys
import traceback
import warnings
from collections.abc import Callable, Mapping
from typing import Any

import click

from dfs.errors import InvalidRequest, RackwiseError
from dfs.settings import CONNECT_TIMEOUT_VARIABLE
from dfs.units import parse_duration, parse_size

_VERBOSE = "rackwise.verbose"
_KILLED_BY = 128  # Plus the signal's number, as a shell reports it.


class _Terminated(KeyboardInterrupt):
    """SIGTERM unwinds like Ctrl-C, so that partial files and running jobs are cleaned up."""


class _Parsed(click.ParamType):  # type: ignore[type-arg]
    def __init__(self, name: str, parse: Callable[[str], float]) -> None:
        self.name = name
        self._parse = parse

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        try:
            return self._parse(str(value))
        except InvalidRequest as error:
            self.fail(str(error), param, ctx)


SIZE = _Parsed("size", parse_size)
DURATION = _Parsed("duration", parse_duration)


def describe(error: BaseException) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename is not None else error.strerror
    return str(error)


def report_failure(error: BaseException) -> None:
    """Print one failure of a command, which may go on to its other arguments."""
    context = click.get_current_context()
    if context.meta.get(_VERBOSE):
        traceback.print_exception(error)
    if isinstance(error, RackwiseError | OSError):
        message = describe(error)
    else:
        message = f"unexpected {type(error).__name__}: {error} (-v shows where)"
    click.echo(f"{context.command_path}: {message}", err=True)


def is_verbose() -> bool:
    return bool(click.get_current_context().meta.get(_VERBOSE))


class Commands(click.Group):
    """A command group. `lazy` maps more command names to `module:attribute`, imported when called.

    It and its commands all take `-v` and `--connect-timeout`, unless they use those names for something else.
    """

    group_class = type

    def __init__(self, *args: Any, lazy: Mapping[str, str] | None = None, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._lazy = dict(lazy or {})
        _add_common_options(self)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted({*self.commands, *self._lazy})

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in self._lazy and cmd_name not in self.commands:
            module, attribute = self._lazy[cmd_name].split(":")
            self.add_command(getattr(importlib.import_module(module), attribute), cmd_name)
        command = self.commands.get(cmd_name)
        if command:
            _add_common_options(command)
        return command

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        signal.signal(signal.SIGTERM, _terminate)
        warnings.showwarning = _show_warning
        return super().__call__(*args, **kwargs)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            result = super().invoke(ctx)
            sys.stdout.flush()
            return result
        except (click.ClickException, click.exceptions.Exit, click.Abort):
            raise
        except KeyboardInterrupt as interrupt:
            ctx.exit(_KILLED_BY + (signal.SIGTERM if isinstance(interrupt, _Terminated) else signal.SIGINT))
        except BrokenPipeError:
            # The reader has what it wanted, as in `dfs cat … | head`. Python flushes stdout again at exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            ctx.exit(_KILLED_BY + signal.SIGPIPE)
        except Exception as error:
            report_failure(error)
            ctx.exit(1)


def _terminate(*_: object) -> None:
    raise _Terminated


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    click.echo(f"warning: {message}", err=True)


def _add_common_options(command: click.Command) -> None:
    taken = {name for parameter in command.params for name in parameter.opts}
    # A command that hands its arguments on whole (it has no --help either) must get them untouched.
    if command.add_help_option:
        command.params += [option for option in _COMMON_OPTIONS if taken.isdisjoint(option.opts)]


def _set_verbose(context: click.Context, _: click.Parameter, verbose: bool) -> None:
    if verbose:
        context.meta[_VERBOSE] = True


def _set_connect_timeout(context: click.Context, _: click.Parameter, timeout_s: float | None) -> None:
    if timeout_s is not None:
        os.environ[CONNECT_TIMEOUT_VARIABLE] = str(timeout_s)


_COMMON_OPTIONS = [
    click.Option(
        ["-v", "--verbose"],
        is_flag=True,
        expose_value=False,
        callback=_set_verbose,
        help="Show more about a failure.",
    ),
    click.Option(
        ["--connect-timeout"],
        type=DURATION,
        expose_value=False,
        callback=_set_connect_timeout,
        help="How long to keep trying a master.  [default: 60]",
    ),
]
