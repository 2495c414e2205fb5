# Times one of R's fitters on one workload, for run.py. Prints seconds, megabytes and the values.
arguments <- commandArgs(trailingOnly = TRUE)
frame <- read.csv(arguments[1], stringsAsFactors = TRUE)
family <- if (nzchar(arguments[3]) && exists(arguments[3])) get(arguments[3])()
if (arguments[5] %in% c("fastglm", "fixest")) suppressMessages(library(arguments[5], character.only = TRUE))

# Each gives its fit, and then the estimates that can be compared.
others <- list(
  multinom = list(function(f) nnet::multinom(f, frame, Hess = TRUE, trace = FALSE), coef),
  polr = list(function(f) MASS::polr(f, frame, Hess = TRUE), coef),
  clm = list(function(f) ordinal::clm(f, data = frame), coef),
  zeroinfl = list(function(f) pscl::zeroinfl(f, frame, dist = "negbin"), coef),
  betareg = list(function(f) betareg::betareg(f, frame), coef),
  gam = list(function(f) mgcv::gam(f, family, frame, method = "REML"), function(m) coef(m)[1:m$nsdf]),
  bam = list(function(f) mgcv::bam(f, family, frame, discrete = TRUE), function(m) coef(m)[2:m$nsdf]),
  lmer = list(function(f) lme4::lmer(f, frame), function(m) lme4::fixef(m)),
  glmmTMB = list(function(f) glmmTMB::glmmTMB(f, frame, glmmTMB::nbinom2, ziformula = ~x2),
                 function(m) glmmTMB::fixef(m)$cond),
  geeglm = list(function(f) geepack::geeglm(f, family, frame, id = id, corstr = "exchangeable"), coef),
  clogit = list(function(f) { library(survival); clogit(f, frame) }, coef),
  glmer = list(function(f) lme4::glmer(f, frame, family), function(m) lme4::fixef(m)))

job <- function() {
  formula <- as.formula(arguments[2])
  if (arguments[5] %in% names(others)) {
    fit <- others[[arguments[5]]][[1]](formula)
    capture.output(print(summary(fit)))
    return(others[[arguments[5]]][[2]](fit))
  }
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
