# `ridge tune`: the search, what it measures with, and its report.
target_sources(ridge_harness PRIVATE bench.c print.c ranking.c record.c search.c settings.c space.c timing.c)
