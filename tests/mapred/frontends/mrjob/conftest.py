import gzip
import os

import pytest

TEXT = b'the quick fox\nthe lazy dog\n\n10 2 caf\xc3\xa9 "so" the\nfox\tand dog\n'


@pytest.fixture(autouse=True)
def _in_a_folder_with_text(tmp_path, monkeypatch):
    """Real mrjob cuts even a tiny file in two, but never a compressed one."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "text").write_bytes(TEXT)
    (tmp_path / "text.gz").write_bytes(gzip.compress(TEXT))


@pytest.fixture(autouse=True)
def _real_mrjob_can_be_imported(monkeypatch, pytestconfig):
    folder = str(pytestconfig.rootpath / "tests/for_mrjob")
    monkeypatch.syspath_prepend(folder)
    monkeypatch.setenv("PYTHONPATH", f"{os.environ['PYTHONPATH']}{os.pathsep}{folder}")
