"""The image of the Rackwise that is running, built from the project's Dockerfile."""

import hashlib
import io
import os
import sys
import sysconfig
import tarfile
from pathlib import Path

import docker
from docker.errors import BuildError, ImageNotFound

import cluster
from dfs import presence
from dfs.errors import RackwiseError

BASE_IMAGE_VARIABLE = "RACKWISE_BASE_IMAGE"
_PACKAGES = ("dfs", "mapred", "cluster")
_RECIPE = ("Dockerfile", "pyproject.toml")


def ensure_image(client: docker.DockerClient) -> str:
    """The tag is a digest of all that goes in, so containers never run other code than their client."""
    base, context = os.environ.get(BASE_IMAGE_VARIABLE, ""), _context()
    tag = f"rackwise:{hashlib.sha256(base.encode() + context).hexdigest()[:16]}"
    try:
        client.images.get(tag)
    except ImageNotFound:
        print(f"Building the image {tag}", file=sys.stderr)
        _build(client, tag, context, {"BASE_IMAGE": base} if base else {})
    return tag


def _build(client: docker.DockerClient, tag: str, context: bytes, arguments: dict[str, str]) -> None:
    try:
        client.images.build(
            fileobj=io.BytesIO(context),
            custom_context=True,
            tag=tag,
            buildargs=arguments,
            rm=True,
            forcerm=True,
        )
    except BuildError as error:
        output = "".join(str(entry.get("stream", "")) for entry in error.build_log)
        raise RackwiseError(
            f"the image did not build ({BASE_IMAGE_VARIABLE} chooses its base): {error.msg}\n{output[-1500:]}"
        ) from None


def _context() -> bytes:
    code = Path(cluster.__file__).parent.parent
    recipe = (
        code if presence.exists(code / _RECIPE[0]) else Path(sysconfig.get_path("data"), "share", "rackwise")
    )
    files = {name: recipe / name for name in _RECIPE}
    for package in _PACKAGES:
        for path in sorted((code / package).rglob("*")):
            if presence.is_file(path) and "__pycache__" not in path.parts:
                files[str(path.relative_to(code))] = path
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        for name, path in files.items():
            content, entry = path.read_bytes(), tarfile.TarInfo(name)
            entry.size = len(content)
            tar.addfile(entry, io.BytesIO(content))
    return archive.getvalue()
