#include "roofline/cgroup.h"

#include "roofline/system.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *root, *controller;
    int version;           /* 0 until the process's group is found */
    char name[PATH_MAX];   /* of the group, from the top of its hierarchy */
    char folder[PATH_MAX]; /* of the group, or after to_parent() of an ancestor */
    size_t mount_length;   /* the part of folder that is the mount point */
} cgroup;

/* A line of /proc/self/cgroup is "4:cpu,cpuacct:/name" in version 1 and "0::/name" in version 2. Where both
 * are mounted, a controller that version 1 lists is not in version 2. */
static bool match_membership(void *arg, char *line)
{
    cgroup *group = arg;
    strsep(&line, ":");
    const char *controllers = strsep(&line, ":");
    if (!line || (*controllers && !ridge_system_lists(controllers, ",", group->controller)))
        return false;
    group->version = *controllers ? 1 : 2;
    snprintf(group->name, sizeof group->name, "%s", line);
    return group->version == 1;
}

/* mountinfo writes a space or backslash in a path as \040 or \134. */
static void unescape(char *text)
{
    for (const char *from = text; (*text = *from) != '\0'; text++, from++) {
        if (*from == '\\' && strspn(from + 1, "01234567") >= 3) {
            *text = (char)((from[1] - '0') << 6 | (from[2] - '0') << 3 | (from[3] - '0'));
            from += 3;
        }
    }
}

/* A line of mountinfo is "ID PARENT DEVICE SUBTREE MOUNT_POINT ... - TYPE SOURCE OPTIONS". A container often
 * has only its own subtree mounted. */
static bool match_mount(void *arg, char *line)
{
    cgroup *group = arg;
    for (int field = 0; field < 3; field++)
        strsep(&line, " ");
    char *subtree = strsep(&line, " "), *mount_point = strsep(&line, " ");
    const char *type = line ? strstr(line, group->version == 1 ? " - cgroup " : " - cgroup2 ") : NULL;
    if (!type || (group->version == 1 && !ridge_system_lists(strrchr(type, ' ') + 1, ",", group->controller)))
        return false;
    unescape(subtree);
    unescape(mount_point);

    size_t length = strcmp(subtree, "/") == 0 ? 0 : strlen(subtree);
    if (strncmp(group->name, subtree, length) != 0)
        return false;
    const char *below = strcmp(group->name, "/") == 0 ? "" : group->name + length;
    if (*below != '\0' && *below != '/')
        return false;
    group->mount_length = strlen(group->root) + strlen(mount_point);
    return snprintf(group->folder, sizeof group->folder, "%s%s%s", group->root, mount_point, below) <
           (int)sizeof group->folder;
}

static bool find_group(cgroup *group, const char *root, const char *controller)
{
    *group = (cgroup){.root = root, .controller = controller};
    ridge_system_scan(root, "proc/self/cgroup", match_membership, group);
    return group->version && ridge_system_scan(root, "proc/self/mountinfo", match_mount, group);
}

static bool to_parent(cgroup *group)
{
    char *slash = strrchr(group->folder + group->mount_length, '/');
    if (slash)
        *slash = '\0';
    return slash != NULL;
}

/* Version 1 writes no quota as -1. Version 2 has "QUOTA PERIOD" in one file, and writes none as "max". */
static double own_quota(const cgroup *group)
{
    double quota, period;
    if (group->version == 1) {
        quota = ridge_system_number(group->folder, "cpu.cfs_quota_us", "");
        period = ridge_system_number(group->folder, "cpu.cfs_period_us", "");
    } else {
        char text[64] = "", *rest;
        ridge_system_text(text, sizeof text, group->folder, "cpu.max", "");
        quota = strtod(text, &rest);
        period = strtod(rest, NULL);
    }
    return quota > 0 && period > 0 ? quota / period : INFINITY;
}

double ridge_cgroup_quota(const char *root)
{
    cgroup group;
    double quota = NAN;
    for (bool more = find_group(&group, root, "cpu"); more; more = to_parent(&group))
        quota = fmin(quota, own_quota(&group));
    return quota;
}

double ridge_cgroup_throttled_s(const char *root)
{
    cgroup group;
    double total = NAN;
    for (bool more = find_group(&group, root, "cpu"); more; more = to_parent(&group)) {
        double seconds = group.version == 1
                             ? ridge_system_number(group.folder, "cpu.stat", "throttled_time") / 1e9
                             : ridge_system_number(group.folder, "cpu.stat", "throttled_usec") / 1e6;
        if (!isnan(seconds))
            total = isnan(total) ? seconds : total + seconds;
    }
    return total;
}

void ridge_cgroup_limit_memory(double *total, double *available, const char *root)
{
    static const struct {
        const char *limit, *usage, *cache[2];
    } files[] = {
        [1] = {"memory.limit_in_bytes",
               "memory.usage_in_bytes",
               {"total_active_file", "total_inactive_file"}},
        [2] = {"memory.max", "memory.current", {"active_file", "inactive_file"}},
    };
    const double unlimited = 0x1p62; /* version 1 writes no limit as nearly 2^63, and version 2 as "max" */
    cgroup group;
    for (bool more = find_group(&group, root, "memory"); more; more = to_parent(&group)) {
        double limit = ridge_system_number(group.folder, files[group.version].limit, "");
        if (!(limit < unlimited))
            continue;
        double used = ridge_system_number(group.folder, files[group.version].usage, "");
        for (size_t i = 0; i < 2; i++)
            used -= fmax(0, ridge_system_number(group.folder, "memory.stat", files[group.version].cache[i]));
        *total = fmin(*total, limit);
        *available = fmin(*available, fmax(0, limit - fmax(0, used)));
    }
}
