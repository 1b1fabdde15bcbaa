/* Which CPU this is, in the form that perf's mapfile.csv uses. */
#pragma once

#include "pmc/host.h"

enum pmc_cpu_maker { PMC_OTHER_MAKER, PMC_INTEL, PMC_AMD };

struct pmc_cpu_model {
    const char *arch; /* perf's folder: "x86", "arm64" or "powerpc"; NULL if it is none of them */
    char id[64];      /* "GenuineIntel-6-8F-8", Arm's MIDR or POWER's PVR */
    char name[64];    /* on x86, as in "AMD EPYC 9654 96-Core Processor" */
    enum pmc_cpu_maker maker;
    unsigned family, number; /* on x86 */
    double tsc_hertz;        /* on x86, or 0 */
};

/* Only on Arm can one CPU's model differ from another's. */
struct pmc_cpu_model pmc_cpu_model_read(const struct pmc_host *host, int cpu);
/* What tells two products apart best: the name, or else the id. */
const char *pmc_cpu_model_name(const struct pmc_cpu_model *model);
/* Whether the model is one that a pattern of mapfile.csv stands for. */
bool pmc_cpu_model_matches(const struct pmc_cpu_model *model, const char *pattern);
bool pmc_cpu_model_is_zen2_or_later(const struct pmc_cpu_model *model);
/* The cache that cache-references and cache-misses count: "llc", "l2" or "l1"; or NULL. */
const char *pmc_cpu_model_cache_level(const struct pmc_cpu_model *model);
