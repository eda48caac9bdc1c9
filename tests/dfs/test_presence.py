import errno
from pathlib import Path
from unittest import mock

import pytest

from dfs import presence


def test_only_what_is_absent_is_said_to_be(tmp_path):
    (tmp_path / "file").touch()
    assert presence.is_file(tmp_path / "file") and presence.is_folder(tmp_path)
    assert not presence.exists(tmp_path / "none") and not presence.exists(tmp_path / "file/below")
    failing = mock.patch.object(Path, "stat", side_effect=OSError(errno.EIO, "Input/output error"))
    with pytest.raises(OSError, match="Input/output"), failing:
        presence.exists(tmp_path / "file")
