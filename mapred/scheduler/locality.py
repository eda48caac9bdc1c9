"""The idle tasks of one phase, and where each goes: to its node, then its rack, then anywhere.

This is delay scheduling. When slots are free but none is on a node with the data, a clock starts. After one
delay a slot in the right rack will do, and after two any slot. A node-local start shows that waiting pays,
and stops the clock. Four cases wait less:

- A task with no usable worker on its nodes (or racks) does not wait for one.
- A task that has failed goes first, to the nearest free worker that it has not failed on.
- A phase of small splits that fits in the free slots does not wait at all.
- While more than a full wave of tasks is queued on their nodes, local starts do not stop the clock.
  Otherwise a few nodes holding all the data would keep the rest of the cluster idle.

An assignment costs the same however many tasks and workers there are: only nodes where something changed
are looked at, and only the first few tasks of each.
"""

from collections import OrderedDict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from dfs.units import MIB
from mapred.scheduler.tasks import Task
from mapred.scheduler.workers import Worker, WorkerPool

# The delay grows with what a remote read would cost: a second for each 16 MiB, within these bounds.
DELAY_BYTES_PER_S = 16 * MIB
MIN_DELAY_S = 0.25
MAX_DELAY_S = 3.0
SMALL_SPLIT_BYTES = 16 * MIB
CANDIDATES = 16

Assignment = tuple[Task, Worker]
# Not a dict: finding the first key of one takes time in proportion to the keys deleted before it.
_Tasks = OrderedDict[Task, None]


def choose_delay_s(tasks: Sequence[Task], pool: WorkerPool) -> float:
    mean_bytes = sum(task.size_bytes for task in tasks) / max(1, len(tasks))
    if mean_bytes <= SMALL_SPLIT_BYTES and len(tasks) <= pool.count_free_slots():
        return 0.0
    return min(MAX_DELAY_S, max(MIN_DELAY_S, mean_bytes / DELAY_BYTES_PER_S))


class TaskQueue:
    def __init__(self, pool: WorkerPool, delay_s: float) -> None:
        self._pool = pool
        self._delay_s = delay_s
        self._retries = _Tasks()
        self._fresh = _Tasks()
        # Three views of the fresh tasks. A stranded one has no usable worker on any of its nodes.
        self._on_node: dict[str, _Tasks] = {}
        self._on_rack: dict[str, _Tasks] = {}
        self._stranded = _Tasks()
        # Includes every node that has both a free slot and a local task.
        self._offers: OrderedDict[str, None] = OrderedDict()
        self._passed_over_s: float | None = None

    def __len__(self) -> int:
        return len(self._retries) + len(self._fresh)

    def __iter__(self) -> Iterator[Task]:
        yield from self._retries
        yield from self._fresh

    def add(self, task: Task) -> None:
        if task.failed_on:
            self._retries[task] = None
            return
        self._fresh[task] = None
        for index, names in ((self._on_node, task.nodes), (self._on_rack, task.racks)):
            for name in names:
                if name not in index:
                    index[name] = _Tasks()
                index[name][task] = None
        for node in task.nodes:
            self._offers[node] = None
        self._classify(task)

    def remove(self, task: Task) -> None:
        if task in self._retries:
            del self._retries[task]
            return
        del self._fresh[task]
        self._stranded.pop(task, None)
        for index, names in ((self._on_node, task.nodes), (self._on_rack, task.racks)):
            for name in names:
                del index[name][task]
                if not index[name]:
                    del index[name]
        if not self._fresh:
            self._passed_over_s = None

    def notice_workers(self) -> None:
        """Catch up with the pool's `changed` and `freed`."""
        for node in self._pool.changed:
            for task in self._on_node.get(node, ()):
                self._classify(task)
        for node in self._pool.freed:
            if node in self._on_node:
                self._offers[node] = None

    def pick(self, now_s: float) -> Assignment | None:
        """The next task to start and its worker, given that some slot is free."""
        return self._pick_retry() or self._pick_local() or self._pick_stranded() or self._pick_overdue(now_s)

    def like(self, task: Task, worker: Worker) -> Iterator[Task]:
        """Tasks that are as near to the worker as this one is."""
        if worker.name in task.nodes:
            return iter(self._on_node.get(worker.name, ()))
        return iter(self._on_rack.get(worker.rack, ()) if worker.rack in task.racks else self._fresh)

    def deadlines_s(self) -> tuple[float, ...]:
        """When the rack, and then any place, becomes good enough."""
        if self._passed_over_s is None:
            return ()
        return self._passed_over_s + self._delay_s, self._passed_over_s + 2 * self._delay_s

    def _classify(self, task: Task) -> None:
        if self._pool.usable.keys().isdisjoint(task.nodes):
            self._stranded[task] = None
        else:
            self._stranded.pop(task, None)

    def _pick_retry(self) -> Assignment | None:
        for task in islice(self._retries, CANDIDATES):
            if worker := self._untried_worker(task):
                return task, worker
        return None

    def _untried_worker(self, task: Task) -> Worker | None:
        tried_all = self._pool.usable.keys() <= task.failed_on
        return self._pool.nearest(task, lambda worker: tried_all or worker.name not in task.failed_on)

    def _pick_local(self) -> Assignment | None:
        while self._offers:
            node = next(iter(self._offers))
            if node in self._pool.free and node in self._on_node:
                self._offers.move_to_end(node)
                wave = len(self._on_node) * self._pool.slots / len(self._pool.live)
                if len(self._fresh) <= wave:
                    self._passed_over_s = None
                return self._neediest(self._on_node[node]), self._pool.free[node]
            del self._offers[node]
        return None

    def _pick_stranded(self) -> Assignment | None:
        for task in islice(self._stranded, CANDIDATES):
            if not any(map(self._pool.serves_rack, task.racks)):
                return task, next(iter(self._pool.free.values()))
            for rack in task.racks:
                if worker := self._pool.free_in_rack(rack):
                    return task, worker
        return None

    def _pick_overdue(self, now_s: float) -> Assignment | None:
        if not self._fresh:
            return None
        if self._passed_over_s is None:
            self._passed_over_s = now_s
        rack_from_s, anywhere_from_s = self.deadlines_s()
        if now_s >= rack_from_s:
            for rack, tasks in self._on_rack.items():
                if worker := self._pool.free_in_rack(rack):
                    return self._neediest(tasks), worker
        if now_s >= anywhere_from_s:
            return self._neediest(self._fresh), next(iter(self._pool.free.values()))
        return None

    def _neediest(self, tasks: Iterable[Task]) -> Task:
        """The task with the fewest good places: a node is good if it is usable and has little else to do."""
        usable, on_node = self._pool.usable, self._on_node

        def prospects(task: Task) -> float:
            total = 0.0
            for node in task.nodes:
                if node in usable:
                    total += 1 / len(on_node[node])
            return total

        return min(islice(tasks, CANDIDATES), key=prospects)
