"""What a new cluster is known by, and what lets anyone in."""

import secrets


def new_cluster_id() -> str:
    return secrets.token_hex(16)


def new_secret() -> str:
    return secrets.token_urlsafe(32)
