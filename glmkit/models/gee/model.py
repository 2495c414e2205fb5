"""A fit by estimating equations."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from glmkit.base.types import Array
from glmkit.data.results import PerRow
from glmkit.families.family import Family
from glmkit.formulas.deparse import deparse
from glmkit.formulas.syntax import Name
from glmkit.model.capabilities import Unpenalised
from glmkit.model.caveats import few_clusters
from glmkit.model.model import Conventions
from glmkit.model.parameters import Parameters
from glmkit.model.predictor import Predictor
from glmkit.models.methods import FamilyFields
from glmkit.printing.arrays import Matrix, RList, Vector
from glmkit.printing.numbers import format_number

SINGULAR_SANDWICH = (
    "The sandwich is singular, so some errors are too small, or zero. Merge any level that lies in "
    "one cluster, or use fewer terms."
)
NOT_CONVERGED = (
    "The estimating equations did not converge, so the estimates cannot be trusted. Try "
    'corstr="independence", or the family\'s default link.'
)


@dataclass(eq=False, repr=False, kw_only=True)
class Gee(FamilyFields, Unpenalised):
    """The result of `geeglm`. It has no likelihood, and its covariance is the sandwich.

    Examples
    --------
    >>> geeglm("resp ~ smoke", binomial, datasets.load("ohio"), id="id").clusters
    537
    """

    FIELDS = (
        *(
            "coefficients",
            "fitted_values",
            "linear_predictors",
            "y",
            "prior_weights",
            "df_residual",
        ),
        *("geese", "corstr", "clusters", "converged", "family", "formula", "call", "data", "model"),
    )
    title = "a fit by estimating equations"
    advice = "Test terms by anova(m) or anova(m1, m2), and compare fits by QIC(m)."
    has_distribution = False
    conventions = Conventions(
        residuals="pearson",
        nested_test="Chisq",
        marginal_test="Wald",
        means_note="Covariance estimate used: vbeta",
    )

    parameters: Parameters
    nobs: int
    family: Family
    root: Array  # F, where F F' is the sandwich
    corstr: str
    gamma: float  # the scale
    alpha: Mapping[str, float]
    clusters: int
    largest_cluster: int
    quasi_likelihood: float
    cic: float
    converged: bool
    is_singular: bool
    deviance: float = np.nan
    null_deviance: float = np.nan
    df_null: int = 0

    def __repr__(self) -> str:
        lines = [f"\nCall:\n{self.call}", "\nCoefficients:", repr(self.coefficients)]
        lines += [
            f"\nDegrees of Freedom: {self.nobs} Total (i.e. Null);  {self.df_residual} Residual\n"
        ]
        if self.fixes_scale:
            lines.append("Scale is fixed.")
        else:
            lines.append("Scale Link:                   identity")
            lines.append(f"Estimated Scale Parameters:  [1] {format_number(self.gamma)}")
        lines.append(f"\nCorrelation:  Structure = {self.corstr}  ")
        if self.alpha:
            lines[-1] += "  Link = identity"
            lines += ["Estimated Correlation Parameters:", repr(self.geese.alpha), ""]
        lines.append(
            f"Number of clusters:   {self.clusters}   Maximum cluster size: {self.largest_cluster}"
        )
        return "\n".join(lines) + "\n"

    @property
    def fixes_scale(self) -> bool:
        return bool(self.spec.settings.get("scale_fix"))

    @property
    def geese(self) -> RList:
        """The scale `gamma` and the correlations `alpha`, under geepack's names."""
        return RList(
            beta=self.coefficients,
            gamma=Vector([self.gamma], ["(Intercept)"]),
            alpha=Vector(dict(self.alpha), dtype=float),
            vbeta=Matrix(self.covariance()),
        )

    def covariance_root(self) -> Array:
        return self.root

    def covariance(self) -> Array:
        return self.root @ self.root.T

    def covariance_notes(self) -> list[str]:
        node = self.spec.source.extras["(id)"]
        found = few_clusters(
            {deparse(node).strip("`()") if isinstance(node, Name) else "id": self.clusters}
        )
        return [*found, SINGULAR_SANDWICH] if self.is_singular else found

    def counts(self) -> dict[str, float]:
        return super().counts() | {"clusters": self.clusters}

    def dispersion(self) -> float:
        return self.gamma

    @property
    def means_df(self) -> float:
        return self.df_residual

    @cached_property
    def predictor(self) -> Predictor:
        return Predictor.of_root(
            self.rows.info.layout,
            self.family,
            self.parameters.values,
            self.root / np.sqrt(self.gamma),
        )

    def residual_types(self) -> dict[str, PerRow]:
        return {name: own for name, own in super().residual_types().items() if name != "deviance"}
