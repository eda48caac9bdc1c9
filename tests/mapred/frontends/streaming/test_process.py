from unittest import mock

import pytest

from mapred.frontends.streaming.process import _whole_lines
from mapred.proto.task_pb2 import JobPlan


@pytest.mark.parametrize("read_bytes", [1, 3, 7, 100])
def test_a_commands_output_is_cut_in_the_same_places_however_it_arrives(read_bytes):
    task = mock.Mock(plan=JobPlan(memory_bytes=16 * 4))
    task.plan.inputs.add()
    output = b"a\nb\nc\na longer line\n\nde\nf"
    chunks = (output[at : at + read_bytes] for at in range(0, len(output), read_bytes))
    assert list(_whole_lines(task, ["cat"], chunks)) == [b"a\nb\n", b"c\na longer line\n", b"\nde\n", b"f\n"]
