/* What a history shows: its ring to the API, and its histograms and peaks as series. */
#include <math.h>

#include "layout.h"

/* The lock is never held for more than one series, or so many periods, lest a sample wait. */
enum { PERIODS_AT_ONCE = 1024 };

struct pmc_history_extent pmc_history_extent(struct pmc_history *history, int64_t wall)
{
    struct pmc_history_extent extent = {.period = history->period, .series = history->count};
    int64_t number = wall / history->period;

    pthread_mutex_lock(&history->lock);
    /* The latest tick's sample may be on its way. Any before it that have not come are null. */
    extent.last = history->newest;
    if (history->running)
        extent.last = history->newest < number ? number - 1 : number;
    extent.first = PMC_MAX(history->first, extent.last - history->room + 1);
    if (!history->first)
        extent.first = extent.last + 1;
    pthread_mutex_unlock(&history->lock);
    return extent;
}

json_t *pmc_history_name_of(const struct pmc_history *history, size_t series)
{
    return history->series[series].name;
}

void pmc_history_read(struct pmc_history *history, size_t series, int64_t first, size_t count,
                      double *rates)
{
    for (size_t i = 0; i < count;) {
        pthread_mutex_lock(&history->lock);
        for (size_t end = PMC_MIN(i + PERIODS_AT_ONCE, count); i < end; i++) {
            int64_t number = first + (int64_t)i;
            bool kept = pmc_history_holds(history, number);

            rates[i] = kept ? pmc_history_row(history, number)[series] : NAN;
        }
        pthread_mutex_unlock(&history->lock);
    }
}

static double peak_of(const struct pmc_history *history, size_t index, int64_t number)
{
    int64_t first = (number - history->window) / history->span, last = (number + 1) / history->span;
    double peak = NAN;

    for (size_t slot = 0; slot < PMC_PEAKS; slot++)
        if (history->spans[slot] >= first && history->spans[slot] <= last)
            peak = fmax(peak, pmc_history_peaks(history, slot)[index]);
    return peak;
}

void pmc_history_collect(struct pmc_history *history, struct pmc_scrape *scrape)
{
    int64_t number = pmc_wall_clock() / history->period;

    for (size_t i = 0; i < history->count; i++) {
        const struct pmc_history_series *series = &history->series[i];

        pthread_mutex_lock(&history->lock);
        pmc_history_update_histogram(history, i);
        struct pmc_native_histogram histogram = series->histogram;
        double peak = peak_of(history, i, number);
        bool shown = series->name && series->measured;
        pthread_mutex_unlock(&history->lock);

        if (shown)
            scrape->native_histogram(scrape, history->rate_family, series->outer, series->inner,
                                     &histogram);
        if (shown && !isnan(peak))
            scrape->real(scrape, history->peak_family, series->outer, series->inner, peak);
    }
}
