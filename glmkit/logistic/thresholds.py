"""pROC's area and coordinates, and Brier's score."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from glmkit.base import checks
from glmkit.base.calls import public
from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array, Data
from glmkit.logistic.classification import Roc, roc
from glmkit.logistic.trials import Tally, tally
from glmkit.printing.arrays import RFrame
from glmkit.printing.numbers import format_number, signif
from glmkit.printing.options import fewer_digits
from glmkit.rbase.arguments import numeric
from glmkit.rbase.frames import numbered


class Area(float):
    """A number that prints as pROC's."""

    def __repr__(self) -> str:
        return f"Area under the curve: {format_number(signif(self, fewer_digits(3)))}"

    __str__ = float.__repr__


@public
def auc(y: Any, p: Any = None) -> float:
    """The area under a ROC curve.

    Parameters
    ----------
    y, p
        The result of `roc`, or what `roc` takes.

    Examples
    --------
    >>> auc([0, 0, 1, 1], [1, 3, 2, 4])
    Area under the curve: 0.75
    """
    return Area((y if isinstance(y, Roc) else roc(y, p)).auc)


def _measures(trials: Tally, thresholds: Array) -> dict[str, Array]:
    missed, rejected = trials.below()
    places = np.searchsorted(trials.scores, thresholds)
    fn, tn = missed[places], rejected[places]
    tp, fp = missed[-1] - fn, rejected[-1] - tn
    rates = {
        "specificity": tn / (tn + fp),
        "sensitivity": tp / (tp + fn),
        "accuracy": (tp + tn) / trials.trials.sum(),
    }
    rates |= {"ppv": tp / (tp + fp), "npv": tn / (tn + fn)}
    return {"threshold": thresholds, **rates, "tp": tp, "tn": tn, "fp": fp, "fn": fn}


@public
def coords(
    roc: Roc,
    x: Any = "all",
    ret: Any = ("threshold", "specificity", "sensitivity"),
    best_method: str = "youden",
) -> pd.DataFrame:
    """Points of a ROC curve. A score at the threshold is positive.

    Parameters
    ----------
    roc : the result of `roc`
    x : "all", "best", or thresholds
    ret : list of str
        Also "accuracy", "ppv", "npv", "tp", "tn", "fp" and "fn".
    best_method : {"youden", "closest.topleft"}
        All ties are listed.

    Examples
    --------
    >>> coords(roc([0, 0, 1, 1], [1, 2, 3, 4]), "best")
      threshold specificity sensitivity
    1       2.5           1           1
    """
    if not isinstance(roc, Roc):
        raise GlmkitError(f"coords() takes the result of roc(), not a {type(roc).__name__}.")
    table = pd.DataFrame(
        _measures(roc._trials, roc.thresholds if isinstance(x, str) else numeric(x, "x"))
    )
    if isinstance(x, str) and checks.choice("x", x, ("all", "best")) == "best":
        is_youden = (
            checks.choice("best_method", best_method, ("youden", "closest.topleft")) == "youden"
        )
        loss = ((1 - table[["specificity", "sensitivity"]]) ** (1 if is_youden else 2)).sum(axis=1)
        table = table[np.isclose(loss, loss.min(), rtol=1e-12, atol=0)]
    names = [
        checks.choice("ret", name, list(table)) for name in ([ret] if isinstance(ret, str) else ret)
    ]
    return RFrame(table[names].set_axis(numbered(len(table))))


@public
def brier_score(y: Any, p: Any = None, newdata: Data | None = None) -> float:
    """The mean of (y - p)^2 over the single trials.

    Parameters
    ----------
    y, p, newdata
        A binomial model, perhaps with other rows; or outcomes and probabilities.

    Examples
    --------
    >>> brier_score([0, 1], [0.5, 0.5])
    0.25
    """
    trials = tally(y, p, "brier_score()", newdata)
    trials.require_probabilities()
    squares = trials.successes @ (1 - trials.scores) ** 2 + trials.failures @ trials.scores**2
    return float(squares / trials.trials.sum())
