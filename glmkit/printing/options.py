"""R's options()."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from glmkit.base import checks
from glmkit.base.calls import public, reject_keywords
from glmkit.base.errors import GlmkitError

CODINGS = ("contr.treatment", "contr.SAS", "contr.sum", "contr.helmert", "contr.poly")
_RANGES = {"digits": (1, 22), "width": (10, 10000), "scipen": (-9, 9999)}


@dataclass
class Settings:
    digits: int = 7
    show_signif_stars: bool = True
    scipen: int = 0
    width: int = 80
    contrasts: tuple[str, str] = ("contr.treatment", "contr.poly")


settings = Settings()


class PreviousOptions(dict[str, Any]):
    """The values that options() replaced. Leaving a `with` block puts them back."""

    def __enter__(self) -> PreviousOptions:
        return self

    def __exit__(self, *exception: object) -> None:
        vars(settings).update(self)

    def __repr__(self) -> str:
        # R returns these invisibly: a cell that ends in options(...) should show nothing.
        return ""


def _checked(name: str, value: Any) -> Any:
    if name in _RANGES:
        return int(checks.number(name, value, *_RANGES[name], closed=True))
    if name == "show_signif_stars":
        return bool(value)
    pair = list(value.values()) if isinstance(value, Mapping) else value
    if isinstance(pair, str) or not isinstance(pair, Sequence) or len(pair) != 2:
        raise GlmkitError(
            "'contrasts' takes two names, for unordered and for ordered factors, such as "
            f'["contr.sum", "contr.poly"], not {value!r}.'
        )
    names = (str(getattr(item, "__name__", item)).replace("_", ".") for item in pair)
    return tuple(checks.choice("contrasts", name, CODINGS) for name in names)


@public
def options(previous: Mapping[str, Any] | None = None, /, **changes: Any) -> dict[str, Any]:
    """Set how results print and how factors are coded, for good or for a `with` block.

    Parameters
    ----------
    previous : dict, optional
        What an earlier call returned, to put those values back.
    **changes
        Any of `digits` (7), `show_signif_stars` (True), `scipen` (0), `width` (80) and
        `contrasts` (``["contr.treatment", "contr.poly"]``).

    Returns
    -------
    dict
        The values that were replaced; with no arguments, all the current values.

    Examples
    --------
    >>> m = glm("TD ~ Temp", family=binomial, data=datasets.load("challenger"))
    >>> with options(digits=3):
    ...     print(coef(m))
    (Intercept)        Temp
         15.043      -0.232
    """
    wanted = {**(previous or {}), **changes}
    if not wanted:
        return asdict(settings)
    reject_keywords("options", wanted, vars(settings))
    checked = {name: _checked(name, value) for name, value in wanted.items()}
    replaced = PreviousOptions({name: getattr(settings, name) for name in checked})
    vars(settings).update(checked)
    return replaced


def fewer_digits(by: int) -> int:
    """The digits of a printed report: some fewer than the option, and at least three."""
    return max(3, settings.digits - by)
