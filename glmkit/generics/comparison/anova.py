"""anova(): terms in sequence, or several models. Each kind of model lays out its own table."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from glmkit.base.calls import generic
from glmkit.base.errors import GlmkitError, listing
from glmkit.base.types import Array
from glmkit.generics.comparison.same_rows import require_same_likelihood, require_same_rows
from glmkit.model.capabilities import HasFamily, LeadsComparisons, Likelihood, Submodels
from glmkit.model.formula_model import FromFormula
from glmkit.model.model import Model, refusal, require, require_own_covariance
from glmkit.printing.reports import AnovaTable


def model_list(models: Sequence[FromFormula]) -> str:
    width = len(str(len(models)))
    return "\n".join(f"Model {j + 1:{width}}: {m.stated_formula}" for j, m in enumerate(models))


def _no_table(model: Model, others: Sequence[Any], test: Any, dispersion: Any) -> AnovaTable:
    raise refusal(model, "a table of its terms", "anova()")


def _require_one_scale(models: Sequence[Submodels]) -> None:
    if len({model.deviance_scale for model in models}) > 1:
        described = dict.fromkeys(
            model.title + (f" ({model.family.family})" if isinstance(model, HasFamily) else "")
            for model in models
        )
        raise GlmkitError(
            f"anova() cannot compare {listing(described)}: their deviances are on different "
            "scales. Fit them alike, or use lrtest() or AIC()."
        )


@generic
def anova(
    model: Model, *others: Model, test: str | bool | None = None, dispersion: float | None = None
) -> AnovaTable:
    """Test a model's terms in sequence, or compare nested models.

    Parameters
    ----------
    model, *others : Model
        Several must have been fitted to the same rows.
    test : {"Chisq", "LRT", "F", "Rao", "Cp", False}, optional
        By default chi-squared where the dispersion is known, and F where it is estimated.
    dispersion : float, optional
        By default, that of the largest model.

    Other Parameters
    ----------------
    refit : bool
        For mixed models: whether REML fits are first refitted by maximum likelihood.
    ddf : {"lme4", "Satterthwaite"}, optional
        For an `lmer`: the second gives lmerTest's F tests.
    type : {3, 2, 1}, optional
        Of those tests, which giving it also asks for.

    Returns
    -------
    AnovaTable
        Indexed by column, as in ``a["Pr(>Chi)"]``.

    Examples
    --------
    >>> m = glm("y ~ width + color", family=binomial, data=datasets.load("crabs"))
    >>> round(anova(m, test="Chisq")["Deviance"], 2)
     NULL width color
       NA 31.31  7.00
    """
    return analysis(_no_table, model, *others, test=test, dispersion=dispersion)


def analysis(
    own_table: Callable[[Any, Sequence[Any], Any, float | None], AnovaTable],
    model: Model,
    *others: Model,
    test: str | bool | None = None,
    dispersion: float | None = None,
) -> AnovaTable:
    """anova(), given a kind's table of one model, or of several that can be compared."""
    if any(isinstance(other, str) for other in others):
        raise GlmkitError('anova() takes models. Name the test, as in anova(m, test="Chisq").')
    require_own_covariance("anova()", model, *others)
    leader = next((x for x in (model, *others) if isinstance(x, LeadsComparisons)), None)
    if leader and others:
        return leader.comparison([model, *others], test, dispersion)
    models = [require(item, Submodels, "anova()") for item in (model, *others)]
    if any(isinstance(x, Likelihood) and x.is_conditional for x in models):
        require_same_likelihood([require(x, Likelihood, "anova()") for x in models], "")
    _require_one_scale(models)
    require_same_rows(models, "anova()")
    return own_table(model, others, test, dispersion)


def falls(values: Any) -> Array:
    return np.concatenate([[np.nan], -np.diff(np.asarray(values, dtype=float))])
