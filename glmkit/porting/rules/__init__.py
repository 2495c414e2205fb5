"""What the translator knows of R: one file to a package or a topic, and one entry to a function."""

from glmkit.porting.rules import (  # noqa: F401  (they enter their rules)
    applying,
    assigning,
    control,
    dplyr,
    frames,
    ggplot2,
    indexing,
    matrices,
    mixed,
    models,
    operators,
    recoding,
    session,
    summaries,
    summarising,
    text,
    tidyr,
    vectors,
)
