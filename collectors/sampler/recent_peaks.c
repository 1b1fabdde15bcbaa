/* A coarse view of the ring, which tells how high a burst was and when, but not its shape. */
#include <math.h>
#include <stdlib.h>

#include "layout.h"

#define STEP (10 * PMC_SECOND)

enum { STEPS = 60 };

/* Fills `peaks` with each series' highest rate among the periods that end in one step. */
static void find_peaks(struct pmc_history *history, int64_t step_end, double *peaks)
{
    int64_t first = (step_end - STEP) / history->period + 1, last = step_end / history->period;

    for (size_t i = 0; i < history->count; i++)
        peaks[i] = NAN;
    /* Locked for one period at a time, lest a sample wait. */
    for (int64_t number = first; number <= last; number++) {
        pthread_mutex_lock(&history->lock);
        if (pmc_history_holds(history, number)) {
            const double *rates = pmc_history_row(history, number);

            for (size_t i = 0; i < history->count; i++)
                peaks[i] = fmax(peaks[i], rates[i]);
        }
        pthread_mutex_unlock(&history->lock);
    }
}

/* `peaks` has a row for each step. */
static json_t *describe_series(const struct pmc_history *history, size_t index, const double *peaks)
{
    json_t *series = json_copy(history->series[index].name), *values = json_array();

    for (size_t step = 0; step < STEPS; step++) {
        double peak = peaks[step * history->count + index];

        json_array_append_new(values, isfinite(peak) ? json_real(peak) : json_null());
    }
    json_object_set_new(series, "values", values);
    return series;
}

json_t *pmc_history_recent_peaks(struct pmc_history *history, int64_t wall, size_t *room)
{
    int64_t end = wall / STEP * STEP;

    if (!history->peak_family || history->count > *room)
        return NULL;
    double *peaks = calloc(STEPS * history->count + 1, sizeof *peaks);
    if (!peaks)
        return NULL;
    *room -= history->count;
    for (int step = 0; step < STEPS; step++)
        find_peaks(history, end - (STEPS - 1 - step) * STEP, peaks + step * history->count);

    json_t *series = json_array();
    for (size_t i = 0; i < history->count; i++)
        if (history->series[i].name)
            json_array_append_new(series, describe_series(history, i, peaks));
    free(peaks);
    return json_pack("{s:I, s:I, s:o}", "step_seconds", (json_int_t)(STEP / PMC_SECOND),
                     "end_seconds", (json_int_t)(end / PMC_SECOND), "series", series);
}
