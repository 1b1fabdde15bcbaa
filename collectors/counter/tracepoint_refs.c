#include "tracepoint_refs.h"

#include <stdlib.h>
#include <unistd.h>
#include <uthash.h>

#include "pmc/duration.h"
#include "pmc/kernel.h"

struct pmc_tracepoint {
    uint64_t id;
    size_t refs;
    struct perf_event_mmap_page *page;
    UT_hash_handle hh;
};

static struct pmc_tracepoint *open_tracepoint(uint64_t id, int cpu)
{
    struct perf_event_attr attr = {
        .size = sizeof attr, .type = PERF_TYPE_TRACEPOINT, .config = id, .disabled = 1};
    int fd = pmc_perf_open(&attr, -1, cpu, -1, 0);
    if (fd < 0)
        return NULL;

    struct pmc_tracepoint *tracepoint = calloc(1, sizeof *tracepoint);
    if (tracepoint && (tracepoint->page = pmc_perf_map(fd, sysconf(_SC_PAGESIZE)))) {
        tracepoint->id = id;
    } else {
        free(tracepoint);
        tracepoint = NULL;
    }
    pmc_perf_close(fd);
    return tracepoint;
}

/*
 * Each close holds the kernel's lock on all tracepoints, which the loop needs to look one up, to
 * open it or to close it. So leave that free half the time.
 */
static void close_one(void *data)
{
    const struct pmc_tracepoints *tracepoints = data;
    int64_t began = pmc_now();

    pmc_perf_unmap(tracepoints->closing->page, sysconf(_SC_PAGESIZE));
    usleep((pmc_now() - began) / PMC_MICROSECOND);
}

/* Where no thread can be had, the unused ones wait for the next call. */
static void close_next(struct pmc_tracepoints *tracepoints)
{
    struct pmc_tracepoint *unused = tracepoints->by_id;

    while (unused && unused->refs)
        unused = unused->hh.next;
    tracepoints->closing = unused;
    if (!unused)
        return;
    if (pmc_background_add(tracepoints->background, &tracepoints->work))
        HASH_DEL(tracepoints->by_id, unused);
    else
        tracepoints->closing = NULL;
}

static void closed(void *data)
{
    struct pmc_tracepoints *tracepoints = data;

    free(tracepoints->closing);
    close_next(tracepoints);
}

struct pmc_tracepoint *pmc_tracepoint_hold(struct pmc_tracepoints *tracepoints,
                                           const struct perf_event_attr *event)
{
    struct pmc_tracepoint *tracepoint;
    uint64_t id = event->config;

    if (event->type != PERF_TYPE_TRACEPOINT)
        return NULL;
    HASH_FIND(hh, tracepoints->by_id, &id, sizeof id, tracepoint);
    if (!tracepoint) {
        if (!(tracepoint = open_tracepoint(id, pmc_cpus_next(&tracepoints->host->online, 0))))
            return NULL;
        HASH_ADD(hh, tracepoints->by_id, id, sizeof id, tracepoint);
    }
    tracepoint->refs++;
    return tracepoint;
}

void pmc_tracepoint_release(struct pmc_tracepoints *tracepoints, struct pmc_tracepoint *tracepoint)
{
    if (!tracepoint)
        return;
    tracepoint->refs--;
    if (!tracepoint->refs && !tracepoints->closing)
        close_next(tracepoints);
}

bool pmc_tracepoints_start(struct pmc_tracepoints *tracepoints, const struct pmc_host *host,
                           struct pmc_error *error)
{
    tracepoints->host = host;
    tracepoints->work = (struct pmc_work){close_one, closed, .data = tracepoints};
    tracepoints->background = pmc_background_new(host->loop, "pmc-reaper", error);
    return tracepoints->background != NULL;
}

void pmc_tracepoints_end(struct pmc_tracepoints *tracepoints)
{
    struct pmc_tracepoint *tracepoint = tracepoints->by_id;

    HASH_CLEAR(hh, tracepoints->by_id);
    pmc_background_free(tracepoints->background);
    while (tracepoint) {
        struct pmc_tracepoint *next = tracepoint->hh.next;

        free(tracepoint);
        tracepoint = next;
    }
}
