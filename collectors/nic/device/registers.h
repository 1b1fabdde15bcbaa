/*
 * The catalogue of a device's registers.
 * Once built it never changes, so devices of one kind share it, and any thread may hold it.
 */
#pragma once

#include <stdatomic.h>

#include "filter.h"
#include "names.h"
#include "traffic.h"

enum { PMC_MMR_LIMIT = 65536 }; /* of one device */

struct pmc_registers {
    atomic_uint references;
    struct pmc_mmr *mmrs;
    size_t count, capacity;
    struct pmc_traffic *traffic;
    size_t traffic_series;
    struct pmc_name *indexes; /* by name */

    struct pmc_name *series; /* the labels that are taken, while it is being built */

    /* Which statistics it admits, and which of them are traffic. Either may be NULL. */
    struct pmc_nic_filter *filter;
    const struct pmc_traffic_rule *rules;

    /* What it was built from, in the source's own form, and terminated. */
    size_t listing_length;
    char listing[];
};

/* Where a register stands among the labels. Any may be NULL. */
struct pmc_mmr_place {
    const char *stat; /* its name, less what the rest say; without it, it gets no labels */
    const char *port, *queue;
    const char *row, *col;
};

struct pmc_registers *pmc_registers_new(const char *listing, size_t length);
struct pmc_registers *pmc_registers_hold(struct pmc_registers *catalogue);
void pmc_registers_release(struct pmc_registers *catalogue);

/*
 * Copies a register in, unless the filter leaves it out. A name or a place that is taken gets a
 * suffix, so that no value is lost. Returns 0 or an errno.
 */
int pmc_registers_add(struct pmc_registers *catalogue, struct pmc_mmr mmr,
                      struct pmc_mmr_place place);
/* Ends the building. */
void pmc_registers_seal(struct pmc_registers *catalogue);

bool pmc_registers_lists(const struct pmc_registers *catalogue, const char *listing, size_t length);
const struct pmc_mmr *pmc_registers_find(const struct pmc_registers *catalogue, const char *name);
/* Fills the error for a name or glob that nothing matches, with suggestions; yields false. */
bool pmc_registers_lacks(const struct pmc_registers *catalogue, const char *name,
                         enum pmc_error_kind kind, struct pmc_error *error);
