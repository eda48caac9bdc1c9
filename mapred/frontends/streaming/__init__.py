"""Hadoop Streaming: mappers, combiners and reducers that are commands, which read and write lines.

The mrjob front end builds on this one, as mrjob builds on Hadoop Streaming.
"""

import json
import shlex
from dataclasses import asdict, dataclass, field

from dfs.errors import InvalidRequest
from mapred.frontends.streaming.jobconf import JobConf, java_class
from mapred.frontends.streaming.planning import new_plan
from mapred.proto.task_pb2 import JobPlan
from mapred.task.bundle import Bundle
from mapred.task.loader import JobRequest
lazy from mapred.frontends.streaming.program import StreamingProgram
lazy from mapred.task.program import Program

AGGREGATE = "aggregate"
_NO_REDUCER = "NONE"
_BUILT_IN = {
    "IdentityMapper": "",
    "IdentityReducer": "",
    "ValueAggregatorReducer": AGGREGATE,
    "ValueAggregatorCombiner": AGGREGATE,
}


@dataclass(frozen=True)
class StreamingJob:
    """Each command is its words. With none, the lines pass unchanged."""

    mapper: list[str] = field(default_factory=list)
    combiner: list[str] = field(default_factory=list)
    reducer: list[str] = field(default_factory=list)
    settings: dict[str, str] = field(default_factory=dict)


def prepare(request: JobRequest, bundle: Bundle) -> JobPlan:
    """`request.options` holds the mapper, combiner and reducer as they were typed."""
    conf = JobConf(request.settings)
    mapper, combiner, reducer = (
        _words(phase, str(request.options.get(phase) or ""), request)
        for phase in ("mapper", "combiner", "reducer")
    )
    plan = new_plan("streaming", request.arguments, conf, request)
    reducers = 1 if conf.reducers is None else conf.reducers
    if reducer == [_NO_REDUCER] or not reducers:
        plan.steps.add(map_only=True)
    else:
        plan.steps.add(reducers=reducers, partitioned=reducers > 1)
    plan.program = json.dumps(asdict(StreamingJob(mapper, combiner, reducer, conf.settings))).encode()
    return plan


def load(plan: JobPlan) -> Program:
    return StreamingProgram(StreamingJob(**json.loads(plan.program)))


def _words(phase: str, command: str, request: JobRequest) -> list[str]:
    if command.startswith("org.apache.hadoop."):
        if java_class(command) not in _BUILT_IN:
            raise InvalidRequest(f"-{phase} {command} is a Java class, which cannot run here; give a command")
        command = _BUILT_IN[java_class(command)]
    # Hadoop knows quotes, but neither escapes nor comments.
    lexer = shlex.shlex(command, posix=True)
    lexer.whitespace_split, lexer.escape, lexer.commenters = True, "", ""
    try:
        words = list(lexer)
    except ValueError:
        raise InvalidRequest(f"-{phase} has a quote that is never closed: {command}") from None
    # A program that is shipped may be named by its path on the client.
    if words and words[0] in request.files:
        words[0] = words[0].rpartition("/")[2]
    return words
