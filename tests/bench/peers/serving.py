"""The loop that keeps a peer warm: a tab-separated request in, a line out when it is done."""

import os
import sys


def serve(workloads):
    # The engines print to stdout as they please.
    replies = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    for request in sys.stdin:
        name, source, output = request.rstrip("\n").split("\t")
        workloads[name](source, output)
        print("done", file=replies)
