# Times R's glm, fastglm or fixest on one workload, for run.py. Prints seconds, megabytes and the values.
arguments <- commandArgs(trailingOnly = TRUE)
frame <- read.csv(arguments[1], stringsAsFactors = TRUE)
family <- get(arguments[3])()
if (arguments[5] != "R") suppressMessages(library(arguments[5], character.only = TRUE))

job <- function() {
  formula <- as.formula(arguments[2])
  if (arguments[5] == "fastglm") {
    rows <- model.frame(formula, frame)
    fit <- fastglm(model.matrix(formula, rows), model.response(rows), family = family, method = 2)
    return(coef(summary(fit))[, 1])
  }
  if (arguments[5] == "fixest") {
    # Its quickest form: the factor with most levels is absorbed, and gets no standard errors.
    others <- setdiff(attr(terms(formula), "term.labels"), "f0")
    absorbed <- as.formula(paste("y ~", paste(others, collapse = " + "), "| f0"))
    fit <- feglm(absorbed, frame, family = family, vcov = "iid", notes = FALSE, nthreads = 0)
    capture.output(print(summary(fit)))
    return(coef(fit))
  }
  fit <- glm(formula, family = family, data = frame)
  switch(arguments[4],
    confint = suppressMessages(confint(fit))[, 1],
    step = coef(step(fit, trace = 0)),
    { capture.output(print(summary(fit))); coef(fit) })
}

before <- sum(gc(reset = TRUE)[, 2])
times <- c()
while (length(times) < 200 && sum(times) < as.numeric(arguments[6])) {
  start <- Sys.time()
  values <- job()
  times <- c(times, as.numeric(Sys.time() - start, units = "secs"))
  if (length(times) == 1) peak <- sum(gc()[, ncol(gc())]) - before
}
cat(sprintf("%.15g", c(min(times), peak, values)))
