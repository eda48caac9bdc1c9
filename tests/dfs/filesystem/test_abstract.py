"""fsspec's own suite, whole."""

import fsspec
import pytest
from fsspec.tests import abstract


class TestAbstractSuite(
    abstract.AbstractCopyTests,
    abstract.AbstractGetTests,
    abstract.AbstractPutTests,
    abstract.AbstractOpenTests,
    abstract.AbstractPipeTests,
    abstract.AbstractFixtures,
):
    @pytest.fixture
    def fs(self, cluster):
        return fsspec.filesystem("dfs")

    @pytest.fixture
    def fs_path(self, here):
        return here
