"""R's contr.* functions."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from glmkit.base import checks
from glmkit.base.calls import public
from glmkit.formulas import limits
from glmkit.formulas.contrasts import Coding, LevelCount, named_coding
from glmkit.formulas.deparse import deparse
from glmkit.formulas.syntax import Text, call
from glmkit.printing.arrays import Matrix
from glmkit.printing.numbers import label_of
from glmkit.printing.options import settings
from glmkit.printing.unnamed import UnnamedRows
from glmkit.rbase.vectors import model_factor

SPELLING = "made by"  # the key in a matrix's attrs of the R code that a Call: line shows for it


def _labelled(coding: Coding, levels: Sequence[str]) -> Matrix:
    is_polynomial = coding.title == "contr.poly"
    rows = UnnamedRows.of(len(levels)) if is_polynomial else list(levels)
    return Matrix(coding.dense, rows, list(coding.names or (f"[,{j}]" for j in coding.suffixes)))


def _matrix(title: str, n: int | Sequence[str], base: int | str = 1) -> Matrix:
    n = n.names if isinstance(n, LevelCount) else n
    if hasattr(n, "__len__"):
        levels = tuple(map(label_of, n))  # type: ignore[arg-type]
        code = deparse(call("c", *map(Text, levels)))
    else:
        size = int(checks.number("n", n, 2, limits.COLUMNS, closed=True))
        levels, code = tuple(str(j + 1) for j in range(size)), str(size)
    matrix = _labelled(named_coding(title, levels, base), levels)
    number = levels.index(base) + 1 if isinstance(base, str) else base
    matrix.attrs[SPELLING] = f"{title}({code}{'' if number == 1 else f', base = {number}'})"
    return matrix


@public
def contr_treatment(n: int | Sequence[str], base: int | str = 1) -> Matrix:
    """Contrasts of each level with a baseline: the default for unordered factors.

    Parameters
    ----------
    n : int or list of str
        The number of levels, or their names.
    base : int or str
        The baseline: its number, from 1 as in R, or its name.

    Examples
    --------
    >>> contr_treatment(["lo", "mid", "hi"], base="mid")
        lo hi
    lo   1  0
    mid  0  0
    hi   0  1
    """
    return _matrix("contr.treatment", n, base)


@public
def contr_SAS(n: int | Sequence[str]) -> Matrix:
    """Contrasts of each level with the last.

    Parameters
    ----------
    n : int or list of str
        The number of levels, or their names.

    Examples
    --------
    >>> contr_SAS(2)
      1
    1 1
    2 0
    """
    return _matrix("contr.SAS", n)


@public
def contr_sum(n: int | Sequence[str]) -> Matrix:
    """Effects that sum to zero.

    Parameters
    ----------
    n : int or list of str
        The number of levels, or their names.

    Examples
    --------
    >>> contr_sum(2)
      [,1]
    1    1
    2   -1
    """
    return _matrix("contr.sum", n)


@public
def contr_helmert(n: int | Sequence[str]) -> Matrix:
    """Contrasts of each level with the mean of those before it.

    Parameters
    ----------
    n : int or list of str
        The number of levels, or their names.

    Examples
    --------
    >>> contr_helmert(3)
      [,1] [,2]
    1   -1   -1
    2    1   -1
    3    0    2
    """
    return _matrix("contr.helmert", n)


@public
def contr_poly(n: int | Sequence[str]) -> Matrix:
    """Orthogonal polynomials in equally spaced levels: the default for ordered factors.

    Parameters
    ----------
    n : int or list of str
        The number of levels, or their names.

    Examples
    --------
    >>> round(contr_poly(3), 3)
             .L     .Q
    [1,] -0.707  0.408
    [2,]  0.000 -0.816
    [3,]  0.707  0.408
    """
    return _matrix("contr.poly", n)


@public
def contrasts(x: Any) -> Matrix:
    """The matrix by which a model would code a factor.

    Parameters
    ----------
    x : Series, Categorical or list

    Examples
    --------
    >>> contrasts(datasets.load("warpbreaks")["tension"])
      M H
    L 0 0
    M 1 0
    H 0 1
    """
    factor = model_factor(x, "contrasts")
    if factor.contrasts is None:
        return _matrix(settings.contrasts[factor.ordered], factor.levels)
    return _labelled(factor.contrasts(factor.levels), factor.levels)
