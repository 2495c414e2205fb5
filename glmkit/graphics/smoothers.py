"""ggplot2's smoothers, for plotnine's geom_smooth()."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from glmkit.base import checks
from glmkit.base.calls import public
from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array, Numbers
from glmkit.everyday.smoothing import loess_fit
from glmkit.exports import gam, glm, glm_nb, lm, predict
from glmkit.rbase.tails import quantile

_FITTERS: dict[str, Any] = {"lm": lm, "glm": glm, "glm_nb": glm_nb, "gam": gam}
_LOESS_BELOW = 1000  # rows


def _by_loess(data: pd.DataFrame, x: Array, upper: float, span: float, arguments: Any) -> Array:
    """The fit and its ends. There are none beyond the data."""
    weights = {"weights": data["weight"].to_numpy(float)} if "weight" in data else {}
    inside = (data["x"].min() <= x) & (x <= data["x"].max())
    seen = data["x"].to_numpy(float), data["y"].to_numpy(float)
    found = loess_fit(*seen, x[inside], True, **{"span": span, **weights, **arguments})
    margin = quantile(upper, found.df) * np.array(found.stderr)
    curves = np.full((3, len(x)), np.nan)
    curves[:, inside] = np.array(found.values) + np.outer([0, -1, 1], margin)
    return curves


def _by_model(model: Any, x: Array, upper: float, by_t: bool) -> Array:
    found = predict(model, {"x": x}, se_fit=True)
    margin = quantile(upper, model.df_residual if by_t else np.inf) * found.se_fit.to_numpy()
    means = model.predictor.link.mean(found.fit.to_numpy() + np.outer([0, -1, 1], margin))
    return np.array([means[0], means[1:].min(axis=0), means[1:].max(axis=0)])


@dataclass(frozen=True, eq=False)  # plotnine looks it up in a set
class Smoother:
    """What plotnine calls, once for each group."""

    method: str | None
    formula: str | None
    arguments: Mapping[str, Any]

    def __call__(
        self, data: pd.DataFrame, xseq: Numbers, params: Mapping[str, Any]
    ) -> pd.DataFrame:
        x = np.asarray(xseq, dtype=float)
        upper = checks.tail_areas(params.get("level", 0.95))[1]
        arguments = {**params.get("method_args", {}), **self.arguments}
        method = self.method or ("loess" if len(data) < _LOESS_BELOW else "gam")
        if method == "loess":
            curves = _by_loess(data, x, upper, params.get("span", 0.75), arguments)
        else:
            formula = self.formula or ('y ~ s(x, bs = "cr")' if method == "gam" else "y ~ x")
            usual = {"method": "REML"} if method == "gam" else {}
            usual |= {"weights": "weight"} if "weight" in data else {}
            model = _FITTERS[method](formula, data=data, **usual | arguments)
            curves = _by_model(model, x, upper, by_t=method == "lm")
        frame = pd.DataFrame({"x": x, "y": curves[0], "ymin": curves[1], "ymax": curves[2]})
        return frame if params.get("se", True) else frame[["x", "y"]]


@public
def smoother(method: Any = None, formula: str | None = None, **named: Any) -> Smoother:
    """A `method` for plotnine's `geom_smooth`, which gives ggplot2's curve and band.

    Parameters
    ----------
    method : {lm, glm, glm_nb, gam, "loess"}, or its name, optional
        By default loess or, from 1,000 rows, a `gam`. Loess needs ``glmkit[loess]``.
    formula : str, optional
        In `x` and `y`. By default ``"y ~ x"``, and for a `gam` a cubic spline.
    **named
        For the fit, such as `family`.

    Examples
    --------
    >>> line = smoother(lm)
    >>> line(data_frame(x=[1, 2, 3], y=[2, 4, 6]), [4], {"se": False}).round(1)
         x    y
    0  4.0  8.0
    """
    if method is not None:
        given = str(getattr(method, "__name__", method)).replace(".", "_")
        method = checks.choice("method", given, [*_FITTERS, "loess"])
    is_plain = formula is None or formula.replace(" ", "") == "y~x"
    if method in (None, "loess") and not is_plain:
        raise GlmkitError(f"Loess takes no formula such as {formula!r}. Name a method, such as lm.")
    return Smoother(method, None if method is None else formula, named)
