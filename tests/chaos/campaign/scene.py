"""What the users and the faults of one campaign share, and with it the line between a fault and a bug.

With one rack in trouble, and a master on top of that, no call may fail. With more than that a call may be
refused, but only with the errors that the manual names, and it must then have had no effect. Nothing ever
excuses a wrong byte, a lost one or a hang.
"""

import contextlib
import dataclasses
import errno
import math
import re
import time
import warnings

from dfs.client import ReducedDurability
from dfs.errors import OutcomeUnknown, Unavailable
from tests.chaos.campaign.disks import Disks

# So that no change of metadata is left in doubt by a master that is slow to start on a busy machine.
_CONNECT_TIMEOUT_S = 600.0


class Scene:
    def __init__(self, cluster, seed):
        self.cluster = cluster
        self.seed = seed
        self.settings = dataclasses.replace(cluster.settings, connect_timeout_s=_CONNECT_TIMEOUT_S)
        self.disks = Disks(cluster)
        self.refusals = 0
        self.attempts_repeated = 0
        self.warned = set()
        """The paths whose writers were told that they got fewer copies or racks."""
        self._outage_ended = self._shortage_ended = -math.inf

    @contextlib.contextmanager
    def hearing_warnings(self):
        def hear(warning, *_):
            self.warned.update(re.findall(r"^(/\S+) got ", str(warning)))

        with warnings.catch_warnings():
            warnings.simplefilter("always", ReducedDurability)
            warnings.showwarning = hear
            yield

    def begin_outage(self):
        self._outage_ended = math.inf

    def begin_shortage(self):
        """The master's disk is full."""
        self._shortage_ended = math.inf

    def all_healed(self):
        now = time.monotonic()
        self._outage_ended = min(self._outage_ended, now)
        self._shortage_ended = min(self._shortage_ended, now)

    def excuses(self, error, started):
        """Whether a call that began at `started` may end in this error."""
        code = getattr(error, "errno", None)
        unreachable = isinstance(error, Unavailable | OutcomeUnknown) or code == errno.EHOSTDOWN
        # The cause may be wrapped, by an appender that could not have a chunk sealed or by a job.
        no_room = code == errno.ENOSPC or "master's disk is full" in str(error)
        excused = (unreachable and started < self._outage_ended) or (
            no_room and started < self._shortage_ended
        )
        self.refusals += excused
        return excused

    def insist(self, call, *arguments, **options):
        """Repeat a call for as long as its failure is excused."""
        while True:
            started = time.monotonic()
            try:
                return call(*arguments, **options)
            except Exception as error:
                if not self.excuses(error, started):
                    raise
            time.sleep(0.3)
