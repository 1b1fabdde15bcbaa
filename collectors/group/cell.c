#include "cell.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

struct pmc_cell *pmc_cell_new(int cpu, size_t events)
{
    struct pmc_cell *cell = calloc(1, sizeof *cell + events * sizeof *cell->counts);

    if (cell)
        cell->cpu = cpu;
    return cell;
}

void pmc_cell_free(struct pmc_cell *cell)
{
    pmc_cell_detach(cell, 0);
    free(cell);
}

bool pmc_cell_attach(struct pmc_cell *cell, const struct pmc_lineup *lineup, struct pmc_place place,
                     size_t *culprit)
{
    place.cpu = cell->cpu;

    struct pmc_counter *counter = pmc_counter_open(lineup, place, culprit);
    if (!counter)
        return false;
    counter->next = cell->counters;
    cell->counters = counter;
    cell->fault = PMC_NO_FAULT;
    return true;
}

void pmc_cell_detach(struct pmc_cell *cell, pid_t thread)
{
    for (struct pmc_counter **link = &cell->counters, *counter; (counter = *link);) {
        if (thread && counter->place.target != thread) {
            link = &counter->next;
        } else {
            *link = counter->next;
            pmc_counter_close(counter);
        }
    }
}

enum pmc_outcome pmc_cell_read(struct pmc_cell *cell, const struct pmc_lineup *lineup,
                               struct pmc_delta *delta)
{
    enum pmc_outcome worst = PMC_READ_DONE;

    memset(&delta->sample, 0, pmc_sample_size(lineup->count));
    delta->unseen = delta->lost = 0;
    for (struct pmc_counter *counter = cell->counters; counter; counter = counter->next) {
        enum pmc_outcome outcome = pmc_counter_read(counter, lineup, delta);
        worst = PMC_MAX(worst, outcome);
    }

    if (worst == PMC_READ_LAST)
        pmc_cell_detach(cell, 0);
    if (worst == PMC_READ_FAILED)
        cell->fault = PMC_READ_ERROR;
    else if (cell->counters && cell->fault == PMC_READ_ERROR)
        cell->fault = PMC_NO_FAULT;
    return worst;
}

static uint64_t estimate(const struct pmc_count *count, double extra)
{
    uint64_t raw = count->raw.now - count->raw_before;
    return count->scaled_before + raw + (extra > 0 ? (uint64_t)rint((double)raw * extra) : 0);
}

static void start_window(struct pmc_cell *cell, size_t events)
{
    double extra = cell->ran ? (double)cell->waited / (double)cell->ran : 0;

    for (struct pmc_count *count = cell->counts; count < cell->counts + events; count++) {
        count->scaled_before = estimate(count, extra);
        count->raw_before = count->raw.now;
    }
    cell->ran = cell->waited = 0;
}

/*
 * Counts are scaled window by window, each by its own times, since a scaled lifetime total can
 * fall. A window is the time between two reads, or between more if it holds less than a turn on the
 * PMU: a few microseconds in the scheduler must not stand for milliseconds of work. While it grows
 * its estimate may shrink, and then the total waits.
 */
void pmc_cell_credit(struct pmc_cell *cell, size_t events, const struct pmc_delta *delta,
                     uint64_t round)
{
    const struct pmc_sample *sample = &delta->sample;

    cell->enabled.now += sample->enabled;
    cell->running.now += sample->running - PMC_MIN(delta->unseen, sample->running);
    cell->lost += delta->lost;
    cell->waiting += sample->enabled - sample->running;

    if (sample->running) {
        if (cell->ran >= PMC_LONGEST_TURN)
            start_window(cell, events);
        if (cell->fault == PMC_STARVED)
            cell->fault = PMC_NO_FAULT; /* and that wait is never guessed at */
        else
            cell->waited += cell->waiting;
        cell->ran += sample->running;
        cell->waiting = 0;
    } else if (cell->waiting > PMC_SECOND + round) {
        cell->fault = PMC_STARVED;
    }

    uint64_t missed = cell->waited + (cell->waiting <= round ? cell->waiting : 0);
    double extra = cell->ran ? (double)missed / (double)cell->ran : 0;
    for (size_t i = 0; i < events; i++) {
        cell->counts[i].raw.now += sample->values[i];
        pmc_advance(&cell->counts[i].scaled.now, estimate(&cell->counts[i], extra));
    }
}

void pmc_cell_reset(struct pmc_cell *cell, size_t events)
{
    cell->enabled.base = cell->enabled.now;
    cell->running.base = cell->running.now;
    for (size_t i = 0; i < events; i++) {
        cell->counts[i].raw.base = cell->counts[i].raw.now;
        cell->counts[i].scaled.base = cell->counts[i].scaled.now;
    }
}
