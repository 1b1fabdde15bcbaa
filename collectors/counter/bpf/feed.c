/* The daemon's side of feed.bpf.c. */
#include <stdlib.h>

#include "object.h"
#include "pmc/bpf.h"
#include "shared.h"

PMC_BPF_EMBED(pmc_bpf_feed_object, "feed");

struct pmc_bpf_feed {
    struct pmc_bpf_object bpf;
    struct ring_buffer *ring;
    int lost_map;
    uint64_t lost;
    pmc_bpf_hear *hear;
    void *data;
};

static int pass_on(void *self, void *record, size_t size)
{
    const struct pmc_bpf_feed *feed = self;
    const struct pmc_bpf_news *news = record;

    feed->hear(feed->data, news->cgroup, news->parent,
               size > offsetof(struct pmc_bpf_news, name) ? news->name : NULL);
    return 0;
}

struct pmc_bpf_feed *pmc_bpf_feed_new(pmc_bpf_hear *hear, void *data, struct pmc_error *error)
{
    struct pmc_bpf_feed *feed = malloc(sizeof *feed);

    if (!feed) {
        pmc_fail_memory(error);
        return NULL;
    }
    *feed = (struct pmc_bpf_feed){.hear = hear, .data = data};
    if (pmc_bpf_object_open(&feed->bpf, pmc_bpf_feed_object, pmc_bpf_feed_object_end, error) &&
        pmc_bpf_object_load(&feed->bpf, error)) {
        feed->lost_map = bpf_object__find_map_fd_by_name(feed->bpf.object, "lost");
        feed->ring = ring_buffer__new(bpf_object__find_map_fd_by_name(feed->bpf.object, "ring"),
                                      pass_on, feed, NULL);
        if (feed->ring)
            return feed;
        pmc_bpf_refusal(error);
    }
    pmc_bpf_feed_free(feed);
    return NULL;
}

void pmc_bpf_feed_free(struct pmc_bpf_feed *feed)
{
    if (!feed)
        return;
    ring_buffer__free(feed->ring);
    pmc_bpf_object_close(&feed->bpf);
    free(feed);
}

int pmc_bpf_feed_descriptor(const struct pmc_bpf_feed *feed)
{
    return ring_buffer__epoll_fd(feed->ring);
}

bool pmc_bpf_feed_read(struct pmc_bpf_feed *feed)
{
    uint64_t before = feed->lost;

    ring_buffer__consume(feed->ring);
    bpf_map_lookup_elem(feed->lost_map, &(uint32_t){0}, &feed->lost);
    return feed->lost == before;
}
