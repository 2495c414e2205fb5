"""`glm` as scikit-learn's estimators. It needs the extra `sklearn`."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted, column_or_1d

from glmkit.base.errors import GlmkitError, quoted
from glmkit.base.types import Array
from glmkit.families.catalog import as_family, binomial, gaussian
from glmkit.formulas.libraries import as_frame
from glmkit.formulas.syntax import Name
from glmkit.formulas.terms import Formula, as_formula
from glmkit.generics.effects.prediction import predict
from glmkit.models.glm.fitting import glm

__all__ = ["GlmClassifier", "GlmRegressor"]


def _frame(x: Any) -> pd.DataFrame:
    """An array's columns are x0, x1 and so on. Rows meet `y` by position."""
    if hasattr(x, "columns"):
        frame = as_frame(x, "X")
    else:
        frame = pd.DataFrame(x.toarray() if hasattr(x, "toarray") else x).infer_objects()
    names = [name if isinstance(name, str) else f"x{j}" for j, name in enumerate(frame.columns)]
    return frame.set_axis(names, axis=1).reset_index(drop=True)


def _is_relabelled(column: pd.Series, y: Array) -> bool:
    """Whether a column of X is the response itself, and so no predictor."""
    return np.array_equal(pd.factorize(column)[0], pd.factorize(y)[0]) and (
        column.nunique() <= 2 or np.array_equal(column, y)
    )


class _Glm(BaseEstimator):
    formula: str
    family: Any

    def _fit(self, x: Any, y: Array, weights: Any) -> Self:
        frame, given = _frame(x), as_formula(self.formula)
        if len(y) != len(frame):
            raise GlmkitError(f"X has {len(frame):,} rows, and y has {len(y):,}.")
        if not isinstance(given.response, Name | None):
            raise GlmkitError(
                f"The response is y, so the left of {given} may only name it. Transform y first."
            )
        name = given.response.name if given.response else "y"
        is_named = bool(given.response) and name in frame and _is_relabelled(frame[name], y)
        while name in frame and not is_named:
            name += "_"  # a predictor keeps its name
        formula = Formula(Name(name), given.right)
        weights = None if weights is None else np.asarray(weights, dtype=float)
        self.model_ = glm(formula, self.family, frame.assign(**{name: y}), weights=weights)
        self.n_features_in_ = frame.shape[1]
        return self

    def _means(self, x: Any) -> Array:
        check_is_fitted(self)
        frame = _frame(x)
        if not hasattr(x, "keys") and frame.shape[1] != self.n_features_in_:
            raise GlmkitError(
                f"X has {frame.shape[1]} columns, and the fit had {self.n_features_in_}."
            )
        return np.asarray(predict(self.model_, frame, type="response"), dtype=float)


class GlmRegressor(RegressorMixin, _Glm):
    """It predicts the mean. After `fit`, `model_` is the `glm`.

    Parameters
    ----------
    formula : str
        In the columns of X. A name on its left only names y.
    family : family or str

    Examples
    --------
    >>> from glmkit.sklearn import GlmRegressor
    >>> trees = datasets.load("trees")
    >>> round(GlmRegressor("~ Girth").fit(trees, trees["Volume"]).score(trees, trees["Volume"]), 3)
    0.935
    """

    def __init__(self, formula: str = "~ .", family: Any = gaussian) -> None:
        self.formula = formula
        self.family = family

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        return self._fit(X, column_or_1d(y), sample_weight)

    def predict(self, X: Any) -> Array:
        return self._means(X)


class GlmClassifier(ClassifierMixin, _Glm):
    """For any two labels. The event is the second of `classes_`, and `model_` is the `glm`.

    Parameters
    ----------
    formula, family
        As in `GlmRegressor`.

    Examples
    --------
    >>> from glmkit.sklearn import GlmClassifier
    >>> d = datasets.load("kyphosis")
    >>> GlmClassifier("~ Start").fit(d, d["Kyphosis"]).predict({"Start": [1, 15]}).tolist()
    ['present', 'absent']
    """

    def __init__(self, formula: str = "~ .", family: Any = binomial) -> None:
        self.formula = formula
        self.family = family

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        if not as_family(self.family).models_proportion:
            raise GlmkitError("GlmClassifier needs a binomial family. For others use GlmRegressor.")
        labels = column_or_1d(y)
        if pd.isna(labels).any():
            raise GlmkitError("y has missing labels. Leave those rows out.")
        classes, events = np.unique(labels, return_inverse=True)
        if len(classes) != 2:
            raise GlmkitError(f"y must have two labels, and has {quoted(classes.tolist())}.")
        self._fit(X, events, sample_weight)
        self.classes_ = classes
        return self

    def predict_proba(self, X: Any) -> Array:
        chances = self._means(X)
        return np.column_stack([1 - chances, chances])

    def predict(self, X: Any) -> Array:
        chances = self._means(X)
        if np.isnan(chances).any():
            row = int(np.isnan(chances).argmax())
            raise GlmkitError(f"Row {row} of X has a missing value, and so no class. Impute it.")
        return self.classes_[(chances > 0.5).astype(int)]
