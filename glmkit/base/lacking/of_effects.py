"""R's arguments that marginal means, effects and families of hypotheses lack."""

from glmkit.base.lacking.fate import IDLE, Lacking, Table, only_default

_MEANS = "emmeans emtrends contrast pairs regrid summary confint"
_AVERAGES = "avg_predictions avg_comparisons avg_slopes"
_EFFECTS = "Effect effect allEffects"
_AT = Lacking("give the values that you want in at=.")

TABLE: Table = [
    (
        _MEANS + " predict",
        "bias_adjust sigma",
        only_default("means are back-transformed as they are."),
    ),
    (_MEANS, "side", only_default("tests are two-sided.", "two-sided", "=", "!=", 0)),
    (_MEANS, "delta", only_default("for equivalence, read a 90% interval.", 0)),
    (_MEANS, "cross_adjust", only_default("give by=None to make one family.", "none")),
    (_MEANS, "df lmer_df", Lacking("the degrees of freedom are the model's.")),
    (_MEANS, "calc", Lacking("add columns to to_frame().")),
    (_MEANS, "frequentist", IDLE),
    (
        "summary confint",
        "infer level adjust by type null",
        Lacking("it is for the result of emmeans()."),
    ),
    ("summary confint coef", "test calpha rhs", Lacking("it is for the result of glht().")),
    ("emmeans emtrends joint_tests", "cov_reduce cov_keep", _AT),
    ("emmeans emtrends", "fac_reduce", Lacking("choose the weights=.")),
    ("emmeans emtrends", "contr", Lacking('put the method in specs, as in "pairwise ~ a".')),
    ("emmeans emtrends contrast", "options", Lacking("give each as an argument of its own.")),
    ("emmeans emtrends", "tran", Lacking("the scale is read from the link and the response.")),
    (
        "emmeans emtrends",
        "nesting",
        Lacking("nesting is read from the formula and the data.", null_asks=True),
    ),
    ("emmeans emtrends", "data", Lacking("the grid comes from the rows of the fit.")),
    ("emmeans emtrends", "rg_limit nuisance non_nuisance", IDLE),
    ("emtrends", "delta_var", Lacking("the slope is a derivative.")),
    ("emtrends", "max_degree", only_default("only the first derivative is given.", 1)),
    ("joint_tests", "show0df", only_default("a term with nothing to test is left out.")),
    ("joint_tests", "showconf", IDLE),
    ("contrast pairs", "exclude include", Lacking("choose the levels by emmeans(at=).")),
    ("contrast pairs", "offset scale", Lacking("give coefficients of your own, or null=.")),
    ("contrast pairs", "name parens enhance_levels", Lacking("relabel its to_frame().")),
    ("contrast pairs", "combine", only_default("give each simple= in a call of its own.")),
    ("contrast pairs", "ratios", only_default("for differences use regrid() first.", True)),
    ("contrast pairs", "wts", Lacking("give coefficients of your own.")),
    ("regrid", "inv_link_lbl predict_type", Lacking("give type=.")),
    ("regrid", "N_sim sim", Lacking("errors are by the delta method.")),
    ("vcov", "sep", Lacking("it is for a model, or the result of glht().")),
    ("update", "silent", IDLE),
    ("glht", "alternative", only_default("tests are two-sided.", "two.sided")),
    ("glht", "by", Lacking("use pairs(emmeans(...), by=).")),
    ("mcp", "interaction_average covariate_average", only_default("use pairs(emmeans(...)).")),
    (_AVERAGES, "hypothesis", Lacking("use by= or variables=, or deltaMethod().")),
    (_AVERAGES, "equivalence", Lacking("read a 90% interval, from conf_level=0.9.")),
    (_AVERAGES, "p_adjust", Lacking("apply p_adjust() to its p_value.")),
    (_AVERAGES, "re_form", Lacking("groups have their fitted effects. For none, use emmeans().")),
    (_AVERAGES, "eps numderiv", IDLE),
    ("avg_comparisons", "cross", only_default("use compare() for two whole settings.")),
    ("avg_predictions", "byfun", Lacking("it takes means.")),
    ("avg_predictions", "transform", Lacking("apply it to the columns of the result.")),
    ("avg_slopes", "slope", only_default("for an elasticity, fit the logs.", "dydx")),
    (_EFFECTS, "fixed_predictors given_values typical", Lacking("use emmeans(at=, weights=).")),
    (_EFFECTS, "se confint", only_default("give confidence_level=.", True)),
    (_EFFECTS, "residuals partial_residuals", only_default("use crPlots() or visreg().")),
    (_EFFECTS, "quantiles x_var", Lacking("give the values in xlevels=.")),
    (_EFFECTS, "transformation", Lacking('use as_data_frame(e, type="link").')),
    (_EFFECTS, "latent", only_default('use emmeans(mode="latent").')),
    (_EFFECTS, "KR", only_default("Kenward-Roger errors are not offered.")),
    (_EFFECTS, "sources", Lacking("it takes only glmkit's models.")),
]
