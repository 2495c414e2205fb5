"""The clustered sandwich (Cameron, Gelbach and Miller 2011; Zeileis, Köll and Graham 2020).

With Z = XF, for which the bread is the identity, the meat is the sum over clusters of s s', where
s = Z'u over the cluster's rows. Several clusterings combine by inclusion and exclusion.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
from scipy import sparse

from glmkit.base import checks
from glmkit.base.calls import public
from glmkit.base.errors import GlmkitError
from glmkit.base.types import EPSILON, Array
from glmkit.data.groups import crossed_codes, group_codes, group_names
from glmkit.data.memory import RowsInMemory
from glmkit.engine.block import Block
from glmkit.engine.triangles import triangle_of
from glmkit.generics.wald.covariance import CLUSTERS
from glmkit.generics.wald.sandwich import from_parameter_scores, with_bread
from glmkit.model.capabilities import Leverage, Scores
from glmkit.model.model import Model, require
from glmkit.model.predictor import Predictor
from glmkit.printing.arrays import Matrix

_SUMS_AT_ONCE = 2**20  # clusters times columns
_FULL_LEVERAGE = 1 - 2e-10


def _corrected_scores(predictor: Predictor, cluster: Block, kind: str) -> Array:
    """One cluster's scores, inflated by (I - H)^-1/2 for HC2 or by (I - H)^-1 for HC3.

    The cluster's hat matrix H has the eigenvalues of Z'WZ, which is no larger than p by p.
    """
    u, w, centred = cluster.y, cluster.prior, predictor.centred
    rooted = np.zeros((0, predictor.factor.shape[1]))
    for part in cluster.thin_parts():
        z = part.images(predictor.factor, centred) * np.sqrt(part.prior)[:, None]
        rooted = np.vstack([rooted, z])
        rooted = triangle_of(rooted) if len(rooted) > rooted.shape[1] else rooted
    _, sizes, axes = np.linalg.svd(rooted, full_matrices=False)
    leverages = np.maximum(sizes**2, EPSILON)
    rest = np.log1p(-np.where(leverages < _FULL_LEVERAGE, leverages, np.nan))
    gains = np.expm1(-rest / 2 if kind == "HC2" else -rest) / leverages
    pull = predictor.layout.score(cluster.score(w * u, centred)) @ predictor.factor
    return u + cluster.times(predictor.factor @ (axes.T @ (gains * (axes @ pull))), centred)


def _sums(predictor: Predictor, rows: Block, clusters: Array) -> Array:
    """Z'u for each of some clusters, numbered from 0. The design stays sparse until summed."""
    total = sparse.csr_array((clusters[-1] + 1, predictor.layout.width))
    for part in rows.thin_slices(len(predictor.layout.dense_columns) + len(rows.codes)):
        piece = rows[part]
        places = clusters[part], np.arange(len(piece))
        scores = sparse.csr_array((piece.y, places), (total.shape[0], len(piece)))
        total = total + scores @ piece.sparse_matrix(predictor.centred)
    return total @ predictor.factor


def _count_of(clusters: Array) -> int:
    count = int(clusters.max()) + 1
    if count < 2:
        raise GlmkitError("'cluster' has only one value. Clustered standard errors need several.")
    return count


def _meat(predictor: Predictor, scored: Block, clusters: Array, kind: str, adjust: bool) -> Array:
    """`scored` has each row's score in place of its response, and its working weight."""
    count = _count_of(clusters)
    order = np.argsort(clusters, kind="stable")
    starts = np.append(0, np.cumsum(np.bincount(clusters)))
    scale = count / (count - 1) if adjust else 1.0
    if kind in ("HC2", "HC3"):
        scores = scored.y.copy()
        for members in np.split(order, starts[1:-1]):
            scores[members] = _corrected_scores(predictor, scored[members], kind)
        scored = replace(scored, y=scores)
        scale = scale * (count - 1) / count

    rank = predictor.factor.shape[1]
    meat = np.zeros((rank, rank))
    batch = max(1, _SUMS_AT_ONCE // max(1, rank))
    for first in range(0, count, batch):
        members = order[starts[first] : starts[min(first + batch, count)]]
        sums = _sums(predictor, scored[members], clusters[members] - first)
        meat += sums.T @ sums
    return scale * meat


def _joint_meat(model: Scores, rows: Block, clusters: Array, adjust: bool) -> Array:
    count = _count_of(clusters)
    sums = np.zeros((count, len(model.parameters)))
    for part in rows.thin_slices(len(model.parameters)):
        np.add.at(sums, clusters[part], model.parameter_scores(rows[part]))
    return (count / (count - 1) if adjust else 1.0) * sums.T @ sums


def _method(
    model: Scores, rows: RowsInMemory, kind: str, adjust: bool
) -> tuple[Callable[[Array], Any], Callable[[Any], Matrix]]:
    """The meat of a clustering of the rows that have weight, and the way from a meat to V."""
    block = rows.block
    counted = slice(None) if block.prior.all() else block.prior > 0
    if not isinstance(model, Leverage):
        meat = partial(_joint_meat, model, block[counted], adjust=adjust)
        return meat, partial(from_parameter_scores, model)
    scores, weights = rows.gather(model.row_scores), rows.gather(model.working_weights)
    scored = replace(block, y=scores, weights=weights)[counted]
    meat_of = partial(_meat, model.predictor, scored, kind=kind, adjust=adjust)
    return meat_of, partial(with_bread, model)


@public
def vcovCL(
    model: Model,
    cluster: Any = None,
    type: str | None = None,
    cadjust: bool = True,
    fix: bool = False,
) -> Matrix:
    """sandwich's covariance for rows that are correlated within clusters.

    Parameters
    ----------
    model : Model
    cluster : str, vector or DataFrame, optional
        A formula such as ``"~ school"``, or each row's cluster. Several variables give multiway
        clustering. By default each row is its own cluster.
    type : {"HC0", "HC1", "HC2", "HC3"}, optional
        By default "HC1" for `lm` and "HC0" otherwise.
    cadjust : bool
        Whether to multiply by G / (G - 1) for G clusters.
    fix : bool
        Whether to set negative eigenvalues to zero. Several clusterings can leave some.

    Examples
    --------
    >>> housing = datasets.load("housing1")
    >>> m = glm("cbind(High, NotHigh) ~ Infl + Cont", family=binomial, data=housing)
    >>> round(float(vcovCL(m, cluster="~ Type").iloc[0, 0] ** 0.5), 5)
    0.33338
    """
    scored = require(model, Scores, "vcovCL()")
    types = ["HC0", "HC1", "HC", *(["HC2", "HC3"] if isinstance(model, Leverage) else [])]
    kind = checks.choice("type", type or model.conventions.cluster_type, types)
    rows = scored.in_memory("vcovCL()")
    ways = [np.arange(rows.count)] if cluster is None else group_codes(rows, cluster, "cluster")
    counted = rows.block.prior > 0
    ways = [codes[counted] for codes in ways]
    meat_of, with_its_bread = _method(scored, rows, kind, cadjust)
    meat = 0.0
    for size in range(1, len(ways) + 1):
        for crossed in combinations(ways, size):
            meat = meat + (-1) ** (size + 1) * meat_of(crossed_codes(crossed))
    if kind == "HC1":
        meat *= (model.nobs - 1) / (model.df_residual or np.nan)
    covariance = with_its_bread(meat)
    if fix and np.isfinite(covariance.to_numpy()).all():
        variances, axes = np.linalg.eigh(covariance.to_numpy())
        covariance.iloc[:] = (axes * np.maximum(variances, 0)) @ axes.T
    if cluster is not None:
        counts = (len(np.unique(codes)) for codes in ways)
        covariance.attrs[CLUSTERS] = dict(zip(group_names(cluster), counts, strict=True))
    return covariance
