"""One seed's campaign, on a cluster of its own."""

import collections
import contextlib
import re
import tempfile
import threading
import time
import traceback
from pathlib import Path

from cluster.disposable import disposable
from cluster.testing import ClusterUnderTest
from dfs.units import KIB
from tests.chaos.campaign import leaks, users
from tests.chaos.campaign.crowd import await_steps, working
from tests.chaos.campaign.disks import OnSmallDisks
from tests.chaos.campaign.faults import Faults
from tests.chaos.campaign.scene import Scene

# Faults hold off for a user that has been in one step for so long: it is either starved or hanging.
_LONG_STEP_S = 30


def trial(seed, duration_s, least_faults, *, may_mount, masters, backend):
    """Prints the outcome, and returns whether the cluster kept its promises."""
    title = f"seed {seed}, {'three masters' if masters > 1 else 'one master'}"
    shape = {"chunk_size": 256 * KIB, "repair_delay": 2, "slots": 1, "masters": masters, "backend": backend}
    kind = OnSmallDisks.with_room_for(duration_s) if may_mount else ClusterUnderTest
    with disposable(kind, **shape) as cluster, cluster.client:
        campaign = Campaign(Scene(cluster, seed))
        try:
            print(f"{title}: passed; {campaign.run(duration_s, least_faults)}", flush=True)
        except BaseException:  # Whoever interrupts a campaign that seems stuck wants its schedule too.
            schedule = map("  ".join, campaign.faults.schedule)
            print(f"{title}: FAILED", traceback.format_exc(), *schedule, sep="\n", flush=True)
            print(f"The daemons' logs are in {_save_logs(cluster)}", flush=True)
            return False
    return True


class Campaign:
    def __init__(self, scene):
        self._scene = scene
        self._crowd = users.everyone(scene)
        self._hurry = threading.Event()
        self._failures = []
        self.faults = Faults(scene, self._hurry, self._await_service)

    def run(self, duration_s, least_faults):
        with contextlib.ExitStack() as ending:
            ending.enter_context(self._scene.hearing_warnings())
            for user in self._crowd:
                ending.callback(user.close)
                user.step()
            before = leaks.at_rest(self._scene)
            with working(self._crowd, self._hurry) as self._failures:
                elapsed_s = self._strike(duration_s, least_faults)
            self.faults.heal(verify=True)
            for user in self._crowd:
                user.check()
            self._check_logs()
            after = leaks.check_no_growth(self._scene, before)
        steps = collections.Counter()
        for user in self._crowd:
            steps[user.name.rstrip("0123456789")] += user.steps
        steps["attempts repeated"] = self._scene.attempts_repeated
        steps["refused"] = self._scene.refusals
        faults = self.faults.counts
        return (
            f"{faults.total()} faults in {elapsed_s:.0f} s ({_listed(faults)}); {_listed(steps)}; "
            f"the cluster's processes/threads/descriptors/MiB {before} -> {after}, "
            f"of which one daemon gained at most {leaks.most_growth(before, after)}"
        )

    def _strike(self, duration_s, least_faults):
        started, first_seen = time.monotonic(), {}
        while not self._failures and (
            time.monotonic() - started < duration_s or self.faults.counts.total() < least_faults
        ):
            self.faults.strike()
            now = time.monotonic()
            steps = {user: user.steps for user in self._crowd}
            long = {
                one[0]: one[1]
                for one in steps.items()
                if now - first_seen.setdefault(one, now) > _LONG_STEP_S
            }
            await_steps(long, self._failures)
        return time.monotonic() - started

    def _await_service(self):
        """While the fault lasts, each user of the filesystem begins a step and finishes it."""
        self._hurry.set()
        goals = {user: user.steps + 1 for user in self._crowd if not isinstance(user, users.JobRunner)}
        await_steps(goals, self._failures)
        self._hurry.clear()

    def _check_logs(self):
        for name, log in self._scene.cluster.logs().items():
            crash = re.search(r".*\nTraceback \(most recent call last\):(\n .*)*\n.*", log)
            assert not crash, f"{name} met the unexpected: {crash[0]}"
            for line, chunk, node in re.findall(r"(replica (\w{16}) on \S*/(node-[^/]+)/.*)", log):
                assert (node, chunk) in self._scene.disks.harmed, f"a good replica was condemned: {line}"


def _listed(counts):
    return ", ".join(f"{name} {count}" for name, count in counts.items())


def _save_logs(cluster):
    folder = Path(tempfile.mkdtemp(prefix="chaos-"))
    for name, log in cluster.logs().items():
        (folder / name).write_text(log)
    return folder
