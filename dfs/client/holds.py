"""A hold that lasts as long as its owner works, and expires if the owner dies."""

import contextlib
import os
import threading
import weakref

from dfs.client.namespace import Namespace, new_request_id
from dfs.errors import RackwiseError
from dfs.net.caller import Caller
from dfs.proto.master_pb2 import Batch, BatchReply, KeepHold, Mutation, ReleaseHold

TTL_S = 600.0


class Hold:
    """As a context manager it is taken, renewed in the background, and released."""

    def __init__(self, caller: Caller) -> None:
        self.name = f"upload-{os.urandom(12).hex()}"
        self.is_taken = False
        self.ended = threading.Event()
        self._caller = caller
        self._namespace = Namespace(caller)

    def __enter__(self) -> Hold:
        self._namespace.hold(self.name, TTL_S)
        self.is_taken = True
        self.start_renewing()
        return self

    def __exit__(self, *_: object) -> None:
        self.release()

    def keeping(self) -> KeepHold:
        """For a call that takes or renews the hold on the way; set `is_taken` when it succeeds."""
        return KeepHold(name=self.name, ttl_ms=int(TTL_S * 1000), must_exist=self.is_taken)

    def releasing(self) -> list[Mutation]:
        """For a batch that releases the hold on the way; clear `is_taken` when it succeeds."""
        return [Mutation(release_hold=ReleaseHold(name=self.name))] if self.is_taken else []

    def start_renewing(self) -> None:
        arguments = (self._namespace, self.name, self.ended)
        threading.Thread(target=_renew, args=arguments, name="hold", daemon=True).start()
        # An owner that is dropped unfinished must not keep its chunks for the life of the process.
        weakref.finalize(self, self.ended.set)

    def release(self) -> None:
        self.ended.set()
        if mutations := self.releasing():
            self.is_taken = False
            batch = Batch(request_id=new_request_id(), mutations=mutations)
            # Often the master's absence is why the work ends, and the hold expires in any case.
            with contextlib.suppress(RackwiseError):
                self._caller.call("Commit", batch, BatchReply, timeout_s=2.0)


def _renew(namespace: Namespace, name: str, ended: threading.Event) -> None:
    while not ended.wait(TTL_S / 5):
        with contextlib.suppress(RackwiseError):  # If the hold is lost, its next use says so.
            namespace.hold(name, TTL_S, must_exist=True)
