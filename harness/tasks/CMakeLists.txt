# Quality tasks: data sets, readers and metrics.
