import pytest

from tests.dfs.master.rig import Rig


@pytest.fixture
def new_rig(tmp_path):
    rigs = []

    def make(**shape):
        rigs.append(Rig(tmp_path / f"rig-{len(rigs)}", **shape))
        return rigs[-1]

    yield make
    for rig in reversed(rigs):
        try:
            rig.audit()
        finally:
            rig.close()


@pytest.fixture
def rig(new_rig):
    """Three racks of one node."""
    return new_rig()


@pytest.fixture
def wide_rig(new_rig):
    """Three racks of two nodes."""
    return new_rig(nodes_per_rack=2)
