"""Jobs that would fail late, or give a wrong result: each is refused at submission, with the way out."""

import ast
import re
from collections.abc import Collection, Iterator
from typing import NoReturn

from dfs.errors import InvalidRequest

REMOVED_NAMES = {
    "mr": "MRStep(...), from mrjob.step",
    "configure_options": "configure_args",
    "load_options": "load_args",
    "add_passthrough_option": "add_passthru_arg",
    "add_file_option": "add_file_arg",
    "pass_through_option": "pass_arg_through",
    "stream_output": "job.parse_output(runner.cat_output())",
    "parse_output_line": "job.parse_output(runner.cat_output())",
}
# Tasks call a job's functions themselves, so these would be passed over.
_TASK_LOOPS = ("run_mapper", "run_combiner", "run_reducer", "map_pairs", "combine_pairs", "reduce_pairs")

_PYTHON_2_NAMES = {"xrange": "range", "unicode": "str", "basestring": "str", "long": "int", "unichr": "chr"}
_PYTHON_2_METHODS = {
    "iteritems": "items()",
    "iterkeys": "keys()",
    "itervalues": "values()",
    "has_key": "the `in` operator",
}
_PYTHON_2_SYNTAX = re.compile(
    r"\b(print|exec)\s+[^\s(=]|\braise\s+\w+\s*,|\bur['\"]|<>|\b\d+L\b|\blambda\s*\(|"
    r"\bdef\s+\w+\s*\(.*[(,]\s*\("
)
_KNOWS_BOTH_PYTHONS = re.compile(rb"\b(PY2|PY3|version_info|NameError|six|future|past)\b|import \*")


def refuse_removed_name(name: str, where: str = "the job") -> NoReturn:
    raise InvalidRequest(f"{where} uses {name}, which mrjob has removed; use {REMOVED_NAMES[name]} instead")


def check_class(job_class: type, base: type) -> None:
    for name in ("configure_options", "load_options"):
        defined, successor = getattr(job_class, name), REMOVED_NAMES[name]
        if defined is not getattr(base, name) and getattr(job_class, successor) is getattr(base, successor):
            refuse_removed_name(name, job_class.__name__)
    for name in _TASK_LOOPS:
        if getattr(job_class, name) is not getattr(base, name):
            raise InvalidRequest(
                f"{job_class.__name__} overrides {name}, which tasks do not call here; "
                "move that code to the _init and _final methods"
            )


def parse_script(source: bytes, path: str) -> ast.Module:
    try:
        tree = ast.parse(source, path)
    except SyntaxError as error:
        line = (error.text or "").strip()
        advice = "; this is Python 2, so port the file to Python 3" if _PYTHON_2_SYNTAX.search(line) else ""
        raise InvalidRequest(f"{path}, line {error.lineno}: {error.msg}{advice}\n    {line}") from None
    _check_handlers(list(ast.walk(tree)), path)
    return tree


def _check_handlers(nodes: list[ast.AST], path: str) -> None:
    """Python 2's `except ValueError, error:` parses, as two kinds of exception. Classes have capitals."""
    classes = set(_defined_names([node for node in nodes if isinstance(node, ast.ClassDef | ast.alias)]))
    for node in nodes:
        match node:
            case ast.ExceptHandler(type=ast.Tuple(elts=[_, ast.Name(id=name) as last]) as pair, name=None):
                is_bare = (pair.end_lineno, pair.end_col_offset) == (last.end_lineno, last.end_col_offset)
                if is_bare and not name[0].isupper() and name not in classes:
                    raise InvalidRequest(
                        f"{path}, line {node.lineno}: `except ..., {name}:` is Python 2; use `as {name}`"
                    )


def check_driver(tree: ast.Module, path: str) -> None:
    """A driver would meet these names only after its job had run."""
    used = {node.attr: node.lineno for node in ast.walk(tree) if isinstance(node, ast.Attribute)}
    if "stream_output" in used and "make_runner" in used and "cat_output" not in used:
        refuse_removed_name("stream_output", f"{path}, line {used['stream_output']},")


def check_tasks(source: bytes, path: str, functions: Collection[str]) -> None:
    """Looks in the named functions for what only Python 2 has, unless the file provides for both."""
    if _KNOWS_BOTH_PYTHONS.search(source):
        return
    nodes = list(ast.walk(parse_script(source, path)))
    defined = set(_defined_names(nodes))
    tasks = [node for node in nodes if isinstance(node, ast.FunctionDef) and node.name in functions]
    for node in (inner for task in tasks for inner in ast.walk(task)):
        if isinstance(node, ast.Name):
            name, successor = node.id, _PYTHON_2_NAMES.get(node.id)
        elif isinstance(node, ast.Attribute):
            name, successor = node.attr, _PYTHON_2_METHODS.get(node.attr)
        else:
            continue
        if successor and name not in defined:
            raise InvalidRequest(f"{path}, line {node.lineno}: {name} is Python 2; use {successor} instead")


def _defined_names(nodes: list[ast.AST]) -> Iterator[str]:
    for node in nodes:
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            yield node.id
        elif isinstance(node, ast.arg):
            yield node.arg
        elif isinstance(node, ast.FunctionDef | ast.ClassDef):
            yield node.name
        elif isinstance(node, ast.alias):
            yield node.asname or node.name
