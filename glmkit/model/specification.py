"""All that defines a fit, from the arguments of the call that asks for it."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from glmkit.base import checks
from glmkit.base.caller import Caller, Variable
from glmkit.base.errors import GlmkitError
from glmkit.data.arguments import with_per_row, with_table
from glmkit.data.source import Reading, Source
from glmkit.formulas.deparse import deparse
from glmkit.formulas.libraries import frozen
from glmkit.formulas.syntax import Name, Node, Sum
from glmkit.formulas.terms import Formula, as_formula, is_random
from glmkit.model.call import CALL_WIDTH, PER_ROW_ARGUMENTS, ModelCall, spelled
from glmkit.model.settings import CONTROL_ARGUMENTS, Default, na_action_name
from glmkit.printing.options import settings

_NO_MIXED_FORM = (
    'No function here fits that model with one. Allow for the groups by vcovCL(m, cluster="~ id")'
    " or, if they are few, enter them as a factor."
)
_OF_SOURCE = ("formula", "data", "env", "na_action", "contrasts", *PER_ROW_ARGUMENTS)


@dataclass(frozen=True)
class Fitter:
    """A function that users call to fit a model."""

    function: str  # R's name for it
    arguments: tuple[str, ...]  # in the order of R's Call: line
    fit: Callable[[Specification], Any]
    reading_of: Callable[[Formula], Reading] | None = None  # as in a Source
    passed_on: tuple[str, ...] = CONTROL_ARGUMENTS
    call_width: int = CALL_WIDTH
    quotes_link: bool = False  # as in link = "logit", where glm.nb has link = log
    for_groups: str | None = _NO_MIXED_FORM  # the way to the same model with a random term

    def __call__(self, given: Mapping[str, Any]) -> Any:
        """Fit from the function's arguments, with its keywords under "control_arguments"."""
        given = {**given, **given.get("control_arguments", {})}
        given.pop("control_arguments", None)
        formula = as_formula(given["formula"])
        blank = Specification(self, {}, Source(formula, reading_of=self.reading_of))
        chosen = {k: v for k, v in given.items() if v is not None and not isinstance(v, Default)}
        return self.fit(blank.changed(chosen))

    def refuse_random_terms(self, formula: Formula) -> None:
        parts = (part.right for part in formula.split())
        terms = (x for part in parts for x in (part.operands if isinstance(part, Sum) else [part]))
        if self.for_groups and (term := next(filter(is_random, terms), None)):
            function, text = self.function.replace(".", "_"), deparse(term)
            raise GlmkitError(
                f"{text} asks for random effects, which {function}() does not take. "
                f'{self.for_groups} For a logical "or", write I{text}.'
            )

    def place(self, argument: str) -> int:
        """R leaves the arguments that it passes on, as to glm.control, in the order given."""
        passed_on = [name for name in self.arguments if name in self.passed_on]
        return self.arguments.index(passed_on[0] if argument in passed_on else argument)


@dataclass(frozen=True, eq=False)
class Origin:
    """The user's own table, and the variable that seemed to hold it, for update() to look at."""

    table: Any
    variable: Variable | None


@dataclass(frozen=True, eq=False)
class Specification:
    fitter: Fitter
    spellings: Mapping[str, Node]  # of each argument given
    source: Source
    settings: Mapping[str, Any] = field(default_factory=dict)  # the arguments that a kind reads
    origin: Origin | None = None

    @property
    def call(self) -> ModelCall:
        names = sorted(self.spellings, key=self.fitter.place)
        arguments = {name.replace("_", "."): self.spellings[name] for name in names}
        return ModelCall(self.fitter.function, arguments, self.fitter.call_width)

    def showing(self, **spellings: Node) -> Specification:
        return replace(self, spellings={**self.spellings, **spellings})

    def with_formula(self, formula: Formula) -> Specification:
        source = replace(self.source, formula=formula).knowing([formula.node])
        return replace(self, source=source).showing(formula=formula.node)

    def changed(self, changes: Mapping[str, Any]) -> Specification:
        """With some arguments given anew, or taken away where they are None."""
        if "formula" in changes:
            self.fitter.refuse_random_terms(as_formula(changes["formula"]))
        caller = Caller()
        quotes = self.fitter.quotes_link
        given = {name: value for name, value in changes.items() if value is not None}
        variable = caller.variable_of(given["data"]) if "data" in given else None
        named: dict[str, Node] = {"data": Name(variable.name)} if variable else {}
        spellings = {
            k: named.get(k) or spelled(k, v, caller, quotes) for k, v in given.items() if k != "env"
        }
        own = {name: _kept(value) for name, value in given.items() if name not in _OF_SOURCE}

        def merged(old: Mapping[str, Any], new: Mapping[str, Any]) -> dict[str, Any]:
            return {k: v for k, v in {**old, **new}.items() if k in given or k not in changes}

        origin = self.origin
        if "data" in changes:
            data = changes["data"]
            origin = None if data is None else Origin(data, variable)
        return Specification(
            self.fitter,
            merged(self.spellings, spellings),
            _changed_source(self.source, changes),
            merged(self.settings, own),
            origin,
        )


def _kept(value: Any) -> Any:
    """A setting that the user's later edits cannot reach."""
    return frozen(value) if hasattr(value, "__len__") else value


def _changed_source(source: Source, changes: Mapping[str, Any]) -> Source:
    formula = as_formula(changes.get("formula", source.formula))
    source = replace(source, formula=formula, default_contrasts=settings.contrasts)
    if source.formula.response is None:
        raise GlmkitError(
            f"The formula {source.formula} has no response. Write it before the ~, as in y ~ x."
        )
    if "na_action" in changes:
        source = replace(source, na_action=na_action_name(changes["na_action"] or "na.omit"))
    if "contrasts" in changes:
        codings = checks.mapping("contrasts", changes["contrasts"], '{"group": "contr.sum"}')
        source = replace(source, contrasts={k: _kept(v) for k, v in codings.items()})
    if "env" in changes:
        env = dict(checks.mapping("env", changes["env"], '{"f": f}'))
        renewed = {name.replace(".", "_") for name in env}
        outside = {
            name: value
            for name, value in source.outside.items()
            if name.partition("$")[0].replace(".", "_") not in renewed
        }
        source = replace(source, env=env, outside=outside)
    if "data" in changes:
        source = with_table(source, changes["data"])
    for name in PER_ROW_ARGUMENTS:
        if name in changes:
            source = with_per_row(source, name, changes[name])
    subset = [source.subset] if source.subset and not source.left_out else []
    return source.knowing([source.formula.node, *source.extras.values(), *subset])
