"""A linear model, in the model file."""

from __future__ import annotations

from functools import partial

from glmkit.models.irls.stored import read_fit, written_fit
from glmkit.models.lm.fitting import LM
from glmkit.models.lm.model import Lm
from glmkit.storage.kinds import Kind, register

register(Kind("lm", Lm, [LM], written_fit, partial(read_fit, Lm)))
