/* Sets of CPUs, and the kernel's notation for them: "0-3,8". Plain values; zeroed is empty. */
#pragma once

#include "pmc/error.h"

enum { PMC_MAX_CPUS = 8192 }; /* the largest NR_CPUS that Linux can be built with */

struct pmc_cpus {
    uint64_t words[PMC_MAX_CPUS / 64];
};

#define pmc_cpus_foreach(cpu, cpus)                                                                \
    for (int(cpu) = pmc_cpus_next(cpus, 0); (cpu) >= 0; (cpu) = pmc_cpus_next(cpus, (cpu) + 1))

static inline bool pmc_cpus_has(const struct pmc_cpus *cpus, int cpu)
{
    return cpus->words[cpu / 64] >> (cpu % 64) & 1;
}

static inline void pmc_cpus_add(struct pmc_cpus *cpus, int cpu)
{
    cpus->words[cpu / 64] |= UINT64_C(1) << (cpu % 64);
}

/* The first member at or after `from`, or -1. */
int pmc_cpus_next(const struct pmc_cpus *cpus, int from);
size_t pmc_cpus_count(const struct pmc_cpus *cpus);
void pmc_cpus_unite(struct pmc_cpus *cpus, const struct pmc_cpus *other);
void pmc_cpus_intersect(struct pmc_cpus *cpus, const struct pmc_cpus *other);
void pmc_cpus_subtract(struct pmc_cpus *cpus, const struct pmc_cpus *other);

/*
 * A list that names at least one CPU. Beside numbers and ranges it takes "all", N for this host's
 * last CPU, "0-15:2/4" for the first two in every four, and "0-7:2" for every second one.
 */
bool pmc_cpus_parse(const char *text, struct pmc_cpus *cpus, struct pmc_error *error);
/* A list in sysfs, at a formatted path. One that is absent or blank gives false and no CPUs. */
bool pmc_cpus_read(struct pmc_cpus *cpus, const char *format, ...) PMC_PRINTF(2, 3);
/* A new JSON string in the shortest notation. */
json_t *pmc_cpus_json(const struct pmc_cpus *cpus);
