"""The classical tests of counts, proportions, rates and means."""
