"""Contrasts among means, and the same means on another scale."""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from glmkit.base import checks
from glmkit.base.calls import generic, public
from glmkit.base.errors import GlmkitError, quoted
from glmkit.base.keywords import passes_on
from glmkit.base.types import Names
from glmkit.families.links import LINKS
from glmkit.generics.means.layout import groups_of
from glmkit.generics.means.methods import (
    METHODS,
    MOST_CONTRASTS,
    method_of_contrast,
    multipliers,
    takes_control,
)
from glmkit.generics.means.result import SHOWING, Means, MeansList, Scale

_OTHER_LOGS = ("log2", "log10")
_RATIOS = {"log": ("log", "ratio"), "logit": ("log odds ratio", "odds.ratio")}


def _within_groups(
    means: Means, method: Any, by: Sequence[str], ref: Any, heading: str
) -> tuple[Means, bool]:
    """The contrasts, and whether each one's multipliers sum to zero."""
    own = [name for name in means._labels if name not in by]
    names_numbers = heading.startswith("contrast")  # else the heading names their variable
    unit = sparse.eye_array(len(means._labels), format="csr")
    blocks, labels = [], []
    groups = list(groups_of(means._labels, by))
    for rows in groups:
        names, matrix = multipliers(method, means._labels.iloc[rows][own], ref, names_numbers)
        if len(names) * len(groups) > MOST_CONTRASTS:
            raise GlmkitError(
                f"That is about {len(names) * len(groups):,} contrasts, and the most is "
                f'{MOST_CONTRASTS:,}. Choose some levels by at=, or use "trt.vs.ctrl".'
            )
        blocks.append(matrix @ unit[rows])
        group = means._labels.iloc[np.repeat(rows[0], len(names))][list(by)]
        labels.append(group.assign(**{heading: names})[[heading, *by]])
    matrix = sparse.vstack(blocks, format="csr")
    combined = means.combined(matrix, pd.concat(labels, ignore_index=True))
    combined = replace(combined, _differences=(*means._differences, heading))
    return combined, bool(np.allclose(matrix.sum(axis=1), 0))


def _method_of_each(interaction: Any, method: Any, factors: list[str]) -> dict[str, Any]:
    """Methods by the factors' names, or in their order and recycled."""
    if isinstance(interaction, Mapping):
        if set(interaction) != set(factors):
            raise GlmkitError(
                f"'interaction' needs a method for each of {quoted(factors)}, and names "
                f"{quoted(interaction)}."
            )
        given = [interaction[name] for name in factors]
    else:
        given = [method] if interaction is True else checks.one_or_more(interaction)
    if len(given) > len(factors):
        raise GlmkitError(f"'interaction' has {len(given)} methods for {quoted(factors)}.")
    return dict(zip(factors, map(method_of_contrast, itertools.cycle(given)), strict=False))


def _of_each_factor(means: Means, methods: Mapping[str, Any], ref: Any) -> tuple[Means, bool]:
    sum_to_zero = False
    for name, method in reversed(list(methods.items())):
        others = [other for other in means._labels if other != name]
        heading = f"{name}_{method if isinstance(method, str) else 'custom'}"
        means, is_balanced = _within_groups(means, method, others, ref, heading)
        sum_to_zero |= is_balanced
    return means, sum_to_zero


def _scale_of_contrasts(means: Means, sum_to_zero: bool) -> dict[str, Any]:
    """Differences of logs are logs of ratios. Other differences cannot be back-transformed."""
    scale = means._scale
    if scale is None or (sum_to_zero and means._differences):
        return {}
    if sum_to_zero and scale.title in _OTHER_LOGS:
        return {"_scale": replace(scale, response="ratio")}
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
    simple: Names | None = None,
    ref: Any = None,
    interaction: Any = None,
    **choices: Any,
) -> Any:
    """Contrasts among marginal means, within each group.

    Parameters
    ----------
    x : the result of `emmeans`
    method : str or dict
        "pairwise", "revpairwise", "trt.vs.ctrl", "poly", "eff", "consec", or named coefficients.
    simple : str or list of str, optional
        The factors to contrast; all others make the groups. "each" takes every factor in turn.
    ref : str, int or list, optional
        The control of "trt.vs.ctrl", by name or by position from 0; by default the first. Several
        are averaged.
    interaction : str, list or dict, optional
        A method to apply to each factor in turn, which gives contrasts of contrasts. A list has
        one for each factor, in order, and a dict by name.
    **choices
        `type`, `infer`, `level`, `adjust`, `null` and `by`, as `summary` of the result takes them.

    Examples
    --------
    >>> e = emmeans(lm("breaks ~ tension", datasets.load("warpbreaks")), "~ tension")
    >>> contrast(e, "trt.vs.ctrl", ref="M").to_frame()["contrast"].tolist()
    ['L - M', 'H - M']
    """
    means = means_of(x, "contrast")
    if simple == "each" and "each" not in means._labels:
        each = partial(contrast, means, method, ref=ref, interaction=interaction, **choices)
        return MeansList(**{f"simple contrasts for {x}": each(simple=x) for x in means._labels})
    by = means.variables(choices.pop("by"), "by") if "by" in choices else means._by
    if simple is not None:
        by = tuple(name for name in means._labels if name not in means.variables(simple, "simple"))
    if interaction:
        methods = _method_of_each(interaction, method, [x for x in means._labels if x not in by])
        result, sum_to_zero = _of_each_factor(means, methods, ref)
        used, usual = list(methods.values()), "none"
    else:
        method = method_of_contrast(method)
        heading = "contrast1" if "contrast" in by else "contrast"
        result, sum_to_zero = _within_groups(means, method, by, ref, heading)
        used, usual = [method], METHODS[method].adjustment if isinstance(method, str) else "none"
    if ref is not None and not any(map(takes_control, used)):
        raise GlmkitError("'ref' is the control of method=\"trt.vs.ctrl\". Give that, or no ref.")
    result = replace(
        result,
        **_scale_of_contrasts(means, sum_to_zero),
        _by=by,
        _pairs_by=by if usual == "tukey" else None,
        _name="estimate",
        _infer=(False, True),
        _null=0.0,
        _side=0,
    )
    return result.showing(adjust=choices.pop("adjust", None) or usual, **choices)


@generic
@passes_on((*SHOWING, "simple", "interaction"))
def pairs(x: Any, reverse: bool = False, **choices: Any) -> Any:
    """All pairwise differences of marginal means, with Tukey's adjustment.

    Of a data frame it draws a matrix of scatterplots, with R's graphical arguments.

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
    means = given.showing(type="response").written_out()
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
