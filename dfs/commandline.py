"""What the `dfs`, `mapred` and `cluster` commands share: failures as one message, and common options."""

import errno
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
    """A signal that unwinds like Ctrl-C, so that partial files and running jobs are cleaned up."""

    def __init__(self, number: int) -> None:
        self.number = number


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


def printable(text: str, keeping: str = "") -> str:
    """With escapes for whatever would move a terminal's cursor or start a line."""
    return "".join(
        each if each.isprintable() or each in keeping else each.encode("unicode_escape").decode()
        for each in text
    )


def unwind_on_signals() -> None:
    """Treat `kill` and a closed terminal as Ctrl-C, unless told to ignore them, as by `nohup`."""
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _terminate)


def interrupted_status(interrupt: KeyboardInterrupt) -> int:
    return _KILLED_BY + (interrupt.number if isinstance(interrupt, _Terminated) else signal.SIGINT)


def report_failure(error: BaseException) -> None:
    """Print one failure of a command, which may go on to its other arguments."""
    context = click.get_current_context()
    if context.meta.get(_VERBOSE):
        traceback.print_exception(error)
    if isinstance(error, OSError) and error.errno == errno.EBADF and error.filename is None:
        message = f"{error.strerror}; is standard input or output closed?"
    elif isinstance(error, RackwiseError | OSError):
        message = describe(error)
    else:
        message = f"unexpected {type(error).__name__}: {error} (-v shows where)"
    command = " ".join(filter(None, [context.command_path, context.invoked_subcommand]))
    # A path's message is one line. Another may hold the traceback of a user's job.
    message = printable(message, keeping="" if isinstance(error, OSError) else "\n\t")
    print(f"{command}: {message}", file=sys.stderr, flush=True)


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
        _stand_in_for_closed_streams()
        unwind_on_signals()
        warnings.showwarning = _show_warning
        return super().__call__(*args, **kwargs)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            result = super().invoke(ctx)
            sys.stdout.flush()
            return result
        except click.ClickException, click.exceptions.Exit, click.Abort:
            raise
        except KeyboardInterrupt as interrupt:
            ctx.exit(interrupted_status(interrupt))
        except BrokenPipeError:
            # The reader has what it wanted, as in `dfs cat … | head`.
            _drop_output()
            ctx.exit(_KILLED_BY + signal.SIGPIPE)
        except Exception as error:
            try:
                sys.stdout.flush()
            except OSError:
                _drop_output()
            report_failure(error)
            ctx.exit(1)


def _stand_in_for_closed_streams() -> None:
    """Otherwise the next file or socket to be opened would take a closed stream's number, and its traffic.

    Input and output are opened the wrong way round: using them must fail, not pass for empty or written.
    """
    streams = [("stdin", "r", os.O_WRONLY), ("stdout", "w", os.O_RDONLY), ("stderr", "w", os.O_WRONLY)]
    for name, mode, access in streams:
        if getattr(sys, name) is None:
            descriptor = os.open(os.devnull, access)
            os.set_inheritable(descriptor, True)
            setattr(sys, name, os.fdopen(descriptor, mode, errors="backslashreplace"))


def _drop_output() -> None:
    """Python flushes stdout again at exit, and would complain."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _terminate(number: int, _: object) -> None:
    raise _Terminated(number)


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    print(f"warning: {message}", file=sys.stderr, flush=True)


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
        os.environ[CONNECT_TIMEOUT_VARIABLE] = f"{timeout_s:f}"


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
