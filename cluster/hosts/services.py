"""systemd units and a Compose file. Both run `cluster host`, which takes its daemons from the plan."""

from cluster.backends import STOP_GRACE_S
from cluster.hosts.home import HOME_FOLDER
from cluster.hosts.site import Host, Site
from cluster.plan import STOP_ORDER

_STOP_TIMEOUT_S = STOP_GRACE_S * (len(STOP_ORDER) + 1)
_HEADING = "# Made by `cluster configure`. Change the topology file, not this."


def systemd_unit(site: Site, host: Host) -> str:
    return f"""\
{_HEADING}
[Unit]
Description=Rackwise on {host.name}
Wants=network-online.target
After=network-online.target
RequiresMountsFor={host.data_dir}

[Service]
Type=exec
User=rackwise
Environment=RACKWISE_HOME={HOME_FOLDER}
ExecStart={site.program} host
Restart=on-failure
RestartSec=5
KillMode=mixed
TimeoutStopSec={_STOP_TIMEOUT_S}
# A task that runs out of memory must not take the daemons with it.
OOMPolicy=continue
LimitNOFILE=524288
UMask=0077
NoNewPrivileges=yes

[Install]
WantedBy=multi-user.target
"""


def compose_file(site: Site) -> str:
    heading = f"{_HEADING}\n# On each host: docker compose up --detach HOST\nname: rackwise\nservices:\n"
    return heading + "".join(_compose_service(site, host) for host in site.hosts.values())


def _compose_service(site: Site, host: Host) -> str:
    own_disks = [disk for disk in host.disks if not disk.startswith(f"{host.data_dir}/")]
    volumes = "".join(f'      - "{path}:{path}"\n' for path in (HOME_FOLDER, host.data_dir, *own_disks))
    return f"""\
  "{host.name}":
    profiles: ["{host.name}"]
    image: "{site.image}"
    pull_policy: never
    command: [cluster, host]
    network_mode: host
    init: true
    restart: unless-stopped
    stop_grace_period: {_STOP_TIMEOUT_S}s
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    logging: {{driver: json-file, options: {{max-size: 8m, max-file: "3"}}}}
    volumes:
{volumes}"""
