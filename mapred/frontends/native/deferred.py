"""Settles what Python puts off, annotations and lazy imports, since cloudpickle can send neither."""

import annotationlib
import contextlib
import dis
import functools
import sys
import typing
from collections.abc import Iterator
from types import CodeType, FunctionType, LazyImportType, ModuleType, get_original_bases
from typing import Any

_DECLARATIONS = (typing.TypeAliasType, typing.TypeVar, typing.ParamSpec, typing.TypeVarTuple)


def settled(item: type | FunctionType) -> type | FunctionType:
    """The class or function, or a copy to pickle in its place."""
    if isinstance(item, FunctionType):
        _resolve_lazy_imports(item)
    # An annotation may name what only a type checker imports. A class sends those that have been read.
    with contextlib.suppress(Exception):
        _ = item.__annotations__
        return item
    return _annotated_with_text(item) if isinstance(item, FunctionType) else item


def settle_module(module: ModuleType) -> None:
    """A module that goes by value takes all its names along."""
    for name, value in list(vars(module).items()):
        if type(value) is LazyImportType:
            setattr(module, name, LazyImportType.resolve(value))


def evaluated(item: Any, part: str) -> Any:
    """An alias's value, or a type parameter's bound, constraints or default.

    It is a forward reference if it names what only a type checker imports, or if it leads back to the item,
    which cannot be made before its parts are.
    """
    with contextlib.suppress(Exception):
        value = getattr(item, f"__{part}__")
        if not _leads_to(item, value):
            return value
    evaluate = getattr(item, f"evaluate_{part}")
    return annotationlib.ForwardRef(
        annotationlib.call_evaluate_function(evaluate, annotationlib.Format.STRING)
    )


def instructions(code: CodeType) -> Iterator[dis.Instruction]:
    """With those of nested functions."""
    yield from dis.get_instructions(code)
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from instructions(inner)


def _leads_to(item: object, start: object) -> bool:
    waiting, seen = [start], {}
    while waiting:
        each = waiting.pop()
        if id(each) not in seen:
            seen[id(each)] = each  # Held, so that its id is not used again.
            waiting += _parts(each)
    return id(item) in seen


def _parts(hint: object) -> Iterator[object]:
    """What must be unpickled before the hint can be."""
    if isinstance(hint, list | tuple):
        yield from hint
    elif isinstance(hint, type):
        yield from get_original_bases(hint)
    elif isinstance(hint, _DECLARATIONS):
        for part in ("value", "type_params", "bound", "constraints", "default"):
            with contextlib.suppress(Exception):
                yield getattr(hint, f"__{part}__")
    else:
        yield typing.get_origin(hint)
        yield from typing.get_args(hint)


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
