/*
 * Event names to encodings, and the catalogue that describes them: libpfm4, the PMUs in sysfs,
 * tracepoints and presets. For the loop's thread alone, since libpfm4 has no locks.
 */
#pragma once

#include <linux/perf_event.h>

#include "pmc/host.h"
#include "pmc/series.h"

struct pmc_catalogue;

enum pmc_pmu_class { PMC_PMU_CORE, PMC_PMU_SOFTWARE, PMC_PMU_TRACEPOINT, PMC_PMU_OTHER };

/* One of the kernel's PMUs. The catalogue owns it, and it stays where it is. */
struct pmc_pmu {
    const char *name; /* as in sysfs */
    uint32_t type;
    enum pmc_pmu_class class;
    bool per_package; /* it has a cpumask: counts no task, and opens on those CPUs only */
    bool hybrid;      /* one of several core PMUs */
    unsigned general_counters, fixed_counters; /* 0 where not known */
};

enum pmc_level {
    PMC_LEVEL_USER = 1 << 0,
    PMC_LEVEL_KERNEL = 1 << 1,
    PMC_LEVEL_HYPERVISOR = 1 << 2,
    PMC_LEVEL_GUEST = 1 << 3,
    PMC_LEVEL_ALL = (1 << 4) - 1,
};

struct pmc_encoding {
    const struct pmc_pmu *pmu;
    struct perf_event_attr attr; /* size, type, the configs and the exclude bits; nothing else */
};

struct pmc_event {
    double scale;  /* what one count is worth in `unit`; 1 for most */
    char unit[32]; /* "Joules"; empty for plain counts */
    size_t count;  /* one, or one for each core PMU of a hybrid CPU or instance of an uncore PMU */
    struct pmc_encoding encodings[];
};

/* Borrows the host. Make one, before any thread starts. */
struct pmc_catalogue *pmc_catalogue_new(const struct pmc_host *host, struct pmc_error *error);
void pmc_catalogue_free(struct pmc_catalogue *catalogue);

/*
 * A new event that this host may open, for the caller to free(). It counts at `levels`, unless its
 * name has modifiers of its own. A name that no host knows is PMC_INVALID, with suggestions; one
 * that another host might count is one of the host's errors.
 */
struct pmc_event *pmc_event_resolve(struct pmc_catalogue *catalogue, const char *name,
                                    unsigned levels, struct pmc_error *error);
/* Whether the kernel lets us count this event on a whole CPU. Opens it, stopped, and closes it. */
bool pmc_event_probe(struct pmc_catalogue *catalogue, const char *name, struct pmc_error *error);
/* A new JSON object that shows an encoding. */
json_t *pmc_encoding_json(const struct pmc_encoding *encoding);
/* The CPUs on which to open this PMU's events now. */
void pmc_pmu_cpus(const struct pmc_catalogue *catalogue, const struct pmc_pmu *pmu,
                  struct pmc_cpus *cpus);

/* A preset's events for this host: a new array of sets, each an array of names. */
json_t *pmc_preset_sets(struct pmc_catalogue *catalogue, const char *name, struct pmc_error *error);

struct pmc_event_query {
    const char *pmu;   /* or NULL */
    const char *match; /* a glob or part of a name, or NULL */
    size_t offset, limit;
};

/* New response bodies, for /pmus, /events, /encode and /presets. */
json_t *pmc_catalogue_pmus(struct pmc_catalogue *catalogue);
json_t *pmc_catalogue_events(struct pmc_catalogue *catalogue, const struct pmc_event_query *query,
                             struct pmc_error *error);
json_t *pmc_catalogue_encode(struct pmc_catalogue *catalogue, const char *name,
                             struct pmc_error *error);
json_t *pmc_catalogue_presets(struct pmc_catalogue *catalogue);

/* Appends what this host can count, and the libpfm4 table's check, to /host's `checks`. */
void pmc_catalogue_check(struct pmc_catalogue *catalogue, json_t *checks);
/* pmc_pmu_info. */
void pmc_catalogue_collect(struct pmc_catalogue *catalogue, struct pmc_scrape *scrape);
