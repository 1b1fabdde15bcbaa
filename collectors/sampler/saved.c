/*
 * What outlasts a history: all of it passes to a successor, and its histograms over a restart, as
 *
 *     {"NAME": [SUM, ZEROS, [[BUCKET, COUNT], ...]], ...}
 */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "layout.h"

/* A new text that stands for a series' name, or NULL if it has none. */
static char *key_of(const struct pmc_history_series *series)
{
    return series->name ? json_dumps(series->name, JSON_COMPACT | JSON_SORT_KEYS) : NULL;
}

static void put(json_t *object, const struct pmc_history_series *series, json_t *value)
{
    char *key = key_of(series);

    json_object_set_new(object, key, value);
    free(key);
}

static json_t *get(json_t *object, const struct pmc_history_series *series)
{
    char *key = key_of(series);
    json_t *value = json_object_get(object, key);

    free(key);
    return value;
}

static json_t *save_histogram(const struct pmc_native_histogram *histogram)
{
    json_t *buckets = json_array();

    for (int i = 0; i < PMC_NATIVE_BUCKETS; i++)
        if (histogram->counts[i])
            json_array_append_new(buckets,
                                  json_pack("[i, I]", i, (json_int_t)histogram->counts[i]));
    return json_pack("[f, I, o]", histogram->sum, (json_int_t)histogram->zeros, buckets);
}

json_t *pmc_history_save(struct pmc_history *history)
{
    json_t *saved = json_object();

    for (size_t i = 0; i < history->count; i++) {
        pthread_mutex_lock(&history->lock);
        pmc_history_update_histogram(history, i);
        struct pmc_history_series series = history->series[i];
        pthread_mutex_unlock(&history->lock);

        if (series.measured)
            put(saved, &series, save_histogram(&series.histogram));
    }
    return saved;
}

static bool restore_histogram(struct pmc_native_histogram *histogram, json_t *saved)
{
    json_t *buckets, *bucket;
    json_int_t count;
    int index;
    size_t i;

    if (json_unpack(saved, "[F, I, o]", &histogram->sum, &count, &buckets) || count < 0 ||
        histogram->sum < 0 || !json_is_array(buckets))
        return false;
    histogram->zeros = count;
    json_array_foreach(buckets, i, bucket) {
        if (json_unpack(bucket, "[i, I]", &index, &count) || index < 0 ||
            index >= PMC_NATIVE_BUCKETS || count < 0)
            return false;
        histogram->counts[index] = count;
    }
    return true;
}

bool pmc_history_restore(struct pmc_history *history, json_t *saved)
{
    bool whole = json_is_object(saved);

    for (size_t i = 0; i < history->count; i++) {
        struct pmc_history_series *series = &history->series[i];
        struct pmc_native_histogram histogram = {0};
        json_t *value = get(saved, series);

        if (!value)
            continue;
        series->measured = restore_histogram(&histogram, value);
        if (series->measured)
            series->histogram = histogram;
        whole &= series->measured;
    }
    return whole;
}

static void copy_series(struct pmc_history *history, size_t index, struct pmc_history *old,
                        size_t from)
{
    for (int64_t number = history->first; number && number <= history->newest; number++)
        pmc_history_row(history, number)[index] = pmc_history_row(old, number)[from];
    for (size_t slot = 0; slot < PMC_PEAKS; slot++)
        pmc_history_peaks(history, slot)[index] = pmc_history_peaks(old, slot)[from];
    pmc_history_update_histogram(old, from);
    history->series[index].histogram = old->series[from].histogram;
    history->series[index].measured = old->series[from].measured;
    history->tallies[index] = old->tallies[from];
}

/* For a series that the old history did not have. */
static void blank_series(struct pmc_history *history, size_t index)
{
    for (int64_t number = history->first; number && number <= history->newest; number++)
        pmc_history_row(history, number)[index] = NAN;
    for (size_t slot = 0; slot < PMC_PEAKS; slot++)
        pmc_history_peaks(history, slot)[index] = NAN;
    history->tallies[index] = (struct pmc_history_tally){.open = NAN};
}

bool pmc_history_inherit(struct pmc_history *history, struct pmc_history *old)
{
    if (history->period != old->period || history->room != old->room || history->span != old->span)
        return false;

    json_t *positions = json_object();
    for (size_t i = 0; i < old->count; i++)
        put(positions, &old->series[i], json_integer((json_int_t)i));

    pthread_mutex_lock(&old->lock);
    history->running = old->running;
    history->offset = old->offset;
    history->added_at = old->added_at;
    history->first = pmc_history_oldest(old);
    history->newest = old->newest;
    memcpy(history->spans, old->spans, sizeof old->spans);
    for (size_t i = 0; i < history->count; i++) {
        json_t *position = get(positions, &history->series[i]);

        if (position)
            copy_series(history, i, old, json_integer_value(position));
        else
            blank_series(history, i);
    }
    pthread_mutex_unlock(&old->lock);
    json_decref(positions);
    return true;
}
