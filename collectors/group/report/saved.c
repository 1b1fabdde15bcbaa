/*
 * A group's totals as the state file carries them over a restart:
 *
 *     {"sets": [["PMU", "EVENT", ...], ...], "targets": [{"rows": [[SET, CPU, SCOPE, ROW], ...]}]}
 *
 * One of many cgroups also has its "path", in hexadecimal since it may hold any bytes.
 * With a period, there is also "rates".
 */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "collectors/group/core/target.h"
#include "pmc/history.h"
#include "report.h"

/* Another build or kernel may make other sets of the same spec, and then the rows do not fit. */
static json_t *list_sets(const struct pmc_group *group)
{
    json_t *sets = json_array();

    pmc_sets_foreach(set, group) {
        json_t *names = json_pack("[s]", set->set.pmu->name);

        for (size_t i = 0; i < set->set.count; i++)
            json_array_append_new(names, json_string(pmc_event_at(&set->set, i)->name));
        json_array_append_new(sets, names);
    }
    return sets;
}

static json_t *save_path(const char *path)
{
    char digits[2 * PATH_MAX] = "";

    for (size_t i = 0; path[i] && i < PATH_MAX - 1; i++)
        sprintf(digits + 2 * i, "%02x", (unsigned char)path[i]);
    return json_string(digits);
}

static void restore_path(json_t *saved, char path[PATH_MAX])
{
    size_t length = PMC_MIN(json_string_length(saved) / 2, PATH_MAX - 1);

    for (size_t i = 0; i < length; i++) {
        const char *digits = json_string_value(saved) + 2 * i;

        path[i] = (char)strtoul((char[]){digits[0], digits[1], '\0'}, NULL, 16);
    }
    path[length] = '\0';
}

static json_t *save_target(const struct pmc_group *group, const struct pmc_target *target)
{
    json_t *rows = json_array();

    for (size_t set = 0; set < group->set_count; set++)
        for (const struct pmc_scope *scope = target->counters[set].scopes; scope;
             scope = scope->next)
            for (const struct pmc_totals *row = scope->rows; row; row = row->next_in_scope)
                json_array_append_new(rows,
                                      json_pack("[i, i, I, o]", (int)set, row->cpu,
                                                (json_int_t)scope->id, pmc_totals_to_json(row)));

    json_t *saved =
        json_pack("{s:o, s:I, s:b}", "rows", rows, "created", (json_int_t)target->created,
                  "privileged", target->fault == PMC_PERMISSION);
    if (target->times)
        json_object_update_new(saved,
                               json_pack("{s:o, s:b}", "times", pmc_totals_to_json(target->times),
                                         "times_lost", target->times->fault == PMC_LOST));
    if (target->path)
        json_object_update_new(saved,
                               json_pack("{s:o, s:I, s:b}", "path", save_path(target->path), "gone",
                                         (json_int_t)target->gone, "nested", target->nested));
    return saved;
}

json_t *pmc_group_save(const struct pmc_group *group)
{
    struct pmc_history *history = group->object->history;
    json_t *targets = json_array();

    pmc_targets_foreach(target, group)
        if (!target->hidden)
            json_array_append_new(targets, save_target(group, target));
    return json_pack("{s:o, s:o, s:o*}", "sets", list_sets(group), "targets", targets, "rates",
                     history ? pmc_history_save(history) : NULL);
}

static bool restore_row(struct pmc_group *group, struct pmc_target *target, json_t *saved)
{
    json_t *totals;
    json_int_t scope;
    int set, cpu;

    if (json_unpack(saved, "[i, i, I, o]", &set, &cpu, &scope, &totals) || set < 0 ||
        (size_t)set >= group->set_count || cpu < -1 || cpu >= PMC_MAX_CPUS)
        return false;
    struct pmc_totals *row = pmc_counter_row(&target->counters[set], cpu, scope);
    return row && pmc_totals_from_json(row, totals);
}

static bool restore_target(struct pmc_group *group, json_t *saved)
{
    json_t *rows = json_object_get(saved, "rows"), *row;
    struct pmc_target *target = pmc_only_target(group);
    bool whole = json_is_array(rows);
    char path[PATH_MAX];
    size_t i;

    restore_path(json_object_get(saved, "path"), path);
    if (!target && !(target = group->type->restore(
                         group, path, json_integer_value(json_object_get(saved, "gone")))))
        return false;
    json_array_foreach(rows, i, row)
        whole &= restore_row(group, target, row);
    if (target->times) {
        whole &= pmc_totals_from_json(target->times, json_object_get(saved, "times"));
        if (json_is_true(json_object_get(saved, "times_lost")))
            target->times->fault = PMC_LOST;
    }
    if (target->gone)
        target->nested = json_is_true(json_object_get(saved, "nested"));
    target->created = json_integer_value(json_object_get(saved, "created"));
    if (json_is_true(json_object_get(saved, "privileged")))
        target->fault = PMC_PERMISSION;
    return whole;
}

bool pmc_group_restore(struct pmc_group *group, json_t *saved)
{
    json_t *sets = list_sets(group), *targets = json_object_get(saved, "targets"), *target;
    bool fits = json_equal(sets, json_object_get(saved, "sets")) && json_is_array(targets),
         whole = fits;
    size_t i;

    json_decref(sets);
    json_array_foreach(targets, i, target)
        whole &= fits && restore_target(group, target);
    if (fits && group->object->history)
        whole &= pmc_history_restore(group->object->history, json_object_get(saved, "rates"));
    return whole;
}
