#include "module.h"

#include <stdlib.h>

#include "boundary_tracepoints.h"

struct pmc_counters *pmc_counters_new(struct pmc_host *host, struct pmc_catalogue *catalogue,
                                      struct pmc_error *error)
{
    struct pmc_counters *counters = malloc(sizeof *counters);
    struct pmc_ipc_pair **pairs = calloc(PMC_MAX_CPUS, sizeof *pairs);

    if (!counters || !pairs) {
        free(counters);
        free(pairs);
        pmc_fail_memory(error);
        return NULL;
    }
    *counters = (struct pmc_counters){
        .host = host,
        .catalogue = catalogue,
        .lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP,
        .rings.lock = PTHREAD_MUTEX_INITIALIZER,
        .tracepoints.lock = PTHREAD_MUTEX_INITIALIZER,
        .closer.lock = PTHREAD_MUTEX_INITIALIZER,
        .rotation.host = host,
        .ipc_pairs = pairs,
    };
    return counters;
}

void pmc_counters_free(struct pmc_counters *counters)
{
    if (!counters)
        return;
    pmc_loop_schedule(counters->host->loop, &counters->rotation.timer, 0);
    pmc_closer_join(&counters->closer);
    pmc_tracepoints_end(&counters->tracepoints);
    for (size_t i = 0; i < PMC_PAIR; i++)
        free(counters->free_running[i]);
    free(counters->ipc_pairs);
    free(counters);
}

void pmc_counters_set_closing_room(struct pmc_counters *counters, size_t descriptors)
{
    counters->closer.room = descriptors;
}

void pmc_tracepoints_hold(struct pmc_tracepoint_refs *refs, const struct pmc_set *set)
{
    struct pmc_counters *counters = set->counters;
    int cpu = pmc_cpus_next(&counters->host->online, 0);

    for (size_t i = 0; i < set->count; i++)
        pmc_tracepoint_ref(&counters->tracepoints, refs, set->events[i].attr, cpu);
    for (size_t i = 0; set->boundaries && i < set->boundaries->count; i++)
        pmc_tracepoint_ref(&counters->tracepoints, refs, &set->boundaries->attrs[i], cpu);
}

void pmc_tracepoints_release(struct pmc_tracepoint_refs *refs, struct pmc_counters *counters)
{
    pmc_tracepoint_unref_all(&counters->tracepoints, refs);
}
