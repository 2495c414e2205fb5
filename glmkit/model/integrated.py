"""Means over the population: any quantity, integrated over the random effects.

In a row, the effects add to a linear predictor a normal variable of variance

    s^2 = sum over the terms of z' Sigma z.

That is linear in the entries of each Sigma, so it is one more equation, whose design has the
products z_j z_k. The mean of a quantity q is then a function of the equations like any other,

    E q = integral of q(eta + s t) phi(t) dt,

and its errors, its means and its plots need no code of their own.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from operator import attrgetter
from typing import Any, TypeAlias

import numpy as np
from scipy import special
from scipy.linalg import block_diag

from glmkit.base.types import Array
from glmkit.data.rows import ModelRows
from glmkit.engine.block import Block
from glmkit.engine.free_directions import FreeDirections
from glmkit.formulas.syntax import names_in
from glmkit.model.capabilities import AVERAGED, Predicts, RandomEffects
from glmkit.model.parameters import Parameters
from glmkit.model.quantity import Equations, OfEquations, OfPredictor

OfPredictors: TypeAlias = Callable[[Sequence[Array]], Array]  # to outcomes by rows

# The trapezoid rule's error falls as exp(-2 pi d / h), for a step h of eta and a q that is analytic
# within d of the real line. Of the links the Cauchy's has the least d, 1, and an error below 1e-6.
_STEP = 0.4
_REACH = 7  # standard deviations beyond the peak, which exp(eta) moves out by s
_FURTHEST_PEAK, _WIDEST_SPREAD = 20, 200
_VALUES_AT_ONCE = 2**16


def _nodes(spread: float, sharpness: float) -> tuple[Array, Array]:
    """Even steps of t, and their weights. A small change in the spread does not move them."""
    spread = np.ceil(np.clip(spread, 1, _WIDEST_SPREAD))
    step = _STEP / (spread * sharpness)
    count = np.ceil((_REACH + min(spread, _FURTHEST_PEAK)) / step)
    t = step * np.arange(-count, count + 1)
    density = np.exp(-(t**2) / 2)
    return t, density / density.sum()


def _mean_over(
    of: OfPredictors, equation: int, variance: int, sharpness: float, eta: Sequence[Array]
) -> Array:
    """E q, where one predictor varies with the variance that another gives."""
    s, rows = np.sqrt(eta[variance].clip(min=0)), len(eta[variance])
    if not s.any():
        return of(eta)
    t, weights = _nodes(s.max(), sharpness)
    total: Any = 0.0
    batch = max(_VALUES_AT_ONCE // rows, 1)
    for first in range(0, len(t), batch):
        nodes = slice(first, first + batch)
        moved = [np.tile(predictor, len(t[nodes])) for predictor in eta]
        moved[equation] += np.outer(t[nodes], s).ravel()
        total = total + weights[nodes] @ of(moved).reshape(-1, len(t[nodes]), rows)
    return total


def _then(outer: Callable[[Array], Array], inner: OfPredictors, eta: Sequence[Array]) -> Array:
    return outer(inner(eta))


def _first(eta: Sequence[Array]) -> Array:
    return eta[0][None]


def _chance_in(equation: int, eta: Sequence[Array]) -> Array:
    return special.expit(eta[equation])[None]


def _widened(free: FreeDirections | None, count: int) -> FreeDirections | None:
    return free.with_fixed(count) if free else None


@dataclass(eq=False, repr=False, kw_only=True)
class OverPopulation(Predicts):
    """A fit as it predicts for groups drawn afresh. Its parameters end with each Sigma's entries.

    Its rows have a design of products for each equation that has random terms, after their own.
    """

    fit: RandomEffects
    parameters: Parameters
    nobs: int
    entries: Mapping[int, Array]  # by equation: those of its terms' Sigmas, row by row
    joint_root: Callable[[], Array]  # of the parameters' covariance, which may be costly

    @classmethod
    def of(
        cls,
        fit: RandomEffects,
        rows: ModelRows,
        entries: Mapping[int, Array],
        joint_root: Callable[[], Array],
    ) -> OverPopulation:
        own, values = fit.parameters, np.concatenate(list(entries.values()))
        parameters = Parameters(
            (*own.names, *(f"Sigma{j}" for j in range(len(values)))),
            np.append(own.values, values),
            own.aliased,
            own.infinite,
            aliasing=_widened(own.aliasing, len(values)),
            separation=_widened(own.separation, len(values)),
        )
        return cls(
            spec=fit.spec,
            rows=rows,
            fit=fit,
            parameters=parameters,
            nobs=fit.nobs,
            entries=entries,
            joint_root=joint_root,
        )

    @cached_property
    def _equations(self) -> Equations:
        own = self.fit.linear_equations
        parts, places = list(own.parts), list(own.places)
        for values in self.entries.values():
            parts.append(len(parts))
            places.append(slice(places[-1].stop, places[-1].stop + len(values)))
        added = np.concatenate(list(self.entries.values()))
        per_parameter = block_diag(own.per_parameter, np.eye(len(added)))
        return Equations(parts, places, np.append(own.coefficients, added), per_parameter)

    def _integrated(self, of: OfPredictors, sharpness: float = 1.0) -> OfPredictors:
        """The terms of different equations are independent, so one integral follows another."""
        for variance, equation in enumerate(self.entries, len(self.fit.linear_equations.parts)):
            of = partial(_mean_over, of, equation, variance, sharpness)
        return of

    def _as_equations(self, name: str) -> OfEquations:
        own = self.fit.quantity(name)
        if isinstance(own, OfEquations):
            return replace(own, equations=self._equations)
        assert isinstance(own, OfPredictor)
        return OfEquations(
            equations=self._equations,
            of=partial(_then, own.band_link.mean, _first),
            link=own.predictor.link if own.is_linear else None,
            band_link=own.band_link,
        )

    def quantity(self, name: str) -> OfEquations:
        """On the scale of a link, it is the link of the population's mean."""
        own = self._as_equations(name)
        if own.link is None:
            return replace(own, of=self._integrated(own.of), is_linear=False)
        link = own.link.exact()
        mean = self._integrated(partial(_then, link.mean, own.of))
        return replace(own, of=partial(_then, link.predictor, mean), is_linear=False)

    def log_chances(self, block: Block, y: Array) -> Array:
        """The chance of a count y has a peak of width y^-1/2 in its log mean."""

        def chance(eta: Sequence[Array]) -> Array:
            return np.exp(self.fit.log_mass(eta[-1], eta))[None]

        eta = [*self._equations(block), y]
        for variance, equation in enumerate(self.entries, len(self.fit.linear_equations.parts)):
            if equation == self.fit.zero_part:  # linear in its chance, so one integral serves
                mean = _mean_over(partial(_chance_in, equation), equation, variance, 1.0, eta)[0]
                eta[equation], eta[variance] = special.logit(mean), 0 * eta[variance]
        sharpness = max(1.0, _STEP * np.sqrt(y.max()))
        return np.log(self._integrated(chance, sharpness)(eta)[0])

    def observed(self, block: Block) -> Array:
        return self.fit.observed(block)

    def covariance_root(self) -> Array:
        return self.joint_root()

    def covariance(self) -> Array:
        return self.joint_root() @ self.joint_root().T

    def limits_of(self, combinations: Array) -> Array:
        """A mean that runs off is not linear in the estimates, and has stopped short of its end."""
        return self.fit.limits_of(combinations[:, : len(self.fit.parameters)])

    def population(self) -> Predicts:
        return self

    @property
    def groups_meant(self) -> str:
        return AVERAGED

    @property
    def columns_of_groups(self) -> set[str]:
        needed = {name for node in self.rows.info.predictors.values() for name in names_in(node)}
        return self.fit.columns_of_groups - needed

    @property
    def fitted_model(self) -> Predicts:
        return self.fit


# In all else it is its fit.
for _name in (
    *("title", "types", "modes", "conventions", "designs", "parts", "full_formula"),
    *("equation_labels", "models_proportion", "counts_trials", "unfixed_rows"),
):
    setattr(OverPopulation, _name, property(attrgetter(f"fit.{_name}")))
