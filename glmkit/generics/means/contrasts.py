"""Contrasts among means, and the same means on another scale."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from glmkit.base import checks
from glmkit.base.calls import public
from glmkit.base.errors import GlmkitError, listing, quoted
from glmkit.base.keywords import passes_on
from glmkit.base.types import Array
from glmkit.families.links import LINKS
from glmkit.formulas.values import parsed_number
from glmkit.generics.means.layout import groups_of
from glmkit.generics.means.result import SHOWING, Means, MeansList, Scale
from glmkit.printing.numbers import label_of
from glmkit.rbase.arguments import numeric

_DEFAULT_ADJUSTMENT = {
    "pairwise": "tukey",
    "revpairwise": "tukey",
    "tukey": "tukey",
    "trt.vs.ctrl": "dunnett",
    "trt.vs.ctrl1": "dunnett",
    "dunnett": "dunnett",
    "poly": "none",
    "eff": "fdr",
    "consec": "mvt",
}
_DEGREES = ("linear", "quadratic", "cubic", "quartic", "degree 5", "degree 6")
_OTHER_LOGS = ("log2", "log10")
_RATIOS = {"log": ("log", "ratio"), "logit": ("log odds ratio", "odds.ratio")}


def _level_names(labels: pd.DataFrame) -> list[str]:
    """Numbers follow their variable's name, and a level with an arithmetic sign is bracketed."""
    columns = []
    for name, column in labels.items():
        texts = list(map(label_of, column))
        are_numbers = not np.isnan(list(map(parsed_number, texts))).any()
        columns.append([str(name) * are_numbers + text for text in texts])
    joined = map(" ".join, zip(*columns, strict=True))
    return [f"({text})" if set(text) & set("+-*/") else text for text in joined]


def _whole_polynomials(size: int) -> Iterator[list[int]]:
    """The textbook's orthogonal polynomials, by their recurrence in exact fractions."""
    x = [Fraction(2 * k + 1 - size, 2) for k in range(size)]
    before, current = [Fraction(1)] * size, x
    for n in range(1, size):
        whole = [int(value * math.lcm(*(v.denominator for v in current))) for value in current]
        yield [value // math.gcd(*whole) for value in whole]
        ratio = Fraction(n * n * (size * size - n * n), 4 * (4 * n * n - 1))
        before, current = (
            current,
            [a * b - ratio * c for a, b, c in zip(x, current, before, strict=True)],
        )


def _control(ref: Any, labels: pd.DataFrame) -> int:
    levels = [" ".join(map(label_of, row)) for row in labels.itertuples(index=False)]
    if ref is not None and label_of(ref) not in levels:
        raise GlmkitError(f"'ref' must be one of the levels {quoted(levels, 12)}, not {ref!r}.")
    return 0 if ref is None else levels.index(label_of(ref))


def _multipliers(method: Any, labels: pd.DataFrame, ref: Any) -> dict[str, Array]:
    names, k = _level_names(labels), len(labels)
    if isinstance(method, Mapping):
        given = {str(name): numeric(values, str(name)) for name, values in method.items()}
        if not given or any(len(values) != k for values in given.values()):
            raise GlmkitError(
                f"Each contrast needs {k} coefficients, one for each of {listing(names)}."
            )
        return given
    if k < 2:
        raise GlmkitError("There is only one mean in each group, so nothing to contrast.")
    unit = np.eye(k)
    if method == "poly":
        return {
            name: np.array(row, float)
            for name, row in zip(_DEGREES, _whole_polynomials(k), strict=False)
        }
    if method == "eff":
        return {f"{name} effect": unit[i] - 1 / k for i, name in enumerate(names)}
    control = _control(ref, labels)
    pairs = {
        "pairwise": itertools.combinations(range(k), 2),
        "tukey": itertools.combinations(range(k), 2),
        "revpairwise": ((i, j) for i in range(k) for j in range(i)),
        "consec": ((i, i - 1) for i in range(1, k)),
    }.get(method, ((i, control) for i in range(k) if i != control))
    return {f"{names[i]} - {names[j]}": unit[i] - unit[j] for i, j in pairs}


def _within_groups(
    means: Means, method: Any, by: Sequence[str], ref: Any, heading: str
) -> tuple[Means, Any]:
    own = [name for name in means._labels if name not in by]
    blocks, labels = [], []
    for rows in groups_of(means._labels, by):
        multipliers = _multipliers(method, means._labels.iloc[rows][own], ref)
        picking = sparse.csr_array(
            (np.ones(len(rows)), (np.arange(len(rows)), rows)), (len(rows), len(means._labels))
        )
        blocks.append(sparse.csr_array(np.array(list(multipliers.values()))) @ picking)
        group = means._labels.iloc[np.repeat(rows[0], len(multipliers))][list(by)]
        labels.append(group.assign(**{heading: list(multipliers)})[[heading, *by]])
    matrix = sparse.vstack(
        blocks
    )  # sparse, so that a mean that is not used cannot spoil a contrast
    changes: dict[str, Any] = {
        "_values": matrix @ means._values,
        "_gradients": matrix @ means._gradients,
    }
    return replace(means, _labels=pd.concat(labels, ignore_index=True), **changes), matrix


def _scale_of_contrasts(means: Means, sum_to_zero: bool) -> dict[str, Any]:
    """Differences of logs are logs of ratios. Other differences cannot be back-transformed."""
    scale = means._scale
    if scale is None or (sum_to_zero and (means._are_contrasts or scale.title in _OTHER_LOGS)):
        return {}
    if sum_to_zero and scale.link.name in _RATIOS:
        return {"_scale": Scale(LINKS["log"], *_RATIOS[scale.link.name])}
    note = (
        f"Note: contrasts are still on the {scale.title} scale. Consider using\n"
        "      regrid() if you want contrasts of back-transformed estimates."
    )
    return {"_scale": None, "_notes": (*means._notes, note)}


def means_of(given: Any, function: str) -> Means:
    means = given._first if isinstance(given, MeansList) else given
    if not isinstance(means, Means):
        raise GlmkitError(
            f"{function}() takes the result of emmeans(), not a {type(given).__name__}."
        )
    return means


@public
@passes_on(SHOWING)
def contrast(
    x: Any,
    method: Any = "eff",
    simple: Any = None,
    ref: Any = None,
    interaction: Any = None,
    **choices: Any,
) -> Means:
    """Contrasts among marginal means, within each group.

    Parameters
    ----------
    x : the result of `emmeans`
    method : str or dict
        "pairwise", "revpairwise", "trt.vs.ctrl", "poly", "eff", "consec", or named coefficients.
    simple : str or list of str, optional
        The factors to contrast; all others make the groups.
    ref : level, optional
        The control, by default the first.
    interaction : str, optional
        A method to apply to each factor in turn, which gives contrasts of contrasts.
    **choices
        `type`, `infer`, `level`, `adjust`, `null` and `by`, as `summary` of the result takes them.

    Examples
    --------
    >>> e = emmeans(lm("breaks ~ tension", datasets.load("warpbreaks")), "~ tension")
    >>> contrast(e, "trt.vs.ctrl", ref="M").to_frame()["contrast"].tolist()
    ['L - M', 'H - M']
    """
    means = means_of(x, "contrast")
    by = means.variables(choices.pop("by"), "by") if "by" in choices else means._by
    if simple is not None:
        by = tuple(name for name in means._labels if name not in means.variables(simple, "simple"))
    method = interaction if isinstance(interaction, str) else method
    if not isinstance(method, Mapping):
        method = checks.choice("method", str(method).replace("_", "."), list(_DEFAULT_ADJUSTMENT))
    if interaction:
        result = means
        own = [name for name in means._labels if name not in by]
        for name in reversed(own):
            others = [other for other in result._labels if other != name]
            result, matrix = _within_groups(result, method, others, ref, f"{name}_{method}")
    else:
        result, matrix = _within_groups(
            means, method, by, ref, "contrast1" if "contrast" in by else "contrast"
        )
    is_named = isinstance(method, str) and not interaction
    adjust = choices.pop("adjust", None) or (_DEFAULT_ADJUSTMENT[method] if is_named else "none")
    changes = _scale_of_contrasts(means, bool(np.allclose(matrix.sum(axis=1), 0)))
    changes |= {
        "_by": by,
        "_pairs_by": by if is_named and _DEFAULT_ADJUSTMENT[method] == "tukey" else None,
    }
    changes |= {"_name": "estimate", "_are_contrasts": True, "_infer": (False, True), "_null": 0.0}
    return replace(result, **changes).showing(adjust=adjust, **choices)


@public
@passes_on((*SHOWING, "simple", "interaction"))
def pairs(x: Any, reverse: bool = False, **choices: Any) -> Means:
    """All pairwise differences of marginal means, with Tukey's adjustment.

    Parameters
    ----------
    x : the result of `emmeans`
    reverse : bool
        Whether to take each later level less the earlier.
    **choices
        As in `contrast`.

    Examples
    --------
    >>> e = emmeans(lm("breaks ~ wool", datasets.load("warpbreaks")), "~ wool")
    >>> pairs(e)
     contrast estimate   SE df t.ratio p.value
     A - B        5.78 3.54 52   1.634  0.1084
    """
    return contrast(means_of(x, "pairs"), "revpairwise" if reverse else "pairwise", **choices)


@public
@passes_on(SHOWING)
def regrid(x: Any, transform: str = "response", **choices: Any) -> Means:
    """Put means on another scale, so that their contrasts are differences or ratios of responses.

    Parameters
    ----------
    x : the result of `emmeans`
    transform : {"response", "log"}
    **choices
        `type`, `infer`, `level`, `adjust`, `null` and `by`, as `summary` of the result takes them.

    Examples
    --------
    >>> e = emmeans(glm("low ~ smoke", binomial, datasets.load("birthwt")), "~ smoke")
    >>> regrid(e).to_frame()["prob"].round(3).tolist()
    [0.252, 0.405]
    """
    given = means_of(x, "regrid")
    means = given.showing(type="response")
    to_log = checks.choice("transform", transform, ("response", "log")) == "log"
    eta, errors = means.resolved()
    slopes = means.back.link.slope(eta) if means.back else np.ones(len(eta))
    values = means._shown(eta)
    gradients = np.where(np.isnan(errors), np.nan, slopes)[:, None] * means._gradients
    scale = Scale(LINKS["log"], "log", means.heading) if to_log else None
    if to_log:
        values, gradients = np.log(values), gradients / values[:, None]
    changed = replace(
        means, _values=values, _gradients=gradients, _name=means.heading, _scale=scale
    )
    return changed.showing(**{"type": given._type} | choices)
