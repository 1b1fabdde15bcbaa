/* The reads that a context with a `period` makes between scrapes, and its history of them. */
#include "context.h"

#include <math.h>

#include "collectors/nic/device/sample.h"
#include "pmc/text.h"

static const struct pmc_family rate = {"pmc_context_rate", PMC_HISTOGRAM,
                                       "What a register counted per second in each period."},
                               peak = {"pmc_context_peak_rate", PMC_GAUGE,
                                       "The highest rate of a register in the last window."};

/* One series of the history. */
struct sampled_counter {
    bool read;           /* it is in the batch */
    uint64_t offset;     /* from the device's total to the context's */
    uint64_t in_history; /* the context's total, as far as the history has it */
};

/* One sampler task, bound to one state of the device. A stuck one outlives its context. */
struct pmc_context_sampling {
    struct pmc_sampler_task *task;
    struct pmc_sampler *sampler;
    struct pmc_device_sample sample;
    struct pmc_mmr_state *states;
    double *counts;
    size_t count;

    pthread_mutex_t lock;        /* covers what follows, and is never held across a read */
    struct pmc_history *history; /* NULL once it has ended */
    bool worked;                 /* a read has, since the loop last asked */
    struct sampled_counter counters[];
};

static struct pmc_history_plan plan_of(const struct pmc_context *context)
{
    const struct pmc_context_spec *spec = context->object->spec;
    /* Each register costs the read of a file, or of the bus, or nothing beyond the one call. */
    int64_t each = 0;
    if (context->source->folder)
        each = 5;
    else if (!context->source->discover)
        each = 1;
    return (struct pmc_history_plan){
        .period = spec->period,
        .history = spec->history,
        .window = spec->window,
        .series = context->sampled,
        .cost = (5 + each * context->sampled) * PMC_MICROSECOND,
        .rate_family = &rate,
        .peak_family = &peak,
    };
}

bool pmc_sampling_plan(struct pmc_context *context, struct pmc_error *error)
{
    const struct pmc_context_spec *spec = context->object->spec;
    for (size_t i = 0; spec->period && i < context->count; i++) {
        struct pmc_context_entry *entry = &context->entries[i];
        if (entry->kind != PMC_MMR_COUNTER)
            continue;
        entry->history_labels = pmc_labels_from(entry->labels->pairs);
        if (!entry->history_labels)
            return pmc_fail_memory(error);
        context->sampled++;
    }
    if (spec->period && !context->sampled)
        return pmc_fail_field(error, "period", "none of these registers is a counter",
                              "add a counter, or leave the period out");
    if (spec->window && !spec->period)
        return pmc_fail_field(error, "window", "there are no samples to find a peak in",
                              "add a period, such as \"period\": \"100ms\"");
    const struct pmc_history_plan plan = plan_of(context);
    return pmc_history_plan(context->object, &plan, error);
}

bool pmc_sampling_open(struct pmc_context *context, struct pmc_error *error)
{
    const struct pmc_history_plan plan = plan_of(context);
    if (!plan.period)
        return true;
    context->object->history = pmc_history_new(&plan, error);
    if (!context->object->history)
        return false;
    for (size_t i = 0, series = 0; i < context->count; i++) {
        const struct pmc_context_entry *entry = &context->entries[i];
        if (entry->history_labels)
            pmc_history_name(context->object->history, series++,
                             json_pack("{s:o}", "mmr", pmc_json_text(entry->name)), context->labels,
                             entry->history_labels);
    }
    return true;
}

static void take(void *data)
{
    struct pmc_context_sampling *sampling = data;
    bool read = pmc_device_sample_read(&sampling->sample, sampling->states);
    struct pmc_moment now = pmc_moment_now();

    pthread_mutex_lock(&sampling->lock);
    if (read)
        sampling->worked = true;
    const struct pmc_mmr_state *next = sampling->states;
    for (size_t i = 0; sampling->history && i < sampling->count; i++) {
        struct sampled_counter *counter = &sampling->counters[i];
        const struct pmc_mmr_state *state = read && counter->read ? next++ : NULL;
        sampling->counts[i] = NAN;
        if (state && pmc_mmr_has_count(state)) {
            uint64_t total = PMC_MAX(state->total + counter->offset, counter->in_history);
            sampling->counts[i] = (double)(total - counter->in_history);
            counter->in_history = total;
        }
    }
    if (sampling->history)
        pmc_history_add(sampling->history, now, sampling->counts);
    pthread_mutex_unlock(&sampling->lock);
}

static void release(void *data)
{
    struct pmc_context_sampling *sampling = data;
    pmc_device_sample_close(&sampling->sample);
    free(sampling->states);
    free(sampling->counts);
    free(sampling);
}

static bool can_sample(const struct pmc_context_entry *entry)
{
    return entry->history_labels && entry->mmr && entry->counting && pmc_context_counts(entry);
}

static struct pmc_context_sampling *new_sampling(const struct pmc_context *context,
                                                 struct pmc_device *device, size_t readable)
{
    struct pmc_context_sampling *sampling =
        calloc(1, sizeof *sampling + context->sampled * sizeof *sampling->counters);
    if (!sampling)
        return NULL;
    sampling->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    sampling->history = context->object->history;
    sampling->states = calloc(context->sampled, sizeof *sampling->states);
    sampling->counts = calloc(context->sampled, sizeof *sampling->counts);
    if (!sampling->states || !sampling->counts ||
        !pmc_device_sample_open(&sampling->sample, device, context->nic, readable)) {
        release(sampling);
        return NULL;
    }
    uint32_t *index = sampling->sample.batch.indexes;
    for (size_t i = 0; i < context->count; i++) {
        const struct pmc_context_entry *entry = &context->entries[i];
        if (entry->history_labels)
            sampling->counters[sampling->count++] =
                (struct sampled_counter){.read = can_sample(entry),
                                         .offset = entry->total - entry->last.total,
                                         .in_history = entry->in_history};
        if (can_sample(entry))
            *index++ = entry->mmr - context->catalogue->mmrs;
    }
    return sampling;
}

void pmc_sampling_follow(struct pmc_context *context, struct pmc_device *device)
{
    const struct pmc_context_spec *spec = context->object->spec;
    if (!spec->period)
        return;
    size_t readable = 0;
    for (size_t i = 0; i < context->count; i++)
        if (can_sample(&context->entries[i]))
            readable++;
    if (context->sampling && context->sampling->sample.nic == context->nic &&
        context->sampling->sample.batch.count == readable) {
        pmc_sampler_review(context->sampling->task);
        return;
    }

    pmc_sampling_end(context);
    if (!context->history_started) {
        for (size_t i = 0; i < context->count; i++)
            context->entries[i].in_history = context->entries[i].total;
        pmc_history_start(context->object->history, pmc_moment_now());
        context->history_started = true;
    }

    struct pmc_nics *nics = context->object->module;
    struct pmc_context_sampling *sampling = new_sampling(context, device, readable);
    if (!sampling)
        return;
    const struct pmc_sampler_call call = {spec->period, take, release, sampling};
    sampling->sampler = pmc_nics_sampler_hold(nics, device);
    if (sampling->sampler)
        sampling->task = pmc_sampler_add(sampling->sampler, context->object, call);
    if (sampling->task) {
        context->sampling = sampling;
        return;
    }
    pmc_nics_sampler_release(nics, sampling->sampler);
    release(sampling);
}

bool pmc_sampling_has_worked(struct pmc_context *context)
{
    struct pmc_context_sampling *sampling = context->sampling;
    if (!sampling)
        return false;
    pthread_mutex_lock(&sampling->lock);
    bool worked = sampling->worked;
    sampling->worked = false;
    pthread_mutex_unlock(&sampling->lock);
    return worked;
}

void pmc_sampling_end(struct pmc_context *context)
{
    struct pmc_context_sampling *sampling = context->sampling;
    if (!sampling)
        return;
    pthread_mutex_lock(&sampling->lock);
    sampling->history = NULL;
    pthread_mutex_unlock(&sampling->lock);

    for (size_t i = 0, series = 0; i < context->count; i++) {
        struct pmc_context_entry *entry = &context->entries[i];
        if (entry->history_labels)
            entry->in_history = sampling->counters[series++].in_history;
        /* The samples of a device that has gone saw counts that no read of ours will. */
        if (sampling->sample.nic != context->nic)
            entry->total = PMC_MAX(entry->total, entry->in_history);
    }
    struct pmc_sampler *sampler = sampling->sampler;
    pmc_sampler_remove(sampling->task);
    pmc_nics_sampler_release(context->object->module, sampler);
    context->sampling = NULL;
}

void pmc_sampling_inherit(struct pmc_context *context, struct pmc_context *old)
{
    if (!context->object->history || !old->object->history)
        return;
    pmc_sampling_end(old);
    context->history_started =
        pmc_history_inherit(context->object->history, old->object->history) && old->history_started;
    for (size_t i = 0; i < context->count; i++) {
        struct pmc_context_entry *entry = &context->entries[i];
        const struct pmc_context_entry *before = pmc_context_find(old, entry->name);
        entry->in_history = before && before->history_labels ? before->in_history : entry->total;
    }
}

void pmc_sampling_stop(struct pmc_context *context)
{
    if (!context->history_started)
        return;
    double *counts = calloc(context->sampled, sizeof *counts);
    for (size_t i = 0, series = 0; counts && i < context->count; i++) {
        struct pmc_context_entry *entry = &context->entries[i];
        entry->total = PMC_MAX(entry->total, entry->in_history);
        if (!entry->history_labels)
            continue;
        bool known = !entry->missing && pmc_context_counts(entry);
        counts[series++] = known ? (double)(entry->total - entry->in_history) : NAN;
    }
    if (counts)
        pmc_history_add(context->object->history, pmc_moment_now(), counts);
    pmc_history_stop(context->object->history);
    context->history_started = false;
    free(counts);
}
