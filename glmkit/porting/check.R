# Runs the statements 1.R, 2.R, ... of a folder, and writes what each printed and assigned:
# check.R FOLDER COUNT
local({
  given <- commandArgs(trailingOnly = TRUE)
  invisible(Sys.setlocale("LC_COLLATE", "en_US.UTF-8"))
  options(width = 80, max.print = 1000, warn = -1, cli.unicode = FALSE)
  pdf(NULL)

  # As in checking.py.
  in_brief <- function(x) {
    x <- as.numeric(x)
    x[!is.finite(x)] <- 0
    sprintf("%.10g %.10g", sum(x * sin(seq_along(x))), sqrt(sum(x^2)))
  }

  held_by <- function(name) {
    x <- if (nzchar(name)) get0(name, globalenv())
    parts <- if (inherits(x, "lm")) list(deviance(x)) else if (is.data.frame(x)) as.list(x) else list(x)
    is_numbers <- function(v) length(v) && (is.numeric(v) || is.logical(v) || is.factor(v))
    vapply(Filter(is_numbers, parts), in_brief, "")
  }

  for (j in seq_len(as.integer(given[2]))) {
    file <- function(suffix) file.path(given[1], paste0(j, suffix))
    try(silent = TRUE, {
      printed <- capture.output(suppressMessages({
        result <- withVisible(eval(parse(file(".R"), encoding = "UTF-8")[[1]], globalenv()))
        if (result$visible) print(result$value)
      }))
      writeLines(held_by(readLines(file(".name"), encoding = "UTF-8")), file(".holds"))
      writeLines(printed, file(".printed"))
    })
  }
})
