/* The feed that gives each target a counter of its own. */
#include "hotplug.h"
#include "types.h"

static bool open_feed(struct pmc_feed *feed, struct pmc_error *error)
{
    return pmc_set_open(&feed->set) || pmc_fail_memory(error);
}

static void close_feed(struct pmc_feed *feed)
{
    pmc_targets_foreach(target, feed->group)
        pmc_counter_close(pmc_counter_of(feed, target));
    pmc_set_close(&feed->set);
}

static bool add(struct pmc_feed *feed, struct pmc_target *target)
{
    const struct pmc_group *group = feed->group;
    struct pmc_counter *counter = pmc_counter_of(feed, target);
    bool of_process = group->type->by_thread;

    *counter = (struct pmc_counter){&feed->set, pmc_table_of(feed, target), target->cgroup,
                                    of_process, .awaits_exec = of_process && group->spec->wait};
    if (!group->run.open)
        return true;
    pmc_counter_run(counter, group->run.running);
    return !group->sampling || pmc_counter_allow_samples(counter);
}

static void remove_target(struct pmc_feed *feed, struct pmc_target *target)
{
    pmc_counter_close(pmc_counter_of(feed, target));
}

/* A process's type attaches its threads. */
static void follow(const struct pmc_feed *feed, struct pmc_target *target,
                   const struct pmc_cpus *cpus, struct pmc_uncounted *uncounted)
{
    bool attaches = target->presence.since && !feed->group->type->by_thread;

    pmc_feed_follow_cpus(feed, pmc_counter_of(feed, target), cpus,
                         attaches ? &target->presence.where : NULL, uncounted);
}

static bool begin(struct pmc_feed *feed, struct pmc_target *target)
{
    struct pmc_counter *counter = pmc_counter_of(feed, target);
    struct pmc_error found_again_by_repair;
    struct pmc_uncounted uncounted = {.error = &found_again_by_repair};
    struct pmc_cpus cpus;

    if (counter->of_process) {
        if (counter->awaits_exec)
            pmc_counter_executed(counter);
        return true;
    }
    pmc_feed_cpus(feed, &cpus);
    follow(feed, target, &cpus, &uncounted);
    pmc_cpus_intersect(&uncounted.cpus, &cpus);
    return !pmc_cpus_count(&uncounted.cpus);
}

static void read_alone(struct pmc_counter *counter)
{
    pmc_counter_fetch(counter);
    counter->problems = pmc_counter_fold(counter) & ~PMC_HANDLE_DEAD;
}

static __uint128_t time_enabled(const struct pmc_table *table)
{
    __uint128_t time = 0;

    pmc_rows_foreach(row, table)
        time += row->enabled.now;
    return time;
}

bool pmc_perf_feed_sees_work(const struct pmc_feed *feed, struct pmc_target *target)
{
    struct pmc_counter *counter = pmc_counter_of(feed, target);
    __uint128_t before = time_enabled(counter->table);

    if (counter->running)
        read_alone(counter);
    return time_enabled(counter->table) > before;
}

static void end(struct pmc_feed *feed, struct pmc_target *target, bool keep)
{
    struct pmc_counter *counter = pmc_counter_of(feed, target);

    if (keep && counter->running)
        read_alone(counter);
    pmc_rows_foreach(row, counter->table)
        pmc_counter_detach(counter, row, 0);
}

static void run(struct pmc_feed *feed, bool running)
{
    pmc_targets_foreach(target, feed->group)
        pmc_counter_run(pmc_counter_of(feed, target), running);
}

static void repair(struct pmc_feed *feed, struct pmc_uncounted *uncounted)
{
    struct pmc_cpus cpus;

    pmc_feed_cpus(feed, &cpus);
    pmc_targets_foreach(target, feed->group)
        if (target->presence.since || !target->listing)
            follow(feed, target, &cpus, uncounted);
}

static void queue(struct pmc_feed *feed)
{
    pmc_targets_foreach(target, feed->group)
        pmc_counter_queue(pmc_counter_of(feed, target));
}

static unsigned fold(struct pmc_feed *feed)
{
    unsigned problems = 0;

    pmc_targets_foreach(target, feed->group)
        problems |= pmc_counter_fold(pmc_counter_of(feed, target));
    return problems;
}

static enum pmc_sample_state sample(const struct pmc_feed *feed, const struct pmc_target *target,
                                    double *counts)
{
    return pmc_samples_take(pmc_counter_of(feed, target)->samples, counts);
}

const struct pmc_feed_type pmc_perf_feed = {
    .target_state_size = sizeof(struct pmc_counter),
    .open = open_feed,
    .close = close_feed,
    .add = add,
    .begin = begin,
    .end = end,
    .remove = remove_target,
    .run = run,
    .repair = repair,
    .queue = queue,
    .fold = fold,
    .sample = sample,
};
