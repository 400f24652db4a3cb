# The kernel lab: checks and benchmarks of single variants.
