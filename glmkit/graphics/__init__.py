"""R's base graphics, drawn by matplotlib: ``from glmkit.graphics import *``."""

from glmkit.exports import pairs, plot
from glmkit.graphics.adding import abline, arrows, lines, points, polygon, rug, segments
from glmkit.graphics.annotation import axis, box, expression, grid, legend, mtext, text, title
from glmkit.graphics.charts import barplot, boxplot, hist
from glmkit.graphics.curves import curve, interaction_plot, matlines, matplot
from glmkit.graphics.palettes import adjustcolor, gray, grey, jitter, rainbow, rgb
from glmkit.graphics.settings import dev_off, par
from glmkit.graphics.smoothers import smoother

__all__ = [
    "abline",
    "adjustcolor",
    "arrows",
    "axis",
    "barplot",
    "box",
    "boxplot",
    "curve",
    "dev_off",
    "expression",
    "gray",
    "grey",
    "grid",
    "hist",
    "interaction_plot",
    "jitter",
    "legend",
    "lines",
    "matlines",
    "matplot",
    "mtext",
    "pairs",
    "par",
    "plot",
    "points",
    "polygon",
    "rainbow",
    "rgb",
    "rug",
    "segments",
    "smoother",
    "text",
    "title",
]
