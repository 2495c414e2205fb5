"""A whole model as a record: what all kinds have, and what each says of itself."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array
from glmkit.data.design_info import DesignInfo
from glmkit.data.rows import AbsentRows, Digest, Totals
from glmkit.data.source import LeftOut, Source
from glmkit.families.family import Family
from glmkit.formulas.terms import Formula
from glmkit.generics.wald.chosen import Robust
from glmkit.generics.wald.sandwich import TYPES
from glmkit.model.capabilities import HasFamily, OnePredictor, Scores
from glmkit.model.formula_model import FromFormula
from glmkit.model.model import refusal
from glmkit.model.parameters import Parameters
from glmkit.model.response import FamilyResponse
from glmkit.model.specification import Fitter, Specification
from glmkit.storage.calls import read_call, read_path, written_call, written_path
from glmkit.storage.coefficients import read_parameters, written_parameters
from glmkit.storage.designs import read_designs, read_source, written_designs
from glmkit.storage.entries import Entry
from glmkit.storage.families import read_family, written_family


@dataclass(frozen=True, eq=False)
class Shared:
    """What has been read when a kind's own turn comes."""

    spec: Specification
    rows: AbsentRows
    parameters: Parameters
    family: Family | None
    entry: Entry

    def fields(self) -> dict[str, Any]:
        """Those that every kind has, and the family where there is one."""
        return {
            "spec": self.spec,
            "rows": self.rows,
            "parameters": self.parameters,
            "nobs": self.entry["rows"]["observations"].count(),
            "path": self.entry["steps"].optional(read_path),
        } | ({"family": self.family} if self.family else {})

    def require_names(self, names: Iterable[str]) -> None:
        """The estimates must be those of the columns that the formula makes."""
        holds = tuple(names) == self.parameters.names
        self.entry["coefficients"]["names"].require(holds, "those that the formula gives")

    def require_parts(self, count: int) -> None:
        self.entry["formula"]["parts"].items(count)


def _as_read(entry: Entry, info: DesignInfo, formula: Formula) -> DesignInfo:
    return info


@dataclass(frozen=True)
class Kind:
    """How one kind of model goes into a file, and comes out."""

    name: str  # in the file, for good
    type: type[FromFormula]
    fitters: Sequence[Fitter]
    write: Callable[[Any], dict[str, Any]]
    read: Callable[[Entry, Shared], FromFormula]
    # For a kind that adds columns or effects of its own to the designs.
    completed: Callable[[Entry, DesignInfo, Formula], DesignInfo] = _as_read
    # The variables that only say which rows go together, and whose labels stay out of the file.
    withheld: Callable[[DesignInfo], Collection[str]] = lambda info: ()


_KINDS: dict[str, Kind] = {}


def register(kind: Kind) -> None:
    _KINDS[kind.name] = kind


def _kind_of(model: object) -> Kind:
    for kind in _KINDS.values():
        if isinstance(model, kind.type):
            return kind
    raise refusal(model, "a form in the model file", "write_model()")


def _column_means(model: FromFormula) -> Array | None:
    """For predict(type="terms"). A model whose partitions are gone can still be written."""
    if isinstance(model, OnePredictor):
        with suppress(GlmkitError, OSError):
            return model.rows.column_means()
    return None


def _written_rows(model: FromFormula) -> dict[str, Any]:
    return {
        "used": model.rows.count,
        "incomplete": model.rows.left_out.count,
        "observations": model.nobs,
        "column_centres": [layout.centre for layout in model.rows.info.layouts],
        "column_means": _column_means(model),
        "unequal_weights": model.rows.has_unequal_weights(),
        "residual_quartiles": model.residuals_with_quartiles()[1],
        "totals": model.totals and list(model.totals),
    }


def _read_rows(entry: Entry, source: Source, info: DesignInfo) -> AbsentRows:
    centres = entry["column_centres"].items(len(info.layouts))
    for layout, centre in zip(info.layouts, centres, strict=True):
        layout.centre = centre.finite(layout.width)
    digest = Digest(
        entry["residual_quartiles"].optional(lambda given: given.numbers(5)),
        entry["unequal_weights"].optional(Entry.flag),
        entry["column_means"].optional(lambda given: given.numbers(info.layout.width)),
        entry["totals"].optional(
            lambda given: Totals(*given.numbers(len(Totals._fields)).tolist())
        ),
    )
    left_out = LeftOut(entry["incomplete"].whole(), {})
    return AbsentRows(source, info, entry["used"].whole(1), left_out, digest)


def _written_robust(robust: Robust) -> dict[str, Any]:
    return {
        "type": robust.type,
        "cluster": robust.cluster if isinstance(robust.cluster, str) else None,
        "groupings": list(robust.clusters),
        "clusters": list(robust.clusters.values()),
        "matrix": robust.matrix,
        "root": robust.root,
    }


def _read_robust(entry: Entry, size: int) -> Robust:
    names = entry["groupings"].texts()
    counts = (count.whole(2) for count in entry["clusters"].items(len(names)))
    return Robust(
        entry["type"].choice(TYPES),
        entry["cluster"].optional(Entry.text),
        dict(zip(names, counts, strict=True)),
        entry["matrix"].matrix(size, size),
        entry["root"].matrix(size, size),
    )


def record_of(model: Any) -> dict[str, Any]:
    kind = _kind_of(model)
    return {
        "kind": kind.name,
        "call": written_call(model.spec, model.rows.info),
        "family": written_family(model.family) if isinstance(model, HasFamily) else None,
        "formula": written_designs(
            model.spec.source, model.rows.info, kind.withheld(model.rows.info)
        ),
        "rows": _written_rows(model),
        "coefficients": written_parameters(model.parameters),
        "fit": kind.write(model.as_fitted()),
        "robust": model.robust and _written_robust(model.robust),
        "steps": None if model.path is None else written_path(model.path),
    }


def model_of(entry: Entry, env: Mapping[str, Any]) -> FromFormula:
    kind = _KINDS[entry["kind"].choice(_KINDS)]
    fitters = {fitter.function: fitter for fitter in kind.fitters}
    fitter = fitters[entry["call"]["function"].choice(fitters)]
    family = read_family(entry["family"], env) if issubclass(kind.type, HasFamily) else None
    source = read_source(entry["formula"], fitter, env)
    info = read_designs(entry["formula"], source, entry["rows"]["used"].whole(1))
    if family:
        info = replace(info, read_response=FamilyResponse(family))
    info = kind.completed(entry["fit"], info, source.formula)
    spec = read_call(entry["call"], fitter, source, info, family)
    rows = _read_rows(entry["rows"], spec.source, info)
    shared = Shared(spec, rows, read_parameters(entry["coefficients"]), family, entry)
    model = kind.read(entry["fit"], shared)
    robust = entry["robust"].optional(lambda given: _read_robust(given, len(model.parameters)))
    entry["robust"].require(not robust or isinstance(model, Scores), "null for this kind")
    return replace(model, robust=robust) if robust else model
