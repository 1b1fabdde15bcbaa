/* The events and constants that metrics name, each looked up once however many use it. */
#pragma once

#include "pmc/event_tables.h"
#include "pmc/metric.h"

struct pmc_metric_input {
    struct pmc_metric_input *next;
    struct pmc_event *event; /* NULL for a tool event, or if there is a fault */
    struct pmc_error *fault; /* why it cannot be counted, or NULL */
    char name[];
};

/* Fill in the first two, which it borrows, and zero the rest. */
struct pmc_inputs {
    struct pmc_catalogue *catalogue;
    const struct pmc_metrics_request *request;
    struct pmc_metric_input *first;
    size_t faults;
    struct pmc_constants constants;
};

/* With a `core`, an event of a hybrid CPU becomes that core's alone. NULL if memory runs out. */
const struct pmc_metric_input *pmc_inputs_get(struct pmc_inputs *inputs, const char *name,
                                              const char *core);
void pmc_inputs_clear(struct pmc_inputs *inputs);
/* Whether a series has only some of the CPUs of a core, or of a die. */
bool pmc_inputs_split(const struct pmc_inputs *inputs, enum pmc_part part);
/* Whether two names count the same thing, as slots and TOPDOWN.SLOTS do. */
bool pmc_input_equals(const struct pmc_metric_input *a, const struct pmc_metric_input *b);
