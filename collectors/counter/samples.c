#include "samples.h"

#include <stdlib.h>
#include <string.h>

struct sampled_handle {
    struct sampled_handle *next;
    struct pmc_handle *handle;
    struct pmc_totals *totals; /* only to scale by */
    struct pmc_handle_times times;
    uint64_t values[];
};

/* What the next sample holds so far. */
struct partial_sample {
    bool open, enabled, ran, broken;
    double counts[PMC_MAX_EVENTS];
};

struct pmc_samples {
    const struct pmc_set *set;
    pthread_mutex_t lock; /* covers the rest, and is taken before a handle's */
    bool running;
    struct sampled_handle *handles;
    struct partial_sample next;
};

struct pmc_samples *pmc_samples_new(const struct pmc_set *set)
{
    struct pmc_samples *samples = malloc(sizeof *samples);

    if (samples)
        *samples = (struct pmc_samples){set, .lock = PTHREAD_MUTEX_INITIALIZER};
    return samples;
}

void pmc_samples_free(struct pmc_samples *samples)
{
    free(samples);
}

static unsigned growth(const struct pmc_samples *samples, struct sampled_handle *sampled,
                       struct pmc_delta *delta)
{
    pmc_delta_clear(delta, samples->set->count);
    return pmc_handle_growth(sampled->handle, samples->set, &sampled->times, sampled->values,
                             delta);
}

static void add_to_next(struct pmc_samples *samples, struct sampled_handle *sampled)
{
    struct partial_sample *next = &samples->next;
    struct pmc_totals *totals = sampled->totals;
    struct pmc_delta delta;
    unsigned problems = growth(samples, sampled, &delta);

    pmc_totals_add(totals, &delta, pmc_set_round(samples->set));
    if (!(problems & PMC_HANDLE_DEAD)) {
        next->open = true;
        next->broken |= problems || totals->fault;
    }
    next->enabled |= delta.enabled > 0;
    next->ran |= delta.running > 0;
    for (size_t i = 0; i < totals->count; i++)
        next->counts[i] += (double)pmc_total_since(&totals->events[i].scaled, true);
    pmc_totals_reset(totals);
}

bool pmc_samples_add(struct pmc_samples *samples, struct pmc_handle *handle)
{
    size_t count = samples->set->count;
    struct sampled_handle *sampled = calloc(1, sizeof *sampled + count * sizeof *sampled->values);
    struct pmc_delta earlier;

    if (!sampled || !(sampled->totals = pmc_totals_new(count, -1))) {
        free(sampled);
        return false;
    }
    sampled->handle = handle;
    growth(samples, sampled, &earlier);

    pthread_mutex_lock(&samples->lock);
    sampled->next = samples->handles;
    samples->handles = sampled;
    pthread_mutex_unlock(&samples->lock);
    return true;
}

void pmc_samples_remove(struct pmc_samples *samples, const struct pmc_handle *handle)
{
    struct sampled_handle **link = &samples->handles;

    pthread_mutex_lock(&samples->lock);
    while (*link && (*link)->handle != handle)
        link = &(*link)->next;
    struct sampled_handle *sampled = *link;
    if (sampled) {
        if (samples->running)
            add_to_next(samples, sampled);
        *link = sampled->next;
        free(sampled->totals);
        free(sampled);
    }
    pthread_mutex_unlock(&samples->lock);
}

void pmc_samples_run(struct pmc_samples *samples, bool running)
{
    struct pmc_delta earlier;

    pthread_mutex_lock(&samples->lock);
    for (struct sampled_handle *sampled = samples->handles; sampled; sampled = sampled->next) {
        if (running)
            growth(samples, sampled, &earlier);
        else
            add_to_next(samples, sampled);
    }
    samples->running = running;
    pthread_mutex_unlock(&samples->lock);
}

enum pmc_sample_state pmc_samples_take(struct pmc_samples *samples, double *counts)
{
    struct partial_sample *next = &samples->next;
    size_t size = samples->set->count * sizeof *counts;
    enum pmc_sample_state state = PMC_SAMPLE_ABSENT;

    pthread_mutex_lock(&samples->lock);
    for (struct sampled_handle *sampled = samples->handles; sampled && samples->running;
         sampled = sampled->next) {
        pmc_handle_fetch(sampled->handle);
        add_to_next(samples, sampled);
    }
    if (next->broken || (next->enabled && !next->ran))
        state = PMC_SAMPLE_BROKEN;
    else if (next->open || next->ran)
        state = PMC_SAMPLE_WHOLE;
    memcpy(counts, next->counts, size);
    memset(next, 0, offsetof(struct partial_sample, counts) + size);
    pthread_mutex_unlock(&samples->lock);
    return state;
}
