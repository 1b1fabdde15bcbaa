#include "totals.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

struct pmc_totals *pmc_totals_new(int cpu, size_t events)
{
    struct pmc_totals *row = calloc(1, sizeof *row + events * sizeof *row->counts);

    if (row)
        row->cpu = cpu;
    return row;
}

void pmc_totals_free(struct pmc_totals *row)
{
    pmc_totals_detach(row, 0);
    free(row);
}

bool pmc_totals_attach(struct pmc_totals *row, const struct pmc_attrs *attrs,
                       struct pmc_perf_target place, size_t *culprit)
{
    place.cpu = row->cpu;

    struct pmc_perf_group *counter = pmc_perf_group_open(attrs, place, culprit);
    if (!counter)
        return false;
    counter->next = row->counters;
    row->counters = counter;
    row->fault = PMC_NO_ERROR;
    return true;
}

void pmc_totals_detach(struct pmc_totals *row, pid_t thread)
{
    for (struct pmc_perf_group **link = &row->counters, *counter; (counter = *link);) {
        if (thread && counter->place.target != thread) {
            link = &counter->next;
        } else {
            *link = counter->next;
            pmc_perf_group_close(counter);
        }
    }
}

enum pmc_outcome pmc_totals_read(struct pmc_totals *row, const struct pmc_attrs *attrs,
                                 struct pmc_delta *delta)
{
    enum pmc_outcome worst = PMC_READ_DONE;

    memset(&delta->sample, 0, pmc_sample_size(attrs->count));
    delta->unseen = delta->lost = 0;
    for (struct pmc_perf_group *counter = row->counters; counter; counter = counter->next) {
        enum pmc_outcome outcome = pmc_perf_group_read(counter, attrs, delta);
        worst = PMC_MAX(worst, outcome);
    }

    if (worst == PMC_READ_LAST)
        pmc_totals_detach(row, 0);
    if (worst == PMC_READ_FAILED)
        row->fault = PMC_READ_ERROR;
    else if (row->counters && row->fault == PMC_READ_ERROR)
        row->fault = PMC_NO_ERROR;
    return worst;
}

static uint64_t estimate(const struct pmc_count *count, double extra)
{
    uint64_t raw = count->raw.now - count->raw_before;
    return count->scaled_before + raw + (extra > 0 ? (uint64_t)rint((double)raw * extra) : 0);
}

static void start_window(struct pmc_totals *row, size_t events)
{
    double extra = row->ran ? (double)row->waited / (double)row->ran : 0;

    for (struct pmc_count *count = row->counts; count < row->counts + events; count++) {
        count->scaled_before = estimate(count, extra);
        count->raw_before = count->raw.now;
    }
    row->ran = row->waited = 0;
}

/*
 * Counts are scaled window by window, each by its own times, since a scaled lifetime total can
 * fall. A window is the time between two reads, or between more if it holds less than a turn on the
 * PMU: a few microseconds in the scheduler must not stand for milliseconds of work. While it grows
 * its estimate may shrink, and then the total waits.
 */
void pmc_totals_credit(struct pmc_totals *row, size_t events, const struct pmc_delta *delta,
                       uint64_t round)
{
    const struct pmc_sample *sample = &delta->sample;

    row->enabled.now += sample->enabled;
    row->running.now += sample->running - PMC_MIN(delta->unseen, sample->running);
    row->lost += delta->lost;
    row->waiting += sample->enabled - sample->running;

    if (sample->running) {
        if (row->ran >= PMC_LONGEST_TURN)
            start_window(row, events);
        if (row->fault == PMC_STARVED)
            row->fault = PMC_NO_ERROR; /* and that wait is never guessed at */
        else
            row->waited += row->waiting;
        row->ran += sample->running;
        row->waiting = 0;
    } else if (row->waiting > PMC_SECOND + round) {
        row->fault = PMC_STARVED;
    }

    uint64_t missed = row->waited + (row->waiting <= round ? row->waiting : 0);
    double extra = row->ran ? (double)missed / (double)row->ran : 0;
    for (size_t i = 0; i < events; i++) {
        row->counts[i].raw.now += sample->values[i];
        pmc_advance(&row->counts[i].scaled.now, estimate(&row->counts[i], extra));
    }
}

void pmc_totals_reset(struct pmc_totals *row, size_t events)
{
    row->enabled.base = row->enabled.now;
    row->running.base = row->running.now;
    for (size_t i = 0; i < events; i++) {
        row->counts[i].raw.base = row->counts[i].raw.now;
        row->counts[i].scaled.base = row->counts[i].scaled.now;
    }
}
