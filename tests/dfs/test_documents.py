import pytest

from dfs.documents import read_document, write_document
from dfs.errors import Corrupt, Incompatible


def test_a_document_is_private_and_reads_back(tmp_path):
    write_document(tmp_path / "doc", 1, {"a": [1]})
    assert read_document(tmp_path / "doc", 2) == {"a": [1]}
    assert (tmp_path / "doc").stat().st_mode & 0o777 == 0o600


def test_a_newer_format_is_refused_by_name(tmp_path):
    write_document(tmp_path / "doc", 2, {})
    with pytest.raises(Incompatible, match="format 2"):
        read_document(tmp_path / "doc", 1)


@pytest.mark.parametrize("content", ["", "{", "[]", "{}", "7"])
def test_damage_names_the_file(tmp_path, content):
    (tmp_path / "doc").write_text(content)
    with pytest.raises(Corrupt, match="doc is damaged"):
        read_document(tmp_path / "doc", 1)
