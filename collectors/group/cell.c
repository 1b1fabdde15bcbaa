#include "collectors/group/cell.h"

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

/*
 * Each interval is scaled by its own times, since scaling a lifetime total would let it fall. An
 * interval too short to hold a turn on the PMU is added to the next; a long one is never guessed
 * at.
 */
void pmc_cell_credit(struct pmc_cell *cell, size_t events, const struct pmc_delta *delta,
                     uint64_t patience)
{
    const struct pmc_sample *sample = &delta->sample;
    double extra = 0;

    cell->enabled.now += sample->enabled;
    cell->running.now += sample->running - PMC_MIN(delta->unseen, sample->running);
    cell->lost += delta->lost;
    cell->owed += sample->enabled - sample->running;

    if (sample->running) {
        if (cell->fault == PMC_STARVED)
            cell->fault = PMC_NO_FAULT;
        else
            extra = (double)cell->owed / (double)sample->running;
        cell->owed = 0;
    } else if (cell->owed > patience) {
        cell->fault = PMC_STARVED;
    }

    for (size_t i = 0; i < events; i++) {
        uint64_t raw = sample->values[i];
        cell->counts[i].raw.now += raw;
        cell->counts[i].scaled.now += raw + (extra > 0 ? (uint64_t)rint((double)raw * extra) : 0);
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
