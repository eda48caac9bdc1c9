"""A user of jobs."""

import collections

import mapred
from tests.chaos.campaign.users.dozing_jobs import Scatter, WordsByCount
from tests.chaos.campaign.users.user import User

_INPUT, _OUTPUT = "/jobs/input", "/jobs/output"


class JobRunner(User):
    """Each job has its input deleted under it (J9), and replaces the last one's output."""

    rest_s = 3.0

    def step(self):
        lines = [" ".join(f"w{self._random.randrange(200)}" for _ in range(8)) for _ in range(800)]
        job, check = self._random.choice(
            [("sort", _check_sorted), (WordsByCount, _check_counted), *[(Scatter, _check_scattered)] * 2]
        )
        status = self._insist(self._run, job, lines, reducers=self._random.choice([1, 2, 3]))
        self._scene.attempts_repeated += sum(status.attempts[why] for why in ("failed", "lost", "backup"))
        names = self._insist(lambda: [one.path for one in self._namespace.listdir(_OUTPUT)])
        assert names[0].endswith("/_SUCCESS"), f"J5: the output of {status.id} is {names}"
        output = b"".join(map(self._read, names)).decode().splitlines()
        try:
            check(lines, output, status.counters)
        except AssertionError as error:
            error.add_note(f"in {status.id} ({status.name}), with {status.attempts}")
            raise

    def _run(self, job, lines, reducers):
        self._delete(_INPUT)
        self._client.write(_INPUT, "".join(f"{line}\n" for line in lines).encode())
        running = mapred.submit(
            job,
            f"dfs://{_INPUT}",
            output=f"dfs://{_OUTPUT}",
            overwrite=True,
            reducers=reducers,
            split_size="10KiB",
            cluster=self._scene.settings,
        )
        self._delete(_INPUT)
        return running.wait()


def _check_sorted(lines, output, _):
    assert output == sorted(lines), f"J1: {len(lines)} lines were sorted into {len(output)} others"


def _check_counted(lines, output, counters):
    words = collections.defaultdict(list)
    for word, count in sorted(collections.Counter(" ".join(lines).split()).items()):
        words[count].append(word)
    assert output == [f"{count}\t{' '.join(words[count])}" for count in sorted(words)], "J1: wrong counts"
    expected = {"lines": len(lines), "counts": len(words)}
    assert counters["records"] == expected, f"J1: the counters are {counters['records']}, not {expected}"


def _check_scattered(lines, output, counters):
    signatures, scattered = zip(*(line.split(" ", 1) for line in output), strict=True)
    assert sorted(scattered) == sorted(lines), f"J6: {len(lines)} lines became {len(output)} others"
    signed = dict(collections.Counter(signatures))
    assert counters["signatures"] == signed, (
        f"J5: the output is from the attempts {signed}, and the counters from {counters['signatures']}"
    )
