"""The variance of a prediction that includes estimated random effects.

Given the parameters, the error of the modes u has covariance sigma^2 M^-1. The modes also move with
the parameters. So with a prediction's gradients a in u and g in the parameters, and V = F F' for
the covariance of those, its variance is (Kass and Steffey 1989, JASA 84, 717)

    sigma^2 a'M^-1 a + |g'F + c'J F|^2,

where c is its gradient in the effects b = Lambda u, and J is their derivative in the parameters.
A group that the fit did not see has an effect of zero, which errs by its whole variance.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from glmkit.base.types import Array
from glmkit.engine.block import Block
from glmkit.engine.mixed.factor import BlockedFactor
from glmkit.model.quantity import Quantity
from glmkit.models.grouped.effects import RandomTerm


@dataclass(frozen=True, eq=False)
class EffectErrors:
    of_m: BlockedFactor
    factors: Sequence[Array]  # sigma Lambda, for each term, in the data's units
    moves: Sequence[Array]  # J F for each term: columns by groups by the columns of F
    root: Array  # F, for the coefficients

    def variances(self, terms: Mapping[int, RandomTerm], quantity: Quantity, block: Block) -> Array:
        """Rows by one outcome. The terms in use are given by their places in the fit."""
        gradients, entries, effects = [], [], []
        of_new = np.zeros(len(block))
        slopes = quantity.slopes(block)
        for place, term in terms.items():
            groups, factor = term.design(block).y, self.factors[place]
            c = term.design(block).matrix() * slopes[term.equation]
            a = factor.T @ c
            of_new += (groups < 0) * (a**2).sum(axis=0)
            gradients.append(c * (groups >= 0))
            entries += list(a * (groups >= 0))
            first = self.of_m.structure.spans[place].start
            effects += [first + k * len(term.grouping) + groups.clip(min=0) for k in range(len(a))]

        rows = np.tile(np.arange(len(block)), len(entries))
        shape = len(block), self.of_m.structure.size
        a_rows = sparse.csr_array((np.ravel(entries), (rows, np.ravel(effects))), shape)
        total = of_new + self.of_m.quadratic_forms(a_rows)
        for part in block.thin_slices(len(self.root) + self.root.shape[1]):
            spread = quantity.jacobian(block[part])[0] @ self.root
            for (place, term), c in zip(terms.items(), gradients, strict=True):
                moves = self.moves[place][:, term.design(block).y[part]]
                spread += np.einsum("kn,knr->nr", c[:, part], moves)
            total[part] += (spread**2).sum(axis=1)
        return total[:, None]
