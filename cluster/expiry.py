"""How long the certificates of a running cluster have left."""

import datetime
import ssl
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor

from cryptography import x509

from cluster.certificates import read_certificate, time_left
from dfs.net.protocol import split_address
from dfs.settings import TlsFiles

WARN_WITHIN = datetime.timedelta(days=30)
_HANDSHAKE_TIMEOUT_S = 3.0
_AT_ONCE = 32


def expiring(tls: TlsFiles, addresses: Mapping[str, str]) -> Iterator[tuple[str, datetime.timedelta]]:
    """Those whose certificate is near its end or past it: the one being served, not the one on disk."""
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        certificates = dict(zip(addresses, pool.map(_served, addresses.values()), strict=True))
    for name, certificate in {"the authority": read_certificate(tls.authority), **certificates}.items():
        if certificate and (left := time_left(certificate)) < WARN_WITHIN:
            yield name, left


def _served(address: str) -> x509.Certificate | None:
    try:
        # Unverified, since an expired one must be seen too. Nothing is sent.
        pem = ssl.get_server_certificate(split_address(address), timeout=_HANDSHAKE_TIMEOUT_S)
    except OSError:
        return None
    return x509.load_pem_x509_certificate(pem.encode())
