"""The topology file: a team's hosts, their racks and disks, and which of them hold the masters."""

import ipaddress
import re
import tomllib
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from cluster.hosts.home import DATA_FOLDER, ETCD_TLS_FOLDER
from cluster.plan import FIRST_PORT, MASTERS, METRICS_OFFSET, Kind, Member, Plan, Role
from cluster.topology import Shape, check_chunk_size, check_etcd
from dfs.errors import InvalidRequest
from dfs.limits import MAX_REPLICATION
from dfs.net.protocol import join_address
from dfs.settings import TLS_FOLDER
from dfs.units import MIB, parse_duration, parse_size

_MAX_FILE_BYTES = 4 * MIB
_LAST_FIRST_PORT = 65535 - METRICS_OFFSET - len(Role)
# These end up in file names, systemd units and YAML, where nothing else would be safe unquoted.
_NAME = (r"[A-Za-z0-9][A-Za-z0-9_.-]{0,62}", "a name of letters, digits, dots, dashes and underscores")
_PATH = (r"(/(?!\.\.?(/|$))[A-Za-z0-9_.+@-]+)+/?", "an absolute path of letters, digits and _.+@-")
_IMAGE = (r"[A-Za-z0-9][A-Za-z0-9_.:/@-]*", "the name of an image")
_ANY = (r".+", "text")


@dataclass(frozen=True)
class Host:
    name: str
    address: str
    listen: str
    port: int
    rack: str
    """ZONE/RACK if the rack is in a zone."""
    data_dir: str
    disks: tuple[str, ...]
    slots: int | None

    def member(self, kind: Kind, name: str) -> Member:
        addresses = tuple(join_address(self.address, port) for port in kind.ports(self.port))
        storage = (self.disks, self.slots) if kind == Kind.NODE else ((), None)
        return Member(name, kind, self.rack, f"{self.data_dir}/{kind}", addresses, self.listen, *storage)


@dataclass(frozen=True)
class Site:
    hosts: dict[str, Host]
    masters: list[str]
    members: dict[str, list[Member]]
    """Of each host."""
    plan: Plan
    etcd_tls: Path | None
    program: str
    image: str


def read_site(file: Path) -> Site:
    try:
        if file.stat().st_size > _MAX_FILE_BYTES:
            raise InvalidRequest("a topology file is at most 4 MiB")
        return _site(_Table(tomllib.loads(file.read_text(encoding="utf-8")), ""), file.parent)
    except (ValueError, RecursionError) as error:
        raise InvalidRequest(f"{file}: {error}") from None


def _site(top: _Table, folder: Path) -> Site:
    zones = _zones(top.table("zones"))
    hosts = {name: _host(name, table, zones) for name, table in top.table("hosts").tables().items()}
    masters = top.texts("masters", _NAME)
    _check_hosts(hosts, zones)
    _check_masters(masters, hosts)
    etcd = top.table("etcd")
    urls, tls = etcd.texts("urls", _ANY), etcd.text("tls", _ANY, "")
    etcd.refuse_others()
    check_etcd(urls, tls, len(masters))

    members = {name: [host.member(Kind.NODE, name)] if host.disks else [] for name, host in hosts.items()}
    control = []
    for kind in [*MASTERS, Kind.ETCD] if len(masters) > 1 and not urls else MASTERS:
        for host, name in zip(masters, kind.names(len(masters)), strict=True):
            control.append(hosts[host].member(kind, name))
            members[host].append(control[-1])
    plan = Plan(
        members=(*control, *(one for own in members.values() for one in own if one.kind == Kind.NODE)),
        chunk_size=top.amount("chunk_size", parse_size) or Shape.chunk_size,
        replication=top.count("replication", MAX_REPLICATION) or Shape.replication,
        repair_delay=top.amount("repair_delay", parse_duration) or Shape.repair_delay,
        capacity=top.amount("capacity", parse_size),
        etcd=tuple(urls),
        etcd_tls=None if len(masters) == 1 else ETCD_TLS_FOLDER if urls else TLS_FOLDER,
    )
    check_chunk_size(plan.chunk_size)
    if idle := [name for name, own in members.items() if not own]:
        raise InvalidRequest(f"hosts.{idle[0]} has no disks and is no master, so it would run nothing")
    program = top.text("program", _PATH, "/opt/rackwise/bin/cluster")
    image = top.text("image", _IMAGE, "rackwise")
    top.refuse_others()
    return Site(hosts, masters, members, plan, folder / tls if tls else None, program, image)


def _zones(table: _Table) -> dict[str, str]:
    """The zone of each rack that has one."""
    zones: dict[str, str] = {}
    for zone in table.names():
        for rack in table.texts(zone, _NAME):
            if zones.setdefault(rack, zone) != zone:
                raise InvalidRequest(f"{rack} is in two zones, {zones[rack]} and {zone}")
    return zones


def _host(name: str, table: _Table, zones: dict[str, str]) -> Host:
    if re.fullmatch(r"(dfs-master|mapred-master|etcd)(-\d)?", name):
        raise InvalidRequest(f"{name} is the name of a daemon; call the host something else")
    address, rack = table.text("address", _ANY), table.text("rack", _NAME)
    ip = _as_ip(address)
    if ip.is_unspecified if ip else not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9.-]{0,252}", address):
        raise InvalidRequest(f"hosts.{name}.address must be the IP address or DNS name that others reach")
    # A host often resolves its own name to loopback, where nobody else could reach it.
    listen = table.text("listen", _ANY, address if ip else "0.0.0.0")
    if not _as_ip(listen):
        raise InvalidRequest(f"hosts.{name}.listen must be an IP address, such as 0.0.0.0")
    data_dir = table.text("data_dir", _PATH, DATA_FOLDER).rstrip("/")
    disks = table.texts("disks", _PATH) if "disks" in table.names() else [f"{data_dir}/disk-0"]
    host = Host(
        name=name,
        address=address,
        listen=listen,
        port=table.count("port", _LAST_FIRST_PORT) or FIRST_PORT,
        rack=f"{zones[rack]}/{rack}" if rack in zones else rack,
        data_dir=data_dir,
        disks=tuple(dict.fromkeys(str(PurePosixPath(disk)) for disk in disks)),
        slots=table.count("slots", 4096),
    )
    table.refuse_others()
    return host


def _check_hosts(hosts: dict[str, Host], zones: dict[str, str]) -> None:
    if not any(host.disks for host in hosts.values()):
        raise InvalidRequest("no host has a disk; add a table such as [hosts.alder] with address and rack")
    ports = Counter(
        (host.address, port) for host in hosts.values() for k in Kind for port in k.ports(host.port)
    )
    if shared := [address for (address, _), count in ports.items() if count > 1]:
        raise InvalidRequest(f"two hosts are at {shared[0]}; correct one, or set ports at least 10 apart")
    if unused := set(zones) - {host.rack.rpartition("/")[2] for host in hosts.values()}:
        raise InvalidRequest(f"zones names the rack {min(unused)}, which no host is in")
    if len({bool((ip := _as_ip(host.address)) and ip.is_loopback) for host in hosts.values()}) > 1:
        raise InvalidRequest("some hosts are on loopback, where the others cannot reach them")


def _check_masters(masters: list[str], hosts: dict[str, Host]) -> None:
    if len(masters) not in (1, 3):
        raise InvalidRequest(f'masters must list one host or three, such as masters = ["{min(hosts)}"]')
    if unknown := set(masters) - set(hosts):
        raise InvalidRequest(f"masters names {min(unknown)}, which is not among the hosts")
    if len({hosts[name].rack for name in masters}) < len(masters):
        raise InvalidRequest("three masters must be in three racks, or losing one rack stops the cluster")


def _as_ip(address: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(address)
    except ValueError:
        return None


class _Table:
    """Reads typed values, and remembers which were asked for, so that a misspelt key is not ignored."""

    def __init__(self, values: dict[str, Any], prefix: str) -> None:
        self._values = values
        self._prefix = prefix
        self._asked: set[str] = set()

    def names(self) -> list[str]:
        return [self._checked(key, key, _NAME) for key in self._values]

    def table(self, key: str) -> _Table:
        return _Table(self._get(key, dict, "a table") or {}, f"{self._prefix}{key}.")

    def tables(self) -> dict[str, _Table]:
        return {name: self.table(name) for name in self.names()}

    def text(self, key: str, form: tuple[str, str], default: str | None = None) -> str:
        if (value := self._get(key, str, form[1])) is not None:
            return self._checked(key, value, form)
        if default is None:
            raise InvalidRequest(f"{self._prefix}{key} is missing")
        return default

    def texts(self, key: str, form: tuple[str, str]) -> list[str]:
        return [self._checked(key, item, form) for item in self._get(key, list, "a list") or []]

    def count(self, key: str, most: int) -> int | None:
        value = self._get(key, int, "a whole number")
        if value is not None and not 1 <= value <= most:
            raise InvalidRequest(f"{self._prefix}{key} must be from 1 to {most}")
        return value

    def amount[Value](self, key: str, parse: Callable[[str], Value]) -> Value | None:
        self._asked.add(key)
        value = parse(str(self._values[key])) if key in self._values else None
        if value == 0:
            raise InvalidRequest(f"{self._prefix}{key} must be more than 0")
        return value

    def refuse_others(self) -> None:
        if unknown := set(self._values) - self._asked:
            raise InvalidRequest(
                f"there is no setting {self._prefix}{min(unknown)}; try {', '.join(sorted(self._asked))}"
            )

    def _get[Value](self, key: str, kind: type[Value], description: str) -> Value | None:
        self._asked.add(key)
        value: Value | None = self._values.get(key)
        if value is not None and type(value) is not kind:
            raise InvalidRequest(f"{self._prefix}{key} must be {description}")
        return value

    def _checked(self, key: str, value: object, form: tuple[str, str]) -> str:
        if not isinstance(value, str) or not re.fullmatch(form[0], value):
            raise InvalidRequest(f"{self._prefix}{key} must be {form[1]}, not {value!r}")
        return value
