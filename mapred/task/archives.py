"""The zip and tar files that a job ships."""

import os
import sys
import zipfile
from pathlib import Path
from typing import BinaryIO

# Before 3.11.4, as on Debian 12, `tarfile` cannot keep an archive's members inside the folder.
if sys.version_info < (3, 11, 4):
    from backports import tarfile
else:
    import tarfile


def is_archive(path: Path) -> bool:
    return path.is_file() and (zipfile.is_zipfile(path) or tarfile.is_tarfile(path))


def unpack(archive: Path, folder: Path) -> None:
    # A tar that ends with a zip passes for a zip, so ask about tar first.
    if tarfile.is_tarfile(archive):
        with tarfile.open(archive) as tar:
            tar.extractall(folder, filter="data")
    else:
        unzip(archive, folder)


def unzip(archive: Path | BinaryIO, folder: Path) -> None:
    with zipfile.ZipFile(archive) as members:
        for member in members.infolist():
            path = members.extract(member, folder)
            if member.external_attr >> 16 & 0o100:
                os.chmod(path, 0o755)
