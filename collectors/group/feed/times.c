/* The feeds of perf's tool events, which are times that no counter holds. */
#include "types.h"

enum { USER, SYSTEM };

struct times_state {
    int64_t counted_to; /* 0 while its time stands still */
    uint64_t used[2];   /* the user and system time by then */
};

static struct pmc_totals *row_of(const struct pmc_feed *feed, const struct pmc_target *target)
{
    return pmc_table_of(feed, target)->rows;
}

static bool add(struct pmc_feed *feed, struct pmc_target *target)
{
    return pmc_set_row(&feed->set, pmc_table_of(feed, target), -1, 0) != NULL;
}

/* Leaves `used` alone if they cannot be read. */
static void read_cpu_times(const struct pmc_feed *feed, const struct pmc_target *target,
                           uint64_t used[2])
{
    if (feed->type != &pmc_cpu_times_feed)
        return;
    bool known = feed->group->type->cpu_times(feed->group, target, used);
    row_of(feed, target)->fault = known ? PMC_NO_ERROR : PMC_LOST;
}

static void start(const struct pmc_feed *feed, const struct pmc_target *target, int64_t since)
{
    struct times_state *state = pmc_state_of(feed, target);

    read_cpu_times(feed, target, state->used);
    state->counted_to = since;
}

static void count_up_to(const struct pmc_feed *feed, const struct pmc_target *target, int64_t now,
                        const uint64_t used[2])
{
    struct times_state *state = pmc_state_of(feed, target);
    struct pmc_delta delta;

    pmc_delta_clear(&delta, 0);
    delta.enabled = PMC_MAX(now - state->counted_to, 0);
    delta.running = delta.enabled;
    for (size_t i = 0; i < feed->set.count; i++) {
        enum pmc_tool tool = pmc_event_at(feed, i)->tool;
        size_t which = tool == PMC_TOOL_USER ? USER : SYSTEM;

        if (tool == PMC_TOOL_DURATION)
            delta.values[i] = delta.enabled;
        else
            delta.values[i] = used[which] - PMC_MIN(used[which], state->used[which]);
    }
    pmc_totals_add(row_of(feed, target), &delta, 0);
    *state = (struct times_state){now, {used[USER], used[SYSTEM]}};
}

static void count(const struct pmc_feed *feed, const struct pmc_target *target)
{
    const struct times_state *state = pmc_state_of(feed, target);
    uint64_t used[2] = {state->used[USER], state->used[SYSTEM]};

    if (!state->counted_to)
        return;
    read_cpu_times(feed, target, used);
    count_up_to(feed, target, pmc_now(), used);
}

static bool begin(struct pmc_feed *feed, struct pmc_target *target)
{
    struct times_state *state = pmc_state_of(feed, target);

    if (!feed->group->run.running)
        return true;
    start(feed, target, target->presence.since);
    if (target->presence.is_new)
        *state = (struct times_state){.counted_to = target->presence.since};
    return true;
}

/* A process's times can be read until it is reaped. What a cgroup used at its end has gone. */
static void end(struct pmc_feed *feed, struct pmc_target *target, bool keep)
{
    struct times_state *state = pmc_state_of(feed, target);

    if (!state->counted_to)
        return;
    if (keep && feed->group->type->by_thread) {
        count(feed, target);
    } else if (keep) {
        count_up_to(feed, target, pmc_now(), state->used);
        if (feed->type == &pmc_cpu_times_feed)
            row_of(feed, target)->fault = PMC_LOST;
    }
    state->counted_to = 0;
}

static void run(struct pmc_feed *feed, bool running)
{
    pmc_targets_foreach(target, feed->group) {
        struct times_state *state = pmc_state_of(feed, target);

        count(feed, target);
        state->counted_to = 0;
        if (running && target->presence.since)
            start(feed, target, pmc_now());
    }
}

static unsigned fold(struct pmc_feed *feed)
{
    pmc_targets_foreach(target, feed->group)
        count(feed, target);
    return 0;
}

const struct pmc_feed_type pmc_duration_feed = {
    .name = "duration",
    .target_state_size = sizeof(struct times_state),
    .add = add,
    .begin = begin,
    .end = end,
    .run = run,
    .fold = fold,
};

const struct pmc_feed_type pmc_cpu_times_feed = {
    .name = "cpu_times",
    .target_state_size = sizeof(struct times_state),
    .add = add,
    .begin = begin,
    .end = end,
    .run = run,
    .fold = fold,
};
