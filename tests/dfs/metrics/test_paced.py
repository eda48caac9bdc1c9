import threading

from dfs.errors import Unavailable
from dfs.metrics import paced
from dfs.metrics.paced import Paced
from tests.waiting import wait_until


def test_a_slow_question_is_asked_once_at_a_time_and_then_rests(monkeypatch):
    now_s, asked, answered = 0.0, [], threading.Event()
    monkeypatch.setattr(paced, "time", type("Clock", (), {"monotonic": lambda: now_s}))

    def ask():
        asked.append(now_s)
        answered.wait()
        return len(asked)

    question = Paced(ask, patience_s=0)
    assert [question.latest() for _ in range(5)] == [None] * 5
    wait_until(lambda: asked)
    now_s = 2.0
    answered.set()
    assert wait_until(question.latest) == 1
    now_s = 21.0
    assert question.latest() == 1
    now_s = 22.0
    wait_until(lambda: question.latest() > 1)
    assert asked[:2] == [0.0, 22.0]


def test_an_answer_is_withdrawn_when_asking_fails():
    answers = ["all is well"]

    def ask():
        if answers:
            return answers.pop()
        raise Unavailable("the master is gone")

    question = Paced(ask, patience_s=60)
    assert question.latest() == "all is well"
    wait_until(lambda: question.latest() is None)
