"""Finds the modules that a script imports from beside it, by reading and never running them."""

import ast
import functools
from collections.abc import Iterable, Iterator
from pathlib import Path

from dfs import presence

# A task has imported ours already, and its front end supplies mrjob.
_NEVER_SHIPPED = frozenset({"dfs", "mapred", "mrjob"})


def imported_modules(tree: ast.AST) -> list[str]:
    """Every absolute import, also those inside functions."""
    names: list[str] = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            names.append(node.module)
    return names


def imports_of(script: Path) -> list[str]:
    return list(_imports_in(script.read_bytes()))


@functools.lru_cache(maxsize=32)  # a loop submits the same job again and again
def _imports_in(source: bytes) -> list[str]:
    try:
        return imported_modules(ast.parse(source))
    except SyntaxError, ValueError:
        return []  # it may never be imported; if it is, Python says what is wrong with it


def local_modules(folder: Path, names: Iterable[str]) -> Iterator[Path]:
    """The files under `folder` that these imports need, and those that they need in turn.

    A package comes whole, with its data. A plain folder may hold anything, so only its Python files come.
    """
    pending, seen = list(names), set(_NEVER_SHIPPED)
    while pending:
        top = pending.pop().partition(".")[0]
        if top in seen:
            continue
        seen.add(top)
        for path in _files_of(folder, top):
            yield path
            if path.suffix == ".py":
                pending += imports_of(path)


def _files_of(folder: Path, name: str) -> list[Path]:
    package, module = folder / name, folder / f"{name}.py"
    is_package = presence.is_file(package / "__init__.py")
    if presence.is_file(module) and not is_package:
        return [module]
    return sorted(
        path
        for path in package.rglob("*" if is_package else "*.py")
        if presence.is_file(path)
        and not any(part.startswith(".") or part == "__pycache__" for part in path.relative_to(package).parts)
    )
