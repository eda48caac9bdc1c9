"""How Prometheus finds the daemons, and gets in: a folder of target files, and a token."""

import hmac
import json
from pathlib import Path

from dfs.settings import Credentials

METRICS_FOLDER = "metrics"


def metrics_token(credentials: Credentials) -> str:
    """Every holder of the secret can work it out, and it does not lead back to the secret."""
    return "rw1-" + hmac.digest(credentials.secret.encode(), b"metrics token", "sha256")[:24].hex()


def target_file(home: Path, label: str) -> Path:
    return home / METRICS_FOLDER / f"{label}.json"


def write_target(home: Path, label: str, address: str, rack: str | None = None) -> None:
    """In the format of Prometheus's `file_sd`. The label, unlike the port, outlasts a restart."""
    labels = {"instance": label, "rack": rack} if rack else {"instance": label}
    file = target_file(home, label)
    file.parent.mkdir(exist_ok=True)
    draft = file.with_suffix(".draft")
    draft.write_text(json.dumps([{"targets": [address], "labels": labels}]) + "\n")
    draft.replace(file)
