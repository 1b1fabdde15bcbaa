/* The types that this folder's files share: the catalogue, and a walk over events' names. */
#pragma once

#include <perfmon/pfmlib.h>

#include "cpu_model.h"
#include "pmc/event_tables.h"

/* Printf's format for a PMU's folder, from the sysfs root and the PMU's name. */
#define PMC_PMU_PATH "%s/bus/event_source/devices/%s"
/* The catalogue's name for the generic hardware events, which belong to no one PMU. */
#define PMC_HARDWARE     "hardware"
#define PMC_TYPE_UNKNOWN UINT32_MAX
#define PMC_HINT_SEARCH  "search for events with `pmcctl events PATTERN` or GET /api/v1/events"

enum { PMC_EVENT_NAME_SIZE = 256 };

struct pmc_pmu_node {
    struct pmc_pmu pmu; /* first, so that a PMU leads back to its node */
    struct pmc_pmu_node *next;
    uint64_t inode;    /* a driver that is loaded again gets a new one, and maybe a new type */
    const char *model; /* libpfm4's name for a core PMU, or NULL */
    struct pmc_labels *labels;
    char name[];
};

struct pmc_catalogue {
    const struct pmc_host *host;
    struct pmc_cpu_model cpu;
    struct pmc_labels *cpu_labels, *cache_labels;
    struct pmc_pmu_node *pmus;    /* in the order of their names */
    struct pmc_pmu_node *retired; /* gone from sysfs, but a group may still point at them */
    int own_tracefs;              /* a mount that is attached nowhere, or -1 */
    const char *tables_path;      /* or NULL */
    bool tables_loaded;
    struct pmc_vendor_tables tables;
    struct pmc_cpu_place *places; /* topology.c's, or NULL */
    unsigned places_generation;   /* the host's, when they were read */
    struct pmc_recent_answer {
        json_t *body;
        int64_t expires;
    } recent[PMC_RECENT_ANSWERS];
};

#define pmc_pmus_foreach(node, catalogue)                                                          \
    for (struct pmc_pmu_node * (node) = (catalogue)->pmus; (node); (node) = (node)->next)

/* One event of a walk. The texts last only for the call. */
struct pmc_event_entry {
    const char *name;
    const char *pmu;
    const char *description;
    const pfm_event_info_t *libpfm; /* or NULL */
};

struct pmc_walk {
    void (*visit)(struct pmc_walk *walk, const struct pmc_event_entry *entry);
};
