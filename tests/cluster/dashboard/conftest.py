import os
import shutil

import pytest


@pytest.fixture(scope="session")
def program():
    """Finds an outside program. Without it the test is skipped, but never in CI."""

    def find(name):
        if path := shutil.which(name):
            return path
        return (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {name} on PATH")

    return find
