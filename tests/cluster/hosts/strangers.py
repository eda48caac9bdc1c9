"""Run on the operator's machine: clients with no secret, a wrong one or another CA try the given ports."""

import dataclasses
import http.client
import socket
import ssl
import sys
from pathlib import Path

import pytest

from cluster.certificates import Authority
from dfs.errors import Unauthorized, Unavailable
from dfs.metrics.targets import metrics_token
from dfs.net import bulk
from dfs.net.protocol import TLS_SERVER_NAME, split_address
from dfs.net.rpc import RpcClient
from dfs.proto import master_pb2
from dfs.settings import Credentials, Settings, TlsFiles
from mapred.proto import jobs_pb2

SETTINGS = Settings.load()
OURS = SETTINGS.credentials
FOREIGN = TlsFiles(Path("foreign"))
Authority(Path("foreign-authority")).issue(FOREIGN, "stranger", ["10.0.0.1"])
STRANGERS = [Credentials("", OURS.tls), Credentials("a guess", OURS.tls), Credentials(OURS.secret, FOREIGN)]


def try_master(address, service):
    def describe(credentials):
        settings = dataclasses.replace(SETTINGS, credentials=credentials)
        RpcClient(settings, [address], service, "a master").call_raw("Describe", b"", retry=False)

    for credentials in STRANGERS:
        with pytest.raises(Unauthorized):
            describe(credentials)
    with pytest.raises(Unavailable, match="cannot reach"):
        describe(Credentials("sent in the clear"))


def try_bulk(address):
    bulk.connect(address, OURS).close()
    for credentials in STRANGERS:
        with pytest.raises(Unauthorized):
            bulk.connect(address, credentials)


def https_status(address, path, authority, certified=None, token=None):
    context = ssl.create_default_context(cafile=authority)
    if certified:
        context.load_cert_chain(certified.certificate, certified.key)
    connection = http.client.HTTPConnection(address)
    stream = socket.create_connection(split_address(address), 60)
    connection.sock = context.wrap_socket(stream, server_hostname=TLS_SERVER_NAME)
    connection.request("GET", path, headers={"Authorization": f"Bearer {token}"} if token else {})
    return connection.getresponse().status


def try_etcd(address):
    host = TlsFiles(Path("rackwise-setup/hosts/alder/tls"))
    # The port for peers also wants the call to come from the certificate's address.
    if address.endswith("7404"):
        assert https_status(address, "/version", host.authority, host) == 200
    for certified in (None, FOREIGN):
        with pytest.raises((ssl.SSLError, ConnectionError)):
            https_status(address, "/version", OURS.tls.authority, certified)


def try_metrics(address):
    assert https_status(address, "/metrics", OURS.tls.authority, token=metrics_token(OURS)) == 200
    for token in (None, metrics_token(STRANGERS[1])):
        assert https_status(address, "/metrics", OURS.tls.authority, token=token) == 401
    with pytest.raises(ssl.SSLCertVerificationError):
        https_status(address, "/metrics", FOREIGN.authority)


TRIALS = {
    7400: lambda address: try_master(address, master_pb2.DESCRIPTOR.services_by_name["Master"]),
    7401: lambda address: try_master(address, jobs_pb2.DESCRIPTOR.services_by_name["JobMaster"]),
    **dict.fromkeys([7402, 7403], try_bulk),
    **dict.fromkeys([7404, 7405], try_etcd),
    **dict.fromkeys(range(7500, 7504), try_metrics),
}

for address in sys.argv[1:]:
    TRIALS[split_address(address)[1]](address)
    print(address)
