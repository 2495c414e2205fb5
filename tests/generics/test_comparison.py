"""Comparisons of models."""

from samples import births, message

import glmkit as g


def test_advice_on_missing_rows_names_the_column():
    d = births.assign(lwt=births["lwt"].where(births["age"] > 18))
    models = [g.glm(f"low ~ {x}", g.binomial, d) for x in ("age", "age + lwt")]
    said = message(lambda: g.anova(*models))
    assert "subset=" in said and "lwt" in said and "dropna()" not in said
