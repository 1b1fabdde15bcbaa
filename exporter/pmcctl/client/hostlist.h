/* Slurm's notation for many hosts: "node[001-128,200],rack[1-2]n[1-4]". */
#pragma once

#include "pmc/error.h"

enum { PMC_MAX_HOSTS = 65536 };

/* A new object whose keys are the hosts, in order and each once. */
json_t *pmc_hostlist_expand(const char *list, struct pmc_error *error);
