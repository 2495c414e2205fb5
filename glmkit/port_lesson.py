"""port() and %%port. They load the translator only when they are used."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from glmkit.base.errors import GlmkitError

if TYPE_CHECKING:
    from glmkit.porting.result import Port


def port(
    path: str | Path | None = None, text: str | None = None, check: bool | None = None
) -> Port:
    """Port a lesson from R to Python, running it as it goes.

    Parameters
    ----------
    path : str or Path, optional
        An .R, .Rmd, .qmd or .ipynb file. Its data are looked for beside it.
    text : str, optional
        Or else R's code itself.
    check : bool, optional
        Whether to compare the results with R's. By default they are, wherever R is found.

    Returns
    -------
    Port
        It prints the tally and what is left. `write(path)` makes a notebook or a script. Each of
        its `statements` has `line`, `r`, `python` (None if it is left) and `reason`.

    Examples
    --------
    >>> port(text="x <- c(2, 4); exp(x[2])", check=False).statements[1].python
    'np.exp(x[1])'
    """
    from glmkit.porting.command import port_file
    from glmkit.porting.documents import chunks_of
    from glmkit.porting.result import ported

    if (path is None) == (text is None):
        raise GlmkitError("Give either the 'path' of a lesson, or R's 'text'.")
    if path is not None:
        return port_file(Path(path).expanduser(), check)
    return ported(chunks_of(str(text), ".R"), "The text", Path.cwd(), check)


def load_ipython_extension(shell: Any) -> None:
    from glmkit.porting.command import port_cell

    shell.register_magic_function(lambda line, cell: port_cell(shell, cell), "cell", "port")
