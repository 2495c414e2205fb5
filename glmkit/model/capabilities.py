"""What a kind of model may opt into, by inheriting it. Generic functions `require` these."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Collection, Hashable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np

from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array
from glmkit.data.results import PerRow
from glmkit.data.rows import AbsentRows, ModelRows
from glmkit.draws.stream import Stream
from glmkit.engine.block import Block
from glmkit.families.family import Family
from glmkit.model.formula_model import EquationLabel, FromFormula
from glmkit.model.freedom import Freedom
from glmkit.model.model import Model, refusal
from glmkit.model.predictor import RESIDUAL_TYPES, Predictor, Residuals
from glmkit.model.quantity import Equations, OfPredictor, Quantity
from glmkit.model.submodels import Changes, Profile, Refitter
from glmkit.printing.numbers import format_number
from glmkit.printing.reports import AnovaTable

# Which groups a result speaks of, where a model has random effects.
AS_ESTIMATED = "as estimated"
TYPICAL = "zero (a typical group)"
AVERAGED = "averaged over the population"


class LogLik(float):
    """A log likelihood that prints as in R, with its `df` and `nobs`.

    Examples
    --------
    >>> logLik(lm("Volume ~ Girth", datasets.load("trees"))).df
    3
    """

    df: float
    nobs: int

    @classmethod
    def of(cls, value: float, df: float, nobs: int) -> LogLik:
        made = cls(value)
        made.df, made.nobs = df, nobs
        return made

    def __repr__(self) -> str:
        return f"'log Lik.' {format_number(self)} (df={format_number(self.df)})"


class Likelihood(Model):
    supplies = "a maximised likelihood"
    is_conditional: ClassVar[bool] = False  # on the totals of matched sets

    @abstractmethod
    def log_likelihood(self) -> LogLik:
        """NaN for a quasi-likelihood, as in R."""

    @property
    def likelihood_of(self) -> Hashable:
        """Two likelihoods make a ratio only if this is equal."""
        return None

    def selection_criterion(self, k: float, scale: float = 0) -> tuple[float, float]:
        """The equivalent degrees of freedom, and the criterion that step() minimises."""
        value = self.log_likelihood()
        return value.df, k * value.df - 2 * value


class Predicts(FromFormula):
    """One or more linear predictors decide each row's distribution."""

    supplies = "predictions"
    types: ClassVar[tuple[str, ...]] = ("response",)  # of predict(); the first is its default
    modes: ClassVar[tuple[str, ...]] = ("response",)  # the same for emmeans()

    @abstractmethod
    def quantity(self, name: str) -> Quantity:
        """One of the `types` or `modes`. "response" is the mean, or the probabilities."""

    def quantity_at(self, name: str, at: Any) -> Quantity:
        """One whose outcomes the user chooses, such as some counts or some quantiles."""
        raise GlmkitError(f"type={name!r} of {self.title} has no use for 'at'.")

    def variances_of(self, quantity: Quantity, root: Array | None = None) -> PerRow:
        """Rows by outcomes, under the covariance F F' or, with no `root`, the model's own."""
        return partial(quantity.variances, self.covariance_root() if root is None else root)

    def observed(self, block: Block) -> Array:
        """Rows by outcomes: what the "response" is the mean of."""
        return block.y[:, None]

    def response_residuals(self, block: Block) -> Array:
        return self.observed(block) - self.quantity("response").values(block)

    def residual_types(self) -> dict[str, PerRow]:
        """Each type of residual. Its values are a vector, or rows by outcomes."""
        return {"response": self.response_residuals}

    def by_outcome(
        self, evaluate: Callable[..., Any], per_row: PerRow, levels: Sequence[str]
    ) -> Any:
        """Rows by outcomes as the user gets them: a vector, where there are no `levels`."""
        return evaluate(per_row, levels) if levels else evaluate(partial(last_column, per_row))

    @property
    def means_df(self) -> float:
        """The degrees of freedom that emmeans gives this kind."""
        return np.inf

    def variables_of(self, mode: str) -> Collection[str] | None:
        """The predictors on which one of the `modes` depends, if that is not all of them."""
        return None

    def freedom(self, method: str | None = None) -> Freedom:
        """The degrees of freedom of its means, by one of emmeans' `lmer_df` methods if any."""
        if method is not None:
            raise GlmkitError("lmer_df is only for a fit of lmer(). Leave it out.")
        return Freedom(self.means_df)

    @property
    def models_proportion(self) -> bool:
        """Whether the mean is a probability or a share, and so has odds."""
        return False

    @property
    def counts_trials(self) -> bool:
        """Whether the response is the share of successes among the prior weights."""
        return False

    def counts(self) -> dict[str, float]:
        found, totals = super().counts(), self.totals
        has_rate = self.models_counts and self.rows.info.has_offset
        if not (totals and (self.counts_trials or has_rate)):
            return found
        if totals.weight != found["nobs"]:  # which the events are among
            found["total weight" if self.rows.info.has_weights else "trials"] = totals.weight
        found["events"] = totals.response
        return found | ({"exposure": totals.exposure} if self.has_exposure else {})

    @property
    def models_counts(self) -> bool:
        return False

    @property
    def has_exposure(self) -> bool:
        """Whether exp(offset) multiplies the mean."""
        is_log = self.equation_labels[0].link == "log"
        return is_log and self.rows.info.has_offset and not self.models_proportion

    def exposure_notes(self, offset: float | None) -> list[str]:
        """For a result that holds the offset at one value."""
        if offset is None or not self.rows.info.has_offset:
            return []
        if self.has_exposure:
            exposure = format_number(float(np.exp(offset)), 4)
            return [f"The values are for an exposure of {exposure}."]
        return [f"The values are for an offset, or exposure, of {format_number(offset, 4)}."]

    @property
    def fitted_model(self) -> Predicts:
        """The fit itself, of which this may be only a way to predict."""
        return self

    @property
    def has_group_effects(self) -> bool:
        return False

    @property
    def columns_of_groups(self) -> set[str]:
        """Those that act only through group effects, whose errors the covariance leaves out."""
        return set()

    def typical(self) -> Self:
        """The model as it predicts on a grid: with any random effects of groups at zero."""
        return self

    def population(self) -> Predicts:
        """The model as it is compared with data: averaged over any random effects, if it can be."""
        return self.typical()

    def for_groups(self, re_form: Any = None, marginal: bool = False) -> Predicts:
        """The model as it predicts with some of its random terms, or averaged over them all."""
        if re_form is None and not marginal:
            return self
        raise refusal(self, RandomEffects.supplies, "marginal=True" if marginal else "re_form")

    @property
    def groups_meant(self) -> str:
        """What its predictions take any random effects to be."""
        return AS_ESTIMATED if self.has_group_effects else ""

    @property
    def groups_note(self) -> str:
        """The last line of a report."""
        return self.groups_meant and f"Random effects: {self.groups_meant}"


class IndependentRows(Predicts):
    """No effect was fitted to a few rows alone, so a row's fit can be judged by its outcome."""

    supplies = "independent rows"

    @classmethod
    def is_held_by(cls, model: object) -> bool:
        return isinstance(model, cls) and not model.has_group_effects


class Unpenalised(FromFormula):
    """Each column costs a whole degree of freedom, and its coefficient has a meaning of its own."""

    supplies = "unpenalised coefficients"


class OnePredictor(Predicts):
    """The mean is the inverse link of one linear predictor."""

    supplies = "one linear predictor"
    types = ("link", "response")
    modes = ("link",)

    @property
    @abstractmethod
    def predictor(self) -> Predictor: ...

    def dispersion(self) -> float:
        return 1.0

    @property
    def equation_labels(self) -> list[EquationLabel]:
        return [EquationLabel(link=self.predictor.link.name)]

    def quantity(self, name: str) -> OfPredictor:
        mean = OfPredictor(self.predictor, self.parameters.values, band_link=self.predictor.link)
        return mean if name == "response" else mean.on_band_scale()

    def variances_of(self, quantity: Quantity, root: Array | None = None) -> PerRow:
        """Of the linear predictor, by a quadratic form that never builds the design."""
        assert quantity.is_linear
        if root is None and not self.robust:
            return partial(self.predictor.variances, self.dispersion())
        root = self.covariance_root() if root is None else root
        raw = replace(self.predictor, centred=False, factor=root, raw_factor=root)
        return partial(raw.variances, 1.0)

    def term_masks(self) -> dict[str, Array]:
        """The columns of each term that type="terms" shows."""
        labels = self.terms.labels
        return {label: self.design.assign == term for term, label in enumerate(labels, 1)}


def last_column(per_row: PerRow, block: Block) -> Array:
    values = per_row(block)
    return values[:, -1] if values.ndim > 1 else values


class PredictsResponses(OnePredictor):
    """A new response is the prediction plus a normal error of variance dispersion / weight."""

    supplies = "normal errors fitted by least squares"

    deviance: float  # the residual sum of squares


class HasFamily(OnePredictor):
    supplies = "a family"

    # Else the family gives only a mean and a variance, whatever its name.
    has_distribution: ClassVar[bool] = True

    family: Family
    deviance: float
    null_deviance: float
    df_null: int

    @property
    def means_df(self) -> float:
        """emmeans takes t only for the normal and the gamma."""
        return float(self.df_residual) if self.family.family in ("gaussian", "Gamma") else np.inf

    @property
    def row_residuals(self) -> Residuals:
        return Residuals(self.predictor, self.family)

    @property
    def models_proportion(self) -> bool:
        return self.family.models_proportion

    @property
    def counts_trials(self) -> bool:
        return self.family.models_proportion

    @property
    def models_counts(self) -> bool:
        return self.family.family.lower().startswith(("poisson", "quasipoisson", "negative bin"))

    def residual_types(self) -> dict[str, PerRow]:
        return {name: getattr(self.row_residuals, name) for name in RESIDUAL_TYPES}

    @property
    @abstractmethod
    def working_weights(self) -> PerRow:
        """The W of the information X'WX."""


class Scores(FromFormula):
    supplies = "scores that sum to zero"

    @abstractmethod
    def parameter_scores(self, block: Block) -> Array:
        """Rows by parameters: the gradient of each row's weighted log likelihood."""


class Leverage(HasFamily, Scores):
    """The last step of the fit is a weighted regression, which shows what each row does.

    Row i's score is u_i x_i over the dispersion, and the bread is the predictor's F F'.
    """

    supplies = "the leverages of maximum likelihood"

    @property
    @abstractmethod
    def row_scores(self) -> PerRow:
        """u."""

    def parameter_scores(self, block: Block) -> Array:
        return (block.matrix() * self.row_scores(block)).T / self.dispersion()


def can_profile(model: Model) -> bool:
    """Whether its usual intervals are profiles, and it still has the rows that they need."""
    has_rows = isinstance(model, FromFormula) and not isinstance(model.rows, AbsentRows)
    return isinstance(model, Profiles) and has_rows and not model.robust


class OfCounts(Predicts):
    supplies = "a distribution of counts"

    @property
    def models_counts(self) -> bool:
        """For a kind with other families too."""
        return True

    @classmethod
    def is_held_by(cls, model: object) -> bool:
        return isinstance(model, cls) and model.models_counts

    @abstractmethod
    def log_chances(self, block: Block, y: Array) -> Array:
        """The log probability of a count for each row."""


class Submodels(FromFormula):
    supplies = "submodels"

    deviance: float  # the objective, on the scale of -2 log likelihood
    single_term_tests: ClassVar[tuple[str, ...]]  # the first is the default
    holds_nuisance: ClassVar[bool] = False  # whether submodels keep an estimate, such as theta

    @abstractmethod
    def refitter(self, wider: ModelRows | None = None, for_scores: bool = False) -> Refitter:
        """For the model's own design, or for a wider one."""

    @property
    @abstractmethod
    def deviance_scale(self) -> Hashable:
        """Two models' deviances compare only if this is equal."""

    @abstractmethod
    def change_columns(
        self, changes: Changes, test: str, k: float, scale: float
    ) -> dict[str, Array]:
        """The table of drop1(), add1() and step()."""

    def score_against(self, larger: Self) -> float:
        """Rao's statistic against a model with a design of its own."""
        raise NotImplementedError

    def dispersion(self) -> float:
        return 1.0


class Draws(FromFormula):
    """Its responses are drawn in its own way, and not from a family at the fitted means."""

    supplies = "a distribution of counts or measurements"

    @abstractmethod
    def draw_sets(self, count: int, stream: Stream, purpose: str) -> Array:
        """Rows by sets of new responses."""

    @abstractmethod
    def centre_of_draws(self) -> Array:
        """For each row, what simulated residuals are plotted against."""


class RandomEffects(Predicts, Draws):
    """Normal effects of groups add to its linear predictors. `integrated.py` averages over them."""

    supplies = "random effects"
    zero_part: ClassVar[int | None] = None  # the equation, if any, for the logit of an extra zero

    @property
    @abstractmethod
    def linear_equations(self) -> Equations:
        """Its linear predictors, in the order in which `log_mass` takes them."""

    @abstractmethod
    def log_mass(self, y: Array, eta: Sequence[Array]) -> Array:
        """The log probability of a count for each row, given its linear predictors."""

    @abstractmethod
    def given_one_draw(self, stream: Stream) -> Self:
        """With its effects drawn once from their distribution given the data."""

    @abstractmethod
    def sets_for_groups(self, count: int, stream: Stream, purpose: str, re_form: Any) -> Array:
        """As `draw_sets`, but that the terms in `re_form` keep their effects."""


class LeadsComparisons(FromFormula):
    """anova() of several models is laid out by this one, wherever it stands among them."""

    @abstractmethod
    def comparison(
        self, models: Sequence[Model], test: Any, dispersion: float | None
    ) -> AnovaTable: ...


class Profiles(Model):
    supplies = "a profile likelihood"

    @abstractmethod
    def profile(self) -> Profile: ...

    def is_profiled(self, column: int) -> bool:
        return True
