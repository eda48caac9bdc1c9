"""What uses the cluster during a campaign. Each user remembers what was acknowledged, and checks it."""

from tests.chaos.campaign.users.files import FileKeeper, Overwriter, Watcher
from tests.chaos.campaign.users.jobs import JobRunner
from tests.chaos.campaign.users.logs import Log, LogReader, LogWriter


def everyone(scene):
    """In an order in which each can take its first step."""
    log, overwriter = Log(), Overwriter(scene, "overwrites")
    return [
        FileKeeper(scene, "files"),
        overwriter,
        Watcher(scene, "reads", overwriter),
        *(LogWriter(scene, f"appends{index}", log) for index in range(3)),
        LogReader(scene, "tails", log),
        JobRunner(scene, "jobs"),
    ]
