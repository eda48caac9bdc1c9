"""How long a writer keeps trying new chains, and what it says when it gives up."""

import errno
import time

from dfs.chunks import chain
from dfs.chunks.chain import ChainBroken
from dfs.chunks.peers import RecentFailures
from dfs.errors import Unavailable, path_error

_MOST_ATTEMPTS = 10
# The last attempt may take as long again, and a command should fail within a minute.
_PATIENCE_S = 25.0


class Attempts:
    """Counts the failures of one write."""

    def __init__(self, path: str, failed_nodes: RecentFailures) -> None:
        self._path = path
        self._failed_nodes = failed_nodes
        self._count = 0
        self._started = time.monotonic()
        self._deadline: float | None = None
        self._reasons: dict[str, str] = {}

    @property
    def hop_timeout_s(self) -> float:
        """Longer after a failure, in case the whole cluster is slow and no node is at fault."""
        return chain.HOP_TIMEOUT_S * (2 if self._count else 1)

    def blame(self, failure: ChainBroken) -> None:
        if failure.node:
            self._failed_nodes.add(failure.node)
            self._reasons[failure.node] = str(failure)

    def chain_broke(self, failure: ChainBroken) -> None:
        """Returns when it is time to try another chain, or raises."""
        self.blame(failure)
        if self._pause():
            return
        reasons = "; ".join(f"{node}: {reason}" for node, reason in self._reasons.items()) or str(failure)
        if failure.out_of_space:
            raise path_error(errno.ENOSPC, self._path, f"No room to write ({reasons}); see `dfs df`")
        raise Unavailable(f"cannot write {self._path} ({reasons}); `cluster status` shows what is down")

    def master_refused(self, error: OSError) -> None:
        """Nodes that are restarting are worth a short wait, of which the master's own is a part."""
        waited_s = time.monotonic() - self._started
        if error.errno != errno.EHOSTDOWN or (self._count and waited_s > _PATIENCE_S) or not self._pause():
            raise error

    def _pause(self) -> bool:
        self._count += 1
        self._deadline = self._deadline or time.monotonic() + _PATIENCE_S
        if self._count >= _MOST_ATTEMPTS or time.monotonic() > self._deadline:
            return False
        if self._count > 1:
            time.sleep(0.005 * 2**self._count)
        return True
