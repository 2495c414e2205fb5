"""The generics whose arguments or results depend on the kind of model.

No generic may import a kind, so their overloads stand above both, in `by_kind.pyi`.
"""

from glmkit.generics.broom import tidy as tidy
from glmkit.generics.checks.residuals import resid as resid
from glmkit.generics.checks.residuals import residuals as residuals
from glmkit.generics.checks.simulation import simulate as simulate
from glmkit.generics.comparison.anova import anova as anova
from glmkit.generics.comparison.car_anova import Anova as Anova
from glmkit.generics.comparison.intervals import confint as confint
from glmkit.generics.comparison.single_terms import drop1 as drop1
from glmkit.generics.effects.prediction import predict as predict
from glmkit.generics.extractors import coef as coef
from glmkit.generics.extractors import deviance as deviance
from glmkit.generics.extractors import vcov as vcov
from glmkit.generics.summary import summary as summary
from glmkit.plots.dispatch import plot as plot
