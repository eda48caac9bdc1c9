import pytest

from mapred.master import verdicts
from mapred.master.ledger import Ledger
from mapred.master.verdicts import Judge
from mapred.proto.jobs_pb2 import AttemptEnd
from mapred.proto.task_pb2 import TaskError
from mapred.scheduler import Phase, TaskId
from mapred.scheduler.events import Retry
from mapred.scheduler.instructions import Start
from mapred.worker.supervision import failed


@pytest.mark.parametrize(
    ("cause", "messages", "each_s", "retries"),
    [
        (TaskError.USER_CODE, "aa", 6, [Retry.COUNTED, Retry.NEVER]),
        (TaskError.USER_CODE, "aa", 1, [Retry.COUNTED, Retry.COUNTED]),
        (TaskError.USER_CODE, "ab", 6, [Retry.COUNTED, Retry.COUNTED]),
        (TaskError.ENVIRONMENT, "aa", 6, [Retry.COUNTED, Retry.COUNTED]),
        (TaskError.REFUSED, "a", 0, [Retry.NEVER]),
    ],
)
def test_an_error_that_would_recur_is_not_tried_again(cause, messages, each_s, retries):
    ledger = Ledger()
    judge = Judge(ledger, 0)
    for number, (message, retry) in enumerate(zip(messages, retries, strict=True)):
        start = Start(number, TaskId("job", 0, Phase.MAP, 0), "node", None, None, (), None, False)
        attempt = ledger.begin(start, "rack")
        attempt.started_ms -= 1000 * each_s
        assert judge.judge(start, attempt, failed(cause, message)).retry is retry


def test_a_job_fails_once_its_tasks_together_have_too_many_counters(monkeypatch):
    monkeypatch.setattr(verdicts, "MAX_JOB_COUNTERS", 3)
    ledger = Ledger()
    judge = Judge(ledger, 0)
    endings = []
    for number, names in enumerate(["ab", "bc", "cd"]):
        start = Start(number, TaskId("job", 0, Phase.MAP, number), "node", None, None, (), None, False)
        end = AttemptEnd(result={"counters": [{"name": name, "value": 1} for name in names]})
        endings.append(judge.judge(start, ledger.begin(start, "rack"), end))
    assert [each.outcome for each in ledger.in_order()] == ["succeeded", "succeeded", "failed"]
    assert endings[-1].retry is Retry.NEVER and "at most 3 counters" in endings[-1].error
