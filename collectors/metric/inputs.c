#include "inputs.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool resolve(const struct pmc_inputs *inputs, struct pmc_metric_input *input,
                    struct pmc_error *error)
{
    if (pmc_event_tool(input->name))
        return true;
    input->event =
        pmc_event_resolve(inputs->catalogue, input->name, inputs->request->levels, error);
    if (!input->event)
        return false;
    if (!inputs->request->per_task || !input->event->encodings[0].pmu->per_package)
        return true;
    free(input->event);
    input->event = NULL;
    return pmc_fail(error, PMC_UNSUPPORTED,
                    "count it in a group with no cgroup, pid, interrupts or idle",
                    "%s counts for a whole package, whatever runs on it", input->name);
}

static const struct pmc_metric_input *get(struct pmc_inputs *inputs, const char *name)
{
    struct pmc_metric_input *input = inputs->first;
    size_t size = strlen(name) + 1;
    struct pmc_error error;

    while (input && strcmp(input->name, name) != 0)
        input = input->next;
    if (input)
        return input;
    input = calloc(1, sizeof *input + size);
    if (!input)
        return NULL;
    memcpy(input->name, name, size);
    if (!resolve(inputs, input, &error)) {
        if (!(input->fault = malloc(sizeof error))) {
            free(input);
            return NULL;
        }
        *input->fault = error;
        inputs->faults++;
    }
    input->next = inputs->first;
    inputs->first = input;
    return input;
}

const struct pmc_metric_input *pmc_inputs_get(struct pmc_inputs *inputs, const char *name,
                                              const char *core)
{
    const struct pmc_metric_input *input = get(inputs, name);
    int length = (int)strcspn(name, ":");
    char *narrowed;

    if (!core || !input || !input->event || !input->event->encodings[0].pmu->hybrid ||
        strchr(name, '/'))
        return input;

    const char *modifiers = name[length] == ':' ? name + length + 1 : "";
    if (asprintf(&narrowed, "%s/%.*s/%s", core, length, name, modifiers) < 0)
        return NULL;
    input = get(inputs, narrowed);
    free(narrowed);
    return input;
}

void pmc_inputs_clear(struct pmc_inputs *inputs)
{
    for (struct pmc_metric_input *input; (input = inputs->first);) {
        inputs->first = input->next;
        free(input->event);
        free(input->fault);
        free(input);
    }
}

bool pmc_inputs_split(const struct pmc_inputs *inputs, enum pmc_part part)
{
    struct pmc_catalogue *catalogue = inputs->catalogue;
    const struct pmc_cpus *cpus = inputs->request->cpus;

    if (!pmc_topology_is_whole(catalogue, part, cpus))
        return true;
    return inputs->request->aggregate == PMC_BY_CPU &&
           pmc_topology_count(catalogue, PMC_PART_CPU, NULL, cpus) >
               pmc_topology_count(catalogue, part, NULL, cpus);
}

bool pmc_input_equals(const struct pmc_metric_input *a, const struct pmc_metric_input *b)
{
    if (a == b || !a->event || !b->event || a->event->count != b->event->count)
        return a == b;
    for (size_t i = 0; i < a->event->count; i++) {
        const struct perf_event_attr *x = &a->event->encodings[i].attr,
                                     *y = &b->event->encodings[i].attr;

        if (memcmp(x, y, PERF_ATTR_SIZE_VER1 /* up to config2 */) != 0)
            return false;
    }
    return true;
}
