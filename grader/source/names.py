"""Which global names a statement binds, reads, calls and changes."""

import ast
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
DEFINITIONS = (*FUNCTIONS, ast.ClassDef)
IMPORTS = (ast.Import, ast.ImportFrom)
COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
# These only look at their operands: they neither change them nor keep them.
OPERATORS = {ast.BinOp, ast.UnaryOp, ast.Compare, ast.FormattedValue, ast.Slice}
ONLY_LOOK = {"print", "display", "len", "range", "isinstance", "int", "float", "str", "round"}
NO_NAMES = {"ctx", "op", "ops", "type_comment"}
# State that lives in no variable, told by the calls that use it.
SETTINGS = re.compile(r"(manual_)?seed|set(err|recursionlimit|_default\w+|_int_max\w+|context)")
RANDOM = re.compile(r"rand\w*|normal|uniform|choice|shuffle|permutation|sample")
WRITES = {"mkdir", "makedirs", "save", "savez", "savetxt", "dump", "write", "write_text", "to_csv"}
READS = {"load", "loadtxt", "genfromtxt", "fromfile", "read_text", "read_bytes", "read_csv"}
FILES = WRITES | READS | {"open", "listdir"}


@dataclass(slots=True)
class Uses:
    """What some code does with the names around it."""

    reads: set[str] = field(default_factory=set)
    calls: set[str] = field(default_factory=set)
    # Read in a way that could change the object, or give it a second name.
    shares: set[str] = field(default_factory=set)
    # Plainly changed: by assigning to a part of it, or by a method call whose result is dropped.
    changes: set[str] = field(default_factory=set)
    # Every word after a dot, whatever stands before it.
    attributes: set[str] = field(default_factory=set)

    @property
    def words(self) -> set[str]:
        """What the functions and methods that it may call are named."""
        return self.calls | self.attributes

    def add(self, other: "Uses", local: set[str]) -> None:
        self.reads |= other.reads - local
        self.calls |= other.calls - local
        self.shares |= other.shares - local
        self.changes |= other.changes - local
        self.attributes |= other.attributes


@dataclass(slots=True)
class Names:
    binds: set[str] = field(default_factory=set)
    # While the statement runs, and when the functions that it defines are called.
    now: Uses = field(default_factory=Uses)
    later: Uses = field(default_factory=Uses)
    # In a `global` statement, and imported, at any depth.
    declared: set[str] = field(default_factory=set)
    imports: list[ast.Import | ast.ImportFrom] = field(default_factory=list)

    def visit(self, node: Any, shares: bool = True) -> "Names":
        kind = type(node)
        if kind is ast.Name:
            if type(node.ctx) is not ast.Load:
                self.binds.add(node.id)
            else:
                self.now.reads.add(node.id)
                if shares:
                    self.now.shares.add(node.id)
        elif kind is list:
            for item in node:
                self.visit(item, shares)
        elif kind is ast.Attribute or kind is ast.Subscript:
            self._part(node, shares)
        elif kind is ast.Call:
            self._call(node)
        elif kind in OPERATORS:
            self._children(node, shares=False)
        elif kind is ast.Lambda or kind in FUNCTIONS:
            self._function(node)
        elif kind is not ast.Constant and isinstance(node, ast.AST):
            self._other(node)
        return self

    def _children(self, node: ast.AST, shares: bool = True) -> "Names":
        for name in node._fields:
            if name not in NO_NAMES:
                self.visit(getattr(node, name, None), shares)
        return self

    def _part(self, node: ast.Attribute | ast.Subscript, shares: bool) -> None:
        if type(node.ctx) is not ast.Load:
            self.now.changes.update(root(node))
        self.visit(node.value, shares)
        if isinstance(node, ast.Attribute):
            self.now.attributes.add(node.attr)
        else:
            self.visit(node.slice, shares=False)

    def _call(self, node: ast.Call) -> None:
        name = node.func.id if isinstance(node.func, ast.Name) else None
        if name:
            self.now.calls.add(name)
        self.visit(node.func, shares=not name)
        self.visit([node.args, node.keywords], shares=name not in ONLY_LOOK)

    def _other(self, node: ast.AST) -> None:
        match node:
            case ast.Expr(ast.Call(ast.Attribute() as method)):
                self.now.changes.update(root(method))
            case ast.AugAssign(ast.Name(name)):
                self.now.reads.add(name)
                self.now.shares.add(name)
            case ast.If(test, body, orelse) | ast.While(test, body, orelse):
                self.visit(test, shares=False).visit([body, orelse])
                return
            case ast.For(target, items, body, orelse):
                variables, inner = Names().visit(target), Names().visit([target, body, orelse])
                self._absorb(inner, variables.binds).visit(items).binds |= inner.binds
                # Unlike a comprehension's, these variables outlive the loop.
                self.later.add(inner.later, set())
                return
            case ast.Import() | ast.ImportFrom():
                self.binds.update(map(bound_name, node.names))
                self.imports.append(node)
            case ast.Global(names):
                self.declared.update(names)
            case ast.ExceptHandler(name=str(name)) | ast.MatchAs(name=str(name)):
                self.binds.add(name)
            case ast.ClassDef():
                self._class(node)
                return
            case _ if isinstance(node, COMPREHENSIONS):
                inner = Names()._children(node)
                variables = Names().visit([each.target for each in node.generators])
                self._absorb(inner, variables.binds).visit(node.generators[0].iter)
                self.binds |= inner.binds - variables.binds
                return
        self._children(node)

    def _absorb(self, inner: "Names", local: set[str]) -> "Names":
        self.now.add(inner.now, local)
        self.later.add(inner.later, local)
        self.declared |= inner.declared
        self.imports += inner.imports
        return self

    def _class(self, node: ast.ClassDef) -> None:
        inner = Names()._children(node)
        self._absorb(inner, set()).binds.add(node.name)
        if any(word in inner.later.attributes for word in ("__class__", "__dict__")) or (
            "classmethod" in inner.now.reads
        ):
            self.later.shares.add(node.name)

    def _function(self, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda) -> None:
        args, passed = node.args, parameters(node.args)
        defaults = Names().visit([args.defaults, args.kw_defaults])
        self._absorb(defaults, set()).later.shares |= defaults.now.shares
        if not isinstance(node, ast.Lambda):
            self.binds.add(node.name)
            self.visit([[each.annotation for each in passed], node.returns], shares=False)
            self.visit(getattr(node, "type_params", None))
            self.visit(node.decorator_list)
            for decorator in node.decorator_list:
                self.now.changes.update(root(decorator) if _is_method(decorator) else ())
        inner = Names().visit(node.body)
        assigned = inner.declared & inner.binds
        local = (inner.binds | {each.arg for each in passed}) - inner.declared
        self.later.add(inner.now, local)
        self.later.add(inner.later, local)
        self.later.shares |= assigned
        self.later.changes |= assigned
        self.declared |= inner.declared
        self.imports += inner.imports


def parameters(args: ast.arguments) -> list[ast.arg]:
    every = [*args.posonlyargs, *args.args, *args.kwonlyargs, args.vararg, args.kwarg]
    return [each for each in every if each]


def bound_name(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]


def root(node: ast.AST) -> Iterable[str]:
    """The `a` of `a.b[0].c()`, if the expression starts with a name."""
    while isinstance(node, ast.Attribute | ast.Subscript | ast.Call):
        node = node.func if isinstance(node, ast.Call) else node.value
    return (node.id,) if isinstance(node, ast.Name) else ()


def attributes_set(node: ast.stmt) -> list[ast.expr]:
    parts = (each for each in ast.walk(node) if isinstance(each, ast.Attribute))
    return [each for each in parts if isinstance(each.ctx, ast.Store)]


def _is_method(decorator: ast.expr) -> bool:
    return isinstance(getattr(decorator, "func", decorator), ast.Attribute)
