#include "paths.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* The XDG specification has us ignore a path that is empty or relative. */
static const char *folder_in(const char *variable)
{
    const char *path = getenv(variable);

    return path && path[0] == '/' ? path : NULL;
}

void pmc_default_socket(char *out, size_t size, uid_t uid)
{
    const char *runtime = uid == 0 ? "/run" : folder_in("XDG_RUNTIME_DIR");

    if (runtime)
        snprintf(out, size, "%s/pmc_exporter/control.sock", runtime);
    else
        snprintf(out, size, PMC_SHARED_RUNTIME "%u/control.sock", uid);
}

void pmc_default_state(char *out, size_t size, uid_t uid)
{
    const char *state = uid == 0 ? NULL : folder_in("XDG_STATE_HOME");
    const char *home = uid == 0 ? NULL : folder_in("HOME");

    if (!state && home)
        snprintf(out, size, "%s/.local/state/pmc_exporter/state.json", home);
    else
        snprintf(out, size, "%s/pmc_exporter/state.json", state ? state : "/var/lib");
}

int pmc_make_parents(const char *path, mode_t mode)
{
    char folder[PATH_MAX];

    snprintf(folder, sizeof folder, "%s", path);
    for (char *slash = folder; *slash && (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        if (mkdir(folder, mode) != 0 && errno != EEXIST)
            return -1;
    }
    return 0;
}
