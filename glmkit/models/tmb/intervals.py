"""The covariance of all the parameters, and their intervals.

A term's own parameters are the logs of its standard deviations, and r / sqrt(1 - r^2) for each
correlation r. Wald's limits are found on those scales, and carried back.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from glmkit.base import checks
from glmkit.base.calls import method_of
from glmkit.base.types import Array
from glmkit.formulas.deparse import deparse
from glmkit.generics.comparison.intervals import confint
from glmkit.generics.extractors import vcov
from glmkit.model.parameters import positions_among
from glmkit.models.grouped.bootstrap import bootstrap_ends, refuse_unless_boot
from glmkit.models.grouped.profile import Profiled
from glmkit.models.tmb.formulas import PARTS
from glmkit.models.tmb.likelihood import DISP
from glmkit.models.tmb.model import GlmmTMB
from glmkit.models.tmb.parts import ByPart
from glmkit.models.tmb.profile import profile_ends
from glmkit.printing.arrays import Matrix
from glmkit.printing.numbers import percent_labels
from glmkit.rbase.tails import quantile

_AT_BOUNDARY = 1e-12  # 1 - r^2


class _Parameter(NamedTuple):
    target: Profiled
    name: str  # in the covariance
    label: str  # among Wald's intervals
    root: Array  # its row of a root of the covariance; NaN at a boundary or a limit


def _unbounded(target: Profiled, values: Any) -> Array:
    """From the scale on which a parameter is reported to that of the covariance."""
    if target.term is None:
        return values
    return np.log(values) if len(target.own) == 1 else values / np.sqrt(1 - np.square(values))


def _bounded(target: Profiled, values: Array) -> Array:
    if target.term is None:
        return values
    return np.exp(values) if len(target.own) == 1 else np.sin(np.arctan(values))


def _spread_root(sigma: Array, moves: Array, own: tuple[int, ...]) -> Array:
    """By the chain rule, from the moves of Sigma's entries: columns by columns by directions."""
    of_logs = [moves[k, k] / (2 * sigma[k, k] or np.nan) for k in own]
    if len(own) == 1:
        return of_logs[0]
    product = np.sqrt(np.prod(np.diagonal(sigma)[list(own)]))
    r = sigma[own] / product
    rest = 1 - r**2 if 1 - r**2 > _AT_BOUNDARY else np.nan
    return (moves[own] / product - r * sum(of_logs)) / rest**1.5


def _parameters(model: GlmmTMB) -> list[_Parameter]:
    found, own = [], model.parameters
    for j, (name, equation) in enumerate(zip(own.names, own.equations, strict=True)):
        label = f"{PARTS.names[equation]}.{name.removeprefix(PARTS.prefixes[equation])}"
        root = np.where(np.isfinite(own.estimates[j]), model.root[j], np.nan)
        found.append(_Parameter(Profiled(column=j), name, label, root))
    ends = np.cumsum([term.factor.size for term in model.random], dtype=int)
    for place, (term, moves) in enumerate(
        zip(model.random, np.split(model.root_of_sigmas, ends), strict=False)
    ):
        part, group = PARTS.names[term.equation], term.grouping.name
        effects = deparse(model.rows.info.designs[term.part].terms.formula.right).replace(" ", "")
        for k, target in enumerate(Profiled.of_term(place, term), 1):
            columns = ".".join(term.columns[j] for j in reversed(target.own))
            label = f"{part}.{'Std.Dev' if len(target.own) == 1 else 'Cor'}.{columns}|{group}"
            name = f"theta{part.removeprefix('cond')}_{effects}|{group}.{k}"
            root = _spread_root(
                model.covariance_of(term), moves.reshape(*term.factor.shape, -1), target.own
            )
            found.append(_Parameter(target, name, label, root))
    return found


@method_of(vcov, GlmmTMB)
def _vcov(model: GlmmTMB, full: bool = False) -> Matrix | ByPart:
    every = _parameters(model)
    names, root = [x.name for x in every], np.array([x.root for x in every])
    whole = Matrix(root @ root.T, names, names)
    if full:
        return whole
    places = zip(PARTS.names, model.equations.places, strict=True)
    return ByPart.of({name: whole.iloc[own, own] for name, own in places}, model.hidden_parts)


def _chosen(every: Sequence[_Parameter], labels: list[str], parm: Any) -> list[int]:
    """By position, or by either of a parameter's names; or all of one sort."""
    if isinstance(parm, str) and parm in ("theta_", "beta_"):
        return [j for j, x in enumerate(every) if (x.target.term is None) == (parm == "beta_")]
    aliases = {
        x: label for own, label in zip(every, labels, strict=True) for x in (own.name, own.label)
    }
    wanted = None if parm is None else [aliases.get(x, x) for x in checks.one_or_more(parm)]
    return positions_among(labels, wanted)


def _without_cond(labels: list[str]) -> list[str]:
    if all(label.startswith("cond.") for label in labels):
        return [label.removeprefix("cond.") for label in labels]
    return labels


def _is_sigma(model: GlmmTMB, target: Profiled) -> bool:
    return model.has_one_phi and target.column == model.equations.places[DISP].start


def _estimates(wanted: Sequence[Profiled], fit: GlmmTMB) -> list[float]:
    return [fit.sigma if _is_sigma(fit, target) else target.estimate(fit) for target in wanted]


def _wald_ends(model: GlmmTMB, parameter: _Parameter, level: float) -> Array:
    target = parameter.target
    margins = np.linalg.norm(parameter.root) * quantile(checks.tail_areas(level))
    ends = _bounded(target, _unbounded(target, target.estimate(model)) + margins)
    return np.sort(model.likelihood.law.sigma(ends)) if _is_sigma(model, target) else ends


@method_of(confint, GlmmTMB)
def _confint(
    model: GlmmTMB,
    parm: Any = None,
    level: float = 0.95,
    method: str = "wald",
    full: bool = False,
    nsim: int | None = None,
    boot_type: str | None = None,
    seed: int | None = None,
) -> Matrix:
    method = checks.choice("method", str(method).lower(), ["wald", "profile", "uniroot", "boot"])
    refuse_unless_boot(method, nsim=nsim, boot_type=boot_type, seed=seed)
    headings = percent_labels(checks.tail_areas(level))
    is_named = any(name in ("sigma", "disp~(Intercept)") for name in checks.one_or_more(parm))
    every = [x for x in _parameters(model) if full or is_named or not _is_sigma(model, x.target)]
    every = [x._replace(label="sigma") if _is_sigma(model, x.target) else x for x in every]
    if method in ("profile", "uniroot"):
        wanted = [every[j] for j in _chosen(every, [x.name for x in every], parm)]
        ends = profile_ends(model.by_maximum_likelihood(), [x.target for x in wanted], level)
        scaled = [_unbounded(x.target, np.array(own)) for x, own in zip(wanted, ends, strict=True)]
        return Matrix(scaled, [x.name for x in wanted], headings, dtype=float)

    wanted = [every[j] for j in _chosen(every, _without_cond([x.label for x in every]), parm)]
    estimates = partial(_estimates, [x.target for x in wanted])
    if method == "boot":
        ends = bootstrap_ends(model, estimates, level, nsim, boot_type, seed)
    else:
        ends = [_wald_ends(model, x, level).tolist() for x in wanted]
    table = np.column_stack([np.reshape(ends, (-1, 2)), estimates(model)])
    return Matrix(table, _without_cond([x.label for x in wanted]), [*headings, "Estimate"])
