import io
import tarfile
import zipfile

import pytest

from mapred.task.archives import unpack


def tar_of(path, name, content):
    with tarfile.open(path, "w") as tar:
        entry = tarfile.TarInfo(name)
        entry.size = len(content)
        tar.addfile(entry, io.BytesIO(content))
    return path


def test_a_tar_that_holds_a_zip_is_unpacked_as_a_tar(tmp_path):
    with zipfile.ZipFile(wheel := io.BytesIO(), "w") as inner:
        inner.writestr("module.py", "")
    unpack(tar_of(tmp_path / "wheels.tar", "one.whl", wheel.getvalue()), tmp_path / "wheels")
    assert (tmp_path / "wheels/one.whl").read_bytes() == wheel.getvalue()


def test_a_member_cannot_leave_the_folder(tmp_path):
    with pytest.raises(Exception, match="outside the destination"):
        unpack(tar_of(tmp_path / "stray.tar", "../stray", b"x"), tmp_path / "folder")
    assert not (tmp_path / "stray").exists()
