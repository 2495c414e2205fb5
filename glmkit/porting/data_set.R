# Writes a package's data set to a file: data_set.R NAME FILE PACKAGE...
given <- commandArgs(trailingOnly = TRUE)
name <- given[1]
found <- new.env()
for (package in c(given[-(1:2)], "datasets")) {
  try(suppressWarnings(data(list = name, package = package, envir = found)), silent = TRUE)
  if (exists(name, found, inherits = FALSE)) {
    dir.create(dirname(given[2]), showWarnings = FALSE)
    saveRDS(found[[name]], given[2])
    break
  }
}
