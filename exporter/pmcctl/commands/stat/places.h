/* The CPUs, cores or sockets that each get rows of their own. */
#pragma once

#include "exporter/pmcctl/cli/command.h"

enum pmc_stat_split { PMC_STAT_WHOLE, PMC_STAT_BY_CPU, PMC_STAT_BY_CORE, PMC_STAT_BY_SOCKET };

enum pmc_stat_split pmc_stat_split_of(const struct pmc_invocation *invocation);

/*
 * A new list of {"place": perf's name for it, "cpus": [number]}, for this host's online CPUs or for
 * those of them that `list` names.
 */
json_t *pmc_stat_places(enum pmc_stat_split split, const char *list, struct pmc_error *error);

/*
 * A new entry for what an event's entry counted on the CPUs of one place, with its "place" and its
 * "cpu_count"; NULL if the event is counted elsewhere.
 */
json_t *pmc_stat_place_entry(const json_t *entry, const json_t *place);
