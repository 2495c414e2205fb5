"""The likelihood of beta regression: `families/beta.py`, with a link for each parameter."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple

import numpy as np

from glmkit.base.types import Array
from glmkit.engine.block import Block
from glmkit.engine.joint.ascent import climb
from glmkit.engine.joint.likelihood import Climbable, Derivatives, Margin, RowLikelihood
from glmkit.engine.joint.system import System
from glmkit.engine.passes import Steps
from glmkit.families.beta import BetaRows
from glmkit.families.links import Link

MEAN, PRECISION = 0, 1  # the equations


# With this much precision, in units of 1 / (y (1 - y)), a row is fitted to five digits or more.
_EXACT = 1e10
_MOST_STARTS = 8
_START_MARGIN = 1e-3  # of the way from 0 or 1 to the mean, within which y is no guide to a start


class _Parameter(NamedTuple):
    """mu or phi, with its first two derivatives in its own predictor."""

    value: Array
    first: Array
    second: Array

    @classmethod
    def of(cls, link: Link, eta: Array) -> _Parameter:
        slope = link.slope(eta)
        return cls(link.mean(eta), slope, slope * link.bend(eta))


def most_precision(y: Array) -> Array:
    return _EXACT / (y * (1 - y))


def _levelled(phi: _Parameter, top: Array) -> _Parameter:
    """Rows that are fitted exactly make the likelihood unbounded, and the climb would not end.

    So beyond `top`, phi counts as top (2 - top / phi), which levels off as its limit is neared.
    """
    share = np.minimum(top / phi.value, 1)
    is_beyond = share < 1
    if not is_beyond.any():
        return phi
    value = np.where(is_beyond, top * (2 - share), phi.value)
    second = share**2 * (phi.second - 2 * is_beyond * phi.first**2 / phi.value)
    return _Parameter(value, share**2 * phi.first, second)


@dataclass(frozen=True, eq=False)
class _Regressions(Climbable):
    """Least squares for a start: of link(y) in the mean, and of a constant in the precision."""

    longest_move: ClassVar[float] = np.inf

    link: Link
    mean: float
    constant: float
    follows_y: bool

    def derivatives(self, block: Block, eta: Sequence[Array]) -> Derivatives:
        ends = _START_MARGIN * self.mean, 1 - _START_MARGIN * (1 - self.mean)
        y = block.y.clip(*ends) if self.follows_y else np.full(len(block), self.mean)
        gaps = [self.link.predictor(y) - eta[MEAN], self.constant - eta[PRECISION]]
        ones = np.ones(len(block))
        weights = {(MEAN, MEAN): ones, (PRECISION, PRECISION): ones}
        return Derivatives(-(gaps[MEAN] ** 2 + gaps[PRECISION] ** 2) / 2, gaps, weights.items())


@dataclass(frozen=True, eq=False)
class BetaLikelihood(RowLikelihood):
    least_deviance: ClassVar[float] = -np.inf
    longest_move: ClassVar[float] = 4.0
    parts = (MEAN, PRECISION)

    link: Link
    link_phi: Link
    is_expected: bool = False  # whether the weights are the expected information, or the observed

    def expected(self) -> BetaLikelihood:
        return replace(self, is_expected=True)

    def mean_and_precision(self, y: Array, eta: Sequence[Array]) -> tuple[_Parameter, _Parameter]:
        mu = _Parameter.of(self.link, eta[MEAN])
        phi = _Parameter.of(self.link_phi, within_domain(self.link_phi, eta[PRECISION]))
        return mu, _levelled(phi, most_precision(y))

    def derivatives(self, block: Block, eta: Sequence[Array]) -> Derivatives:
        """By the chain rule. What is observed beyond the expected information is in the scores."""
        mu, phi = self.mean_and_precision(block.y, eta)
        rows = BetaRows(block.y, mu.value, phi.value)
        scores = [rows.mu_score * mu.first, rows.phi_score * phi.first]
        weights = {
            (MEAN, MEAN): rows.mu_information * mu.first**2,
            (MEAN, PRECISION): rows.cross_information * mu.first * phi.first,
            (PRECISION, PRECISION): rows.phi_information * phi.first**2,
        }
        if not self.is_expected:
            weights[MEAN, MEAN] -= rows.mu_score * mu.second
            weights[MEAN, PRECISION] -= rows.logit_residual * mu.first * phi.first
            weights[PRECISION, PRECISION] -= rows.phi_score * phi.second
        return Derivatives(rows.log_density, scores, weights.items())

    def margins(self, block: Block, eta: Sequence[Array], negligible: Array) -> Iterator[Margin]:
        """Every row holds its mean. Its precision is out once the row is fitted exactly."""
        everywhere = np.ones(len(block), dtype=bool)
        is_exact = self.link_phi.mean(eta[PRECISION]) > most_precision(block.y)
        yield Margin.of({MEAN: 1.0}, everywhere, np.zeros(len(block)))
        yield Margin.of({PRECISION: 1.0}, everywhere, 1.0 * is_exact)

    def _moment_precision(self, system: System, centred: Array) -> Steps[float]:
        """From Var(y) = mu (1 - mu) / (1 + phi), or NaN if some mean is outside 0 to 1."""

        def sums(block: Block) -> Array:
            mu = self.link.mean(system.predictors(block, centred)[MEAN])
            spread = np.where(mu < 1, mu * (1 - mu), np.nan)
            return np.array([block.weighted(x).sum() for x in (spread, (block.y - mu) ** 2)])

        spread, squares = yield sums
        return float(np.clip(spread / squares - 1, 1, _EXACT))

    def starts(self, system: System) -> Steps[list[Array]]:
        """Least squares for the mean, and then moments for the precision.

        Under the log link that may put some mean above 1, and ever lower constants are then tried.
        """
        mean = (yield lambda block: float(block.prior @ block.y)) / system.weight
        zeros = np.zeros(len(system.whitening))
        for follows_y, level in (
            (True, mean),
            *((False, mean / 4**k) for k in range(_MOST_STARTS)),
        ):
            regressions = _Regressions(self.link, level, 0.0, follows_y)
            fit, _ = yield from climb(replace(system, stand_in=regressions), zeros)
            phi = yield from self._moment_precision(system, fit.coefficients)
            if not np.isnan(phi):
                break
        regressions = replace(regressions, constant=float(self.link_phi.predictor(np.array(phi))))
        fit, _ = yield from climb(replace(system, stand_in=regressions), fit.coefficients)
        return [system.raw(fit.coefficients)]


def within_domain(link_phi: Link, eta: Array) -> Array:
    """NaN where the predictor gives no precision: it must be positive, but for the log link."""
    return eta if link_phi.name == "log" else np.where(eta > 0, eta, np.nan)
