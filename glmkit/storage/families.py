"""A family and its link, by name."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from glmkit.families import variances
from glmkit.families.catalog import FAMILIES, with_shape
from glmkit.families.family import Family
from glmkit.families.links import LINKS, Link, Power, as_link, power
from glmkit.storage.entries import Entry
from glmkit.storage.surroundings import given_again

_NEGATIVE_BINOMIAL, _TWEEDIE = "negative.binomial", "tweedie"
_TWEEDIE_POWERS = {"constant": 0.0, "mu": 1.0, "mu^2": 2.0, "log": 0.0, "identity": 1.0}


def _written_link(link: Link) -> dict[str, Any]:
    if link.is_own:
        return {"own": link.name}
    if isinstance(link, Power) and not link.title:
        return {"power": link.exponent}
    return {"name": link.name}


def _read_link(entry: Entry, env: Mapping[str, Any]) -> Link:
    if "own" in entry:
        return as_link(given_again(entry["own"].text(), env, "a link"))
    if "power" in entry:
        return power(entry["power"].positive())
    return LINKS[entry["name"].choice(LINKS)]


def written_family(family: Family) -> dict[str, Any]:
    link, variance = family.link_function, family.variance
    known = {"spelling": family.given, "clamped": not family.is_exact}
    if family.family == "Tweedie":
        return known | {
            "name": _TWEEDIE,
            "var_power": getattr(variance, "power", _TWEEDIE_POWERS.get(variance.name)),
            "link_power": getattr(link, "exponent", _TWEEDIE_POWERS.get(link.name)),
        }
    known |= {
        "name": {"beta": "beta_family"}.get(family.family, family.family),
        "link": _written_link(link),
    }
    if isinstance(variance, variances.NegativeBinomial):
        return known | {"name": _NEGATIVE_BINOMIAL, "theta": variance.theta}
    return known | ({"variance": variance.name} if family.family == "quasi" else {})


def _clamped_family(entry: Entry, env: Mapping[str, Any]) -> Family:
    name = entry["name"].choice(FAMILIES)
    if name == _TWEEDIE:
        return FAMILIES[name](entry["var_power"].number(), entry["link_power"].number())
    link = _read_link(entry["link"], env)
    if name == _NEGATIVE_BINOMIAL:
        return with_shape(entry["theta"].positive(), link)
    if name == "quasi":
        return FAMILIES[name](link, entry["variance"].text())
    return FAMILIES[name](link)


def read_family(entry: Entry, env: Mapping[str, Any]) -> Family:
    family = replace(_clamped_family(entry, env), given=entry["spelling"].text())
    return family if entry["clamped"].flag() else family.exact()
