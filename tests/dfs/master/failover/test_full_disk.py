"""Real masters, each on a small disk of its own."""

import contextlib
import os
import shutil

from tests.dfs.master.failover.trio import Trio
from tests.needs import needs_etcd, needs_root
from tests.waiting import wait_until

pytestmark = [needs_etcd, needs_root]


class OnSmallDisks(Trio):
    def command(self, master):
        self.folder(master).mkdir()
        script = 'mount -t tmpfs -o size=32m tmpfs "$0" && exec "$@"'
        return ["unshare", "--mount", "sh", "-c", script, self.folder(master), *super().command(master)]

    def fill(self, master):
        folder = f"/proc/{self.processes[master].pid}/root{self.folder(master)}"
        with open(f"{folder}/filler", "wb") as filler:
            os.posix_fallocate(filler.fileno(), 0, shutil.disk_usage(folder).free - (1 << 20))


def test_the_lead_passes_to_the_master_with_room_and_stays_if_none_has_any(tmp_path, etcd):
    with contextlib.closing(OnSmallDisks(tmp_path, etcd)) as trio:
        trio.start(0, 1, 2)
        trio.namespace.mkdir("/before")
        trio.await_agreement()
        leader, cramped, roomy = trio.leader_first()
        trio.fill(cramped)
        trio.fill(leader)
        wait_until(lambda: etcd.log.head().leader == str(roomy))
        trio.namespace.mkdir("/after")
        assert trio.names() == ["/after", "/before"]

        trio.fill(roomy)
        seen = etcd.log.head()
        wait_until(lambda: etcd.log.head().beat > seen.beat + 8)
        assert etcd.log.head().term == seen.term
