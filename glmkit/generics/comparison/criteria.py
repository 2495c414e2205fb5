"""The corrected AIC (Hurvich and Tsai 1989), and tables of criteria."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy import special

from glmkit.base.caller import Caller
from glmkit.base.calls import public
from glmkit.base.errors import GlmkitError
from glmkit.generics.comparison.likelihood import criterion_of, logLik
from glmkit.generics.comparison.same_rows import (
    REFIT_BY_ML,
    require_same_likelihood,
    require_same_rows,
)
from glmkit.model.capabilities import LogLik
from glmkit.model.model import Model
from glmkit.printing import grid
from glmkit.printing.arrays import Matrix
from glmkit.printing.numbers import format_number, format_numbers
from glmkit.printing.reports import AnovaTable

_LEAST_WEIGHT = 0.001


def _corrected_penalty(k: float, n: float) -> float:
    """For each parameter: 2 + 2 (k + 1) / (n - k - 1)."""
    return 2 + 2 * (k + 1) / (n - k - 1) if n > k + 1 else np.inf


@public
def AICc(model: Model | LogLik, *others: Model) -> float | Matrix:
    """The AIC corrected for a small sample: a number for one model, a table for several.

    Parameters
    ----------
    model, *others : Model

    Examples
    --------
    >>> round(AICc(glm("TD ~ Temp", binomial, datasets.load("challenger"))), 2)
    24.92
    """
    return criterion_of(
        "AICc", (model, *others), lambda value: _corrected_penalty(value.df, value.nobs)
    )


class CriterionTable(AnovaTable):
    def _body(self) -> str:
        cells = []
        for name, values in self._columns.items():
            if name == "weight":
                shown = iter(format_numbers([x for x in values if x >= _LEAST_WEIGHT], 2))
                cells.append(
                    [next(shown) if x >= _LEAST_WEIGHT else f"<{_LEAST_WEIGHT}" for x in values]
                )
            elif name == "df":
                cells.append([format_number(round(x, 1)) for x in values])
            else:
                cells.append(format_numbers(np.round(values, 1), nsmall=1))
        return grid.matrix(self._rows, list(self._columns), cells, right=False)


def _table(name: str, given: Mapping[str, Any]) -> CriterionTable:
    models, names = given["models"], given["mnames"]
    if len(models) == 1 and isinstance(models[0], Mapping):
        models, names = list(models[0].values()), names or list(models[0])
    elif len(models) == 1 and isinstance(models[0], list | tuple):
        models = models[0]
    names = names or [Caller().name_of(model, f"model{j}") for j, model in enumerate(models, 1)]
    likelihoods = [logLik(model) for model in models]
    if not models or len(names) != len(models) or np.isnan(likelihoods).any():
        raise GlmkitError(
            "The table needs models, each with a name and a likelihood. A quasi model has none."
        )
    require_same_rows(models, f"A table of {name}", same_response=False)
    require_same_likelihood(models, REFIT_BY_ML)
    df = np.array([value.df for value in likelihoods])
    penalties = [
        2 if name == "AIC" else _corrected_penalty(x.df, given["nobs"] or x.nobs)
        for x in likelihoods
    ]
    values = df * penalties - 2 * np.array(likelihoods)
    columns = ({name: values} if given["base"] else {}) | {
        f"d{name}": values - values.min(),
        "df": df,
    }
    columns |= {"weight": special.softmax(-values / 2)} if given["weights"] else {}
    order = np.argsort(values, kind="stable") if given["sort"] else np.arange(len(values))
    return CriterionTable(
        "", [str(names[j]) for j in order], {k: v[order] for k, v in columns.items()}
    )


@public
def AICtab(
    *models: Any,
    weights: bool = False,
    base: bool = False,
    sort: bool = True,
    mnames: Sequence[str] | None = None,
    nobs: int | None = None,
) -> CriterionTable:
    """bbmle's table of each model's AIC less the least.

    Parameters
    ----------
    *models : Model, or one list or dict of them
    weights, base, sort : bool
        Whether to show Akaike's weights and the AIC itself, and to put the best first.
    mnames : list of str, optional
    nobs : int, optional

    Examples
    --------
    >>> m = glm("TD ~ Temp", binomial, datasets.load("challenger"))
    >>> list(AICtab(m, update(m, ". ~ 1"), mnames=["temp", "null"]).index)
    ['temp', 'null']
    """
    return _table("AIC", locals())


@public
def AICctab(
    *models: Any,
    weights: bool = False,
    base: bool = False,
    sort: bool = True,
    mnames: Sequence[str] | None = None,
    nobs: int | None = None,
) -> CriterionTable:
    """bbmle's table of each model's AICc less the least.

    Parameters
    ----------
    *models : Model, or one list or dict of them
    weights, base, sort : bool
        Whether to show Akaike's weights and the AICc itself, and to put the best first.
    mnames : list of str, optional
    nobs : int, optional

    Examples
    --------
    >>> m = glm("TD ~ Temp", binomial, datasets.load("challenger"))
    >>> list(AICctab(m, update(m, ". ~ 1"), mnames=["temp", "null"]).index)
    ['temp', 'null']
    """
    return _table("AICc", locals())
