import itertools

import pytest

from dfs.chunks import fetch
from tests.dfs.chunkserver.nodes import Node


@pytest.fixture
def new_node(tmp_path, monkeypatch):
    monkeypatch.setattr(fetch, "PATIENCES_S", (30.0,))  # A busy machine must not change who is read.
    nodes, numbers = [], itertools.count()

    def start(**options):
        name = f"node-{next(numbers)}"
        nodes.append(Node(name, tmp_path / name, **options))
        return nodes[-1]

    yield start
    for node in nodes:
        node.stop()


@pytest.fixture
def chain(new_node):
    return [new_node() for _ in range(3)]
