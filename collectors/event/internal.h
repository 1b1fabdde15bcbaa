/* The catalogue from within: the kernel's PMUs, and a walk over every event's name. */
#pragma once

#include <perfmon/pfmlib.h>

#include "pmc/event.h"

/* Printf's format for a PMU's folder, from the sysfs root and the PMU's name. */
#define PMC_PMU_PATH "%s/bus/event_source/devices/%s"
/* The catalogue's name for the generic hardware events, which belong to no one PMU. */
#define PMC_HARDWARE "hardware"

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
    struct pmc_pmu_node *pmus;    /* in the order of their names */
    struct pmc_pmu_node *retired; /* gone from sysfs, but a group may still point at them */
    int own_tracefs;              /* a mount that is attached nowhere, or -1 */
    json_t *presets;              /* the last answer, which took probing */
    int64_t presets_expire;
};

#define pmc_pmus_foreach(node, catalogue)                                                          \
    for (struct pmc_pmu_node * (node) = (catalogue)->pmus; (node); (node) = (node)->next)

/* Catches up with drivers that came or went. False, and nothing is lost, if it cannot look. */
bool pmc_pmus_refresh(struct pmc_catalogue *catalogue, struct pmc_error *error);
void pmc_pmus_free(struct pmc_catalogue *catalogue);
/* The first PMU of a class, or NULL. There is always one for software and one for tracepoints. */
const struct pmc_pmu *pmc_pmu_of_class(const struct pmc_catalogue *catalogue,
                                       enum pmc_pmu_class class);
/* "core", "software", "tracepoint", "uncore" or "other". */
const char *pmc_pmu_kind(const struct pmc_pmu *pmu);
/* Whether this PMU, or this system of tracepoints, plants probes rather than counts. */
bool pmc_is_probe_source(const char *name);

/* Whether the kernel lets us count this event on a whole CPU. Opens it, stopped, and closes it. */
bool pmc_event_probe(struct pmc_catalogue *catalogue, const char *name, struct pmc_error *error);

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

bool pmc_pmu_walk(const struct pmc_catalogue *catalogue, const struct pmc_pmu *pmu,
                  struct pmc_walk *walk, struct pmc_error *error);
void pmc_generic_walk(bool hardware, struct pmc_walk *walk);
void pmc_aliases_walk(const struct pmc_catalogue *catalogue, const struct pmc_pmu *pmu,
                      struct pmc_walk *walk);
bool pmc_tracepoints_walk(const struct pmc_catalogue *catalogue, struct pmc_walk *walk,
                          struct pmc_error *error);

/* A private mount of tracefs where the host has none and we may make one; otherwise -1. */
int pmc_tracefs_mount(const struct pmc_host *host);
