"""The part of the library that a step runs, found by reading import statements. Nothing is imported."""

import ast
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from importlib.util import resolve_name
from pathlib import Path

from relulab.storage import digest_file
from relulab.workflow.digests import digest_folder, digest_value

# A module, and one name in it or None for all of it.
Reference = tuple[str, str | None]

_LIBRARY = Path(__file__).parents[1]


@dataclass
class Closure:
    """``code`` holds a digest of each piece of the library in use, ``imports`` the other packages that they import."""

    code: dict[str, str] = field(default_factory=dict)
    imports: set[str] = field(default_factory=set)


@dataclass(frozen=True)
class _Piece:
    digest: str
    uses: tuple[Reference, ...]


class Sources:
    """A package's import graph. Each file is read once, so make a new one to see later edits.

    A module counts whole, with the templates and other data files in its folder. The exception is a module named
    ``settings``: it gathers the classes of many steps, so only the definitions that a step reaches count.
    """

    def __init__(self, root: Path = _LIBRARY) -> None:
        self._root = root
        self._pieces: dict[Reference, _Piece] = {}
        self._parsed: dict[Path, tuple[str, ast.Module]] = {}
        self._assets: dict[Path, dict[str, str]] = {}

    def closure(self, starts: Iterable[Reference]) -> Closure:
        closure = Closure()
        pending = list(starts)
        while pending:
            module, name = pending.pop()
            if (package := module.partition(".")[0]) != self._root.name:
                closure.imports.add(package)
                continue
            if name is not None and self._file(f"{module}.{name}"):
                module, name = f"{module}.{name}", None
            if not module.endswith(".settings"):
                name = None
            label = module if name is None else f"{module}:{name}"
            if label not in closure.code:
                if (module, name) not in self._pieces:
                    self._pieces[module, name] = self._read_piece(module, name)
                closure.code[label] = self._pieces[module, name].digest
                pending += self._pieces[module, name].uses
        closure.code = dict(sorted(closure.code.items()))
        return closure

    def _file(self, module: str) -> Path | None:
        stem = self._root.parent.joinpath(*module.split("."))
        # Comparing names keeps the class `Network` apart from network.py where the file system ignores case.
        if not stem.parent.is_dir() or stem.name not in {path.stem for path in stem.parent.iterdir()}:
            return None
        return next((path for path in (stem / "__init__.py", stem.with_suffix(".py")) if path.is_file()), None)

    def _read_piece(self, module: str, name: str | None) -> _Piece:
        path = self._file(module)
        if path is None:
            return _Piece("missing", ())  # The job that imports it fails, and the other studies still run.
        text, tree = self._parse(path)
        is_package = path.name == "__init__.py"
        package = module if is_package else module.rpartition(".")[0]
        if name is None:
            # A package's lazy exports show only in its imports for type checkers.
            uses = [reference for _, reference in _imports(tree, package, typing_too=is_package)]
            return _Piece(digest_value([text, self._assets_in(path.parent)]), tuple(uses))
        return _definition(name, module, package, text, tree)

    def _parse(self, path: Path) -> tuple[str, ast.Module]:
        if path not in self._parsed:
            text = path.read_text(encoding="utf-8")
            try:
                self._parsed[path] = text, ast.parse(text)
            except SyntaxError as error:
                raise ValueError(f"{path}, line {error.lineno}: {error.msg}; mend the file") from None
        return self._parsed[path]

    def _assets_in(self, folder: Path) -> dict[str, str]:
        if folder not in self._assets:
            assets = self._assets[folder] = {}
            for path in sorted(folder.iterdir()):
                if path.name.startswith((".", "__")) or path.name.endswith((".py", "~")):
                    continue
                if path.is_file():
                    assets[path.name] = digest_file(path)
                elif not any(path.glob("*.py")) and not (path / "__pycache__").exists():
                    assets |= {f"{path.name}/{name}": digest for name, digest in digest_folder(path).items()}
        return self._assets[folder]


def _definition(name: str, module: str, package: str, text: str, tree: ast.Module) -> _Piece:
    """Take the statements that bind ``name``, and those that bind nothing and so may act on anything."""
    lines = text.split("\n")
    kept: list[str] = []
    uses: list[Reference] = []
    module_names = {bound for statement in tree.body for bound in _bound_names(statement)}
    module_names |= {bound for bound, _ in _imports(tree, package)}
    for statement in tree.body:
        imports = list(_imports(statement, package))
        if isinstance(statement, ast.Import | ast.ImportFrom):
            uses += [reference for bound, reference in imports if bound in (name, "*")]
            continue
        bound_names = _bound_names(statement)
        is_docstring = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
        if is_docstring or (bound_names and name not in bound_names):
            continue
        first = min(node.lineno for node in [statement, *getattr(statement, "decorator_list", [])])
        kept += lines[first - 1 : statement.end_lineno]
        mentioned = {node.id for node in ast.walk(statement) if isinstance(node, ast.Name)}
        uses += [(module, other) for other in sorted(mentioned & module_names)]
        uses += [reference for _, reference in imports]
    return _Piece(digest_value([kept, uses]), tuple(uses))


def _bound_names(statement: ast.stmt) -> set[str]:
    match statement:
        case ast.FunctionDef(name=name) | ast.ClassDef(name=name):
            return {name}
        case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
            return {name}
    return set()


def _imports(node: ast.AST, package: str, *, typing_too: bool = False) -> Iterator[tuple[str, Reference]]:
    """Yield the local name and the origin of every import under ``node``, those inside functions included."""
    if isinstance(node, ast.Import):
        for alias in node.names:
            yield alias.asname or alias.name.partition(".")[0], (alias.name, None)
    elif isinstance(node, ast.ImportFrom):
        module = resolve_name("." * node.level + (node.module or ""), package)
        for alias in node.names:
            yield alias.asname or alias.name, (module, None if alias.name == "*" else alias.name)
    elif not isinstance(node, ast.expr):
        children: Iterable[ast.AST] = ast.iter_child_nodes(node)
        if isinstance(node, ast.If) and not typing_too and ast.unparse(node.test).endswith("TYPE_CHECKING"):
            children = node.orelse
        for child in children:
            yield from _imports(child, package, typing_too=typing_too)
