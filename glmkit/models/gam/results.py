"""From the penalised fit to the numbers that the model holds."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy import special

from glmkit.base.types import Array
from glmkit.data.rows import ModelRows
from glmkit.engine.block import Block
from glmkit.engine.free_directions import FreeDirections
from glmkit.engine.response_summary import ResponseSummary
from glmkit.families import distributions
from glmkit.model.parameters import Parameters
from glmkit.models.gam.criteria import MarginalLikelihood
from glmkit.models.gam.design import SmoothDesign
from glmkit.models.gam.estimation import Estimate, Smoothness
from glmkit.models.gam.freedom import Freedom
from glmkit.models.gam.significance import smooth_test

_LEAST_SKEW = -0.9  # as in mgcv, so that Fletcher's divisor stays positive


def _residual_sums(estimate: Estimate, mean: float, block: Block) -> Array:
    """Pearson's X^2, Fletcher's sum, and the sums and squares of the residuals of two models."""
    family = estimate.problem.family
    mu = family.link_function.mean(estimate.problem.predictor(block, estimate.coefficients))
    left, root = block.y - mu, np.sqrt(block.prior)
    pearson = block.weighted(left**2 / family.variance(mu)).sum()
    skew = block.counted(left * family.variance.log_slope(mu)).sum()
    own = block.counted(root * left)
    null = block.counted(root * (block.y - mean))
    return np.array([pearson, skew, own.sum(), own @ own, null.sum(), null @ null])


def _scales_and_r_squared(
    rows: ModelRows, estimate: Estimate, response: ResponseSummary, residual_df: float
) -> tuple[dict[str, float], float]:
    """Each estimate of the scale, and the adjusted R^2.

    Fletcher's (2012, Biometrika 99, 230) is X^2 / df / (1 + mean s).
    """
    n = response.counted
    sums = rows.total(partial(_residual_sums, estimate, response.mean))
    pearson, skew, own, own_squares, null, null_squares = sums
    scales = {
        "fletcher": float(pearson / residual_df / (1 + max(skew / n, _LEAST_SKEW))),
        "pearson": float(pearson / residual_df),
        "deviance": float(estimate.found.fit.at.deviance / residual_df),
    }
    unexplained = (own_squares - own**2 / n) / (null_squares - null**2 / n)
    return scales, float(1 - unexplained * (n - 1) / residual_df)


def _log_likelihood(
    rows: ModelRows, response: ResponseSummary, deviance: float, scale: float
) -> float:
    """As for a glm, but that a gamma or inverse Gaussian one is at the scale given."""
    law, totals = response.family.distribution, response.totals
    if response.family.is_normal and response.counted < totals.rows:  # rows of no weight are absent
        log_weights = rows.total(lambda block: float(np.log(block.counted(block.prior)).sum()))
        totals = distributions.Totals(response.counted, totals.weight, -log_weights)
    if isinstance(law, distributions.Gamma):
        shape = 1 / scale
        of_each = shape * np.log(shape) - shape - special.gammaln(shape)
        return float(totals.weight * of_each - totals.constant - deviance / (2 * scale))
    if isinstance(law, distributions.InverseGaussian):
        return float(
            -(totals.weight * np.log(2 * np.pi * scale) + 3 * totals.constant + deviance / scale)
            / 2
        )
    return law.log_likelihood(deviance, totals) if law else np.nan


def _in_reported_basis(free: FreeDirections | None, rotation: Array) -> FreeDirections | None:
    if free is None:
        return None
    return replace(free, directions=rotation @ free.directions, scale=np.abs(rotation) @ free.scale)


def _parameters(
    rows: ModelRows, design: SmoothDesign, estimate: Estimate, rotation: Array
) -> Parameters:
    problem, separation = estimate.unpenalised.problem, estimate.unpenalised.separation
    free = _in_reported_basis(separation.free if separation else None, rotation)
    infinite = {}
    if separation and free:
        columns = np.flatnonzero(free.move(np.eye(len(rotation))))
        limits = rows.run(separation.limits(rotation[columns]))
        infinite = dict(zip(columns.tolist(), limits.tolist(), strict=True))
    return Parameters(
        design.names,
        rotation @ estimate.problem.raw(estimate.coefficients),
        aliased=tuple(np.setdiff1d(range(len(design.parametric.names)), problem.columns).tolist()),
        infinite=infinite,
        terms=tuple(design.assign.tolist()),
        aliasing=_in_reported_basis(problem.aliasing, rotation),
        separation=free,
    )


def _lambdas(design: SmoothDesign, rho: Array) -> Array:
    estimated = iter(np.exp(rho))
    own = (next(estimated) if x.sp is None and x.is_penalised else x.sp for x in design.smooths)
    return np.array(list(own), dtype=float)


def results_of(
    rows: ModelRows,
    design: SmoothDesign,
    estimate: Estimate,
    response: ResponseSummary,
    how: Smoothness,
) -> dict[str, Any]:
    """`rows` are in the diagonalised columns, and `design` in those that are reported."""
    found, criterion, n = estimate.found, estimate.criterion, response.counted
    freedom = Freedom.of(estimate, design)
    parameters = _parameters(rows, design, estimate, freedom.whole_rotation)
    residual_df = n - freedom.edf.sum()
    scales, r_squared = _scales_and_r_squared(rows, estimate, response, residual_df)
    known_scale = how.dispersion or how.scale
    scale = known_scale or scales[how.estimator]
    deviance = max(float(found.fit.at.deviance), 0.0)
    df = np.inf if known_scale else residual_df
    likelihood_scale = (
        criterion.scale(found.fit) if isinstance(criterion, MarginalLikelihood) else scale
    )
    pairs = zip(design.smooths, design.places, strict=True)
    return {
        "parameters": parameters,
        "nobs": n,
        "family": response.family,
        "deviance": deviance,
        "method": how.method,
        "gcv_ubre": float(criterion.reported(found.fit)),
        "sig2": scale,
        "is_scale_known": known_scale is not None,
        "r_squared": r_squared,
        "maximum": _log_likelihood(rows, response, deviance, likelihood_scale),
        "aic_df": freedom.for_aic(scale) if how.method.endswith("ML") else float(freedom.edf.sum()),
        "root": estimate.problem.raw(freedom.root),
        "own_edf": freedom.edf,
        "own_edf1": freedom.edf1,
        "lambdas": _lambdas(design, found.rho),
        "tests": [
            smooth_test(x, place, freedom, parameters.values, scale, df) for x, place in pairs
        ],
        "iter": found.steps,
        "converged": found.converged,
    }


def shared_columns(design: SmoothDesign, estimate: Estimate) -> list[str]:
    """A note for each smooth whose straight part the data cannot tell from the other terms."""
    kept = np.union1d(estimate.problem.columns, estimate.unpenalised.problem.columns)
    lost = np.isin(range(len(design.names)), kept, invert=True)
    return [
        f"The data cannot tell the straight part of {smooth.label} from the terms before it, so "
        "they keep it. The fitted values do not depend on that choice."
        for smooth, place in zip(design.smooths, design.places, strict=True)
        if lost[place].any()
    ]
