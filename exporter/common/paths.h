/* Where the daemon of a given user keeps its files, unless flags say otherwise. */
#pragma once

#include <sys/types.h>

/* For a user with no XDG_RUNTIME_DIR, followed by the uid. */
#define PMC_SHARED_RUNTIME "/tmp/pmc_exporter-"

void pmc_default_socket(char *out, size_t size, uid_t uid);
void pmc_default_state(char *out, size_t size, uid_t uid);

/* Makes the missing folders above `path`. On failure errno says why. */
int pmc_make_parents(const char *path, mode_t mode);
