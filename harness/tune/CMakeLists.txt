# `ridge tune`: the search, what it measures with, and its report.
target_sources(ridge_harness PRIVATE ranking.c search.c)
