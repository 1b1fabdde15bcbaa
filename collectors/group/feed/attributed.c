/* The feed that counts whole CPUs, and gives each target its share of BPF's rows. */
#include <stdlib.h>

#include "collectors/group/core/listener.h"
#include "hotplug.h"
#include "types.h"

struct attributed_state {
    struct pmc_table cpus;
    struct pmc_counter counter;
    struct pmc_attribution_user *user;
};

static bool open_feed(struct pmc_feed *feed, struct pmc_error *error)
{
    struct attributed_state *state = calloc(1, sizeof *state);

    feed->state = state;
    if (!state || !pmc_set_open(&feed->set))
        return pmc_fail_memory(error);
    state->counter = (struct pmc_counter){&feed->set, .table = &state->cpus};
    feed->cpu_table = &state->cpus;
    state->user =
        pmc_attribution_of_counter(pmc_group_attribution(feed->group), &state->counter, error);
    return state->user != NULL;
}

static void close_feed(struct pmc_feed *feed)
{
    struct attributed_state *state = feed->state;

    feed->state = NULL;
    feed->cpu_table = NULL;
    if (state && state->user) {
        pmc_attribution_user_free(state->user);
        pmc_counter_close(&state->counter);
        pmc_table_clear(&state->cpus);
    }
    pmc_set_close(&feed->set);
    free(state);
}

/* A target has a row for each of the CPUs' scopes, and not for each CPU. */
static bool add(struct pmc_feed *feed, struct pmc_target *target)
{
    pmc_scopes_foreach(scope, feed->cpu_table)
        if (!pmc_set_row(&feed->set, pmc_table_of(feed, target), -1, scope->id))
            return false;
    return true;
}

static void run(struct pmc_feed *feed, bool running)
{
    struct attributed_state *state = feed->state;

    if (running)
        pmc_counter_run(&state->counter, true);
    pmc_attribution_run(state->user, running);
    if (!running)
        pmc_counter_run(&state->counter, false);
}

static void repair(struct pmc_feed *feed, struct pmc_uncounted *uncounted)
{
    struct attributed_state *state = feed->state;
    struct pmc_cpus cpus;

    pmc_feed_cpus(feed, &cpus);
    pmc_feed_follow_cpus(feed, &state->counter, &cpus, &(struct pmc_perf_target){0}, uncounted);
    pmc_attribution_update(state->user);
}

static void queue(struct pmc_feed *feed)
{
    struct attributed_state *state = feed->state;

    pmc_counter_queue(&state->counter);
    if (state->counter.running)
        pmc_attribution_queue(pmc_group_attribution(feed->group));
}

static unsigned fold(struct pmc_feed *feed)
{
    struct attributed_state *state = feed->state;

    return pmc_counter_fold(&state->counter);
}

static void take(struct pmc_feed *feed, struct pmc_target *target,
                 const struct pmc_cgroup_counts *counts)
{
    const struct attributed_state *state = feed->state;
    struct pmc_delta delta;
    uint64_t scope;

    if (counts->kind != PMC_COUNTS_OWN || !state->user ||
        !pmc_attribution_covers(state->user, counts->row, &scope))
        return;
    struct pmc_totals *row = pmc_table_row(pmc_table_of(feed, target), feed->set.count, -1, scope);
    if (!row)
        return;
    pmc_attribution_delta(state->user, counts->row, &delta);
    pmc_totals_add(row, &delta, pmc_set_round(&feed->set));
    if (delta.unseen)
        row->fault = PMC_READ_ERROR;
    else if (row->fault == PMC_READ_ERROR)
        row->fault = PMC_NO_ERROR;
}

const struct pmc_feed_type pmc_attributed_feed = {
    .open = open_feed,
    .close = close_feed,
    .add = add,
    .run = run,
    .repair = repair,
    .queue = queue,
    .fold = fold,
    .take = take,
};
