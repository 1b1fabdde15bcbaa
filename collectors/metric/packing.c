#include "packing.h"

#include <stdlib.h>
#include <string.h>

/* Each try opens events, and the earlier sets are mostly full. */
enum { RECENT_SETS = 4 };
enum { NOWHERE = -1 };

/* The events of all the sets, in the order in which they were placed. */
struct packer {
    const struct pmc_metrics_request *request;
    int count, sets;
    bool full;
    struct placed_event {
        const struct pmc_metric_input *input;
        int set;
    } placed[PMC_MAX_METRIC_EVENTS];
};

/* Its place in this set, or in any if that is NOWHERE. */
static int find(const struct packer *packer, int set, const struct pmc_metric_input *input)
{
    for (int i = 0; i < packer->count; i++)
        if ((set == NOWHERE || packer->placed[i].set == set) &&
            pmc_input_equals(packer->placed[i].input, input))
            return i;
    return NOWHERE;
}

static bool fits(const struct packer *packer, int set)
{
    const struct pmc_event *events[PMC_MAX_METRIC_EVENTS];
    size_t count = 0;

    for (int i = 0; i < packer->count; i++)
        if (packer->placed[i].set == set && packer->placed[i].input->event)
            events[count++] = packer->placed[i].input->event;
    /* One event that the kernel refuses is for the caller to report. */
    return count < 2 || !packer->request->fits ||
           packer->request->fits(packer->request->context, events, count);
}

/* Puts all the events in a set, which may be the next new one, and notes their places; or none. */
static bool try_set(struct packer *packer, int set, const struct pmc_metric_input *const *inputs,
                    size_t count, size_t *places)
{
    int before = packer->count;

    for (size_t i = 0; i < count && !packer->full; i++) {
        int place = find(packer, set, inputs[i]);

        if (place == NOWHERE && packer->count == PMC_MAX_METRIC_EVENTS) {
            packer->full = true;
        } else if (place == NOWHERE) {
            place = packer->count++;
            packer->placed[place] = (struct placed_event){inputs[i], set};
        }
        places[i] = place;
    }
    if (packer->full || (packer->count > before && !fits(packer, set))) {
        packer->count = before;
        return false;
    }
    packer->sets = PMC_MAX(packer->sets, set + 1);
    return true;
}

/* Tries the set that has most of them already, then the latest ones, then a new one. */
static bool place_together(struct packer *packer, const struct pmc_metric_input *const *inputs,
                           size_t count, size_t *places)
{
    int best = NOWHERE, sets = packer->sets;
    size_t most = 0;

    for (int set = 0; set < sets; set++) {
        size_t shared = 0;

        for (size_t i = 0; i < count; i++)
            shared += find(packer, set, inputs[i]) != NOWHERE;
        if (shared > most) {
            best = set;
            most = shared;
        }
    }
    if (best != NOWHERE && try_set(packer, best, inputs, count, places))
        return true;
    for (int set = PMC_MAX(sets - RECENT_SETS, 0); set <= sets; set++)
        if (set != best && try_set(packer, set, inputs, count, places))
            return true;
    return false;
}

static bool place_all(struct packer *packer, struct pmc_bound_metric *bound, size_t count,
                      bool together)
{
    bool done[PMC_MAX_METRICS] = {0};

    /* The largest go first, since the smaller ones often need no more than they bring. */
    for (size_t size = PMC_MAX_INPUTS; together && size > 0; size--)
        for (size_t i = 0; i < count; i++)
            if (bound[i].metric.input_count == size && !bound[i].ungrouped)
                done[i] = place_together(packer, bound[i].inputs, size, bound[i].metric.inputs);
    for (size_t i = 0; i < count; i++)
        for (size_t k = 0; !done[i] && k < bound[i].metric.input_count; k++)
            place_together(packer, &bound[i].inputs[k], 1, &bound[i].metric.inputs[k]);
    return !packer->full;
}

/* Lists the events set by set, and turns the metrics' places into places in that order. */
static bool write_sets(const struct packer *packer, struct pmc_bound_metric *bound, size_t count,
                       struct pmc_metrics *plan)
{
    size_t final[PMC_MAX_METRIC_EVENTS] = {0};
    bool ok = (plan->sets = json_array());

    for (int set = 0; ok && set < packer->sets; set++) {
        json_t *names = json_array();

        for (int i = 0; i < packer->count; i++) {
            if (packer->placed[i].set != set)
                continue;
            final[i] = plan->event_count++;
            ok &= json_array_append_new(names, json_string(packer->placed[i].input->name)) == 0;
        }
        ok &= json_array_append_new(plan->sets, names) == 0;
    }
    for (size_t i = 0; i < count; i++)
        for (size_t k = 0; k < bound[i].metric.input_count; k++)
            bound[i].metric.inputs[k] = final[bound[i].metric.inputs[k]];
    return ok;
}

bool pmc_pack(const struct pmc_metrics_request *request, struct pmc_bound_metric *bound,
              size_t count, struct pmc_metrics *plan, struct pmc_error *error)
{
    struct packer packer = {.request = request};

    if (!place_all(&packer, bound, count, true)) { /* then count no event twice */
        packer = (struct packer){.request = request};
        if (!place_all(&packer, bound, count, false))
            return pmc_fail(error, PMC_LIMIT, "put some of the metrics in another group",
                            "the metrics need more than %d events", PMC_MAX_METRIC_EVENTS);
    }
    return write_sets(&packer, bound, count, plan) || pmc_fail_memory(error);
}
