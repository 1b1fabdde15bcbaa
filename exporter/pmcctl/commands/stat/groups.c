#include "groups.h"

#include <stdlib.h>

#include "counts.h"
#include "exporter/pmcctl/client/job.h"
#include "exporter/pmcctl/output/table.h"
#include "places.h"

/* Scripts get perf's rows. A table is spared those that no host without a PMU can fill. */
static json_t *default_events(struct pmc_stat_groups *groups,
                              const struct pmc_invocation *invocation, const json_t *host)
{
    json_t *pmu = pmc_list_find(json_object_get(host, "checks"), "name", "hardware_events");
    bool of_process = groups->plan.counts_child || pmc_setting(invocation, "pid");
    json_t *events = json_pack("[ssss]", of_process ? "task-clock" : "cpu-clock",
                               "context-switches", "cpu-migrations", "page-faults");
    json_t *hardware = NULL;

    if (pmc_stat_prints_fields(invocation))
        hardware = json_pack("[ssss]", "cycles", "instructions", "branches", "branch-misses");
    else if (pmc_member_is_true(pmu, "available"))
        hardware = json_pack("[ss]", "instructions", "cycles");
    else if (!pmc_stat_names_events(invocation))
        groups->no_pmu =
            json_pack("{ss sO* sO* sO*}", "item", "instructions,cycles", "reason",
                      json_object_get(pmu, "reason"), "detail", json_object_get(pmu, "detail"),
                      "hint", json_object_get(pmu, "hint"));
    json_array_extend(events, hardware);
    json_decref(hardware);
    return events;
}

bool pmc_stat_groups_prepare(struct pmc_stat_groups *groups,
                             const struct pmc_invocation *invocation, struct pmc_error *error)
{
    const json_t *host = groups->fleet->calls->document;
    json_t *part;
    size_t index;

    if (!pmc_job_choose(invocation->values[PMC_IN_BODY], host, error) ||
        !pmc_stat_plan_make(&groups->plan, invocation, default_events(groups, invocation, host),
                            error))
        return false;
    groups->each = calloc(json_array_size(groups->plan.parts) + 1, sizeof *groups->each);
    if (!groups->each)
        return pmc_fail_memory(error);
    groups->count = json_array_size(groups->plan.parts);
    json_array_foreach(groups->plan.parts, index, part)
        groups->each[index] =
            (struct pmc_stat_group){groups->fleet, json_object_get(part, "spec"), .number = index};
    return true;
}

bool pmc_stat_groups_arm(struct pmc_stat_groups *groups, pid_t child, bool stopped)
{
    while (groups->armed < groups->count) {
        struct pmc_stat_group *group = &groups->each[groups->armed++];

        if (stopped)
            json_object_set(group->spec, "start", json_false());
        if (!pmc_stat_group_arm(group, child))
            return false;
    }
    return true;
}

bool pmc_stat_groups_act(struct pmc_stat_groups *groups, const char *action)
{
    for (size_t i = 0; i < groups->count; i++) {
        json_t *reading = pmc_stat_group_read(&groups->each[i], action);

        if (!reading)
            return false;
        json_decref(reading);
        json_object_del(groups->each[i].spec, "start"); /* or a renewal would stop it */
    }
    return true;
}

bool pmc_stat_groups_may_have_metrics(const struct pmc_stat_groups *groups)
{
    for (size_t i = 0; i < groups->count; i++)
        if (pmc_stat_spec_may_have_metrics(groups->each[i].spec))
            return true;
    return false;
}

void pmc_stat_groups_renew(struct pmc_stat_groups *groups)
{
    for (size_t i = 0; i < groups->count; i++)
        pmc_stat_group_renew(&groups->each[i]);
}

/* A time, such as duration_time, has no CPUs, and perf gives it to the first place. */
static bool is_time(const json_t *entry)
{
    return json_object_get(entry, "value") && !json_array_size(json_object_get(entry, "cpus"));
}

/* False if some of the events belong to another place, as a package's do to its first CPU. */
static bool add_place(json_t *rows, const json_t *entries, const json_t *place, bool has_times)
{
    bool has_all = true;
    size_t index;
    json_t *entry;

    json_array_foreach(entries, index, entry) {
        json_t *row;

        if (is_time(entry) && !has_times)
            continue;
        row = pmc_stat_place_entry(entry, place);
        has_all &= row != NULL;
        json_object_set_new(row, "order", json_integer(-(json_int_t)index));
        json_array_append_new(rows, row);
    }
    return has_all;
}

/* Replaces the entries of one group's reading by those of each place. */
static void split_by_place(const struct pmc_stat_groups *groups, const json_t *part,
                           json_t *reading)
{
    const json_t *entries = json_object_get(reading, "events");
    json_t *own = json_object_get(part, "place"), *rows = json_array(), *each;
    size_t index;

    if (!own)
        json_array_foreach(groups->plan.places, index, each)
            add_place(rows, entries, each, index == 0);
    else if (!add_place(rows, entries, own, own == json_array_get(groups->plan.places, 0)))
        json_array_clear(json_object_get(reading, "metrics"));
    if (groups->rows_by_event)
        pmc_table_sort(rows, NULL, "order");
    json_array_foreach(rows, index, each)
        json_object_del(each, "order");
    json_object_set_new(reading, "events", rows);
    json_array_foreach(json_object_get(reading, "metrics"), index, each) {
        json_object_set(each, "place", json_object_get(own, "place"));
        json_object_set_new(each, "cpu_count",
                            json_integer(json_array_size(json_object_get(own, "cpus"))));
    }
}

/* Another group on the same target is as good as more sets, and is numbered so. */
static void label_rows(json_t *reading, const json_t *part, json_int_t *sets)
{
    json_int_t first_set = pmc_member_is_true(part, "follows") ? *sets : 0;
    size_t index;
    json_t *row;

    *sets = first_set;
    json_array_foreach(json_object_get(reading, "events"), index, row) {
        json_int_t set = first_set + json_integer_value(json_object_get(row, "set"));

        if (first_set)
            json_object_set_new(row, "set", json_integer(set));
        *sets = PMC_MAX(*sets, set + 1);
        json_object_set(row, "cgroup", json_object_get(part, "cgroup"));
    }
    json_array_foreach(json_object_get(reading, "metrics"), index, row)
        json_object_set(row, "cgroup", json_object_get(part, "cgroup"));
}

static bool contains(const json_t *list, const json_t *wanted)
{
    size_t index;
    json_t *item;

    json_array_foreach(list, index, item)
        if (json_equal(item, wanted))
            return true;
    return false;
}

static void merge(json_t *all, const json_t *reading, const json_t *part)
{
    json_t *events = json_object_get(all, "events"), *item;
    size_t index;

    json_array_foreach(json_object_get(reading, "events"), index, item)
        if (pmc_member_is_true(part, "adds"))
            pmc_stat_add_amounts(json_array_get(events, index), item);
        else
            json_array_append(events, item);
    json_array_foreach(json_object_get(reading, "metrics"), index, item)
        json_array_append(pmc_member_list(all, "metrics"), item);
    json_array_foreach(json_object_get(reading, "unavailable"), index, item)
        if (!contains(json_object_get(all, "unavailable"), item))
            json_array_append(pmc_member_list(all, "unavailable"), item);
}

json_t *pmc_stat_groups_read(struct pmc_stat_groups *groups, bool resets)
{
    json_int_t sets = 0;
    json_t *all = NULL;

    for (size_t i = 0; i < groups->count; i++) {
        const json_t *part = json_array_get(groups->plan.parts, i);
        json_t *reading = pmc_stat_group_read(&groups->each[i], resets ? PMC_STAT_RESET : NULL);

        if (!reading) {
            json_decref(all);
            return NULL;
        }
        if (groups->plan.places)
            split_by_place(groups, part, reading);
        label_rows(reading, part, &sets);
        if (all)
            merge(all, reading, part);
        else
            all = json_incref(reading);
        json_decref(reading);
    }
    if (groups->no_pmu)
        json_array_append(pmc_member_list(all, "unavailable"), groups->no_pmu);
    return all;
}

void pmc_stat_groups_remove(struct pmc_stat_groups *groups)
{
    while (groups->armed)
        pmc_stat_group_remove(&groups->each[--groups->armed]);
}

void pmc_stat_groups_free(struct pmc_stat_groups *groups)
{
    for (size_t i = 0; i < groups->count; i++)
        pmc_stat_group_free(&groups->each[i]);
    free(groups->each);
    json_decref(groups->no_pmu);
    pmc_stat_plan_free(&groups->plan);
}
