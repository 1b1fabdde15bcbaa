#include "verdict.h"

#include <math.h>

#include "exporter/pmcctl/output/cgroup_table.h"
#include "exporter/pmcctl/reading/fold.h"
#include "pmc/cgroup.h"
#include "pmc/duration.h"

#define WAITING_SHARE 0.1  /* of the time for which it wanted a CPU */
#define LEAST_WAITING 0.01 /* of the time for which it was watched */
#define CLOSE_CAUSES  0.1  /* of its waiting */
#define RUNNING_SHARE 0.5  /* of one CPU */

enum { MOST_SUFFERERS = 5 };

/* A cause counts from this share of the time watched. The last also holds each wake-up's delay. */
static const struct {
    const char *name;
    double least;
} causes[] = {{"neighbour", LEAST_WAITING}, {"quota", LEAST_WAITING}, {"threads", 0.1}};

static double seconds_of(const json_t *totals, const char *event)
{
    return pmc_member_number(totals, event) / PMC_SECOND;
}

json_t *pmc_times_of(const json_t *entry)
{
    json_t *totals = pmc_fold(json_object_get(entry, "events"), NULL);
    const char *clock = json_object_get(totals, "task-clock") ? "task-clock" : "cpu-clock";
    json_t *times = json_pack("{sf}", "seconds", seconds_of(totals, "duration_time"));
    double waited = seconds_of(totals, "runqueue-wait");
    double neighbour = seconds_of(totals, "runqueue-wait-others");
    double quota = seconds_of(totals, "throttled-time");

    if (json_object_get(totals, clock))
        json_object_set_new(times, "running_seconds", json_real(seconds_of(totals, clock)));
    if (json_object_get(totals, "runqueue-wait"))
        json_object_update_new(times,
                               json_pack("{sf s{sf sf sf} sO*}", "waiting_seconds", waited,
                                         "causes", "neighbour", neighbour, "quota", quota,
                                         "threads", fmax(waited - neighbour - quota, 0),
                                         "waited_for", json_object_get(entry, "waited_for")));
    json_decref(totals);
    return times;
}

/* A new list of {"name", "seconds"} for the causes that count, with the largest first. */
static json_t *rank_causes(const json_t *times)
{
    json_t *ranked = json_array();

    for (size_t i = 0; i < PMC_COUNT(causes); i++) {
        double seconds = pmc_member_number(json_object_get(times, "causes"), causes[i].name);

        if (seconds > causes[i].least * pmc_member_number(times, "seconds"))
            json_array_append_new(ranked,
                                  json_pack("{ss sf}", "name", causes[i].name, "seconds", seconds));
    }
    pmc_table_sort(ranked, NULL, "seconds");
    return ranked;
}

static bool lacked_a_cpu(const json_t *times, const json_t *ranked)
{
    double ran = pmc_member_number(times, "running_seconds");
    double waited = pmc_member_number(times, "waiting_seconds");

    if (json_object_get(times, "causes") && !json_array_size(ranked))
        return false;
    return waited > WAITING_SHARE * (ran + waited) &&
           waited > LEAST_WAITING * pmc_member_number(times, "seconds");
}

static const char *choose_cause(json_t *times, const json_t *ranked)
{
    const json_t *first = json_array_get(ranked, 0), *second = json_array_get(ranked, 1);
    double lead = pmc_member_number(first, "seconds") - pmc_member_number(second, "seconds");

    if (!first)
        return "waiting";
    if (!second || lead > CLOSE_CAUSES * pmc_member_number(times, "waiting_seconds"))
        return pmc_member_text(first, "name");
    json_object_set_new(
        times, "close",
        json_pack("[OO]", json_object_get(first, "name"), json_object_get(second, "name")));
    return "waiting";
}

void pmc_verdict_give(json_t *times)
{
    json_t *ranked = rank_causes(times);
    double ran = pmc_member_number(times, "running_seconds");
    const char *verdict = "unknown";

    if (lacked_a_cpu(times, ranked))
        verdict = choose_cause(times, ranked);
    else if (ran >= RUNNING_SHARE * pmc_member_number(times, "seconds"))
        verdict = "running";
    else if (json_object_get(times, "waiting_seconds") && json_object_get(times, "running_seconds"))
        verdict = "asleep";
    json_object_set_new(times, "verdict", json_string(verdict));
    json_decref(ranked);
}

/* Then it would only repeat them, as system.slice would its one service. */
static bool is_explained_below(const json_t *sufferer, const json_t *all)
{
    const char *cgroup = pmc_member_text(sufferer, "cgroup");
    double below = 0;
    json_t *other;
    size_t index;

    json_array_foreach(all, index, other)
        if (other != sufferer && pmc_cgroup_within(pmc_member_text(other, "cgroup"), cgroup))
            below += pmc_member_number(other, "waiting_seconds");
    return below > pmc_member_number(sufferer, "waiting_seconds") / 2;
}

json_t *pmc_sufferers_of(const json_t *reading)
{
    json_t *all = json_array(), *worst = json_array(), *entry;
    size_t index;

    json_array_foreach(json_object_get(reading, "cgroups"), index, entry) {
        json_t *times = pmc_times_of(entry), *ranked = rank_causes(times);

        if (pmc_member_text(entry, "cgroup") && lacked_a_cpu(times, ranked)) {
            json_object_set_new(times, "target", pmc_cgroup_name(entry));
            json_object_set(times, "cgroup", json_object_get(entry, "cgroup"));
            pmc_verdict_give(times);
            json_array_append(all, times);
        }
        json_decref(ranked);
        json_decref(times);
    }
    pmc_table_sort(all, NULL, "waiting_seconds");
    json_array_foreach(all, index, entry)
        if (json_array_size(worst) < MOST_SUFFERERS && !is_explained_below(entry, all))
            json_array_append(worst, entry);
    json_decref(all);
    return worst;
}
