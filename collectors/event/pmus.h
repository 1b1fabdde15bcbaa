/* The kernel's PMUs, as sysfs lists them. */
#pragma once

#include "internal.h"

/* Catches up with drivers that came or went. False, and nothing is lost, if it cannot look. */
bool pmc_pmus_refresh(struct pmc_catalogue *catalogue, struct pmc_error *error);
void pmc_pmus_free(struct pmc_catalogue *catalogue);
/* The first PMU of a class, or NULL. There is always one for software and one for tracepoints. */
const struct pmc_pmu *pmc_pmu_of_class(const struct pmc_catalogue *catalogue,
                                       enum pmc_pmu_class class);
/* "core", "software", "tracepoint", "uncore" or "other". */
const char *pmc_pmu_kind(const struct pmc_pmu *pmu);
/* uncore_imc, imc and uncore_imc_* all cover uncore_imc_0; cpu covers cpu_core and cpu_atom. */
bool pmc_pmu_name_covers(const char *wanted, const char *name);
/* Whether this PMU, or this system of tracepoints, plants probes rather than counts. */
bool pmc_is_probe_source(const char *name);
