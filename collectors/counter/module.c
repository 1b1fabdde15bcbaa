/* The life of what all counters share, and the fetch that reads their handles. */
#include <stdlib.h>

#include "attribution.h"
#include "counters.h"
#include "rotation.h"

void pmc_counters_fetch(struct pmc_counters *counters)
{
    bool attributes = pmc_attribution_begin_fetch(counters->attribution);

    counters->fetches++;
    for (size_t cpu = 0; cpu <= counters->cpu_count; cpu++) {
        /* One interrupt brings the counts of all the handles that BPF knows on this CPU. */
        if (attributes && cpu < counters->cpu_count)
            pmc_attribution_fetch(counters->attribution, (int)cpu);
        while (counters->queued[cpu]) {
            struct pmc_handle *handle = counters->queued[cpu];

            counters->queued[cpu] = handle->next_queued;
            handle->queued = false;
            if (handle->flushed_in != counters->fetches)
                pmc_handle_fetch(handle);
        }
    }
    if (attributes)
        pmc_attribution_end_fetch(counters->attribution);
}

static void read_narrow_registers(void *data)
{
    struct pmc_counters *counters = data;
    int64_t interval = INT64_MAX;
    struct pmc_handle *handle;
    bool any_dead = false;

    LIST_FOREACH(handle, &counters->narrow, narrow_link) {
        pmc_handle_queue(handle);
        interval = PMC_MIN(interval, pmc_handle_longest_unread(handle));
    }
    if (LIST_EMPTY(&counters->narrow))
        return;
    if (counters->attribution)
        pmc_attribution_queue(counters->attribution);
    pmc_counters_fetch(counters);
    pmc_loop_schedule(counters->host->loop, &counters->narrow_timer, pmc_now() + interval);

    LIST_FOREACH(handle, &counters->narrow, narrow_link)
        any_dead |= pmc_handle_is_dead(handle);
    if (any_dead)
        pmc_host_notify(counters->host);
}

struct pmc_counters *pmc_counters_new(struct pmc_host *host, struct pmc_catalogue *catalogue,
                                      struct pmc_error *error)
{
    struct pmc_counters *counters = malloc(sizeof *counters);

    if (!counters) {
        pmc_fail_memory(error);
        return NULL;
    }
    *counters = (struct pmc_counters){
        .host = host,
        .catalogue = catalogue,
        .rotation = pmc_rotation_new(host),
        .rings.lock = PTHREAD_MUTEX_INITIALIZER,
        .narrow_timer = {.fire = read_narrow_registers, .data = counters},
    };
    pmc_cpus_foreach(cpu, &host->possible)
        counters->cpu_count = cpu + 1;

    counters->queued = calloc(counters->cpu_count + 1, sizeof *counters->queued);
    if (!counters->queued || !counters->rotation)
        pmc_fail_memory(error);
    else if ((counters->closer = pmc_background_new(host->loop, "pmc-closer", error)) &&
             pmc_tracepoints_start(&counters->tracepoints, host, error))
        return counters;
    pmc_counters_free(counters);
    return NULL;
}

void pmc_counters_free(struct pmc_counters *counters)
{
    if (!counters)
        return;
    pmc_rotation_free(counters->rotation);
    pmc_loop_schedule(counters->host->loop, &counters->narrow_timer, 0);
    pmc_background_free(counters->closer);
    pmc_tracepoints_end(&counters->tracepoints);
    for (size_t i = 0; i < PMC_PAIR; i++)
        free(counters->ipc_registers[i]);
    free(counters->queued);
    free(counters);
}

void pmc_counters_set_closing_room(struct pmc_counters *counters, size_t descriptors)
{
    counters->closing_room = descriptors;
}
