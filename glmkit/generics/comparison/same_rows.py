"""Refuse to compare models of different rows, or likelihoods of different things."""

from __future__ import annotations

from collections.abc import Sequence

from glmkit.base.errors import GlmkitError, listing
from glmkit.data.sameness import sameness
from glmkit.formulas.syntax import Name, names_in
from glmkit.model.capabilities import Likelihood
from glmkit.model.formula_model import FromFormula
from glmkit.model.model import Model, require


def complete_rows_cure(models: Sequence[FromFormula], lead: str) -> str:
    """Name the columns with gaps. Dropping every incomplete row would lose far more."""
    gaps: dict[str, None] = {}
    columns: dict[str, None] = {}
    for model in models:
        request = model.rows.info.request
        for name in model.rows.left_out.gaps:
            node = request.variables.get(name) or request.subset or Name(name)
            gaps[name] = None
            columns |= dict.fromkeys(x for x in names_in(node) if x in model.rows.info.columns)
    if not gaps:
        return "Give them the same data and subset."
    cure = f"data.dropna(subset={list(columns)!r})" if columns else "subset="
    return f"{lead} {listing(gaps)}. Fit to the rows complete in those, with {cure}."


def require_same_rows(models: Sequence[Model], purpose: str, same_response: bool = True) -> None:
    """Refuse models of different rows or, if asked, of different responses."""
    first, *others = (require(model, FromFormula, purpose) for model in models)
    for place, other in enumerate(others, start=2):
        same = sameness(first.rows, other.rows)
        responses = first.terms.frame_names[0], other.terms.frame_names[0]
        # One name for two sets of values means other rows, unless only the weights changed them.
        other_values = responses[0] == responses[1] and not same.response
        if not same.rows or (other_values and (same_response or same.weights)):
            counts = first.rows.count, other.rows.count
            raise GlmkitError(
                "models were not all fitted to the same size of dataset, or to the same rows: "
                f"model 1 has {counts[0]:,} rows and model {place} has {counts[1]:,}"
                f"{', but they differ' if counts[0] == counts[1] else ''}. "
                + complete_rows_cure([first, other], "Rows are missing in")
            )
        if same_response and not (same.response and same.weights):
            what = "weights" if same.response else f"response: {responses[0]} and {responses[1]}"
            raise GlmkitError(
                f"Models 1 and {place} differ in their {what}, so no test compares them."
            )


REFIT_BY_ML = "Refit by update(m, REML=False)."


def require_same_likelihood(models: Sequence[Likelihood], cure: str) -> None:
    if len({model.likelihood_of for model in models}) > 1:
        if any(model.is_conditional for model in models):
            raise GlmkitError(
                "A conditional likelihood can be compared only with another on the same matched "
                "sets. Give every model the same strata()."
            )
        raise GlmkitError(
            f"A REML criterion can be compared only with another for the same fixed effects. {cure}"
        )
