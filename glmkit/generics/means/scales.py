"""The scale of a model's linear predictor: that of its link, or of a transformed response."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from glmkit.base.types import Array
from glmkit.families.links import LINKS, Link
from glmkit.formulas.deparse import deparse
from glmkit.formulas.syntax import Call, Name, Node, Number, Operation, Sum, walk
from glmkit.generics.means.result import Scale
from glmkit.model.capabilities import AVERAGED, HasFamily, OnePredictor, Predicts
from glmkit.model.quantity import Quantity

_HEADINGS = {"binomial": "prob", "poisson": "rate"}
# Calls that spell a response out, where others transform it.
_SPELLINGS = (
    *("cbind", "I", "round", "ifelse", "as.numeric", "as.integer"),
    *("factor", "as.factor", "relevel"),
)
# The link behind each transformation, and what its values are divided by.
_TRANSFORMATIONS = {
    "log": ("log", 1.0),
    "log1p": ("log", 1.0),
    "log2": ("log", float(np.log(2))),
    "log10": ("log", float(np.log(10))),
    "sqrt": ("sqrt", 1.0),
}


@dataclass(frozen=True, repr=False, kw_only=True)
class _Shifted(Link):
    """eta = g(mu + shift) / unit, for a link g."""

    label = "shifted"

    link: Link
    shift: float
    unit: float

    def predictor(self, mu: Array) -> Array:
        return self.link.predictor(mu + self.shift) / self.unit

    def mean(self, eta: Array) -> Array:
        return self.link.exact().mean(self.unit * eta) - self.shift

    def slope(self, eta: Array) -> Array:
        return self.unit * self.link.exact().slope(self.unit * eta)

    def on_branch(self, ends: Array, eta: Array, domain: tuple[float, float]) -> Array:
        return self.link.on_branch(ends, eta, self.link.domain)


def _shift_in(node: Node) -> float | None:
    """c in y + c, or None for any other form. A ratio of two variables counts as one."""
    match node:
        case Name() | Operation("/", (Name(), Name())):
            return 0.0
        case Sum((Name(), Number(c)), (sign,)):
            return c if sign == "+" else -c
        case Sum((Number(c), Name()), ("+",)):
            return c
    return None


def _title(function: str, shift: float | None) -> str:
    """As emmeans names it: "log10", or "log(mu + 1)" where a constant is added."""
    if not shift:
        return function
    return f"{function}(mu {'+' if shift > 0 else '-'} {deparse(Number(abs(shift)))})"


def _transformed_scale(response: Node, link: Link) -> Scale:
    function, shift, multiple, title = "", None, 1.0, deparse(response)
    match response:
        case Operation("*", (Number(multiple), Call(function, (operand,)))):
            shift = _shift_in(operand)
            title = f"{deparse(Number(multiple))}*{_title(function, shift)}"
        case Call(function, operands):
            shift = _shift_in(operands[0]) if len(operands) == 1 else None
            title = _title(function, shift)
    if function in _TRANSFORMATIONS and shift is not None and link.name == "identity":
        name, unit = _TRANSFORMATIONS[function]
        shift += function == "log1p"
        unit /= multiple
        is_plain = not shift and unit == 1
        inner = LINKS[name]
        return Scale(
            inner if is_plain else _Shifted(link=inner, shift=shift, unit=unit), title, "response"
        )
    refusal = (
        f"Means of {deparse(response)} cannot be back-transformed: only a log or sqrt of y or "
        "y + c, under the identity link, can. Transform the ends of the intervals yourself, or "
        "model y itself with a link."
    )
    title = title if link.name == "identity" else f"{link.name}[{title}]"
    return Scale(LINKS["identity"], title, "", refusal)


def _is_transformed(response: Node) -> bool:
    if isinstance(response, Call):
        return response.function not in _SPELLINGS
    return any(getattr(node, "function", "") in _TRANSFORMATIONS for node in walk(response))


def scale_of(model: Predicts, quantity: Quantity) -> Scale | None:
    """None where it is the scale of the response."""
    response, is_population = model.terms.formula.response, model.groups_meant == AVERAGED
    model = model.fitted_model
    if isinstance(model, OnePredictor):
        link = model.predictor.link
        family = model.family.family if isinstance(model, HasFamily) else ""
        heading = _HEADINGS.get(family.removeprefix("quasi"), "response")
    elif quantity.link and quantity.mean_heading:
        link, heading = quantity.link, quantity.mean_heading
    else:
        return Scale(quantity.link, quantity.link.name, "response") if quantity.link else None
    if response is not None and _is_transformed(response) and heading != "prob":
        scale = _transformed_scale(response, link)
        refusal = (
            f"The population's mean of {deparse(response)} does not back-transform to its mean "
            "response. Leave out marginal=True, or model the response itself with a link."
        )
        return replace(scale, refusal=refusal) if is_population else scale
    return None if link.name == "identity" else Scale(link, link.name, heading)
