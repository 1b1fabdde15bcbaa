#include "tracepoint_refs.h"

#include <stdlib.h>
#include <unistd.h>

#include "pmc/duration.h"
#include "pmc/kernel.h"

struct pmc_tracepoint_ref {
    struct pmc_tracepoint_ref *next;
    struct perf_event_mmap_page *page;
};

void pmc_tracepoint_refs_add(struct pmc_tracepoint_ref **refs, const struct perf_event_attr *event,
                             int cpu)
{
    struct perf_event_attr attr = {
        .size = sizeof attr, .type = event->type, .config = event->config, .disabled = 1};
    int fd = attr.type == PERF_TYPE_TRACEPOINT ? pmc_perf_open(&attr, -1, cpu, -1, 0) : -1;
    if (fd < 0)
        return;

    struct pmc_tracepoint_ref *ref = malloc(sizeof *ref);
    if (ref && (ref->page = pmc_perf_map(fd, sysconf(_SC_PAGESIZE)))) {
        ref->next = *refs;
        *refs = ref;
    } else {
        free(ref);
    }
    pmc_perf_close(fd);
}

static void release(struct pmc_tracepoint_ref *ref)
{
    pmc_perf_unmap(ref->page, sysconf(_SC_PAGESIZE));
    free(ref);
}

static struct pmc_tracepoint_ref *take(struct pmc_releaser *releaser)
{
    pthread_mutex_lock(&releaser->lock);
    struct pmc_tracepoint_ref *ref = releaser->refs;
    if (ref)
        releaser->refs = ref->next;
    else
        releaser->busy = false;
    pthread_mutex_unlock(&releaser->lock);
    return ref;
}

/*
 * Each release holds the kernel's lock on all tracepoints, which the loop needs to look one up, to
 * open it or to close it. So leave that free half the time.
 */
static void *release_all(void *releaser)
{
    pthread_setname_np(pthread_self(), "pmc-releaser");
    for (struct pmc_tracepoint_ref *ref; (ref = take(releaser));) {
        int64_t began = pmc_now();

        release(ref);
        usleep((pmc_now() - began) / PMC_MICROSECOND);
    }
    return NULL;
}

static void join(struct pmc_releaser *releaser)
{
    if (releaser->joinable)
        pthread_join(releaser->thread, NULL);
    releaser->joinable = false;
}

/* Where no thread can be had, the refs wait for the next call. */
void pmc_tracepoint_refs_drop(struct pmc_tracepoint_ref **refs, struct pmc_releaser *releaser)
{
    pthread_mutex_lock(&releaser->lock);
    for (struct pmc_tracepoint_ref *ref; (ref = *refs);) {
        *refs = ref->next;
        ref->next = releaser->refs;
        releaser->refs = ref;
    }
    if (releaser->refs && !releaser->busy) {
        join(releaser);
        releaser->busy = releaser->joinable =
            pthread_create(&releaser->thread, NULL, release_all, releaser) == 0;
    }
    pthread_mutex_unlock(&releaser->lock);
}

void pmc_releaser_end(struct pmc_releaser *releaser)
{
    for (struct pmc_tracepoint_ref *ref; (ref = take(releaser));)
        release(ref);
    join(releaser);
    pthread_mutex_destroy(&releaser->lock);
}
