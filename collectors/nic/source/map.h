/*
 * Map files, which name a configured device's registers. Cray's libgpcd listings are maps too.
 * A line is NAME ADDRESS, then any of width=BITS, kind=counter|gauge|control and clear-on-read.
 */
#pragma once

#include "collectors/nic/device/registers.h"

enum { PMC_MAP_LIMIT = 8 << 20, PMC_MAP_NAME_LIMIT = 127 };

/* What a source makes of a map. */
struct pmc_map_rules {
    unsigned counter_width, other_width; /* where a line gives none */
    uint64_t size; /* of the mapping that addresses are offsets in; 0 if they are not offsets */
    /* Optional: the kind of a register whose line gives none. Otherwise it is a counter. */
    enum pmc_mmr_kind (*kind_of)(const char *name);
    /* Optional: stands in for `counter_width`. */
    unsigned (*width_of)(const char *name);
    /* Optional: stands in for pmc_registers_add. */
    int (*add)(struct pmc_registers *catalogue, struct pmc_mmr mmr, const void *data);
    const void *data;
};

/* Adds the registers of any `length` bytes. An error is PMC_INVALID and names its line. */
bool pmc_map_parse(struct pmc_registers *catalogue, const char *text, size_t length,
                   const struct pmc_map_rules *rules, struct pmc_error *error);
/* Once every register is in: makes the names of one register share its state. */
bool pmc_map_link_aliases(struct pmc_registers *catalogue, struct pmc_error *error);
