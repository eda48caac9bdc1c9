"""Commands that report on replicas and space."""

import json

import click

from dfs.cli.arguments import PATH, connect, json_option, only_match, print_json_list
from dfs.cli.display import shown
from dfs.progress import Progress
from dfs.proto import master_pb2 as pb
from dfs.units import format_count, format_size

_HEALTH_COUNTS = [
    "chunks",
    "under_replicated",
    "misplaced",
    "corrupt",
    "missing",
    "racks_down",
    "rack_losses_tolerated",
]
_PROBLEMS_SHOWN = 20

_DISK_SPACE = {
    "capacity_bytes": "Capacity",
    "used_bytes": "Used by replicas",
    "free_bytes": "Free",
    "free_after_rack_loss_bytes": "Free if a rack were lost",
}
_STORED_SPACE = {
    "file_bytes": "Files",
    "snapshot_bytes": "Snapshots only",
    "held_bytes": "Uploads and running jobs",
    "trash_bytes": "Trash",
    "dead_bytes": "Dead extents",
}


@click.command()
@click.argument("path", default="/", type=PATH)
@click.option("--verify", is_flag=True, help="First read every replica, and compare it with its checksums.")
@click.option("--orphans", is_flag=True, help="List the chunks that no metadata knows, as after a restore.")
@click.option("--save", is_flag=True, help="With --orphans: make each a file in /lost+found.")
@click.option("--release", is_flag=True, help="With --orphans: delete them for good.")
@json_option
@click.pass_context
def fsck(
    context: click.Context, path: str, verify: bool, orphans: bool, save: bool, release: bool, as_json: bool
) -> None:
    """Exit with 1 unless every chunk has its replicas, spread as widely as the live racks allow.

    Example: dfs fsck --verify --json
    """
    if save + release > orphans:
        raise click.UsageError("Give either --save or --release, together with --orphans.")
    if orphans and (verify or path != "/"):
        raise click.UsageError("--orphans takes neither a path nor --verify.")
    if orphans:
        _handle_orphans(save, release, as_json)
        return
    health = _check(only_match(path), verify)
    if as_json:
        print(json.dumps(_health_record(health)))
    else:
        _print_health(health)
    context.exit(0 if health.healthy else 1)


@click.command()
@click.argument("path", required=False, type=PATH, expose_value=False)
@click.option("-h", is_flag=True, hidden=True, expose_value=False)
@json_option
def df(as_json: bool) -> None:
    """Show the cluster's space, and what holds it.

    Example: dfs df --json
    """
    space = connect().admin.df()
    if as_json:
        print(json.dumps({field: getattr(space, field) for field in _DISK_SPACE | _STORED_SPACE}))
        return
    for title, fields in [("On the disks of live nodes", _DISK_SPACE), ("Before replication", _STORED_SPACE)]:
        print(title)
        for field, label in fields.items():
            print(f"  {label:<26}{format_size(getattr(space, field)):>11}")


def _check(path: str, verify: bool) -> pb.Health:
    if not verify:
        return connect().admin.fsck(path)
    with Progress() as progress:
        meter = progress.meter("replicas read")

        def show(done: int, total: int) -> None:
            meter.done, meter.total = done, total

        return connect().admin.fsck(path, verify=True, progress=show)


def _health_record(health: pb.Health) -> dict[str, object]:
    fields = [*_HEALTH_COUNTS, "over_replicated", "healthy", "safe_mode", "collection_paused"]
    problems = [
        {"path": each.path, "chunk": f"{each.chunk_id:016x}", "kind": each.kind, "nodes": [*each.nodes]}
        for each in health.problems
    ]
    return {field: getattr(health, field) for field in fields} | {"problems": problems}


def _print_health(health: pb.Health) -> None:
    for problem in health.problems[:_PROBLEMS_SHOWN]:
        where = ", ".join(problem.nodes) or "no node"
        kind = problem.kind.replace("_", "-")
        print(f"{shown(problem.path)}: chunk {problem.chunk_id:016x} is {kind} ({where})")
    if len(health.problems) > _PROBLEMS_SHOWN:
        print("and more, which --json lists")
    for field in _HEALTH_COUNTS:
        print(f"{field.replace('_', ' ').capitalize():<23}{getattr(health, field)}")
    if health.safe_mode:
        print("The master is in safe mode, until the nodes have reported.")
    if health.collection_paused:
        print("After a restore, no space is reclaimed yet; see `dfs fsck --orphans`.")
    print("Healthy." if health.healthy else "Not healthy; `cluster status` shows the nodes and the repair.")


def _handle_orphans(save: bool, release: bool, as_json: bool) -> None:
    admin = connect().admin
    orphans = list(admin.orphans())
    if as_json:
        print_json_list(
            {"chunk": f"{each.chunk_id:016x}", "length": each.length, "nodes": [*each.nodes]}
            for each in orphans
        )
    else:
        for orphan in orphans:
            print(f"{orphan.chunk_id:016x} {orphan.length:>10}  {', '.join(orphan.nodes)}")
    chunk_ids = [orphan.chunk_id for orphan in orphans]
    outcome = "; --save keeps them as files, and --release deletes them" if orphans else ""
    if save:
        admin.save_orphans(chunk_ids)
        outcome = " saved in /lost+found"
    elif release:
        admin.release_orphans(chunk_ids)
        outcome = " released"
    click.echo(format_count(len(orphans), "orphan") + outcome, err=True)
