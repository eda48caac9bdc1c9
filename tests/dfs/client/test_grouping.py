from concurrent.futures import ThreadPoolExecutor

import pytest

from dfs.client.grouping import Grouper
from dfs.errors import OutcomeUnknown
from tests.dfs.chunkserver.nodes import Stall
from tests.waiting import wait_until


def second_round(work):
    """The futures of three callers who arrive, in order, while a first one is being served."""
    stall = Stall()
    grouper = Grouper(lambda items: [stall()] if items == ["first"] else work(items))
    with ThreadPoolExecutor(4) as threads, stall:
        threads.submit(grouper.run, "first")
        stall.reached.wait()
        calls = []
        for item in "abc":
            calls.append(threads.submit(grouper.run, item))
            wait_until(lambda: len(grouper._forming.items) == len(calls))
    return calls


def test_callers_share_a_round_and_get_their_own_outcomes():
    a, b, c = second_round(lambda items: ["".join(items), KeyError("b"), "c's"])
    assert (a.result(), type(b.exception()), c.result()) == ("abc", KeyError, "c's")


@pytest.mark.parametrize(("raised", "others_get"), [(OSError, OSError), (KeyboardInterrupt, OutcomeUnknown)])
def test_nobody_is_left_waiting_when_the_round_fails(raised, others_get):
    def fail(_):
        raise raised

    assert [type(call.exception()) for call in second_round(fail)] == [raised, others_get, others_get]
