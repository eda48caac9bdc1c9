"""The zip and tar files that a job ships."""

import os
import shutil
import stat
import tarfile
import zipfile
from pathlib import Path
from typing import BinaryIO, Self

from dfs import presence
from dfs.units import MIB


def is_archive(path: Path) -> bool:
    try:
        return presence.is_file(path) and (zipfile.is_zipfile(path) or tarfile.is_tarfile(path))
    except EOFError:
        return False


def unpack(archive: Path, folder: Path) -> None:
    try:
        # A tar that ends with a zip passes for a zip, so ask about tar first.
        (_untar if tarfile.is_tarfile(archive) else unzip)(archive, folder)
    except Exception as error:
        # Each format and compression has errors of its own, and none names the file.
        raise shutil.ReadError(f"cannot unpack {archive.name}: {error}") from error


def unzip(archive: Path | BinaryIO, folder: Path) -> None:
    links = {}
    with zipfile.ZipFile(archive) as members:
        for member in members.infolist():
            path = members.extract(member, folder)
            mode = member.external_attr >> 16
            if stat.S_ISLNK(mode):
                links[path] = members.read(member)
            elif mode & stat.S_IXUSR:
                os.chmod(path, 0o755)
    # Last, so that nothing is written through one.
    for path, target in links.items():
        os.unlink(path)
        os.symlink(target, path)


def _untar(archive: Path, folder: Path) -> None:
    with tarfile.open(archive, tarinfo=_WholeHeader) as tar:
        tar.extractall(folder, filter=_kept_inside)
        # A compressed stream's checksum comes after the last member, and a zeroed header passes for the end.
        while rest := tar.fileobj.read(MIB):
            if rest.strip(b"\0"):
                raise tarfile.ReadError("it is damaged, or joined to another: data follows its end")


def _kept_inside(member: tarfile.TarInfo, folder: str) -> tarfile.TarInfo | None:
    # A packed virtualenv links to the host's Python. Nothing is written through such a link.
    return (tarfile.tar_filter if member.issym() else tarfile.data_filter)(member, folder)


class _WholeHeader(tarfile.TarInfo):
    """By itself, `tarfile` takes a damaged or missing header for the end of the archive."""

    @classmethod
    def fromtarfile(cls, tar: tarfile.TarFile) -> Self:
        try:
            return super().fromtarfile(tar)
        except tarfile.HeaderError as error:
            if isinstance(error, tarfile.EOFHeaderError):  # type: ignore[attr-defined]
                raise
            raise tarfile.ReadError(f"it is damaged or cut short ({error})") from error
