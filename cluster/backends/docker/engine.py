"""The connection to Docker, and what is done to any container."""

import contextlib
import io
import tarfile
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from http import HTTPStatus
from pathlib import Path

import docker
from docker.errors import APIError, DockerException
from docker.models.containers import Container
from requests import RequestException

from dfs.errors import RackwiseError

_AT_ONCE = 8
_CALL_TIMEOUT_S = 180
_IMAGE_USER_ID = 10001  # As in the Dockerfile.


def connect() -> docker.DockerClient:
    try:
        return docker.from_env(timeout=_CALL_TIMEOUT_S)
    except DockerException as error:
        denied = "Permission denied" in str(error)
        cause = "this user may not use the Docker engine" if denied else "no Docker engine answers"
        remedy = "join the docker group" if denied else "start one"
        raise RackwiseError(f"{cause}; {remedy}, or set DOCKER_HOST to one on this machine") from None


@contextlib.contextmanager
def refusals_explained() -> Iterator[None]:
    try:
        yield
    except APIError as error:
        raise RackwiseError(f"Docker refused: {error.explanation}") from None
    except RequestException:  # The SDK lets these through.
        raise RackwiseError("the Docker engine has stopped answering; see `docker info`") from None


def for_each[Item](act: Callable[[Item], object], items: Iterable[Item]) -> None:
    with refusals_explained(), ThreadPoolExecutor(_AT_ONCE) as pool:
        list(pool.map(act, items))


def kill(container: Container) -> None:
    try:
        container.kill()
    except APIError as error:
        if error.status_code != HTTPStatus.CONFLICT:  # which says that it has just ended by itself
            raise
    container.wait()


def remove(container: Container) -> None:
    """With the unnamed volumes that its base image may declare, which carry no label. Named ones stay."""
    container.remove(force=True, v=True)


def copy_in(container: Container, source: Path, target: str) -> None:
    """As the image's user. Unlike a variable or an argument, a file does not show in `docker inspect`."""

    def owned(entry: tarfile.TarInfo) -> tarfile.TarInfo:
        entry.uid = entry.gid = _IMAGE_USER_ID
        return entry

    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w", dereference=True) as tar:
        tar.add(source, Path(target).name, filter=owned)
    container.put_archive(str(Path(target).parent), archive.getvalue())


def copy_out(container: Container, source: str, target: Path) -> None:
    pieces, _ = container.get_archive(source)
    with tarfile.open(fileobj=io.BytesIO(b"".join(pieces))) as tar:
        file = tar.extractfile(Path(source).name)
        assert file
        target.write_bytes(file.read())


def run_as_root(container: Container, script: str) -> None:
    done = container.exec_run(["sh", "-ec", script], user="root")
    if done.exit_code:
        assert isinstance(done.output, bytes)
        raise RackwiseError(
            f"cannot set up the network of {container.short_id}: {done.output.decode().strip()}"
        )
