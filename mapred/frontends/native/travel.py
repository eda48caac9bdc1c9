"""How a job's class gets to the tasks.

A file is shipped and imported there. A class is pickled by value, with the globals that it uses, so the
notebook, test or script that defined it is never run again. Either way, the user's own modules go along.
"""

import importlib
import importlib.util
import io
import linecache
import marshal
import pickle
import pkgutil
import re
import sys
import sysconfig
import threading
from annotationlib import ForwardRef
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, ParamSpecArgs, ParamSpecKwargs

lazy import cloudpickle

from dfs import presence
from dfs.errors import Incompatible, InvalidRequest
from mapred.frontends.native.deferred import instructions, settle_module, settled
from mapred.frontends.native.named import REDUCERS, is_found, name_of
from mapred.job import Job
from mapred.task.bundle import Bundle

# Not the file's own name, which might be that of a library, and not __main__, which would start its driver.
_JOB_MODULE = "__mapred_job__"
_EXAMPLES = "mapred.examples"
_OURS = ("dfs", "mapred")
_PROTOCOL = 5

# Imports and cloudpickle's registry belong to the whole process, and jobs may be submitted from many threads.
_lock = threading.RLock()


def example(name: str) -> type[Job]:
    names = [module.name for module in pkgutil.iter_modules(importlib.import_module(_EXAMPLES).__path__)]
    if name not in names:
        raise InvalidRequest(f"{name} is neither a file nor a bundled example ({', '.join(names)})")
    return job_in(importlib.import_module(f"{_EXAMPLES}.{name}"), name)


def import_script(path: Path) -> ModuleType:
    module = sys.modules[_JOB_MODULE] = ModuleType(_JOB_MODULE)
    module.__file__ = str(path.absolute())
    exec(compile(path.read_bytes(), module.__file__, "exec"), vars(module))
    return module


def job_in(module: ModuleType, name: str) -> type[Job]:
    """The module's one job: of those that it defines, or else imports, the one that no other extends."""
    jobs = {item for item in vars(module).values() if isinstance(item, type) and issubclass(item, Job)} - {
        Job
    }
    jobs = {job for job in jobs if job.__module__ == module.__name__} or jobs
    leaves = [job for job in jobs if not any(job in other.__mro__[1:] for other in jobs)]
    if not leaves:
        raise InvalidRequest(f"{name} defines no subclass of mapred.Job")
    if len(leaves) > 1:
        names = ", ".join(sorted(job.__name__ for job in leaves))
        raise InvalidRequest(
            f"{name} defines several jobs ({names}); choose one, as in {name}:{min(names.split(', '))}"
        )
    return leaves[0]


@contextmanager
def importing_from(folders: Sequence[Path]) -> Iterator[None]:
    """Lets the user's modules be imported, then forgets them: the next job may have others so named."""
    with _lock:
        path, known, no_bytecode = sys.path[:], set(sys.modules), sys.dont_write_bytecode
        sys.path[:0] = map(str, folders)
        sys.dont_write_bytecode = True
        try:
            yield
        finally:
            new = {name: sys.modules[name] for name in set(sys.modules) - known}
            roots = {name: _import_root(module) for name, module in new.items()}
            for name, root in roots.items():
                if name == _JOB_MODULE or (root in folders and name.partition(".")[0] not in _OURS):
                    del sys.modules[name]
            sys.path[:], sys.dont_write_bytecode = path, no_bytecode


def importing_for(script: Path, py_files: Sequence[str]) -> AbstractContextManager[None]:
    """Lets a script import at submission what it will find in a task."""
    shipped = [Path(name.partition("#")[0]).absolute() for name in py_files]
    folders = [path if presence.is_file(path) and path.suffix != ".py" else path.parent for path in shipped]
    return importing_from([script.resolve().parent, *folders])


def pack(payload: Any, job: type | None, bundle: Bundle, *, as_copy: bool = False) -> bytes:
    """Pickles the payload, with the job's own module by value, and ships the other modules that it needs.

    With `as_copy` the job's bases go by value too, and unpacking makes new classes even in this process.
    """
    classes = (job.__mro__ if as_copy else [job]) if job else []
    homes = dict.fromkeys(sys.modules.get(each.__module__) for each in classes)
    by_value = [home for home in homes if home and _import_root(home)]
    absent = {"__main__", *(home.__name__ for home in by_value if job and home.__name__ == job.__module__)}
    needs, pickled = _Needs(), io.BytesIO()

    def reduce(pickler: cloudpickle.Pickler, item: object) -> Any:
        reduced = _reduce(pickler, item, absent)
        return _untracked(item, reduced) if as_copy else reduced

    methods: dict[str, Any] = {"persistent_id": needs.note, "reducer_override": reduce}
    pickler = type("Pickler", (cloudpickle.Pickler,), methods)(pickled, protocol=_PROTOCOL)
    with _lock:
        added = [m for m in by_value if m.__name__ not in cloudpickle.list_registry_pickle_by_value()]
        for module in added:
            cloudpickle.register_pickle_by_value(module)
        try:
            pickler.dump(payload)
            pickler.dump([each for each in needs.named if _is_sent(each.__module__)])
        except (
            pickle.PicklingError,
            TypeError,
            AttributeError,
            ValueError,
            RuntimeError,
            ImportError,
        ) as error:
            raise InvalidRequest(
                f"the job uses something that cannot be sent to its tasks ({error}); "
                "create it in mapper_init or reducer_init instead"
            ) from None
        finally:
            for module in added:
                cloudpickle.unregister_pickle_by_value(module)
    for name in sorted(needs.modules - {"__main__", _JOB_MODULE, job and job.__module__}):
        if root := _root_of(name):
            bundle.add_modules(root, [name])
    sources = {name: linecache.getlines(name) for name in needs.sources}
    return pickle.dumps((pickled.getvalue(), sources, sys.version_info[:2]))


def _reduce(pickler: cloudpickle.Pickler, item: Any, absent: set[str]) -> Any:
    """`absent` names the modules that go by value and are not shipped as well."""
    kind = type(item)
    if isinstance(item, type | FunctionType):
        return cloudpickle.Pickler.reducer_override(pickler, settled(item) if _goes_by_value(item) else item)
    if kind is ForwardRef:
        return ForwardRef, (item.__forward_arg__,)  # Without all the globals of its module.
    if kind in (ParamSpecArgs, ParamSpecKwargs):
        return kind, (item.__origin__,)
    if kind is sentinel and item.__module__ not in absent and is_found(item):
        return NotImplemented  # A copy would not be the one that the shipped modules compare with.
    if kind in REDUCERS and _goes_by_value(item):
        return REDUCERS[kind](item)
    if kind is ModuleType and _is_sent(item.__name__):
        settle_module(item)
    elif kind not in pickler.dispatch_table and (home := getattr(item, "__module__", None)) in absent:
        reduced = item.__reduce_ex__(_PROTOCOL)
        if isinstance(reduced, str):
            raise pickle.PicklingError(f"{reduced} is pickled as a name in {home}, which they do not import")
        return reduced
    return NotImplemented


def _goes_by_value(item: Any) -> bool:
    """By cloudpickle's rule for classes and functions, which it keeps private."""
    return not is_found(item) or _is_sent(item.__module__)


def _is_sent(module: str | None) -> bool:
    """Registering a package with cloudpickle registers all the modules in it."""
    registered = ("__main__", *cloudpickle.list_registry_pickle_by_value())
    return any(f"{module}.".startswith(f"{name}.") for name in registered)


def _untracked(item: object, reduced: Any) -> Any:
    """Without the id by which cloudpickle would find the class again, and write over its methods."""
    if not isinstance(item, type) or reduced is NotImplemented:
        return reduced
    make, arguments, *rest = reduced
    kept = (None if isinstance(it, str) and re.fullmatch("[0-9a-f]{32}", it) else it for it in arguments)
    return make, tuple(kept), *rest


def unpack(packed: bytes, *, in_task: bool = True) -> Any:
    pickled, sources, version = pickle.loads(packed)
    if sources and version != sys.version_info[:2]:
        raise Incompatible(
            "the job's class was compiled by Python {}.{}, and the workers run {}.{}; submit it from their "
            "version, or as a file".format(*version, *sys.version_info[:2])
        )
    for name, lines in sources.items():
        # With no time stamp, an entry is never checked against the disk.
        linecache.cache[name] = (sum(map(len, lines)), None, lines, name)
    methods = {"persistent_load": staticmethod(marshal.loads)}
    unpickler = type("Unpickler", (pickle.Unpickler,), methods)(io.BytesIO(pickled))
    payload, named = unpickler.load(), unpickler.load()
    if in_task:
        _make_picklable(named)
    return payload


def _make_picklable(named: Sequence[Any]) -> None:
    """Pickle names a class, function or sentinel by its module, and that of these is not here."""
    homeless = [each for each in named if "<" not in name_of(each) and not is_found(each)]
    if homeless:
        main = ModuleType("__main__")
        vars(main).update(vars(sys.modules["__main__"]))
        for each in homeless:
            each.__module__ = "__main__"
            setattr(main, name_of(each), each)
        sys.modules["__main__"] = main


class _Needs:
    """The modules that pickled objects come from or import, and the files that tracebacks will quote."""

    def __init__(self) -> None:
        self.modules: set[str] = set()
        self.sources: set[str] = set()
        self.named: dict[object, None] = {}

    def note(self, item: object) -> bytes | None:
        """Sees every pickled object. It stores code itself, since cloudpickle drops its file's name."""
        if isinstance(item, ModuleType):
            self.modules.add(item.__name__)
        elif isinstance(item, type | FunctionType) or type(item) in REDUCERS:
            self.modules.add(item.__module__ or "__main__")
            if isinstance(item, type | sentinel) or (callable(item) and is_found(item)):
                self.named[item] = None
        elif isinstance(item, CodeType):
            self.sources.add(item.co_filename)
            self.modules.update(step.argval for step in instructions(item) if step.opname == "IMPORT_NAME")
            return marshal.dumps(item)
        return None


def _root_of(name: str) -> Path | None:
    top = name.partition(".")[0]
    if not top or top in _OURS or top in sys.stdlib_module_names:
        return None
    if top in sys.modules:
        return _import_root(sys.modules[top])
    spec = importlib.util.find_spec(top)
    place = next(iter(spec.submodule_search_locations or ()), spec.origin) if spec else None
    return _unless_installed(Path(place).parent) if place else None


def _import_root(module: ModuleType) -> Path | None:
    """The folder on sys.path that a module of the user's own came from."""
    attributes = getattr(module, "__dict__", {})
    place = next(iter(attributes.get("__path__") or ()), attributes.get("__file__"))
    name = attributes.get("__name__", "")
    if not isinstance(place, str) or name.partition(".")[0] in _OURS:
        return None
    parents = Path(place).absolute().parents
    return _unless_installed(parents[min(name.count("."), len(parents) - 1)])


def _unless_installed(root: Path) -> Path | None:
    installed = {"site-packages", "dist-packages"} & set(root.parts)
    return None if installed or root.is_relative_to(sysconfig.get_path("stdlib")) else root
