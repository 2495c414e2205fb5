"""From Python's trees to its text."""

from __future__ import annotations

import ast
import re
import textwrap
from collections.abc import Iterable
from typing import Any

from glmkit import graphics
from glmkit.porting.code import finished
from glmkit.porting.trial import IMPORTS

_WIDTH = 88
_FROM_PLOTNINE = "from plotnine import "
_MARK = "_comment_"


def one_line(text: str) -> str:
    """So that nothing in it can leave a comment."""
    return " ".join("".join(x if x.isprintable() else " " for x in text).split(" ")).rstrip()


def as_comments(text: str) -> str:
    return "\n".join(f"# {one_line(line)}".rstrip() for line in text.splitlines())


def _formatted(text: str) -> str:
    """Black gives a long pipeline a line for each step. Without the extra, lines stay long."""
    try:
        import black
    except ImportError:
        return text
    return black.format_str(text, mode=black.Mode(line_length=_WIDTH)).rstrip("\n")


def _is_chain(node: Any) -> bool:
    inner = getattr(getattr(node, "func", node), "value", None)
    return isinstance(node, ast.BinOp) or (
        isinstance(node, ast.Call | ast.Subscript) and isinstance(inner, ast.Call | ast.Subscript)
    )


def python_of(statements: list[ast.stmt]) -> str:
    module, comments = finished(ast.Module(statements, [])), list[str]()
    for node in ast.walk(module):
        for field in ("body", "orelse"):
            block = getattr(node, field, None)
            for j, each in enumerate(block if isinstance(block, list) else ()):
                if hasattr(each, "comment"):
                    block[j] = ast.Expr(ast.Name(f"{_MARK}{len(comments)}"))  # type: ignore[index]
                    comments.append(one_line(each.comment))
    lines = []
    for statement in module.body:
        text = ast.unparse(statement)
        is_long = (
            isinstance(statement, ast.Expr) and len(text) > _WIDTH and _is_chain(statement.value)
        )
        lines.append(f"({text})" if is_long else text)
    text = _formatted("\n".join(lines))
    return re.sub(
        rf"(?m)^( *){_MARK}(\d+)$", lambda found: found[1] + comments[int(found[2])], text
    )


def imports_of(sources: Iterable[str], from_plotnine: Iterable[str]) -> str:
    used = {word for source in sources for word in re.findall(r"\w+(?=[.(])", source)}
    lines = [line for name, line in IMPORTS.items() if name in used or name in ("np", "pd")]
    if names := sorted(used.intersection(from_plotnine)):
        for group in textwrap.wrap(", ".join(names), _WIDTH - len(_FROM_PLOTNINE)):
            lines.append(_FROM_PLOTNINE + group.rstrip(","))
    lines += ["", "from glmkit import *"]
    if used & (set(graphics.__all__) - {"plot", "pairs"}):
        lines.append("from glmkit.graphics import *")
    lines += [
        "",
        'if np.__version__ >= "2":',
        '    np.set_printoptions(legacy="1.25")  # 1.5, not np.float64(1.5)',
    ]
    return _formatted("\n".join(lines))
