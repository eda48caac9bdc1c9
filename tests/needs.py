"""Marks for tests that need more than Python. With CI set nothing is skipped, so what is missing fails."""

import os
import shutil

import pytest


def _needs(present, what):
    return pytest.mark.skipif(not present and not os.environ.get("CI"), reason=f"needs {what}")


def needs_programs(*programs):
    missing = [program for program in programs if not shutil.which(program)]
    return _needs(not missing, f"{', '.join(missing)} on PATH")


needs_etcd = needs_programs("etcd")
needs_root = _needs(os.geteuid() == 0, "root, to make namespaces")


def needs_docker(test):
    """These tests build an image, so they use no engine that was not named for them."""
    named = _needs("DOCKER_HOST" in os.environ, "a Docker engine on this machine, named in DOCKER_HOST")
    return pytest.mark.docker(pytest.mark.timeout(600)(named(test)))
