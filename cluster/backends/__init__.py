"""Ways to run a cluster's daemons on this machine."""

import enum


class RunState(enum.StrEnum):
    RUNNING = "running"
    PAUSED = "paused"
    STOPPED = "stopped"
