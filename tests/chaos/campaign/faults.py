"""Rounds of faults. Each breaks things, waits, mends them, and waits until the cluster has healed.

The seed fixes every choice but the timing, and which master happens to lead. Replicas are damaged on one node
a round, and are repaired before the next, so no round destroys what the guarantees let a cluster lose.
"""

import collections
import contextlib
import random
import time

from cluster.backends import RunState
from dfs.errors import Conflict, RackwiseError
from tests.chaos.campaign.crowd import HANG_S

_CURES = {"kill": "start", "stop": "start", "pause": "resume", "isolate": "heal"}
# Shorter than the 3 s that make a node suspect, about that, and past the repair delay that follows.
_LINGERING_S = (0.1, 0.1, 0.5, 0.5, 1.5, 3.2, 6)
_RUN_UP_S = 0.15


class Faults:
    def __init__(self, scene, hurry, await_service):
        """Users are told to `hurry` around each fault. `await_service` returns once each has been served."""
        self.schedule = []
        self.counts = collections.Counter()
        self._scene = scene
        self._cluster = cluster = scene.cluster
        self._hurry = hurry
        self._await_service = await_service
        self._random = random.Random(scene.seed)
        self._started = time.monotonic()
        self._topology = cluster.topology
        self._in_containers = cluster.topology.shape.backend == "docker"
        self._three_masters = cluster.topology.shape.masters > 1
        self._stoppages = ["kill", "kill", "pause", "pause", *["isolate"] * 3 * self._in_containers]
        self._mending = contextlib.ExitStack()

    def strike(self):
        rounds = {self._one_rack: 14, self._masters_only: 3, self._two_racks: 2, self._blackout: 0.5}
        (round_,) = self._random.choices(list(rounds), list(rounds.values()))
        harmed_before = len(self._scene.disks.harmed)
        with self._mending:
            round_()
        self.heal(verify=len(self._scene.disks.harmed) > harmed_before)

    def heal(self, verify):
        """Without `verify`, damage would wait days for the scrubber, and the next round could add to it."""
        deadline = time.monotonic() + HANG_S
        while True:
            absent = [
                one.label for one, state in self._cluster.run_states().items() if state != RunState.RUNNING
            ]
            assert not absent, f"{', '.join(absent)} stopped, and not by a fault of the campaign's"
            try:
                self._cluster.wait_healthy(0)
                if verify and not (health := self._cluster.client.admin.fsck(verify=True)).healthy:
                    raise Conflict(f"replicas stay damaged: {health}")
                return self._scene.all_healed()
            except RackwiseError as error:
                assert time.monotonic() < deadline, f"not healed in {HANG_S} s: {error}"
            time.sleep(0.4)

    def _one_rack(self):
        self._trouble_in(self._random.choice(self._topology.racks))
        if self._random.random() < 0.3:
            self._await_service()
        if self._random.random() < 0.35:
            self._trouble_leaders(["dfs-master", "mapred-master"])

    def _masters_only(self):
        if self._three_masters and self._random.random() < 0.5:
            self._interrupt(self._random.choice(self._stoppages), f"etcd-{self._random.randrange(3)}")
        if self._scene.disks.can_fill and self._random.random() < 0.3:
            self._scene.begin_shortage()
            self._fill(self._cluster.leader("dfs-master"))
        else:
            self._trouble_leaders(["dfs-master", "mapred-master"], ["mapred-master", "dfs-master"])

    def _two_racks(self):
        self._scene.begin_outage()
        first, second = self._random.sample(self._topology.racks, 2)
        self._trouble_in(first)
        self._interrupt(self._random.choice(self._stoppages), second)

    def _blackout(self):
        self._scene.begin_outage()
        self._interrupt("kill")

    def _trouble_in(self, rack):
        """The whole rack at once, or each of its nodes in a way of its own."""
        disks = self._scene.disks
        nodes = [node.name for node in self._topology.nodes if node.rack == rack]
        if disks.folders and self._random.random() < 0.35:
            self._corrupt(self._random.choice(nodes))
        if self._random.random() < 0.35:
            return self._interrupt(self._random.choice(self._stoppages), rack)
        for node in self._random.sample(nodes, self._random.choice([1, len(nodes), len(nodes)])):
            fault = self._random.choice([*self._stoppages, "stop", *["fill"] * disks.can_fill])
            half = self._random.choice(["", ".chunkserver", ".worker"])
            if fault == "fill":
                self._fill(node)
            else:
                self._interrupt(fault, node if self._in_containers else node + half)
        return None

    def _trouble_leaders(self, kinds, *or_both):
        # Found first, since the job master cannot say that it leads while the filesystem is away.
        chosen = self._random.choice([*([kind] for kind in kinds), *or_both])
        for leader in [self._cluster.leader(kind) for kind in chosen]:
            self._interrupt(self._random.choice(self._stoppages), leader)

    def _interrupt(self, fault, *targets):
        with self._striking(f"{fault} {' '.join(targets) or 'everything'}"):
            getattr(self._cluster, fault)(*targets)
            self._mending.callback(self._mend, _CURES[fault], *targets)

    def _mend(self, cure, *targets):
        self._note(f"  {cure} {' '.join(targets) or 'everything'}")
        getattr(self._cluster, cure)(*targets)

    def _corrupt(self, node):
        with self._striking(f"corrupt replicas on {node}"):
            self._scene.disks.corrupt(node, random.Random(self._random.random()))

    def _fill(self, member):
        with self._striking(f"fill the disk of {member}"):
            self._mending.callback(self._scene.disks.fill(member).unlink, missing_ok=True)

    @contextlib.contextmanager
    def _striking(self, what):
        """Users save their strength for the moments when a fault can catch them halfway."""
        self._hurry.set()
        time.sleep(_RUN_UP_S)
        self._note(what)
        self.counts[what.split()[0]] += 1
        yield
        self._hurry.clear()
        time.sleep(self._random.choice(_LINGERING_S))

    def _note(self, what):
        self.schedule.append((f"{time.monotonic() - self._started:7.1f} s  {time.strftime('%T')}", what))
