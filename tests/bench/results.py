"""What a run found, kept as JSON so that a rerun of some steps can replace just those."""

import dataclasses
import statistics
from dataclasses import dataclass, field

from dfs.documents import read_document, write_document

_FORMAT = 1


@dataclass
class Reading:
    """A figure that is judged on its own, not against a peer."""

    what: str
    value: float
    unit: str
    at_least: float | None = None
    at_most: float | None = None


@dataclass
class Outcome:
    """Of one workload on one system."""

    workload: str
    system: str
    run: str
    tries_s: list[float] = field(default_factory=list)
    is_ours: bool = False
    """Of two tries, Rackwise's slower counts, and a peer's faster. A median of three lies between them."""
    peak_bytes: int = 0
    digests: dict[str, str] = field(default_factory=dict)
    """Of the result, by input. Within a workload they must agree."""
    readings: list[Reading] = field(default_factory=list)
    trouble: str = ""
    is_missing: bool = False
    """The trouble is only that a peer is not installed."""

    @property
    def seconds(self):
        median = statistics.median_high if self.is_ours else statistics.median_low
        return median(self.tries_s) if self.tries_s and not self.trouble else None


class Results:
    def __init__(self, path):
        self.path = path
        document = read_document(path, _FORMAT) if path.exists() else {"runs": {}, "outcomes": []}
        self.runs = document["runs"]
        """By the time of its start: the machine, versions and options of each run."""
        self.outcomes = {}
        for fields in document["outcomes"]:
            self.add(Outcome(**fields | {"readings": [Reading(**each) for each in fields["readings"]]}))

    def add(self, outcome):
        self.outcomes[outcome.workload, outcome.system] = outcome

    def seconds(self, workload, system):
        outcome = self.outcomes.get((workload, system))
        return outcome and outcome.seconds

    def digests(self):
        """For each workload and input, the digest that each system gave."""
        found = {}
        for outcome in self.outcomes.values():
            for source, digest in outcome.digests.items():
                found.setdefault((outcome.workload, source), {})[outcome.system] = digest
        return found

    def disagreements(self):
        return {key: given for key, given in self.digests().items() if len(set(given.values())) > 1}

    def save(self):
        outcomes = list(map(dataclasses.asdict, self.outcomes.values()))
        self.path.parent.mkdir(parents=True, exist_ok=True)
        write_document(self.path, _FORMAT, {"runs": self.runs, "outcomes": outcomes})
