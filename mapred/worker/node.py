"""What a worker and its task processes both know: who they are, and where the local files go."""

from dataclasses import dataclass
from pathlib import Path

from dfs.settings import Credentials


@dataclass(frozen=True)
class Node:
    name: str
    rack: str
    address: str
    credentials: Credentials
    disks: tuple[Path, ...]
    """The chunkserver's, whose replicas tasks open directly."""
    folder: Path

    def job_folder(self, job: str) -> str:
        return f"{self.folder}/jobs/{job}"

    def runs_folder(self, job: str, step: int) -> str:
        return f"{self.job_folder(job)}/runs-{step}"

    def run_path(self, job: str, step: int, attempt: int) -> str:
        return f"{self.runs_folder(job, step)}/{attempt}"
