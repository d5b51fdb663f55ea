"""Imports another team's code, and says what to do when that fails."""

import ast
import importlib
import importlib.util
import sys
import traceback
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

ELSEWHERE = "run it with `langgraph dev` and give its url and assistant here"

_OURS = ("agent", "bot", "store")


class CannotLoad(Exception):
    """The agent's graph cannot be loaded. The message names the cause and the fix."""


def import_source(agent: str, where: str) -> ModuleType:
    """`where` is a file's path or a module's name."""
    if not where.endswith(".py"):
        if (package := where.partition(".")[0]) in _OURS:
            raise CannotLoad(_collision(package))
        _search_in(Path.cwd())
        return importlib.import_module(where)
    if not (path := Path(where).expanduser().resolve()).is_file():
        raise CannotLoad(f"There is no file {path}. A path starts from the folder that Countersign is run in.")
    root = next(folder for folder in path.parents if not (folder / "__init__.py").exists())
    parts = path.relative_to(root).with_suffix("").parts
    _search_in(root, Path.cwd())
    importlib.invalidate_caches()
    _check_neighbours(root, [*parts[:-1][:1], *_imported_by(path)])
    if len(parts) > 1:
        return importlib.import_module(".".join(parts).removesuffix(".__init__"))
    # The module's name must be unused, and the same in every process: checkpoints find the state's classes by it.
    spec = importlib.util.spec_from_file_location(f"countersign_agent_{agent.replace('.', '_')}", path)
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def explain(error: BaseException, where: str) -> str:
    if isinstance(error, ImportError):
        if (package := (error.name or "").partition(".")[0]) in _OURS:
            return _collision(package)
        if isinstance(error, ModuleNotFoundError) and package:
            return f"It needs {error.name}. Install that in Countersign's environment, or {ELSEWHERE}."
        if "no known parent package" in str(error):
            return f"It has relative imports. Put an empty __init__.py beside it, or {ELSEWHERE}."
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if Path(frame.filename).name == Path(where).name]
    place = f", line {own[-1].lineno}," if own else ""
    return f"{where}{place} raised {type(error).__name__}: {str(error).rstrip('.')}. Put that right, or {ELSEWHERE}."


def _search_in(*folders: Path) -> None:
    sys.path += [folder for folder in dict.fromkeys(map(str, folders)) if folder not in sys.path]


def _check_neighbours(root: Path, names: list[str]) -> None:
    """Refuses a module whose name is taken. Otherwise a second agent would silently import the first one's tools.py."""
    for name in names:
        if not (files := _files_of(root, name)):
            continue
        if name in _OURS:
            raise CannotLoad(_collision(name))
        if (found := importlib.util.find_spec(name)) and found.origin and Path(found.origin).resolve() not in files:
            raise CannotLoad(f"Its module {name} has the same name as {found.origin}. Rename it, or {ELSEWHERE}.")
        names += {each for file in files for each in _imported_by(file)} - set(names)


def _files_of(root: Path, name: str) -> list[Path]:
    is_a_package = (root / name / "__init__.py").exists() or name in _OURS
    files = [root / f"{name}.py", *((root / name).rglob("*.py") if is_a_package else ())]
    return [file.resolve() for file in files if file.is_file()]


def _imported_by(file: Path) -> Iterator[str]:
    try:
        tree = ast.parse(file.read_bytes())
    except (SyntaxError, ValueError):
        return  # the syntax error is reported if the file is ever imported
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (each.name.partition(".")[0] for each in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield node.module.partition(".")[0]


def _collision(package: str) -> str:
    return f"Its package is called {package}, and so is one of Countersign's. Rename it, or {ELSEWHERE}."
