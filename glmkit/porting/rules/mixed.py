"""Mixed models, where R's defaults turn on the package or are not ours."""

from __future__ import annotations

from glmkit.formulas.syntax import Call, Name, Text
from glmkit.models.grouped.model import Grouped
from glmkit.models.mixed.model import Mixed
from glmkit.porting.code import Code, Left
from glmkit.porting.registry import Dots, Raw, rule
from glmkit.porting.rules.models import ours
from glmkit.porting.translator import Translator


def _first_value(t: Translator, dots: Dots) -> object:
    """The model, if it stands first, as it nearly always does."""
    return t(dots[0][1]).sample if dots and not dots[0][0] else None


def _has_tests(t: Translator, model: object) -> bool:
    return isinstance(model, Mixed) and t.has_lmer_tests.get(str(model.formula), False)


@rule("lmer")
def _lme4s(t: Translator, dots: Dots) -> Code:
    found = ours("lmer", t, dots)
    t.has_lmer_tests[str(found.sample.formula)] = False
    return found


@rule("lmer", "lmerTest")
def _lmer_tests(t: Translator, dots: Dots) -> Code:
    """R asks for Satterthwaite's tests at the fit, and glmkit at each table."""
    found = ours("lmer", t, dots)
    t.has_lmer_tests[str(found.sample.formula)] = True
    return found


@rule("update")
def _update(t: Translator, dots: Dots) -> Code:
    found = ours("update", t, dots)
    if t.has_lmer_tests and isinstance(before := _first_value(t, dots), Mixed):
        t.has_lmer_tests[str(found.sample.formula)] = _has_tests(t, before)
    return found


@rule("summary anova drop1 tidy")
def _table(t: Translator, dots: Dots) -> Code:
    own, unnamed = t.calling, [node for name, node in dots if not name]
    is_one_fit = ("lmerTest" in t.packages or t.has_lmer_tests) and len(unnamed) == 1
    if is_one_fit and "ddf" not in dict(dots) and _has_tests(t, _first_value(t, dots)):
        dots = [*(x for x in dots if x[0] != "test"), ("ddf", Text("Satterthwaite"))]
    return ours(own, t, dots)


@rule("simulateResiduals")
def _simulated_residuals(t: Translator, dots: Dots) -> Code:
    """DHARMa draws new groups."""
    given = [("", node) if name == "fittedModel" else (name, node) for name, node in dots]
    if "re.form" not in dict(dots) and isinstance(_first_value(t, given), Grouped):
        given.append(("re.form", Name("NA")))
    return ours("simulateResiduals", t, given)


@rule("testDispersion testZeroInflation testUniformity plotResiduals")
def _of_draws(t: Translator, dots: Dots) -> Code:
    """DHARMa's tests draw unless they are told not to."""
    own = t.calling
    if isinstance(_first_value(t, dots), Grouped):
        dots = [("", Call("simulateResiduals", (dots[0][1],), ("",))), *dots[1:]]
    is_silent = own != "plotResiduals" and "plot" not in dict(dots)
    return ours(own, t, [*dots, ("plot", Name("T"))] if is_silent else dots)


@rule("r2", "performance")
def _r2(t: Translator, model: Raw) -> Code:
    if not isinstance(model.sample, Grouped):
        raise Left("r2() is ported only for a mixed model. See pseudo_r2()")
    return t.call("r2_nakagawa", model)
