"""Every figure in the manual's table of limits is the one in the source."""

import pkgutil
import re
from pathlib import Path

PAGE = Path(__file__).parents[1] / "docs" / "limits.md"
UNITS = {
    "KiB": 2**10,
    "MiB": 2**20,
    "GiB": 2**30,
    "EiB": 2**60,
    "minute": 60,
    "hour": 3600,
    "day": 86400,
    "%": 0.01,
}
FIGURE = re.compile(rf"(\d+(?:,\d{{3}})*) ?({'|'.join(UNITS)})?")

# For each row, a module and its constants in the row's order; more modules follow after a comma.
SOURCES = {
    "A name": "dfs.paths MAX_NAME_BYTES",
    "A path": "dfs.paths MAX_PATH_BYTES MAX_DEPTH",
    "Braces in a glob": "dfs.transfer.globs MAX_BRACES MAX_ALTERNATIVES",
    "An owner or group": "dfs.master.state.edit _MAX_OWNER_CHARACTERS",
    "Copies of a file": "dfs.limits MAX_REPLICATION",
    "A chunk": "cluster.topology MAX_CHUNK_BYTES",
    "An appended record": "dfs.client MAX_RECORD_BYTES",
    "An atomic batch": "dfs.client.namespace MAX_BATCH_BYTES",
    "The trash keeps things for": "dfs.master.master Options.trash_s",
    "A retried request is recognized for": "dfs.master.state.collector REPLY_MS",
    "A tombstone is kept for": "dfs.master.state.collector TOMBSTONE_MS",
    "Jobs running at once": "mapred.master.leader MAX_RUNNING_JOBS",
    "Steps in a job": "mapred.frontends.native.definition MAX_STEPS",
    "Maps in a step": "mapred.master.driver MAX_MAPS",
    "Reducers in a step": "mapred.task.ranges MAX_REDUCERS",
    "Tries of a task": "mapred.limits _MAX_TRIES",
    "Local files and glob matches": "mapred.client.inputs MAX_NAMED_FILES MAX_NAME_BYTES",
    "Shipped files": "mapred.task.bundle MAX_BUNDLE_BYTES",
    "A job's class, options and settings": "mapred.limits MAX_PLAN_BYTES",
    "An input record": "mapred.formats.options DEFAULT_MAX_RECORD_BYTES _LARGEST_SIZE_BYTES",
    "Tuples in a key": "mapred.frontends.native.keys _MAX_DEPTH",
    "Counters": "mapred.task.context MAX_COUNTERS, mapred.master.verdicts MAX_JOB_COUNTERS",
    "Names of counters": (
        "mapred.task.context _MAX_LABEL_CHARACTERS, mapred.master.verdicts _MAX_COUNTER_NAME_BYTES"
    ),
    "Named outputs of a task": "mapred.task.context MAX_OUTPUTS",
    "A task's memory, by default": "mapred.limits _DEFAULT_MEMORY_LIMIT_BYTES",
    "Logs": "mapred.master.ledger ATTEMPT_LOG_BYTES JOB_LOG_BYTES",
    "History": "mapred.master.history KEPT_JOBS",
    "Nodes of a local cluster": "cluster.topology MAX_LOCAL_NODES",
    "A topology file": "cluster.hosts.site _MAX_FILE_BYTES",
    "Maintenance of a node": "dfs.master.state.roster _MAX_MAINTENANCE_MS",
    "A disk's reserve": "dfs.reserve _RESERVE_SHARE _MOST_RESERVE_BYTES",
    "A simulation": "cluster.simulator.scenario MAX_SLOTS MAX_TASKS",
    "A size or duration in an option": "dfs.units MAX_SIZE_BYTES MAX_DURATION_S",
    "A gRPC message": "dfs.net.rpc MAX_MESSAGE_BYTES",
    "gRPC calls at once, on a master": "dfs.net.rpc MAX_CONCURRENT_CALLS",
    "gRPC calls at once, on one connection": "dfs.net.rpc MAX_CALLS_A_CONNECTION",
    "Connections to a gRPC port": "dfs.net.rpc MAX_CONNECTIONS",
    "A silent gRPC connection": "dfs.net.rpc HANDSHAKE_MS IDLE_CONNECTION_MS",
    "A bulk frame": "dfs.net.bulk MAX_HEADER_BYTES MAX_PAYLOAD_BYTES",
    "Connections to a bulk port": "dfs.net.bulk MAX_CONNECTIONS",
    "Silence inside a bulk request": "dfs.net.bulk DEFAULT_TIMEOUT_S",
    "Connections to an HTTP port": "dfs.web.server MAX_CONNECTIONS",
    "An HTTP request's head": "dfs.web.server MAX_HEAD_BYTES",
    "Time to show a credential": "dfs.net.doorway STRANGER_TIMEOUT_S",
    "Connections with no credential yet": "dfs.net.bulk MAX_STRANGERS, dfs.web.server MAX_STRANGERS",
    "Parameters of a request": "dfs.gateway.call _MAX_PARAMETERS",
    "Uploads at once": "dfs.gateway.turns MAX_UPLOADS",
    "Waiting behind uploads that are all silent": "dfs.gateway.turns STANDSTILL_LIMIT_S",
    "Silence inside an upload": "dfs.gateway.call BODY_SILENCE_LIMIT_S",
    "A login address lasts": "cluster.dashboard.logins LOGIN_S",
    "A session lasts": "cluster.dashboard.logins SESSION_S",
    "Sessions": "cluster.dashboard.logins _MAX_SESSIONS",
}


def in_source(sources):
    return [
        pkgutil.resolve_name(f"{module}:{name}") / (1000 if name.endswith("_MS") else 1)
        for module, *names in map(str.split, sources.split(","))
        for name in names
    ]


def on_page(cell):
    return [int(digits.replace(",", "")) * UNITS.get(unit, 1) for digits, unit in FIGURE.findall(cell)]


def test_the_table_has_the_figures_of_the_source():
    table = PAGE.read_text().split("\n## ")[1]
    rows = [line.split("|") for line in table.splitlines() if line.startswith("|")][2:]
    assert {row[2].strip(): on_page(row[3]) for row in rows} == {
        what: in_source(sources) for what, sources in SOURCES.items()
    }
