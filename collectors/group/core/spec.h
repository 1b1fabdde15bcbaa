/* What a user asks of a group. */
#pragma once

#include "pmc/counter.h"
#include "pmc/metric.h"
#include "pmc/object.h"

struct pmc_group_spec {
    struct pmc_common_spec common;
    json_t *events, *sets;
    const char *preset;
    json_t *metrics, *formulas;
    struct pmc_cpus cpus; /* empty: every online CPU */
    const char *cgroup;
    json_t *cgroups;
    int64_t pid;
    bool wait;
    unsigned mode;
    enum pmc_filter interrupts, idle;
    enum pmc_aggregate aggregate;
    bool self_control;
    int64_t window, period, history; /* 0 unless given */
};

extern const struct pmc_field pmc_group_fields[];

/* Checks what is wrong on any host, and gives the spec its one spelling and its last defaults. */
bool pmc_group_spec_complete(struct pmc_group_spec *spec, json_t *filled, bool targeted,
                             struct pmc_error *error);
/* Whether it leaves out interrupts or idle time, or all else. */
bool pmc_group_spec_filters(const struct pmc_group_spec *spec);
/* The mode, as enum pmc_level. */
unsigned pmc_group_spec_levels(const struct pmc_group_spec *spec);
int64_t pmc_group_spec_window(const struct pmc_group_spec *spec);

/* Where a spec names an event: FIELD[set][item]. Either number may be -1, for none. */
struct pmc_spec_place {
    const char *field;
    int set, item;
};

/* Places an error there, and yields false. */
bool pmc_spec_place_blame(struct pmc_spec_place place, struct pmc_error *error);
/* New labels for pmc_group_info. */
struct pmc_labels *pmc_group_spec_labels(const struct pmc_object *object);
