# Writes this folder's files: many vectors in each of R's formats, and what R says that they hold.
suppressMessages({library(haven); library(bit64); library(lubridate); library(jsonlite)})
latin <- "\x80 caf\xe9"; Encoding(latin) <- "latin1"
lenient <- function(x) { old <- options(scipen = 20); on.exit(options(old)); as.character(x) }
big <- c(5, 3, 9, 1)[rep(1:4, 20)]
vectors <- list(
  down = 3:1, years = 2020:2011, across_zero = 2:-2, doubles_down = as.numeric(5:1),
  beyond_integers = 3000000002:3000000000, sorted = sort(big, decreasing = TRUE),
  sorted_text = sort(c("b", "a")), named_run = setNames(3:1, c("a", "b", "c")),
  text_of_run = as.character(100001:99999), text_of_gaps = as.character(c(1.5, NA, NaN, Inf, -Inf)),
  text_of_integers = as.character(c(NA, 100000L)), text_of_doubles = as.character(c(1e5, 0.1 + 0.2, 1/3, 1e-20, 123456)),
  text_under_scipen = lenient(c(1e5, 1e-7)), latin = latin, unicode = c("\u00e9\u4e2d", "a?b\\c", "", NA, "NA"),
  logical = c(TRUE, NA, FALSE), integers = c(1L, NA), doubles = c(pi, NA, Inf, -1e-300), empty = numeric(0),
  factor = factor(c("b", NA, "a"), c("b", "z", "a")), factor_of_run = factor(3:1), ordered = ordered(c("lo", "hi"), c("lo", "hi")),
  gap_as_level = addNA(factor(c("a", NA))), date = as.Date(c("1969-12-31", NA, "2400-02-29")),
  whole_date = structure(18000:17999, class = c("IDate", "Date")),
  time = as.POSIXct(c("2021-03-28 03:30:00", NA), tz = "Europe/Paris"), old_time = as.POSIXct("1500-01-01 12:00:01", tz = "UTC"),
  weeks = as.difftime(c(1, 2.5), units = "weeks"), clock = hms::hms(3, 2, 1), duration = dminutes(2), series = ts(c(4, 2)),
  as_is = I(c(2, 1)), long = as.integer64(c("9007199254740993", NA, "5")), labelled = labelled(c(1, -99), c(Refused = -99)),
  tagged = c(1, tagged_na("a")), spss = labelled_spss(c(1, -99, 8, 9, NA), na_values = -99, na_range = c(8, Inf)),
  spss_integers = labelled_spss(c(1L, 9L), na_values = 9L), spss_text = labelled_spss(c("a", "X"), na_values = "X")
)
told <- function(x) {
  text <- if (inherits(x, "POSIXct")) format(x, "%Y-%m-%d %H:%M:%S")
    else if (is.factor(x)) paste(x)
    else if (inherits(x, c("Date", "integer64")) || is.character(x) || is.logical(x)) as.character(x)
    else sprintf("%.15g", as.numeric(unclass(x)))
  I(ifelse(is.na(x), NA, enc2utf8(text)))
}
save(list = names(vectors), envir = list2env(vectors), file = "vectors.rda")
saveRDS(vectors, "vectors.rds", compress = FALSE)
saveRDS(vectors, "vectors_xz.rds", compress = "xz")
saveRDS(vectors, "vectors_ascii.rds", ascii = TRUE)
saveRDS(vectors, "vectors_2.rds", version = 2, compress = "bzip2")
writeLines(toJSON(lapply(vectors, told), na = "null", pretty = TRUE), "vectors.json")

refused <- list(period = hms("01:02:03"), interval = interval(ymd("2020-01-01"), ymd("2020-01-02")),
  broken_time = as.POSIXlt("2020-01-01"), survival = survival::Surv(1:2, c(0, 1)), distances = dist(1:3),
  complex = 1i, list_column = tibble::tibble(x = list(1, 2)), long_run = 1:2e9)
for (name in names(refused)) saveRDS(refused[[name]], paste0("refused_", name, ".rds"))

d <- data.frame(y = c(1, 2, 4, 3, 7, 5), row.names = 6:1)
d$sum <- d$named <- d$own <- d$short <- factor(rep(c("a", "b", "c"), 2))
contrasts(d$sum) <- contr.sum(3); contrasts(d$named) <- "contr.helmert"
contrasts(d$own) <- cbind(first = c(2, -1, -1), rest = c(0, 1, -1)); contrasts(d$short, 1) <- c(-1, 0, 1)
saveRDS(d, "contrasts.rds")
fits <- lapply(c(sum = "sum", named = "named", own = "own", short = "short"),
  function(g) as.list(coef(lm(reformulate(g, "y"), d))))
writeLines(toJSON(fits, digits = NA, auto_unbox = TRUE, pretty = TRUE), "contrasts.json")
saveRDS(data.table::data.table(g = c("a", "b"), n = 2:1, key = "g"), "data_table.rds")
saveRDS(dplyr::group_by(tibble::tibble(g = c("a", "b"), n = 2:1), g), "grouped.rds")
saveRDS(c(1.5, 2.5, 3.5), "bare.rds", compress = FALSE)
saveRDS(c("first", "second"), "bare_text.rds", compress = FALSE)
