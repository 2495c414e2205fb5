"""R's matching of a call's arguments: by whole name, by a name's beginning, and then by place."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable, Mapping
from numbers import Real
from typing import Any, TypeVar

import numpy as np

from glmkit.base.errors import GlmkitError, listing, suggestion
from glmkit.base.lacking import other_arguments_of

F = TypeVar("F", bound=Callable[..., Any])

_NAMES_FOR_A_MODEL = ("object", "mod", "x", "y", "obj", "fit", "glmfit", "glm_obj", "fittedModel")
_SCORE_NAMES = {"response": "y", "predictor": "p"}
_COLUMN_KEYWORDS = "named"  # a function whose **keywords are called so takes them for columns


def passes_on(target: Callable[..., Any] | Iterable[str]) -> Callable[[F], F]:
    """Say which names a function's **keywords may have, so that they too can be shortened."""

    def marked(function: F) -> F:
        names = inspect.signature(target).parameters if callable(target) else target
        function.__dict__["passed_on"] = tuple(names)
        return function

    return marked


# Arguments of our own, which yield where R's lines shorten one of R's.
_NOT_IN_R = ("new_levels", "notes")


def completions(begun: str, names: Iterable[str]) -> list[str]:
    """The name itself if it is known, and else all that it begins."""
    names = list(dict.fromkeys(names))
    whole = [name for name in names if name in (begun, begun.rstrip("_"))]
    return whole[:1] or [name for name in names if name.startswith(begun)]


def full_names(
    function: str, given: Mapping[str, Any], known: Iterable[str], strict: bool = True
) -> dict[str, Any]:
    """Keywords under their whole names. Unless `strict`, one that is not known passes as it is."""
    known, others = list(known), other_arguments_of(function)
    free = [name for name in known if name not in given]
    matched: dict[str, Any] = {}
    for key, value in given.items():
        found = [key] if key in known or key in others else completions(key, free)
        found = [name for name in found if name not in _NOT_IN_R] or found
        found = found or completions(key, others)
        if len(found) > 1:
            raise GlmkitError(f"In {function}(), {key!r} could be {listing(found)}. Write it out.")
        if not found and strict:
            hint = suggestion(key, known) or f" It takes {listing(known, 20)}."
            raise GlmkitError(f"{function}() has no argument {key!r}.{hint}")
        name = found[0] if found else key
        if name in matched:
            raise GlmkitError(f"{function}() was given {name!r} twice, once as {key!r}.")
        if name in known or name not in others:
            matched[name] = value
        else:
            others[name].admit(function, name, value)
    return matched


def subject_of(first: str, unnamed: tuple[Any, ...], named: Mapping[str, Any]) -> Any:
    """The argument that decides which method answers a call, wherever it stands."""
    if "object" in named or not unnamed:
        return next((named[k] for k in ("object", first, *_NAMES_FOR_A_MODEL) if k in named), None)
    return unnamed[0]


class Signature:
    """A public function's parameters, for matching the arguments of a pasted line."""

    def __init__(self, function: Callable[..., Any]) -> None:
        parameters = inspect.signature(function).parameters.values()
        self._function = function.__name__
        self._places = [p.name for p in parameters if p.kind <= p.POSITIONAL_OR_KEYWORD]
        # A first place that has no keyword leaves its name free for another meaning.
        self._name_is_free = any(
            p.kind is p.POSITIONAL_ONLY and p.name == "model" for p in parameters
        )
        passed_on = getattr(function, "passed_on", ())
        self._names = [*self._places, *(p.name for p in parameters if p.kind is p.KEYWORD_ONLY)]
        self._names += [name for name in passed_on if name not in self._names]
        self._known = frozenset(self._names)
        keywords = next((p.name for p in parameters if p.kind is p.VAR_KEYWORD), None)
        self._names_columns = keywords == _COLUMN_KEYWORDS
        self._flags = {p.name for p in parameters if p.annotation in ("bool", "bool | None")}
        self._strict = keywords is None or bool(passed_on)

    def _by_full_names(self, named: dict[str, Any], has_first: bool) -> dict[str, Any]:
        if self._names_columns:
            others = other_arguments_of(self._function)
            for name in others.keys() & named.keys():
                others[name].admit(self._function, name, named.pop(name))
            return named
        if self._places[:2] == ["y", "p"]:  # pROC's names for outcomes and scores
            named = {_SCORE_NAMES.get(key, key): value for key, value in named.items()}
        first = self._places[0] if self._places else ""
        if first in ("model", "x") and first not in named:
            aliases = _NAMES_FOR_A_MODEL[:1] if has_first else _NAMES_FOR_A_MODEL
            alias = next((k for k in aliases if k in named and k not in self._known), None)
            named = {first if key == alias else key: value for key, value in named.items()}
        return full_names(self._function, named, self._names, self._strict)

    def matched(
        self, unnamed: tuple[Any, ...], named: dict[str, Any]
    ) -> tuple[tuple[Any, ...], dict[str, Any]]:
        """Unnamed arguments fill the places that named ones leave."""
        if not self._known.issuperset(named):
            named = self._by_full_names(named, has_first=bool(unnamed))
        for name in self._flags.intersection(named):
            if not isinstance(named[name], Real | np.bool_ | None):
                raise GlmkitError(f"'{name}' must be True or False, not {named[name]!r}.")
        if self._name_is_free and not unnamed and self._places[0] in named:
            unnamed = (named.pop(self._places[0]),)
        if named.keys().isdisjoint(self._places[self._name_is_free : len(unnamed)]):
            return unnamed, named
        waiting, placed = list(unnamed), []
        for place in self._places:
            if waiting:
                placed.append(named.pop(place) if place in named else waiting.pop(0))
        return (*placed, *waiting), named
