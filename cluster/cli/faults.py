"""Breaking parts of a cluster, and mending them."""

from collections.abc import Callable

import click

from cluster.local import LocalCluster

_TARGETS = (
    "A TARGET is a rack (rack-1), a node (node-1-0), dfs-master or mapred-master. "
    "Of three masters, those two mean the leader, and dfs-master-0 names one."
)


def _fault_command(act: Callable[..., None], done: str, summary: str) -> click.Command:
    @click.command(
        act.__name__,
        help=f"{summary}\n\n{_TARGETS}",
        epilog=f"Example: cluster {act.__name__} rack-1",
    )
    @click.argument("targets", metavar="TARGET...", nargs=-1, required=True)
    def command(targets: tuple[str, ...]) -> None:
        act(LocalCluster(), *targets)
        click.echo(f"{done} {', '.join(targets)}")

    return command


kill = _fault_command(LocalCluster.kill, "Killed", "Send SIGKILL, with no word to the masters.")
start = _fault_command(
    LocalCluster.start, "Started", "Start again what was killed, and wait until it serves."
)
pause = _fault_command(LocalCluster.pause, "Paused", "Freeze with SIGSTOP, as if the machine hung.")
resume = _fault_command(LocalCluster.resume, "Resumed", "Let what was paused carry on.")
isolate = _fault_command(
    LocalCluster.isolate, "Isolated", "Cut off from all but each other, silently. Needs --backend docker."
)
heal = _fault_command(LocalCluster.heal, "Healed", "Connect again what was isolated.")
