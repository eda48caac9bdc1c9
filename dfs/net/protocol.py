"""What both ends of any connection must agree on."""

from dfs.errors import Incompatible, Unauthorized

PROTOCOL_VERSION = 1

# The private CA signs for the cluster's hosts alone, and any of them may serve any role, so clients check
# this one name and not an address that changes with the network.
TLS_SERVER_NAME = "rackwise"


def require_same_version(theirs: object) -> None:
    if str(theirs) != str(PROTOCOL_VERSION):
        raise Incompatible(
            f"protocol version {theirs} cannot talk to protocol version {PROTOCOL_VERSION}; "
            "install the same Rackwise release on both ends"
        )


def wrong_secret() -> Unauthorized:
    return Unauthorized(
        "refused: the secret is missing or is another cluster's; "
        "point RACKWISE_HOME at this cluster's settings"
    )


def split_address(address: str) -> tuple[str, int]:
    host, _, port = address.rpartition(":")
    return host.strip("[]"), int(port)


def join_address(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
