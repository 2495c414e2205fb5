"""R's glm() for Python. ``from glmkit import *`` brings in the names that an R lesson uses.

The classes, such as `glmkit.Model`, are for annotations. They are left out of that import, so that
they never hide a name of yours.
"""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING as _TYPE_CHECKING

from glmkit.base.substitutes import no_function as _no_function
from glmkit.base.version import VERSION as _VERSION

__version__ = _VERSION

if _TYPE_CHECKING:
    from glmkit.exports import *  # noqa: F403
    from glmkit.exports import AnovaTable as AnovaTable
    from glmkit.exports import BetaReg as BetaReg
    from glmkit.exports import Clogit as Clogit
    from glmkit.exports import Family as Family
    from glmkit.exports import Firth as Firth
    from glmkit.exports import Formula as Formula
    from glmkit.exports import Gam as Gam
    from glmkit.exports import Gee as Gee
    from glmkit.exports import Glm as Glm
    from glmkit.exports import GlmmTMB as GlmmTMB
    from glmkit.exports import LabelledArray as LabelledArray
    from glmkit.exports import Lm as Lm
    from glmkit.exports import LogLik as LogLik
    from glmkit.exports import Matrix as Matrix
    from glmkit.exports import Mixed as Mixed
    from glmkit.exports import Model as Model
    from glmkit.exports import Multinom as Multinom
    from glmkit.exports import NegBin as NegBin
    from glmkit.exports import Polr as Polr
    from glmkit.exports import Prediction as Prediction
    from glmkit.exports import Report as Report
    from glmkit.exports import Summary as Summary
    from glmkit.exports import TwoPart as TwoPart
    from glmkit.exports import Vector as Vector
else:

    def _load() -> dict[str, object]:
        """The names come when the first is used, so a program that only imports us starts fast."""
        exports = _import_module("glmkit.exports")
        public = {name: item for name, item in vars(exports).items() if not name.startswith("_")}
        globals().update(public, __all__=exports.__all__)
        return globals()

    def __getattr__(name: str) -> object:
        is_probe = name.startswith("_") and name != "__all__"  # as by inspect, or a notebook
        if not is_probe and name in _load():
            return globals()[name]
        raise _no_function(name, globals().get("__all__", ()))

    def __dir__() -> list[str]:
        return sorted(_load())
