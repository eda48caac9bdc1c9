import sys

import pytest

from mapred.frontends.native.fresh import FreshClass

SOURCE = """
import array, collections, copy, dataclasses, itertools, numpy, queue, types
lazy import operator

class Totals:
    lines: int = 0

    class Inner:
        lines = 0

    def add(self):
        self.lines += 1

class Gatherer:
    def __init__(self, seen=[]):
        seen.append(1)

class Dotted(dict):
    __slots__ = ()
    __getattr__ = dict.__getitem__

def hidden():
    class Hidden:
        lines = 0
    return Hidden()

@dataclasses.dataclass(slots=True)
class Slotted:
    lines: object

class Counts(dict):
    pass

def counter():
    lines = 0
    def count():
        nonlocal lines
        lines += 1
    return count

state = {state}

class Job:
    def read(self):
        copy.copy(Totals()), Totals.__annotations__, Totals.add.__annotations__
        return operator.length_hint(str(state))

    def change(self):
        {change}
"""
CHANGES = {
    "a large dict": ("dict.fromkeys(range(1000), 0)", "state[999] += 1"),
    "a key in place of another": ("{'a': 0}", "state['b'] = state.pop('a')"),
    "a deep list": ("({'a': [[[0]]]},)", "state[0]['a'][0][0][0] += 1"),
    "a list that holds itself": ("[0]; state.append(state)", "state[0] += 1"),
    "a numpy array": ("numpy.zeros((4, 4))[:, 1]", "state[2] += 1"),
    "an array": ("array.array('i', [0] * 1000)", "state[500] += 1"),
    "a lazily imported name": ("0\nlazy from math import pi", "global pi; pi += 1"),
    "another class": ("0", "Totals.lines += 1"),
    "an object": ("Totals()", "state.lines += 1"),
    "a slot": ("Slotted(0)", "state.lines += 1"),
    "a list in a slot": ("Slotted([])", "state.lines.append(1)"),
    "an attribute of a dict": ("Counts()", "state.lines = 1"),
    "a list in a frozendict": ("frozendict(seen=[])", "state['seen'].append(1)"),
    "a list behind a proxy": ("types.MappingProxyType({'seen': []})", "state['seen'].append(1)"),
    "a namespace": ("types.SimpleNamespace(lines=0)", "state.lines += 1"),
    "a chain of dicts": ("collections.ChainMap()", "state['a'] = 1"),
    "a queue": ("queue.Queue()", "state.put(1)"),
    "a closure": ("counter()", "state()"),
    "a default argument": ("lambda seen=[]: seen.append(1)", "state()"),
    "a default of __init__": ("0", "Gatherer()"),
    "a nested class": ("0", "Totals.Inner.lines += 1"),
    "the class of an object": ("hidden()", "type(state).lines += 1"),
    "a bound method": ("Totals().add", "state()"),
    "a method of a list": ("[].append", "state(1)"),
    "a counter": ("itertools.count()", "next(state)"),
    "a counter's method": ("itertools.count().__next__", "state()"),
    "a dict with dotted keys": ("[Dotted(lines=0)]", "state[0]['lines'] += 1"),
    "an attribute of a function": ("counter", "state.calls = 1"),
}


@pytest.fixture(autouse=True)
def _work_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    yield
    sys.modules.pop("shipped_totals", None)


@pytest.mark.parametrize("top", ["import shipped_totals", "lazy import shipped_totals", ""])
def test_totals_in_a_shipped_module_start_afresh_wherever_it_is_imported(tmp_path, top):
    (tmp_path / "shipped_totals.py").write_text("seen = []")
    source = f"""{top}
class Job:
    def count(self):
        import shipped_totals
        shipped_totals.seen.append(1)
        return len(shipped_totals.seen)
"""

    def load():
        names = {"__name__": "users_job"}
        exec(source, names)
        return names["Job"]

    fresh = FreshClass(load)
    for _ in range(3):
        fresh.renew()
        assert fresh.job().count() == 1


@pytest.mark.parametrize("kind", CHANGES)
def test_the_job_is_loaded_again_only_after_a_task_has_changed_its_state(kind):
    def load():
        names = {"__name__": "users_job"}
        exec(SOURCE.format(state=CHANGES[kind][0], change=CHANGES[kind][1]), names)
        return names["Job"]

    fresh = FreshClass(load)
    first = fresh.job
    first().read()
    assert not fresh.renew()
    first().change()
    assert fresh.renew() and fresh.job is not first
    assert not fresh.renew()
