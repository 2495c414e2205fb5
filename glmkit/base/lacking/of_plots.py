"""R's arguments that the plots lack."""

from glmkit.base.lacking.fate import IDLE, Lacking, Table, only_default

_PLOTS = (
    "plot qqnorm plot_fit plot_residuals glm_diag_plots mosaicplot termplot crPlots visreg "
    "halfnorm qqline rootogram spineplot residualPlot residualPlots influencePlot emmip "
    "gam_check dotplot"
)
_LOOKS = (
    "main sub xlab ylab xlim ylim pch cex col lty lwd las caption panel sub_caption labels_id "
    "cex_id qqline cook_levels cook_col cook_lty cook_legendChanges add_smooth iter_smooth "
    "label_pos cex_caption cex_oma_main extend_ylim_f datax iden labels ret glmdiag "
    "log ann axes frame_plot panel_first panel_last asp xgap_axis ygap_axis grid key title layout "
    "xlabs ylabs xaxlabels yaxlabels tol_ylab cex_axis border color colors alpha dir "
    "fill fill_col fill_alpha col_quad col_term lwd_term col_se lty_se lwd_se col_res col_smth "
    "lty_smth span_smth rl_col rep_col shade_col legend_text symbols lattice ci_style ticks "
    "band_transparency band_colors alternating rotx roty ticks_x show_strip_values key_args "
    "factor_names residuals_color residuals_pch residuals_cex residuals_smooth_color abbr_len "
    "engine style scheme theta phi jit old_style idLabels abline lines rug"
)
_OF_SMOOTHS = (
    "residuals pages select n2 n3 too_far all_terms shift trans seWithMean by_resids deriv"
)
_OF_EFFECTS = (
    "x_var z_var multiline confint partial_residuals rescale_axis transform_x use_splines "
    "smooth_residuals show_fitted span"
)

TABLE: Table = [
    (_PLOTS, "ask", IDLE),
    (_PLOTS, _LOOKS, Lacking("style the axes that it returns, as in ax.set(title=, xlim=).")),
    (_PLOTS, "plot plotit plot_it", only_default("it always draws.", True)),
    (_PLOTS, "subset na_action", Lacking("choose the rows first.")),
    ("density", "kernel window", only_default("the kernel is the normal.", "gaussian")),
    ("hist", "include_lowest", only_default("the outermost edges always count.", True)),
    ("hist barplot polygon legend", "density angle", Lacking("fill with a colour.")),
    ("boxplot", "notch at", only_default("boxes stand at 1, 2, 3, with no notch.")),
    ("par", "new", only_default("for a second scale, use twinx() of the axes.")),
    ("plot", "data y", Lacking("it is for a formula, or for two vectors.")),
    ("plot qqnorm", "form", Lacking("plot residuals(m) against what you want.")),
    (
        "plot",
        _OF_SMOOTHS + " unconditional scale se n",
        Lacking('draw predict(m, new, type="terms", se_fit=True).'),
    ),
    ("plot", _OF_EFFECTS, Lacking("draw from the result's to_frame().")),
    (
        "plot emmip",
        "CIs PIs intervals comparisons int_adjust nesting_order",
        Lacking("it shows confidence intervals. For differences use plot(pairs(e))."),
    ),
    (
        "mosaicplot",
        "sort margin type",
        Lacking("use aperm() first. Shading is by Pearson's residuals from independence."),
    ),
    ("mosaicplot", "off", Lacking("the gaps are fixed.")),
    ("residualPlot residualPlots influencePlot crPlots", "id", Lacking("label points by ax.text.")),
    ("mosaicplot", "data", Lacking("give it an xtabs().")),
    ("spineplot", "ylevels weights drop_unused_levels", Lacking("give it an xtabs().")),
    (
        "termplot",
        "data envir use_factor_levels transform_x smooth",
        Lacking("use crPlots() or visreg()."),
    ),
    ("residualPlots", "tests", IDLE),
    (
        "residualPlot residualPlots",
        "groups linear quadratic smooth AsIs",
        Lacking("use plot_residuals()."),
    ),
    ("influencePlot", "scale", Lacking("style the axes that it returns.")),
    ("gam_check", "type level", Lacking("it uses the deviance residuals.")),
    ("qqline", "distribution probs qtype", Lacking("the line joins the normal quartiles.")),
    (
        "pairs",
        "panel lower_panel upper_panel diag_panel text_panel subset na_action horInd "
        "verInd label_pos line_main cex_labels font_labels row1attop gap horOdd verOdd",
        Lacking("draw on the axes that it returns."),
    ),
]
