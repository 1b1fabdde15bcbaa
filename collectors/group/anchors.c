#include "collectors/group/anchors.h"

#include <pthread.h>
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

/* Each release holds the lock that opening any tracepoint needs, so leave it free half the time. */
static void *unmap_all(void *first)
{
    for (struct pmc_anchor *anchor = first, *next; anchor; anchor = next) {
        int64_t began = pmc_now();

        next = anchor->next;
        pmc_perf_unmap(anchor->page, sysconf(_SC_PAGESIZE));
        free(anchor);
        if (next)
            usleep((pmc_now() - began) / PMC_MICROSECOND);
    }
    return NULL;
}

void pmc_anchors_drop(struct pmc_anchor **anchors)
{
    pthread_t thread;

    if (*anchors && pthread_create(&thread, NULL, unmap_all, *anchors) == 0)
        pthread_detach(thread);
    else
        unmap_all(*anchors);
    *anchors = NULL;
}
