import threading
from types import SimpleNamespace

from dfs.proto.master_pb2 import Lease
from mapred.master.leadership import keep_lease
from mapred.master.storage import Storage


def test_a_leader_whose_renewal_hangs_steps_down():
    healed = threading.Event()
    client = SimpleNamespace(namespace=None, leases=SimpleNamespace(renew=lambda *_: healed.wait()))
    storage = Storage(client, None, Lease())
    threading.Thread(target=keep_lease, args=(storage, 0.01), daemon=True).start()
    assert storage.deposed.wait(60)
    healed.set()
