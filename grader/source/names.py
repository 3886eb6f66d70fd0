"""Which global names a statement binds, reads, calls and changes."""

import ast
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
# Annotations are never evaluated, and the others hold no names.
IGNORED_FIELDS = {"ctx", "op", "ops", "annotation", "returns", "type_comment"}


@dataclass
class Names:
    binds: set[str] = field(default_factory=set)
    reads: set[str] = field(default_factory=set)
    # Called while the statement runs, which leaves out the bodies of its functions.
    calls: set[str] = field(default_factory=set)
    # Called in those bodies.
    later_calls: set[str] = field(default_factory=set)
    # Changed in place while it runs: by assigning to a part, or through a method call.
    stores: set[str] = field(default_factory=set)
    pokes: set[str] = field(default_factory=set)
    # Passed to a call whose result is dropped, and whether a function here changes what it is passed.
    hands: set[str] = field(default_factory=set)
    changes_arguments: bool = False
    # Globals that the functions it defines would set or change, when they are called.
    effects: set[str] = field(default_factory=set)
    declared: set[str] = field(default_factory=set)
    imports: list[ast.Import | ast.ImportFrom] = field(default_factory=list)

    def visit(self, node: Any) -> "Names":
        kind = type(node)
        if kind is ast.Name:
            (self.binds if type(node.ctx) is ast.Store else self.reads).add(node.id)
        elif kind is list:
            for item in node:
                self.visit(item)
        elif kind in (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda):
            self._function(node)
        elif kind is not ast.Constant and isinstance(node, ast.AST):
            self._other(node)
        return self

    def _children(self, node: ast.AST) -> "Names":
        for name in node._fields:
            if name not in IGNORED_FIELDS:
                self.visit(getattr(node, name, None))
        return self

    def _other(self, node: ast.AST) -> None:
        if isinstance(node, ast.Call):
            self.calls.update(_root(node.func))
        elif isinstance(node, ast.Attribute | ast.Subscript):
            if isinstance(node.ctx, ast.Store):
                self.stores.update(_root(node))
        elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
            self.hands.update(name for arg in node.value.args for name in _root(arg))
            if isinstance(node.value.func, ast.Attribute):
                self.pokes.update(_root(node.value.func))
        elif isinstance(node, ast.Import | ast.ImportFrom):
            self.binds.update(map(bound_name, node.names))
            self.imports.append(node)
        elif isinstance(node, ast.Global):
            self.declared.update(node.names)
        elif isinstance(node, COMPREHENSIONS):
            inner = Names()._children(node)
            self.visit(node.generators[0].iter)
            self.reads |= inner.reads - inner.binds
            self.calls |= inner.calls - inner.binds
            return
        elif isinstance(node, ast.ClassDef):
            self.binds.add(node.name)
            # A dataclass looks up `ClassVar` and the like in the annotations of its fields.
            fields = [each.annotation for each in node.body if isinstance(each, ast.AnnAssign)]
            self.reads |= Names()._children(node).visit(fields).reads
            return
        self._children(node)

    def _function(self, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda) -> None:
        args = node.args
        self.visit([args.defaults, args.kw_defaults])
        if not isinstance(node, ast.Lambda):
            self.binds.add(node.name)
            self.visit(node.decorator_list)
            for decorator in node.decorator_list:
                self.calls.update(_root(decorator))
                self.pokes.update(_root(decorator) if "register" in ast.dump(decorator) else ())
        inner = Names().visit(node.body)
        parameters = [*args.posonlyargs, *args.args, *args.kwonlyargs, args.vararg, args.kwarg]
        passed = {each.arg for each in parameters if each}
        local = (inner.binds | passed) - inner.declared
        self.changes_arguments |= bool(passed & (inner.stores | inner.pokes))
        self.reads |= (inner.reads | inner.declared) - local
        self.later_calls |= (inner.calls | inner.later_calls) - local
        self.effects |= (inner.declared | inner.stores | inner.pokes | inner.effects) - local
        for statement in inner.imports:
            _drop_unused(statement, inner.reads | inner.declared)


def bound_name(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]


def _drop_unused(statement: ast.Import | ast.ImportFrom, used: set[str]) -> None:
    """An import that a function never uses must not fail it, so import something harmless."""
    statement.names = [alias for alias in statement.names if bound_name(alias) in used]
    if not statement.names:
        statement.names = [ast.copy_location(ast.alias("abc", "_unused"), statement)]
        if isinstance(statement, ast.ImportFrom):
            statement.module, statement.level = "collections", 0


def _root(node: ast.AST) -> Iterable[str]:
    """The `a` of `a.b[0].c()`, if the expression starts with a name."""
    while isinstance(node, ast.Attribute | ast.Subscript | ast.Call):
        node = node.func if isinstance(node, ast.Call) else node.value
    return (node.id,) if isinstance(node, ast.Name) else ()
