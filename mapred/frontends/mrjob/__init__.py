"""Runs mrjob jobs unchanged, with no mrjob installed.

`api` is what a job imports as `mrjob`. On the client, `planning` asks a job object for its steps and files.
In a task, `program` calls its functions on the engine, and hands commands to the Streaming front end.
"""

import json

from mapred.frontends.mrjob.planning import prepare
from mapred.proto.task_pb2 import JobPlan
lazy from mapred.frontends.mrjob.planning import Recipe
lazy from mapred.frontends.mrjob.program import MRJobProgram
lazy from mapred.task.program import Program

__all__ = ["load", "prepare"]


def load(plan: JobPlan) -> Program:
    return MRJobProgram(Recipe(**json.loads(plan.program)))
