/* The vendors' events and metrics for this CPU, from the JSON tables of Linux's perf. */
#pragma once

#include "pmc/event.h"

#define PMC_HINT_TABLES "install perf's event tables again, or point --path.events at a sound copy"

enum { PMC_GROUP_NAME_SIZE = 96, PMC_CONSTANTS = 5 };

/* An event or a metric. A text that the table does not give is empty. */
struct pmc_vendor_entry {
    const char *name, *description;
    const char *definition;  /* an event's terms, or a metric's expression */
    const char *pmu;         /* a name for PMUs, as before a slash; empty for the core's */
    const char *compat;      /* a pattern for the PMU's `identifier` */
    const char *scale_unit;  /* a number and a unit, as in "64Bytes" */
    const char *groups;      /* a metric's, with semicolons between them */
    const char *threshold;   /* a metric's: a condition on metrics, before their scale */
    const char *sample_with; /* a metric's: events that find its cause, written as `groups` is */
    double latency;          /* the mean number of cycles that an event takes to retire, or 0 */
    bool ungrouped;          /* a metric whose events must not be asked to count together */
    bool per_core; /* a metric whose `?` runs over a chip's cores, and not over the chips */
    char texts[];
};

/* In the order of their names, in any letter case. Several PMUs may share a name. */
struct pmc_vendor_list {
    size_t count;
    struct pmc_vendor_entry **entries;
};

struct pmc_vendor_tables {
    char folder[128]; /* "x86/sapphirerapids" */
    struct pmc_vendor_list events, metrics, metric_groups;
    size_t damaged;          /* files that could not be read in full */
    struct pmc_error damage; /* of the first */
};

/* Reads the tables on first use; the catalogue keeps them. The error says how to get them. */
const struct pmc_vendor_tables *pmc_vendor_tables(struct pmc_catalogue *catalogue,
                                                  struct pmc_error *error);
/* The index of the first entry with this name, and how many have it. */
size_t pmc_vendor_find(const struct pmc_vendor_list *list, const char *name, size_t *first);
/* Whether an entry is for this host at all: some are for one system-on-chip's PMUs. */
bool pmc_vendor_is_present(const struct pmc_catalogue *catalogue,
                           const struct pmc_vendor_entry *entry);
/* Copies the next name out of a metric's `groups`, and steps over it. False at their end. */
bool pmc_vendor_next_group(const char **rest, char name[PMC_GROUP_NAME_SIZE]);

/* The #constants that describe the host, each read once. It starts zeroed. */
struct pmc_constants {
    bool is_read[PMC_CONSTANTS];
    double values[PMC_CONSTANTS];
};

#define PMC_SMT_ON    "#smt_on"
#define PMC_CORE_WIDE "#core_wide" /* depends on the target, and so is the caller's to give */

bool pmc_vendor_constant(const struct pmc_catalogue *catalogue, struct pmc_constants *known,
                         const char *name, double *value, struct pmc_error *error);
/* Whether a constant is the number of some part that counts were summed over, and of which. */
bool pmc_vendor_constant_part(const char *name, enum pmc_part *part);
/* Whether this CPU is one that an id of mapfile.csv stands for. */
bool pmc_vendor_cpu_is(const struct pmc_catalogue *catalogue, const char *id);
/* How many values the `?` in one of POWER's metrics takes. */
unsigned pmc_vendor_instances(const struct pmc_catalogue *catalogue,
                              const struct pmc_vendor_entry *metric);
