#include "anchors.h"

#include <stdlib.h>
#include <unistd.h>

#include "pmc/duration.h"
#include "pmc/kernel.h"

struct pmc_anchor {
    struct pmc_anchor *next;
    struct perf_event_mmap_page *page;
};

void pmc_anchors_add(struct pmc_anchor **anchors, const struct perf_event_attr *event, int cpu)
{
    struct perf_event_attr attr = {
        .size = sizeof attr, .type = event->type, .config = event->config, .disabled = 1};
    int fd = attr.type == PERF_TYPE_TRACEPOINT ? pmc_perf_open(&attr, -1, cpu, -1, 0) : -1;
    if (fd < 0)
        return;

    struct pmc_anchor *anchor = malloc(sizeof *anchor);
    if (anchor && (anchor->page = pmc_perf_map(fd, sysconf(_SC_PAGESIZE)))) {
        anchor->next = *anchors;
        *anchors = anchor;
    } else {
        free(anchor);
    }
    pmc_perf_close(fd);
}

static void release(struct pmc_anchor *anchor)
{
    pmc_perf_unmap(anchor->page, sysconf(_SC_PAGESIZE));
    free(anchor);
}

static struct pmc_anchor *take(struct pmc_reaper *reaper)
{
    pthread_mutex_lock(&reaper->lock);
    struct pmc_anchor *anchor = reaper->anchors;
    if (anchor)
        reaper->anchors = anchor->next;
    else
        reaper->busy = false;
    pthread_mutex_unlock(&reaper->lock);
    return anchor;
}

/*
 * Each release holds the kernel's lock on all tracepoints, which the loop needs to look one up, to
 * open it or to close it. So leave that free half the time.
 */
static void *reap(void *reaper)
{
    pthread_setname_np(pthread_self(), "pmc-reaper");
    for (struct pmc_anchor *anchor; (anchor = take(reaper));) {
        int64_t began = pmc_now();

        release(anchor);
        usleep((pmc_now() - began) / PMC_MICROSECOND);
    }
    return NULL;
}

static void join(struct pmc_reaper *reaper)
{
    if (reaper->joinable)
        pthread_join(reaper->thread, NULL);
    reaper->joinable = false;
}

/* Where no thread can be had, the anchors wait for the next call. */
void pmc_anchors_drop(struct pmc_anchor **anchors, struct pmc_reaper *reaper)
{
    pthread_mutex_lock(&reaper->lock);
    for (struct pmc_anchor *anchor; (anchor = *anchors);) {
        *anchors = anchor->next;
        anchor->next = reaper->anchors;
        reaper->anchors = anchor;
    }
    if (reaper->anchors && !reaper->busy) {
        join(reaper);
        reaper->busy = reaper->joinable = pthread_create(&reaper->thread, NULL, reap, reaper) == 0;
    }
    pthread_mutex_unlock(&reaper->lock);
}

void pmc_reaper_end(struct pmc_reaper *reaper)
{
    for (struct pmc_anchor *anchor; (anchor = take(reaper));)
        release(anchor);
    join(reaper);
    pthread_mutex_destroy(&reaper->lock);
}
