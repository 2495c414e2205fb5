"""Log probabilities with two derivatives in each linear predictor, and how they combine."""

from __future__ import annotations

import itertools
from functools import reduce

import numpy as np

from glmkit.base.merging import merge
from glmkit.base.types import Array
from glmkit.families.counts import ZERO, LogChance
from glmkit.families.links import Link


def added(*terms: LogChance) -> LogChance:
    return LogChance._make(reduce(merge, terms))


def times(factor: Array | float, chance: LogChance) -> LogChance:
    """A multiple. A row whose factor is zero gives zero, whatever its values."""
    is_plain = np.all(factor)

    def product(values: Array) -> Array:
        return factor * values if is_plain else np.where(factor, factor * values, 0)

    scores = {key: product(x) for key, x in chance.scores.items()}
    weights = {pair: product(x) for pair, x in chance.weights.items()}
    return LogChance(product(chance.value), scores, weights)


def through(chance: LogChance, equation: int, first: Array, second: Array) -> LogChance:
    """By the chain rule, where one equation's parameter has these derivatives in its predictor."""
    weights = {pair: w * first ** pair.count(equation) for pair, w in chance.weights.items()}
    weights[equation, equation] = weights[equation, equation] - chance.scores[equation] * second
    scores = chance.scores | {equation: chance.scores[equation] * first}
    return LogChance(chance.value, scores, weights)


def either_way(link: Link, eta: Array, equation: int = ZERO) -> tuple[LogChance, LogChance]:
    """log pi and log(1 - pi)."""
    lower, upper, density = link.log_tails(eta)
    bend = link.bend(eta)
    yes, no = (
        LogChance(value, {equation: score}, {(equation, equation): score * (score - bend)})
        for value, score in ((lower, np.exp(density - lower)), (upper, -np.exp(density - upper)))
    )
    return yes, no


def binary(link: Link, eta: Array, is_event: Array) -> LogChance:
    yes, no = either_way(link, eta)
    score = np.where(is_event, yes.scores[ZERO], no.scores[ZERO])
    weight = np.where(is_event, yes.weights[ZERO, ZERO], no.weights[ZERO, ZERO])
    return LogChance(np.where(is_event, yes.value, no.value), {ZERO: score}, {(ZERO, ZERO): weight})


def inflated(link: Link, eta: Array, own: LogChance, is_zero: Array) -> LogChance:
    """pi [y = 0] + (1 - pi) f(y). For l = log(exp(A) + exp(B)), with shares a and b of that sum,

    l' = a A' + b B',   l'' = a A'' + b B'' + a b (A' - B')(A' - B')^T.
    """
    extra, rest = either_way(link, eta)
    counted = added(rest, own)
    log_extra = np.where(is_zero, extra.value, -np.inf)
    value = np.logaddexp(log_extra, counted.value)
    a, b = np.exp(log_extra - value), np.exp(counted.value - value)
    gaps = {k: extra.scores.get(k, 0.0) - score for k, score in counted.scores.items()}
    scores = {k: a * extra.scores.get(k, 0.0) + b * score for k, score in counted.scores.items()}
    weights = {}
    for pair in itertools.combinations_with_replacement(sorted(scores), 2):
        mixed = a * extra.weights.get(pair, 0.0) + b * counted.weights.get(pair, 0.0)
        weights[pair] = mixed - a * b * gaps[pair[0]] * gaps[pair[1]]
    return LogChance(value, scores, weights)


def truncated(own: LogChance, zero: LogChance) -> LogChance:
    """Given y > 0. With g = log f(0) and odds q = f(0) / (1 - f(0)), that adds -log(1 - exp(g)),

    whose derivatives are q g' and q g'' + q (1 + q) g' g'^T.
    """
    odds = 1 / np.expm1(-zero.value)
    scores = {k: own.scores[k] + odds * g for k, g in zero.scores.items()}
    weights = {}
    for (j, k), w in zero.weights.items():
        product = (odds * zero.scores[j]) * ((1 + odds) * zero.scores[k])
        weights[j, k] = own.weights[j, k] + odds * w - product
    return LogChance(own.value - np.log(-np.expm1(zero.value)), scores, weights)
