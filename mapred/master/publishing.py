"""Makes a job's output appear, whole and once (J5, J7).

The winners' files are gathered in a folder of the job's hold, which one batch then renames to the output.
That batch also makes a marker in the hold. So whoever comes later can tell that the job was published, even
if the output has been moved or removed since. Gathering copies rather than moves, and so can start over.
"""

from collections.abc import Sequence

from dfs.client.namespace import in_batches
from dfs.errors import Conflict
from dfs.proto.master_pb2 import Copy, CreateFile, MakeFolder, Mutation, Remove, Rename, Require
from mapred.layout import SUCCESS_MARKER, JobFolder, check_output
from mapred.master.parts import Part
from mapred.master.storage import Storage
from mapred.proto.jobs_pb2 import JobSpec


def is_published(storage: Storage, job_id: str) -> bool:
    return storage.namespace.exists(JobFolder(job_id).published)


def publish(storage: Storage, spec: JobSpec, parts: Sequence[Part]) -> None:
    """A repeat fails on the marker, and changes nothing."""
    replaced_id = check_output(storage.namespace, spec.output, True) if spec.overwrite else 0
    try:
        _gather_and_rename(storage, spec, parts, replaced_id)
    except Conflict, FileExistsError, NotADirectoryError:
        check_output(storage.namespace, spec.output, spec.overwrite)  # Says it in the user's terms.
        raise


def _gather_and_rename(storage: Storage, spec: JobSpec, parts: Sequence[Part], replaced_id: int) -> None:
    folder = JobFolder(spec.id)
    gathering = [Mutation(remove=Remove(path=folder.assembly, recursive=True, missing_ok=True))]
    for part in parts:
        copy = Copy(source=part.stored, target=f"{folder.assembly}/{part.name}", parents=True)
        gathering.append(Mutation(copy=copy))
    *earlier, last = in_batches(gathering)
    for batch in earlier:
        storage.commit(*batch)
    rename = Rename(source=folder.assembly, target=spec.output, overwrite=bool(replaced_id), parents=True)
    storage.commit(
        *last,
        Mutation(create_file=CreateFile(path=f"{folder.assembly}/{SUCCESS_MARKER}")),
        Mutation(make_folder=MakeFolder(path=folder.published)),
        Mutation(require=Require(path=spec.output, id=replaced_id)),
        Mutation(rename=rename),
    )
