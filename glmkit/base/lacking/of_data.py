"""R's arguments that the readers, the tables and the classical tests lack."""

from glmkit.base.lacking.fate import IDLE, Lacking, Table, only_default

_READERS = "read_table read_csv read_csv2 read_delim"
_CODINGS = "contr_treatment contr_sum contr_poly contr_helmert contr_SAS contrasts"
_AS_R = "R's default always holds."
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

TABLE: Table = [
    ("factor ordered", "nmax", IDLE),
    ("droplevels", "exclude except_", Lacking("apply it to the columns that you want.")),
    ("ftable", "exclude na_action", Lacking("give it a table() with useNA=.", ("na.omit",), True)),
    ("ftable", "subset", Lacking("give it an xtabs() with subset=.")),
    (_CODINGS + " xtabs", "sparse", IDLE),
    (_CODINGS, "contrasts", only_default("for all the indicators, fit with no intercept.", True)),
    ("contr_poly", "scores", Lacking("put poly(scores, degree) in the formula.")),
    ("expand_grid", "KEEP_OUT_ATTRS", IDLE),
    ("expand_grid", "stringsAsFactors", only_default("text becomes a factor.", True)),
    ("cbind rbind table", "deparse_level", only_default("give the names as keywords.", 1)),
    ("cbind rbind", "stringsAsFactors", only_default("use factor() on the column.")),
    ("rbind", "make_row_names factor_exclude", only_default(_AS_R, True)),
    ("data_frame", "check_rows", only_default("columns go by position.")),
    ("data_frame", "fix_empty_names", only_default(_AS_R, True)),
    (
        "set_seed",
        "kind normal_kind",
        only_default(
            "only R's default generators are offered.", "default", "Mersenne-Twister", "Inversion"
        ),
    ),
    ("rt rchisq rbeta", "ncp", only_default("only the central distribution is drawn.", 0)),
    ("readRDS load", "refhook envir", Lacking("use globals().update(load(file)).")),
    ("load", "verbose", IDLE),
    ("fisher_test", "workspace control hybridPars", IDLE),
    ("fisher_test", "hybrid", only_default("for a large table give simulate_p_value=True.")),
    ("addmargins", "quiet", IDLE),
    ("addmargins", "FUN", only_default("margins are sums. For others use tapply().", "sum")),
    ("aperm", "resize keep_class", only_default(_AS_R, True)),
    ("loglm t_test", "na_action", only_default("rows with gaps are left out.", "na.omit")),
    ("tapply aggregate", "simplify drop", only_default(_AS_R, True)),
    ("quantile", "names digits", only_default("for plain numbers use .to_numpy().", True, 7)),
    ("quantile", "fuzz", Lacking(_AS_R)),
    ("loglm", "eps iter print keep_frequencies", IDLE),
    ("loglm", "start subset", Lacking("give a data frame of only the cells that can occur.")),
    ("as_data_frame", "stringsAsFactors", only_default("dimensions become factors.", True)),
    ("as_data_frame", "row_names sep base nm", Lacking("relabel the frame that it gives.")),
    ("as_data_frame", "optional check_names make_names destroy_annotations", IDLE),
    ("summary", "maxsum", only_default("for every level use table().", 7)),
    ("summary", "quantile_type", only_default("use quantile(x, type=).", 7)),
    ("tidy", "na_rm trim", Lacking("for a data frame use summary().")),
    (_READERS, "show_col_types", IDLE),
    (_READERS, "blank_lines_skip tryLogical", only_default(_AS_R, True)),
    (_READERS, "allowEscapes flush skipNul", only_default(_AS_R)),
    (_READERS, "numerals", only_default("long whole numbers stay exact.", "allow.loss", "no.loss")),
    *(
        (_READERS, theirs, Lacking(f"it has R's arguments. Use {ours}."))
        for theirs, ours in _PANDAS_SPELLINGS.items()
    ),
]
