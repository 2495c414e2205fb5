"""getME(): the pieces of a fit, in lme4's notation."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np

from glmkit.base import checks
from glmkit.base.calls import public
from glmkit.generics.design_matrix import model_matrix
from glmkit.model.model import Model, refusal
from glmkit.models.mixed.model import Mixed
from glmkit.printing.arrays import Vector


def _theta(model: Mixed) -> Vector:
    names, values = [], []
    for term in model.random:
        for column, row in itertools.combinations_with_replacement(range(len(term.columns)), 2):
            own = dict.fromkeys([term.columns[row], term.columns[column]])
            names.append(".".join([term.grouping.name, *own]))
            values.append(term.factor[row, column])
    return Vector(values, names)


@public
def getME(model: Model, name: str) -> Any:
    """One of a mixed model's components.

    Parameters
    ----------
    model : Mixed
    name : {"theta", "beta", "b", "X", "glmer.nb.theta"}
        `theta` has the lower Cholesky factor of each term, by columns and relative to sigma.

    Examples
    --------
    >>> m = lmer("Reaction ~ Days + (1 | Subject)", datasets.load("sleepstudy"))
    >>> getME(m, "theta").round(3).tolist()
    [1.198]
    """
    if not isinstance(fit := model, Mixed):
        raise refusal(model, "lme4's components", "getME()")
    parts: dict[str, Callable[[], Any]] = {
        "theta": lambda: _theta(fit),
        "beta": fit.coefficients.to_numpy().copy,
        "b": lambda: np.concatenate([term.modes.ravel() for term in fit.random]),
        "X": lambda: model_matrix(fit).iloc[:, fit.parameters.kept],
        "glmer.nb.theta": lambda: np.nan if fit.shape is None else fit.shape,
    }
    return parts[checks.choice("name", name, list(parts))]()
