"""The fits of glm(), in the model file."""

from __future__ import annotations

from functools import partial

from glmkit.models.firth.model import Firth
from glmkit.models.glm.fitting import GLM
from glmkit.models.glm.model import Glm
from glmkit.models.irls.stored import read_fit, written_fit
from glmkit.storage.kinds import Kind, register

register(Kind("glm", Glm, [GLM], written_fit, partial(read_fit, Glm)))
register(Kind("firth", Firth, [GLM], written_fit, partial(read_fit, Firth)))
