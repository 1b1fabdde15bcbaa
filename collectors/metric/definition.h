/* A metric as text: a user's formula, a preset's, or an entry of perf's tables. */
#pragma once

#include "pmc/event_tables.h"

struct pmc_definition {
    const char *name, *text;
    const char *scale_unit; /* as in "100%"; may be NULL */
    bool from_user;         /* it sees the request's formulas, and its mistakes are errors */
    const char *core;       /* the core PMU of a hybrid CPU that it is for, or NULL */
    unsigned instance;      /* the value of `?` */
    const struct pmc_vendor_entry *entry; /* that it comes from, or NULL */
};

struct pmc_definition pmc_definition_of(const struct pmc_catalogue *catalogue,
                                        const struct pmc_vendor_entry *entry);
/* Writes the unit and returns the scale, as perf shows them; but a percentage becomes a ratio. */
double pmc_definition_scale(const struct pmc_definition *definition, char *unit, size_t size);

/* The tables' metric of this name: that of `core` if there is one for each kind. Or NULL. */
const struct pmc_vendor_entry *pmc_find_vendor_metric(struct pmc_catalogue *catalogue,
                                                      const char *name, const char *core);
/* The tables' event that EVENT:R or PMU/EVENT/R is about, or NULL for any other name. */
const struct pmc_vendor_entry *pmc_find_latency_event(struct pmc_catalogue *catalogue,
                                                      const char *name);
