"""Arguments that R's functions document and ours lack: why, and which values do no harm."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache
from typing import Any

from glmkit.base.errors import GlmkitError


@dataclass(frozen=True)
class Lacking:
    reason: str | None  # None where the argument changes no result, so that any value will do
    harmless: tuple[Any, ...] = ()  # values that ask for what is done anyway

    def admit(self, function: str, name: str, value: Any) -> None:
        is_simple = isinstance(value, bool | int | float | str)
        if self.reason and value is not None and not (is_simple and value in self.harmless):
            raise GlmkitError(f"{function}() does not take '{name}': {self.reason}")


_IDLE = Lacking(None)
_READERS = "read_table read_csv read_csv2 read_delim"
_INFLUENCE = "rstandard rstudent hatvalues cooks_distance dfbeta dfbetas dffits influence_measures"
_CODINGS = "contr_treatment contr_sum contr_poly contr_helmert contr_SAS contrasts"
_PLOTS = (
    "plot qqnorm plot_fit plot_residuals glm_diag_plots mosaicplot termplot crPlots visreg "
    "halfnorm qqline rootogram spineplot"
)
_GRAPHICS = (
    "main sub xlab ylab xlim ylim pch cex col lty lwd las caption panel sub_caption labels_id "
    "cex_id qqline cook_levels cook_col cook_lty cook_legendChanges add_smooth iter_smooth "
    "label_pos cex_caption cex_oma_main extend_ylim_f plot_it datax iden labels ret glmdiag subset"
)
_PANDAS_SPELLINGS = {
    "na_values keep_default_na na_filter na": "na_strings",
    "index_col": "row_names, which counts from 1",
    "names": "col_names",
    "dtype converters parse_dates col_types": "colClasses",
    "usecols": 'colClasses, with "NULL" for a column to drop',
    "skiprows": "skip",
    "delimiter delim_whitespace": "sep",
    "decimal": "dec",
    "quotechar quoting": "quote",
    "encoding": "fileEncoding",
    "skipinitialspace trim_ws": "strip_white",
    "n_max": "nrows",
    "as_is": "stringsAsFactors",
}

# Functions, their arguments, and what becomes of them.
_TABLE: list[tuple[str, str, Lacking]] = [
    ("lm", "qr", _IDLE),
    ("lm", "method", Lacking("for the model frame use model_frame().", ("qr",))),
    ("lm", "tol", Lacking("a column is dropped only if the data cannot fix it.", (1e-7,))),
    ("summary", "symbolic_cor", Lacking("correlations print as numbers.", (False,))),
    ("anova", "scale", Lacking("give dispersion= in its place.", (0,))),
    ("drop1 add1 dropterm addterm", "all_cols x trace", _IDLE),
    ("step stepAIC", "keep", Lacking("the result's .steps lists every move.")),
    ("stepAIC", "use_start", _IDLE),
    ("confint", "trace alpha maxsteps", _IDLE),
    ("confint", "test", Lacking("intervals invert the likelihood-ratio test.", ("LRT",))),
    ("predict", "verbose tol", _IDLE),
    ("predict", "na_action", Lacking("a row with a gap is predicted as NaN.", ("na.pass",))),
    ("predict", "scale df", Lacking("give the variance as dispersion=.")),
    ("predict", "rankdeficient", Lacking("doubtful rows are marked.", ("warnif", "non-estim"))),
    ("update", "evaluate", Lacking("the model is refitted, and has its .call.", (True,))),
    (_INFLUENCE, "infl res sd hat dispersion", Lacking("it is worked out from the model.")),
    ("logLik", "REML", Lacking("only the full likelihood is offered.", (False,))),
    ("nobs sigma", "use_fallback", _IDLE),
    ("formula", "env", _IDLE),
    ("model_matrix model_frame", "xlev", Lacking("pass terms(m), which has the fit's levels.")),
    ("model_frame", "drop_unused_levels", Lacking("use droplevels() on the result.", (False,))),
    (
        "terms",
        "specials abb neg_out keep_order simplify allowDotAsName",
        Lacking("terms stand in R's usual order and form.", (False,)),
    ),
    (
        "Anova",
        "error error_estimate",
        Lacking("the error is the model's Pearson estimate.", ("pearson",)),
    ),
    ("Anova linearHypothesis", "singular_ok", _IDLE),
    ("vif", "type", Lacking("factors are given for terms.", ("terms",))),
    ("linearHypothesis", "verbose suppress_vcov_msg", _IDLE),
    ("linearHypothesis", "coef_ error_df", Lacking("it comes from the model.")),
    ("lrtest", "name", Lacking("models are named by their formulas.")),
    ("coeftest", "save", _IDLE),
    ("vcovHC", "omega", Lacking("choose the weights by type=.")),
    ("vcovHC vcovCL", "sandwich", Lacking("the meat alone is not offered.", (True,))),
    ("vcovCL", "multi0", Lacking("every clustering has the same type.", (False,))),
    ("augment", "interval conf_level", Lacking("use predict(interval=).", ("none", 0.95))),
    ("roc", "quiet algorithm na_rm auc", _IDLE),
    (
        "roc",
        "levels direction",
        Lacking("higher scores predict the second level. To reverse that, negate them.", ("<",)),
    ),
    ("roc", "plot", Lacking("use plot(roc(...)).", (False,))),
    (
        "roc",
        "percent smooth smooth_method smooth_n ci ci_method density controls cases",
        Lacking("the curve is the empirical one, from outcomes and scores.", (False,)),
    ),
    (_PLOTS, "ask", _IDLE),
    (_PLOTS, _GRAPHICS, Lacking("style the axes that it returns, as in ax.set(title=, xlim=).")),
    ("factor ordered", "nmax", _IDLE),
    (
        "factor ordered table xtabs ftable",
        "exclude",
        Lacking("list the values to keep as levels=. To count gaps give useNA= or addNA=."),
    ),
    ("droplevels", "exclude except_", Lacking("apply it to the columns that you want.")),
    (_CODINGS + " xtabs", "sparse", _IDLE),
    (
        _CODINGS,
        "contrasts",
        Lacking("for every level's indicator fit without an intercept.", (True,)),
    ),
    ("contr_poly", "scores", Lacking("put poly(scores, degree) in the formula.")),
    ("expand_grid", "KEEP_OUT_ATTRS", _IDLE),
    ("expand_grid", "stringsAsFactors", Lacking("text becomes a factor.", (True,))),
    ("cbind rbind table", "deparse_level make_row_names", _IDLE),
    ("cbind rbind", "stringsAsFactors", Lacking("use factor() on the column.", (False,))),
    ("data_frame", "check_rows fix_empty_names", _IDLE),
    (
        "set_seed",
        "kind normal_kind",
        Lacking(
            "only R's default generators are offered.", ("default", "Mersenne-Twister", "Inversion")
        ),
    ),
    ("rt rchisq rbeta", "ncp", Lacking("only the central distribution is drawn.", (0,))),
    ("readRDS load", "refhook envir", Lacking("use globals().update(load(file)).")),
    ("fisher_test", "workspace control hybridPars", _IDLE),
    ("fisher_test", "hybrid", Lacking("for a large table give simulate_p_value=True.", (False,))),
    ("addmargins", "quiet", _IDLE),
    ("addmargins", "FUN", Lacking("margins are sums. For others use tapply().", ("sum",))),
    (
        "xtabs aggregate loglm t_test",
        "na_action",
        Lacking("rows with gaps are left out.", ("na.omit",)),
    ),
    ("tapply aggregate", "simplify drop default", Lacking("R's default always holds.", (True,))),
    ("quantile", "names digits fuzz", Lacking("for plain numbers use .to_numpy().", (True, 7))),
    ("loglm", "eps iter print keep_frequencies", _IDLE),
    ("loglm", "start subset", Lacking("give a data frame of only the cells that can occur.")),
    (
        "as_data_frame",
        "stringsAsFactors row_names sep base",
        Lacking("dimensions become factors.", (True,)),
    ),
    ("simulateResiduals", "refit", Lacking("the fitted model is what is simulated.", (False,))),
    ("coords", "transpose", Lacking("it gives a data frame.", (False,))),
    ("residualPlots", "tests", _IDLE),
    ("load", "verbose", _IDLE),
    (_READERS, "show_col_types", _IDLE),
    (_READERS, "blank_lines_skip tryLogical", Lacking("R's default always holds.", (True,))),
    (
        _READERS,
        "allowEscapes flush skipNul numerals",
        Lacking("R's default always holds.", (False, "allow.loss")),
    ),
    *(
        (_READERS, theirs, Lacking(f"it has R's arguments. Use {ours}."))
        for theirs, ours in _PANDAS_SPELLINGS.items()
    ),
]


@cache
def other_arguments_of(function: str) -> dict[str, Lacking]:
    return {
        name: fate
        for functions, names, fate in _TABLE
        if function in functions.split()
        for name in names.split()
    }
