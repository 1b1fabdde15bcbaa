#include "pmc/cgroup.h"

#include <stdlib.h>
#include <string.h>

/* The usual mount points, longest first. */
static const char *const mounts[] = {
    "/sys/fs/cgroup/perf_event",
    "/sys/fs/cgroup/unified",
    "/sys/fs/cgroup",
};

bool pmc_cgroup_within(const char *path, const char *root)
{
    size_t length = strcmp(root, "/") == 0 ? 0 : strlen(root);

    return strncmp(path, root, length) == 0 && (path[length] == '\0' || path[length] == '/');
}

static char *tidy(const char *path, char *out, struct pmc_error *error)
{
    char *end = out;

    for (size_t length; *path; path += length + (path[length] == '/')) {
        length = strcspn(path, "/");
        if (length == 2 && strncmp(path, "..", 2) == 0) {
            pmc_error_set(error, PMC_INVALID, "give the path from the cgroup root, as in /a/b",
                          "a cgroup path may not contain \"..\"");
            return NULL;
        }
        if (length > 1 || (length == 1 && *path != '.'))
            end = mempcpy(stpcpy(end, "/"), path, length);
    }
    *end = '\0';
    return out;
}

char *pmc_cgroup_canonical(const char *path, struct pmc_error *error)
{
    char *canonical = calloc(1, strlen(path) + 2);

    if (!canonical)
        pmc_fail_memory(error);
    if (!canonical || !tidy(path, canonical, error)) {
        free(canonical);
        return NULL;
    }
    /* Until none is left: a path that is read back from the state file must not change again. */
    for (size_t i = 0; i < PMC_COUNT(mounts);) {
        size_t length = strlen(mounts[i]);

        if (pmc_cgroup_within(canonical, mounts[i++])) {
            memmove(canonical, canonical + length, strlen(canonical + length) + 1);
            i = 0;
        }
    }
    if (!canonical[0])
        memcpy(canonical, "/", 2);
    return canonical;
}
