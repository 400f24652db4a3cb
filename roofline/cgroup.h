/* The limits of this process's control groups, in either version. A group is bound by its ancestors' limits
 * too, so each function looks at all that are visible. root is prefixed to every path: "" but in tests. */
#ifndef RIDGE_ROOFLINE_CGROUP_H
#define RIDGE_ROOFLINE_CGROUP_H

/* CPU time allowed a second: INFINITY if there is no quota, NaN if the groups cannot be seen. */
double ridge_cgroup_quota(const char *root);

/* The total time that quotas have held the groups back, or NaN. */
double ridge_cgroup_throttled_s(const char *root);

/* Lowers each figure to what the groups allow; NaN counts as no bound. File cache counts as available. */
void ridge_cgroup_limit_memory(double *total, double *available, const char *root);

#endif
