"""Links that users write themselves."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from glmkit.base.calls import public
from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array
from glmkit.families.links import Link, as_link

_STEP = 1e-5  # in eta, for the second derivative
_PROBES = 2  # the engine asks about a level or a range with at most this many values


@dataclass(frozen=True, repr=False, kw_only=True)
class OwnLink(Link):
    title: str
    functions: tuple[Callable[[Array], Any], ...]  # R's linkfun, linkinv and mu.eta
    is_valid: Callable[[Array], Any] | None

    is_own = True

    @property
    def name(self) -> str:
        return self.title

    @cached_property
    def rows(self) -> int:
        """Functions that use a column give all its rows for a single value."""
        with np.errstate(all="ignore"):
            count = np.size(self.functions[1](np.array([0.5])))
        return count if count > 1 else 0

    def _applied(self, which: int, values: Array) -> Array:
        function = self.functions[which]
        flat = np.array(values, dtype=float).ravel()
        if not self.rows or len(flat) == self.rows:
            found = np.broadcast_to(np.asarray(function(flat), dtype=float), flat.shape).copy()
        elif len(flat) <= _PROBES:
            found = np.array([np.mean(function(np.full(self.rows, value))) for value in flat])
        else:
            raise GlmkitError(
                f"The link {self.title} has values for {self.rows:,} rows, and was given "
                f"{len(flat):,}. "
                "Its column must have just the rows used: drop incomplete rows and any subset "
                "first."
            )
        return found.reshape(np.shape(values))

    def valideta(self, eta: Any) -> bool:
        return self.is_valid is None or bool(np.all(self.is_valid(np.asarray(eta, dtype=float))))

    def predictor(self, mu: Array) -> Array:
        return self._applied(0, mu)

    def mean(self, eta: Array) -> Array:
        mu = self._applied(1, eta)
        return mu if np.size(eta) <= _PROBES or self.valideta(eta) else mu * np.nan

    def slope(self, eta: Array) -> Array:
        return self._applied(2, eta)

    def bend(self, eta: Array) -> Array:
        step = _STEP * np.maximum(1, np.abs(eta))
        return np.nan_to_num(
            (self.slope(eta + step) - self.slope(eta - step)) / (2 * step * self.slope(eta))
        )


@public
def make_link(
    link: str,
    linkfun: Callable[[Array], Any] | None = None,
    linkinv: Callable[[Array], Any] | None = None,
    mu_eta: Callable[[Array], Any] | None = None,
    valideta: Callable[[Array], Any] | None = None,
) -> Link:
    """A link by its name, or one of your own. Any family takes it as `link`.

    Parameters
    ----------
    link : str
        The name.
    linkfun, linkinv, mu_eta : function, optional
        eta from mu, mu from eta, and d mu / d eta. They get all the rows used, in order, so they
        may use a column; such a model then predicts only for as many rows.
    valideta : function, optional
        Whether an array of eta is allowed.

    Examples
    --------
    >>> make_link("logit").linkinv(0)
    0.5
    """
    if linkfun is None and linkinv is None and mu_eta is None:
        return replace(as_link(link), given=f'make.link("{link}")')
    if not (callable(linkfun) and callable(linkinv) and callable(mu_eta)):
        raise GlmkitError("A link of your own needs three functions: linkfun, linkinv and mu_eta.")
    spelling = "`" + str(link).replace("`", "'").replace("\\", "/") + "`"
    return OwnLink(
        given=spelling, title=str(link), functions=(linkfun, linkinv, mu_eta), is_valid=valideta
    )
