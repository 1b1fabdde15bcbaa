/* A cgroup's path among saved totals: in hexadecimal, since it may hold any bytes. */
#pragma once

#include <jansson.h>
#include <limits.h>

json_t *pmc_path_save(const char *path);
/* Anything but a string gives an empty path. */
void pmc_path_restore(json_t *saved, char path[PATH_MAX]);
