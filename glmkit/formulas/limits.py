"""Sizes past which a formula is refused before it can take time or memory."""

FORMULA_LENGTH = 200_000
NESTING_DEPTH = 100
TERMS = 10_000
TERM_PRODUCTS = 150_000  # pairs of terms multiplied while expanding one formula
COLUMNS = 10_000
CELLS = 1_000_000  # combinations of levels in one term
SEQUENCE_LENGTH = 50_000_000  # of a:b inside a variable
BASIS_COLUMNS = 500  # of one poly(), ns() or bs()
