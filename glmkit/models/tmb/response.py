"""The responses that each family takes."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array
from glmkit.data.design_info import Response, refuse_values
from glmkit.families.distributions import not_whole
from glmkit.formulas.frame import Frame
from glmkit.formulas.values import numbers
from glmkit.formulas.variables import Variable
from glmkit.model.response import FamilyResponse
from glmkit.models.tmb.laws import Beta, NegativeBinomial2
from glmkit.models.tmb.likelihood import TmbLikelihood

_WHOLE_SUCCESSES = 1e-3


@dataclass(frozen=True)
class TmbResponse:
    likelihood: TmbLikelihood

    def __call__(
        self, frame: Frame, name: str, variable: Variable, weights: Array | None
    ) -> Response:
        family, law = self.likelihood.family, self.likelihood.law
        if isinstance(law, Beta) and variable.kind != "numeric":
            raise GlmkitError(
                f"beta_family needs one column of proportions, which {name} is not. For counts of "
                "successes use family=betabinomial."
            )
        if isinstance(law, Beta):
            y = numbers(frame.values[name])
            cure = (
                f"Divide a percentage by 100. For n rows with a 1, fit I(({name} * (n - 1) + "
                "0.5) / n)."
            )
            refuse_values(frame, (y < 0) | (y >= 1), name, y, "y values must be 0 <= y < 1", cure)
            response = Response(y, weights)
        else:
            response = FamilyResponse(family)(frame, name, variable, weights)
        y = response.y
        prior = np.ones(len(y)) if response.weights is None else response.weights
        if isinstance(law, NegativeBinomial2):
            cure = "Model the counts, with offset(log(exposure)) for a rate."
            refuse_values(frame, not_whole(y), name, y, "counts must be whole numbers", cure)
            response = response._replace(y=np.rint(y))
        if law.has_trials:
            trials = prior if response.trials is None else response.trials
            is_fraction = not_whole(trials, _WHOLE_SUCCESSES) | not_whole(
                y * trials, _WHOLE_SUCCESSES
            )
            cure = (
                "Write cbind(successes, failures), or give the trials as weights. For shares "
                "use beta_family."
            )
            refuse_values(
                frame, is_fraction, name, y, "successes and trials must be whole numbers", cure
            )
        if not law.admits_zero and not self.likelihood.has_zero_part:
            fault, cure = (
                f"the {family.family} family has no zeros",
                'Add a zero part, as in ziformula="~1".',
            )
            refuse_values(frame, (y == 0) & (prior > 0), name, y, fault, cure)
        return response
