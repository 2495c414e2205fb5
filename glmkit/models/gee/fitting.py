"""geeglm()."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from glmkit.base import checks
from glmkit.base.calls import public, warn
from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array, Data, ForEachRow
from glmkit.data.memory import RowsInMemory, refuse_partitions
from glmkit.engine.audit import fit_glm
from glmkit.engine.block import Block
from glmkit.engine.fit import Fit
from glmkit.engine.problem import Control, Problem
from glmkit.engine.response_summary import summarise_response
from glmkit.families.catalog import as_family, gaussian
from glmkit.families.family import Family
from glmkit.formulas.terms import Formula
from glmkit.formulas.values import Factor, Value, as_factor, to_pandas
from glmkit.model.caveats import infinite_estimates
from glmkit.model.parameters import Parameters
from glmkit.model.response import FamilyResponse, warn_of_response
from glmkit.model.settings import FALSE, NA_OMIT, Default, NaAction
from glmkit.model.specification import Fitter, Specification
from glmkit.models.gee.correlations import STRUCTURES, Clusters, NotPositive
from glmkit.models.gee.estimation import solve_equations
from glmkit.models.gee.model import NOT_CONVERGED, SINGULAR_SANDWICH, Gee
from glmkit.models.irls.estimation import parameters_of

_BY_WAVE = ("ar1", "unstructured")
_TO_THE_END = Control(epsilon=1e-13, maxit=100)  # since the start's information is in the QIC


def _codes(value: Value) -> Array:
    """In the order of the values, from 0, with none left out."""
    plain = as_factor(value).codes if isinstance(value, Factor) else np.asarray(to_pandas(value))
    return pd.factorize(plain, sort=True)[0]


def _clusters(rows: RowsInMemory, structure: str) -> tuple[Array, Clusters]:
    """The rows that have weight, in order, and their clusters."""
    values, weights = rows.frame.values, rows.block.prior
    ids = _codes(values["(id)"])
    if "(waves)" in values:
        waves = _codes(values["(waves)"])
    else:
        waves = pd.Series(ids).groupby(ids).cumcount().to_numpy()
    order = np.argsort(ids * (waves.max() + 1) + waves, kind="stable")
    order = order[weights[order] > 0]
    ids, waves = ids[order], waves[order]
    is_repeat = (np.diff(ids) == 0) & (np.diff(waves) == 0)
    if structure in _BY_WAVE and is_repeat.any():
        faulty = np.arange(rows.count) == order[1:][is_repeat][0]
        raise GlmkitError(
            f"'waves' repeats a value within a cluster, in {rows.frame.row(faulty)}, and "
            f'"{structure}" needs one row for each wave. Mend the row, or use "exchangeable".'
        )
    sizes = np.bincount(ids)
    if np.count_nonzero(sizes) < 2:
        raise GlmkitError(
            "'id' has only one value in the rows used. The sandwich needs several clusters."
        )
    return order, Clusters(sizes[sizes > 0], waves, weights[order])


def _independent_fit(rows: RowsInMemory, family: Family) -> tuple[Fit, Parameters]:
    response = rows.run(summarise_response(family))
    fit = rows.run(fit_glm(Problem.of(rows.info.layout, family, rows.count), response, _TO_THE_END))
    if fit is None or fit.boundary:
        raise GlmkitError(
            f"Under the {family.link} link some means are at the edge of what is possible. Use the "
            "family's default link or, for risk ratios, family=poisson."
        )
    parameters = parameters_of(rows, fit)
    parameters.require_full_rank()
    if parameters.infinite:
        raise GlmkitError(
            f"{infinite_estimates(parameters.limits)}, so the estimating equations have "
            "no solution. "
            "Merge the levels that have only one outcome, or drop the term."
        )
    if not len(parameters):
        raise GlmkitError("geeglm() needs a coefficient to estimate. Add a term, or an intercept.")
    return fit, parameters


def _quasi_likelihood(family: Family, block: Block, mu: Array) -> float:
    """The integral of (y - mu) / V(mu), in the form of Pan 2001, Biometrics 57, table 1."""
    y, name = block.y, family.variance.name
    kernels: dict[str, Callable[[], Array]] = {
        "mu(1-mu)": lambda: special.xlogy(y, mu) + special.xlog1py(1 - y, -mu),
        "mu": lambda: special.xlogy(y, mu) - mu,
        "mu^2": lambda: -y / mu - np.log(mu),
    }
    each = kernels[name]() if name in kernels else -family.variance.deviance(y, mu) / 2
    return float(block.weighted(each).sum())


def _fit(spec: Specification) -> Gee:
    refuse_partitions(spec.source)
    family = as_family(spec.settings.get("family", gaussian))
    structure = checks.choice(
        "corstr", spec.settings.get("corstr", "independence"), list(STRUCTURES)
    )
    if "(id)" not in spec.source.extras:
        raise GlmkitError('geeglm() needs the cluster of each row, as in id="subject".')
    if family.link_function.rows:
        raise GlmkitError("geeglm() does not take a link that differs by row. Use an offset.")
    rows = RowsInMemory(spec.source, FamilyResponse(family))
    order, clusters = _clusters(rows, structure)
    start, parameters = _independent_fit(rows, family)
    correlation, fixes_scale = STRUCTURES[structure](clusters), bool(spec.settings.get("scale_fix"))
    is_in_order = np.array_equal(order, np.arange(rows.count))
    try:
        found = solve_equations(
            start, rows.block if is_in_order else rows.block[order], correlation, fixes_scale
        )
    except NotPositive:
        raise GlmkitError(
            f'The estimated "{structure}" working correlation is not positive definite. Use a '
            'simpler corstr, such as "independence": its sandwich is as valid.'
        ) from None
    mu = family.link_function.mean(rows.block.predictor(found.coefficients, centred=False))
    model = Gee(
        spec=spec,
        rows=rows,
        parameters=replace(parameters, values=found.coefficients),
        nobs=len(order),
        family=family,
        root=found.root,
        corstr=structure,
        gamma=found.gamma,
        alpha=dict(zip(correlation.names, found.alpha.tolist(), strict=True)),
        clusters=len(clusters.sizes),
        largest_cluster=int(clusters.sizes.max()),
        quasi_likelihood=_quasi_likelihood(family, rows.block, mu),
        cic=found.cic,
        converged=found.converged,
        is_singular=found.is_singular,
    )
    warn_of_response([words for words in rows.warnings if not words.startswith("non-integer")])
    if not model.converged:
        warn(NOT_CONVERGED)
    elif model.is_singular and model.clusters > model.rank:
        warn(SINGULAR_SANDWICH)
    return model


_ROWS = ("weights", "subset", "na_action", "offset", "contrasts")
GEEGLM = Fitter(
    "geeglm",
    ("formula", "family", "data", *_ROWS, "id", "waves", "corstr", "scale_fix", "env"),
    _fit,
    for_groups='Name the clusters by id="...", or use glmer().',
)
_GAUSSIAN: Any = Default("gaussian")
_INDEPENDENCE: Any = Default("'independence'")


@public
def geeglm(
    formula: str | Formula,
    family: Any = _GAUSSIAN,
    data: Data | None = None,
    weights: ForEachRow | None = None,
    subset: ForEachRow | None = None,
    na_action: NaAction | str = NA_OMIT,
    offset: ForEachRow | None = None,
    contrasts: Mapping[str, Any] | None = None,
    id: ForEachRow | None = None,
    waves: ForEachRow | None = None,
    corstr: str = _INDEPENDENCE,
    scale_fix: bool = FALSE,
    env: Mapping[str, Any] | None = None,
) -> Gee:
    """Fit the population's mean to clustered rows by estimating equations, as geeglm() does.

    Parameters
    ----------
    formula, family, data, weights, subset, na_action, offset, contrasts, env
        As in `glm`.
    id : str or array
        Each row's cluster. A cluster's rows need not stand together.
    waves : str or array, optional
        Each row's visit, of which only the rank counts. By default, its place in its cluster.
    corstr : {"independence", "exchangeable", "ar1", "unstructured"}
        The working correlation. The errors are the sandwich's, and hold even if it is wrong.
    scale_fix : bool
        Whether to hold the scale at that of the fit of independent rows.

    Returns
    -------
    Gee

    Examples
    --------
    >>> m = geeglm("resp ~ age + smoke", binomial, datasets.load("ohio"), id="id", corstr="exch")
    >>> m.geese.alpha.round(2).tolist()
    [0.35]
    """
    return GEEGLM(locals())
