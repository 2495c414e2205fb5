"""From the rows to coordinates in which no units matter, and whose origin is a fair start."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import block_diag

from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array
from glmkit.data.memory import RowsInMemory
from glmkit.engine.block import Block
from glmkit.engine.joint.likelihood import design_of
from glmkit.engine.joint.system import System
from glmkit.models.grouped.setup import RandomDesign, TermSetup, refuse_large_design
from glmkit.models.joint.estimation import refuse_size
from glmkit.models.tmb.criterion import TmbCriterion, TmbRows
from glmkit.models.tmb.laws import NegativeBinomial2
from glmkit.models.tmb.likelihood import COND, DISP, ZI, TmbLikelihood

_FIRST_ZERO_PART = -1.0  # the logit of the chance of an extra zero
_EXACT = 1e-13  # a residual, relative to the response
_START_MARGIN = 0.02  # of the way from the response to its mean


def _rough_predictor(likelihood: TmbLikelihood, y: Array, mean: float) -> Array:
    """The link of each response, drawn towards their mean so that a zero has one."""
    law = likelihood.law
    is_discrete = law.has_trials or isinstance(law, NegativeBinomial2)
    share = 0.5 if is_discrete else _START_MARGIN * (law.link.name != "identity")
    eta = law.link.predictor(y + share * (mean - y))
    return np.where(np.isfinite(eta), eta, law.link.predictor(np.array(mean)))


def _start(
    likelihood: TmbLikelihood, block: Block, designs: Sequence[Array], offsets: Sequence[Array]
) -> tuple[list[Array], float]:
    """Each equation's coefficients by least squares, and the scale of the mean's predictor."""

    def regressed(part: int, target: Array | float) -> tuple[Array, Array]:
        weights = likelihood.informative(part, block)
        beta = (weights * (target - offsets[part])) @ designs[part] / block.prior.sum()
        return beta, designs[part] @ beta + offsets[part]

    link, (low, high) = likelihood.law.link, likelihood.family.domain
    counted = likelihood.informative(COND, block) > 0
    mean = float(np.average(block.y[counted], weights=block.prior[counted]))
    target = _rough_predictor(likelihood, block.y, mean)
    beta, eta = regressed(COND, target)
    scale = float(np.sqrt(np.mean((target - eta)[counted] ** 2)))
    if (
        likelihood.law.has_phi
        and scale <= _EXACT * np.abs(target).max()
        and not likelihood.family.needs_tmb
    ):
        raise GlmkitError("The fixed effects fit every row exactly, so there is no dispersion.")
    if not ((low < eta) & (eta < high)).all():
        beta, eta = regressed(COND, link.predictor(np.array(mean)))
    delta = likelihood.law.first_delta(block.y[counted], link.mean(eta)[counted])
    others = [
        regressed(ZI, _FIRST_ZERO_PART)[0],
        regressed(DISP, np.nan_to_num(delta, posinf=0))[0],
    ]
    return [beta, *others], (scale or 1.0) if link.is_power else 1.0


@dataclass(frozen=True, eq=False)
class TmbProblem:
    """The centred coefficients are `origin` + `moves` x, for the criterion's other parameters x."""

    system: System
    random: RandomDesign
    rows: TmbRows
    designs: Sequence[Array]
    offsets: Sequence[Array]
    origin: Array
    moves: Array

    @classmethod
    def of(
        cls, rows: RowsInMemory, likelihood: TmbLikelihood, terms: Sequence[TermSetup]
    ) -> TmbProblem:
        layouts = rows.info.layouts[: len(likelihood.parts)]
        refuse_size([layout.width for layout in layouts] if any(x.width for x in layouts) else [1])
        refuse_large_design(rows.count, sum(layout.width for layout in layouts))
        system = rows.run(System.of(likelihood, layouts, rows.count))
        used = rows.block.prior > 0
        block = rows.block if used.all() else rows.block[used]

        moves = [basis.whitening * np.sqrt(system.weight) for basis in system.bases]
        parts = [design_of(part, block) for part in likelihood.parts]
        designs = [
            np.asfortranarray(part.images(move, basis.problem.centred))
            for part, move, basis in zip(parts, moves, system.bases, strict=True)
        ]
        offsets = [np.zeros(len(block)) if x.offset is None else x.offset for x in parts]
        betas, scale = _start(likelihood, block, designs, offsets)
        origin = np.concatenate([move @ beta for move, beta in zip(moves, betas, strict=True)])
        offsets = [own + x @ beta for own, x, beta in zip(offsets, designs, betas, strict=True)]
        designs[COND], moves[COND] = scale * designs[COND], scale * moves[COND]

        random = RandomDesign.of(terms, block, used)
        random = random.scaled([scale if term.equation == COND else 1.0 for term in terms])
        arrays = _rows_of(random, likelihood, block, scale)
        return cls(system, random, arrays, designs, offsets, origin, block_diag(*moves))

    def criterion(self) -> TmbCriterion:
        masks, u = [term.mask for term in self.random.terms], np.zeros(self.rows.structure.size)
        return TmbCriterion(self.rows, masks, self.designs, self.offsets, 0.0, u, np.zeros(0))

    def restricted(self, others: Array, directions: Array) -> TmbCriterion:
        """REML's, where the mode has some directions of the mean's coefficients from `others`."""
        width = len(directions)
        x = np.asfortranarray(self.designs[COND] @ directions)
        parts = [x, np.zeros(x.shape)][: len(self.rows.random_parts)]
        in_units = self.moves[:, :width] @ directions
        log_units = 2 * np.log(np.abs(np.diagonal(np.linalg.qr(in_units, mode="r")))).sum()
        return replace(
            self.criterion(),
            rows=replace(self.rows, x=self.rows.stacked(parts, x)),
            designs=[x[:, :0], *self.designs[1:]],
            offsets=[self.offsets[COND] + self.designs[COND] @ others[:width], *self.offsets[1:]],
            constant=-log_units - x.shape[1] * np.log(2 * np.pi),
            beta=np.zeros(x.shape[1]),
        )

    def coefficients(self, others: Array) -> Array:
        return self.system.raw(self.origin + self.moves @ others)


def _rows_of(
    random: RandomDesign, likelihood: TmbLikelihood, block: Block, scale: float
) -> TmbRows:
    """Once, or three times over if the zero part has random terms."""
    z, structure = random.z, random.structure
    is_zi = np.zeros((len(z), 1), dtype=bool)
    for term, slots in zip(random.terms, structure.slots, strict=True):
        is_zi[slots] = term.equation == ZI
    if is_zi.any():
        z = np.hstack([z * ~is_zi, z * is_zi, z])
        structure = structure.on_rows(np.tile(np.arange(len(block)), 3))
    parts = (COND, ZI) if is_zi.any() else (COND,)
    count = z.shape[1]
    return TmbRows(
        np.zeros(count), np.zeros((count, 0)), z, structure, likelihood, block, parts, scale
    )
