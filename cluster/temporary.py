"""The cluster that `mapred run` uses when none is set up.

Prints its home once it is ready, and destroys itself when its stdin closes.
"""

import signal
import sys

from cluster.disposable import disposable
from cluster.local import LocalCluster
from dfs.commandline import describe
from dfs.errors import RackwiseError


def main() -> None:
    # Ctrl-C is for the parent, which still needs the cluster to stop its job.
    signal.signal(signal.SIGINT, lambda *_: None)
    try:
        with disposable(LocalCluster, racks=1, nodes_per_rack=1, replication=1, metrics=False) as cluster:
            print(cluster.home, flush=True)
            sys.stdin.buffer.read()
    except (RackwiseError, OSError) as error:
        sys.exit(f"the temporary cluster failed: {describe(error)}")


if __name__ == "__main__":
    main()
