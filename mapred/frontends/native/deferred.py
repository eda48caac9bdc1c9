"""Settles what Python puts off, annotations and lazy imports, since cloudpickle can send neither."""

import annotationlib
import contextlib
import dis
import functools
import sys
from collections.abc import Iterator
from types import CodeType, FunctionType, LazyImportType


def settled(item: type | FunctionType) -> type | FunctionType:
    """The class or function, or a copy to pickle in its place."""
    if isinstance(item, FunctionType):
        _resolve_lazy_imports(item)
    # An annotation may name what only a type checker imports. A class sends those that have been read.
    with contextlib.suppress(Exception):
        _ = item.__annotations__
        return item
    return _annotated_with_text(item) if isinstance(item, FunctionType) else item


def instructions(code: CodeType) -> Iterator[dis.Instruction]:
    """With those of nested functions."""
    yield from dis.get_instructions(code)
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from instructions(inner)


def _resolve_lazy_imports(function: FunctionType) -> None:
    names = function.__globals__
    used = {step.argval for step in instructions(function.__code__) if step.opcode in dis.hasname}
    for name in used:
        if type(names.get(name)) is LazyImportType:
            names[name] = LazyImportType.resolve(names[name])
    # After `lazy import a.b`, even a loaded `a` waits for the first use of `b`.
    for top, *rest in (name.split(".") for name in tuple(sys.lazy_modules)):
        if top in names and used.issuperset([top, *rest]):
            functools.reduce(lambda module, name: getattr(module, name, None), rest, names[top])


def _annotated_with_text(function: FunctionType) -> FunctionType:
    copy = FunctionType(function.__code__, function.__globals__, closure=function.__closure__)
    for name in ("module", "name", "qualname", "doc", "defaults", "kwdefaults", "dict"):
        setattr(copy, f"__{name}__", getattr(function, f"__{name}__"))
    copy.__annotations__ = annotationlib.get_annotations(function, format=annotationlib.Format.STRING)
    return copy
