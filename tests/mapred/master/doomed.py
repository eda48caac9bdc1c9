"""A job master that is killed as soon as it has committed a change of the kind in its first argument."""

import os
import signal
import sys

from dfs.client.namespace import Namespace
from mapred.master import publishing
from mapred.master.__main__ import main

last_change = sys.argv.pop(1)
commit = Namespace.commit


def commit_and_die(self, mutations, **options):
    commit(self, mutations, **options)
    if any(mutation.HasField(last_change) for mutation in mutations):
        os.kill(os.getpid(), signal.SIGKILL)


Namespace.commit = commit_and_die
publishing.in_batches = lambda mutations: [[mutation] for mutation in mutations]
main()
