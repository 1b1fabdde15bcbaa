/* libpfm4's tables: one for each model of CPU or uncore PMU, whether or not this host has it. */
#pragma once

#include "internal.h"

#include <perfmon/pfmlib_perf_event.h>

struct pmc_libpfm_event {
    pfm_event_info_t info;
    pfm_event_attr_info_t *attributes; /* unit masks and modifiers, info.nattrs of them */
};

/* Sets the library's environment, before any thread starts. It is initialised on first use. */
bool pmc_libpfm_prepare(void);
bool pmc_libpfm_next_table(pfm_pmu_info_t *table);
/* The table of this host's CPU. */
bool pmc_libpfm_host_table(pfm_pmu_info_t *table);
/* Names are "table::EVENT". */
void pmc_libpfm_walk(const pfm_pmu_info_t *table, struct pmc_walk *walk);
/* Appends the check of the detected tables. */
void pmc_libpfm_check(json_t *checks);

/* The caller frees the attributes. After a failure there are none. */
bool pmc_libpfm_load(int index, struct pmc_libpfm_event *event);
/* Fills in the type and configs; the type is unknown for an uncore PMU that the kernel lacks. */
pfm_err_t pmc_libpfm_encode(const char *name, struct perf_event_attr *attr);
