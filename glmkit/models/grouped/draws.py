"""Random effects drawn afresh or given the data, and responses drawn beside them."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence

import numpy as np

from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array
from glmkit.draws.stream import Stream
from glmkit.engine.block import Block
from glmkit.engine.mixed.structure import sums_by
from glmkit.families.family import Family
from glmkit.formulas.values import Value
from glmkit.models.grouped.effects import RandomTerm

_SWEEPS = 50
_STEP_VARIANCE = 4.0  # over the number of a group's effects, in units of their variance
_DIFFERENCE = 1e-2  # of a linear predictor, in standard deviations of what a term adds to it


class Sampler(ABC):
    """The distribution of a row, given its linear predictors."""

    @property
    def effect_scale(self) -> float:
        """What each term's Lambda is relative to."""
        return 1.0

    @abstractmethod
    def log_likelihoods(self, block: Block, eta: Sequence[Array]) -> Array:
        """Of each row's response, with its weight, up to a constant."""

    @abstractmethod
    def draw(self, stream: Stream, eta: Sequence[Array], weights: Array) -> Array:
        """A response for each row, on the scale of `model.y`."""


def drawn_sets(
    sampler: Sampler,
    values: Mapping[str, Value],
    block: Block,
    eta: Sequence[Array],
    drawn: Sequence[RandomTerm],
    count: int,
    stream: Stream,
) -> Array:
    """Rows by sets. In each set, new effects of the `drawn` terms replace those that `eta` has.

    The effects of all the sets come first, as in lme4.
    """
    sets = [np.tile(predictor, (count, 1)) for predictor in eta]
    groups = [term.grouping.present_in(values) for term in drawn]
    sizes = [(own.max() + 1) * len(x.columns) for own, x in zip(groups, drawn, strict=True)]
    normals = stream.normals(count * sum(sizes)).reshape(count, sum(sizes))
    for term, own, u in zip(
        drawn, groups, np.split(normals, np.cumsum(sizes), axis=1), strict=False
    ):
        effects = sampler.effect_scale * u.reshape(count, -1, len(term.columns)) @ term.factor.T
        sets[term.equation] -= term.added(block, term.modes)
        for column, z in enumerate(term.design(block).matrix()):
            sets[term.equation] += effects[:, own, column] * z
    responses = sampler.draw(stream, [x.ravel() for x in sets], np.tile(block.prior, count))
    return responses.reshape(count, -1).T


class _Chain:
    """One term's effects u, where b = sigma Lambda u, under Metropolis's rule."""

    def __init__(
        self, sampler: Sampler, term: RandomTerm, block: Block, eta: Sequence[Array]
    ) -> None:
        self.sampler, self.term, self.block = sampler, term, block
        self.groups = term.design(block).y
        self.factor = sampler.effect_scale * term.factor
        self.entries = self.factor.T @ term.design(block).matrix()  # of U: columns by rows
        self.u = term.modes @ np.linalg.pinv(self.factor).T  # groups by columns

        width = len(term.columns)
        products = self.entries[:, None] * self.entries * self._weights(eta)
        blocks = sums_by(self.groups, products, len(self.u)).T + np.eye(width)
        self.step_roots = np.linalg.cholesky(_STEP_VARIANCE / width * np.linalg.inv(blocks))

    def _moved(self, eta: Sequence[Array], shift: Array) -> list[Array]:
        return [x + shift if k == self.term.equation else x for k, x in enumerate(eta)]

    def _weights(self, eta: Sequence[Array]) -> Array:
        """W, by a second difference. It only sets the length of a step."""
        h = _DIFFERENCE * np.linalg.norm(self.entries, axis=0)
        below, here, above = (
            self.sampler.log_likelihoods(self.block, self._moved(eta, k * h)) for k in (-1, 0, 1)
        )
        return np.nan_to_num((2 * here - below - above) / h**2, posinf=0).clip(min=0)

    def sweep(self, stream: Stream, eta: list[Array], current: Array) -> None:
        """Try a step in every group. `eta` and the rows' `current` log likelihoods follow."""
        normals = stream.normals(self.u.size).reshape(self.u.shape)
        step = np.einsum("gjk,gk->gj", self.step_roots, normals)
        shift = np.einsum("kn,nk->n", self.entries, step[self.groups])
        proposed = self.sampler.log_likelihoods(self.block, self._moved(eta, shift))

        gain = np.bincount(self.groups, proposed - current, len(self.u))
        gain -= ((self.u + step) ** 2 - self.u**2).sum(axis=1) / 2
        is_taken = np.log(stream.uniforms(len(gain))) < gain  # never, where a mean is impossible
        self.u[is_taken] += step[is_taken]
        rows = is_taken[self.groups]
        eta[self.term.equation] += rows * shift
        current[rows] = proposed[rows]


def one_draw(
    sampler: Sampler, terms: Sequence[RandomTerm], block: Block, eta: list[Array], stream: Stream
) -> list[Array]:
    """Each term's effects, drawn given the data (Waagepetersen 2006, Scand. J. Statist. 33, 721).

    If the model is true, such a draw and the data are distributed as the true effects and the data
    are. So the rows are independent given it, and any check of independent rows holds. The modes
    would fit the data too well. A normal approximation fails for small counts.
    """
    chains = [_Chain(sampler, term, block, eta) for term in terms]
    current = sampler.log_likelihoods(block, eta)
    for _ in range(_SWEEPS):
        for chain in chains:
            chain.sweep(stream, eta, current)
    return [chain.u @ chain.factor.T for chain in chains]


def require_possible_means(family: Family, eta: Array) -> None:
    low, high = family.domain
    if not ((low < eta) & (eta < high)).all():
        raise GlmkitError(
            f"Under the {family.link} link some of the drawn groups have impossible means. Keep "
            "the groups' effects with re_form=None, or fit with a link such as the log "
            "or the logit."
        )
