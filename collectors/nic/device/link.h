/* The state of a device's links: one for each port, or one for the whole device. */
#pragma once

#include "pmc/series.h"

/* What a source can tell of one link. A text that is NULL or empty is not known. */
struct pmc_link_facts {
    const char *port, *driver, *firmware, *state, *physical_state, *link_layer;
    bool up;        /* known if `state` is */
    uint64_t speed; /* in Mbit/s; 0 if it is not known */
};

/* A list, which starts as NULL. */
struct pmc_link {
    struct pmc_link *next;
    struct pmc_labels *port; /* NULL for the whole device */
    struct pmc_labels *info;
    bool has_state, up;
    uint64_t speed;
};

/* Returns 0 or an errno. */
int pmc_link_add(struct pmc_link **list, const struct pmc_link_facts *facts);
void pmc_link_free(struct pmc_link *list);

size_t pmc_link_count_series(const struct pmc_link *list);
void pmc_link_collect(const struct pmc_link *list, struct pmc_labels *device,
                      struct pmc_scrape *scrape);
