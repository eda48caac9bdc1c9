import io
import random
import stat
import tarfile
import zipfile

import pytest

from mapred.task.archives import is_archive, unpack


def tar_of(path, members, compression=""):
    """Bytes make a file, and text a link."""
    with tarfile.open(path, f"w:{compression}") as tar:
        for name, content in members.items():
            entry = tarfile.TarInfo(name)
            if isinstance(content, str):
                entry.type, entry.linkname = tarfile.SYMTYPE, content
                tar.addfile(entry)
            else:
                entry.size = len(content)
                tar.addfile(entry, io.BytesIO(content))
    return path


def test_a_tar_that_holds_a_zip_is_unpacked_as_a_tar(tmp_path):
    with zipfile.ZipFile(wheel := io.BytesIO(), "w") as inner:
        inner.writestr("module.py", "")
    unpack(tar_of(tmp_path / "wheels.tar", {"one.whl": wheel.getvalue()}), tmp_path / "wheels")
    assert (tmp_path / "wheels/one.whl").read_bytes() == wheel.getvalue()


def test_a_member_cannot_leave_the_folder(tmp_path):
    with pytest.raises(OSError, match="outside the destination"):
        unpack(tar_of(tmp_path / "stray.tar", {"../stray": b"x"}), tmp_path / "folder")
    assert not (tmp_path / "stray").exists()


def test_a_packed_virtualenv_keeps_its_link_to_python(tmp_path):
    unpack(tar_of(tmp_path / "env.tgz", {"bin/python": "/usr/bin/python3"}, "gz"), tmp_path / "env")
    assert str((tmp_path / "env/bin/python").readlink()) == "/usr/bin/python3"


def test_nothing_is_written_through_a_link(tmp_path):
    archive = tar_of(tmp_path / "stray.tar", {"link": str(tmp_path), "link/stray": b"x"})
    with pytest.raises(OSError, match="outside the destination"):
        unpack(archive, tmp_path / "folder")
    assert not (tmp_path / "stray").exists()


def zip_with_link(path, target, files):
    link = zipfile.ZipInfo("link")
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(link, target)
        for name, content in files.items():
            archive.writestr(name, content)
    return path


def test_a_zip_keeps_its_links_and_nothing_is_written_through_one(tmp_path):
    unpack(zip_with_link(tmp_path / "a.zip", "words", {"words": "a b"}), tmp_path / "a")
    assert (tmp_path / "a/link").read_text() == "a b"
    with pytest.raises(OSError, match=r"cannot unpack b\.zip"):
        unpack(zip_with_link(tmp_path / "b.zip", str(tmp_path), {"link/stray": "x"}), tmp_path / "b")
    assert not (tmp_path / "stray").exists()


@pytest.mark.parametrize("length", [600, 1024, 1124])
def test_a_tar_that_was_cut_short_is_refused_by_name(tmp_path, length):
    archive = tar_of(tmp_path / "cut.tar", {"a": b"a" * 512, "b": b"b"})
    archive.write_bytes(archive.read_bytes()[:length])
    with pytest.raises(OSError, match=r"cannot unpack cut\.tar"):
        unpack(archive, tmp_path / "folder")


def test_a_zeroed_header_is_not_taken_for_the_end(tmp_path):
    archive = tar_of(tmp_path / "holed.tar", {"a": b"a", "b": b"b", "c": b"c"})
    damaged = bytearray(archive.read_bytes())
    damaged[1024:1536] = bytes(512)
    archive.write_bytes(damaged)
    with pytest.raises(OSError, match=r"cannot unpack holed\.tar: it is damaged"):
        unpack(archive, tmp_path / "folder")


@pytest.mark.parametrize("compression", ["gz", "bz2", "xz"])
def test_a_flipped_bit_in_a_compressed_tar_is_noticed(tmp_path, compression):
    content = random.Random(1).randbytes(200_000)
    archive = tar_of(tmp_path / "data", {"a": content}, compression)
    unpack(archive, tmp_path / "sound")
    assert (tmp_path / "sound/a").read_bytes() == content
    damaged = bytearray(archive.read_bytes())
    damaged[100_000] ^= 1
    archive.write_bytes(damaged)
    with pytest.raises(OSError, match="cannot unpack data"):
        unpack(archive, tmp_path / "damaged")


def test_the_first_bytes_of_a_compressed_tar_are_no_archive(tmp_path):
    archive = tar_of(tmp_path / "cut.tgz", {"a": b"a"}, "gz")
    archive.write_bytes(archive.read_bytes()[:40])
    assert not is_archive(archive)
