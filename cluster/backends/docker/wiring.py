"""The network of the containers: addresses, uplinks and partitions. Pure: it returns scripts to run.

All containers share one bridge. To limit uplinks, each rack gets a switch, which is one more container: the
rack's members route through it whatever is not for each other, and it shapes what it sends on. The limit is
therefore shared by the rack, as a real uplink is.

A partition gives each member a side; the machine itself is on side 0. Each member silently drops what it
would exchange with another side, so connections hang as they do when a cable is pulled.
"""

import dataclasses
import ipaddress
import itertools
from collections.abc import Mapping, Sequence
from pathlib import Path

from cluster.plan import FIRST_PORT, Member
from cluster.topology import Topology
from dfs.errors import RackwiseError
from dfs.net.protocol import join_address, split_address

_QUEUE_MS = 50
_BURST_S = 0.01
_LEAST_BURST_BYTES = 128 * 1024


def gateway(subnet: str) -> str:
    return str(ipaddress.ip_network(subnet)[1])


def switch_name(rack: str) -> str:
    return f"switch-{rack}"


def switch_address(topology: Topology, rack: str) -> str:
    return split_address(topology.addresses[switch_name(rack)][0])[0]


def with_addresses(topology: Topology, subnet: str) -> Topology:
    ports = {member.name: member.kind.ports(FIRST_PORT) for member in topology.members(Path())}
    if topology.shape.uplink:
        ports |= {switch_name(rack): (0,) for rack in topology.racks_with_masters}
    # The addresses of members that have gone stay taken: a client may still hold one.
    addresses = dict(topology.addresses)
    taken = {split_address(own[0])[0] for own in addresses.values()} | {gateway(subnet)}
    free = itertools.filterfalse(taken.__contains__, map(str, ipaddress.ip_network(subnet).hosts()))
    for name in [name for name in ports if name not in addresses]:
        if not (host := next(free, None)):
            raise RackwiseError(f"the network {subnet} that Docker gave has no address left")
        addresses[name] = tuple(join_address(host, port) for port in ports[name])
    return dataclasses.replace(topology, addresses=addresses, subnet=subnet)


def switch_script(uplink_bits_per_s: int) -> str:
    burst_bytes = max(int(uplink_bits_per_s / 8 * _BURST_S), _LEAST_BURST_BYTES)
    shaping = f"tbf rate {uplink_bits_per_s}bit burst {burst_bytes} latency {_QUEUE_MS}ms"
    # A redirect would teach the members the way around the switch.
    return f"tc qdisc replace dev eth0 root {shaping}\n" + _firewall(output="icmp type redirect drop")


def member_script(topology: Topology, members: Sequence[Member], me: Member, sides: Mapping[str, int]) -> str:
    assert topology.subnet
    routes = []
    if topology.shape.uplink and me.rack:
        switch = switch_address(topology, me.rack)
        mates = [member.host for member in members if member.rack == me.rack and member != me]
        routes = [f"{host} dev eth0" for host in (switch, *mates)] + [f"{topology.subnet} via {switch}"]
    side = sides.get(me.name, 0)
    beyond = [member.host for member in members if sides.get(member.name, 0) != side]
    hosts = ", ".join([*beyond, gateway(topology.subnet)] if side else beyond)
    rules = (
        {"input": f"ip saddr {{ {hosts} }} drop", "output": f"ip daddr {{ {hosts} }} drop"} if hosts else {}
    )
    return "".join(f"ip route replace {route}\n" for route in routes) + _firewall(**rules)


def _firewall(**rules: str) -> str:
    """Replaces our table in one transaction."""
    chains = "".join(
        f"chain {hook} {{ type filter hook {hook} priority 0; {rule}; }}\n" for hook, rule in rules.items()
    )
    table = "table ip rackwise"
    return f"nft -f - <<'END'\n{table}\ndelete {table}\n{table} {{\n{chains}}}\nEND\n"
