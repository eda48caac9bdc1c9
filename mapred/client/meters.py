"""A running job's progress, one meter for each phase."""

import sys

from dfs.progress import Meter, Progress
from mapred.client.status import JobStatus, PhaseStatus


class PhaseMeters:
    def __init__(self, progress: Progress) -> None:
        self._progress = progress
        self._meters: dict[str, Meter] = {}
        self._said: set[str] = set()

    def show(self, status: JobStatus) -> None:
        for phase in status.phases:
            label = phase_label(phase, status)
            if label not in self._meters:
                self._meters[label] = self._progress.meter(label, phase.total)
            meter = self._meters[label]
            meter.done = phase.completed
            meter.note = f"{phase.running} running, {phase.progress:.0%}" if phase.running else ""
        # Those that last are in the summary; this is for what explains a wait.
        for note in status.notes:
            if note not in self._said and note.startswith(("waiting", "skew")) and status.state == "running":
                self._said.add(note)
                print(note, file=sys.stderr, flush=True)


def phase_label(phase: PhaseStatus, status: JobStatus) -> str:
    steps = len(status.step_counters)
    is_numbered = steps > 1 and phase.step < steps
    return f"step {phase.step + 1} {phase.phase}" if is_numbered else phase.phase
