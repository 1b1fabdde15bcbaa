/*
 * A group's totals as the state file carries them over a restart:
 *
 *     {"sets": [["PMU", "EVENT", ...], ...],
 *      "targets": [{"rows": [[SET, CPU, SCOPE, ROW], ...], "tools": {"FEED": [ROW, LOST]}}]}
 *
 * The target's type adds what tells one of many from another. With a period, there is also "rates".
 */
#include <string.h>

#include "collectors/group/core/listener.h"
#include "collectors/group/core/target.h"
#include "pmc/history.h"
#include "report.h"
#include "waited_for.h"

/* How many numbers of a saved row come before its events, and belong to each. */
enum { BEFORE_COLUMNS = 5, OF_A_COLUMN = 4 };

struct saved_row {
    int set;
    int cpu;
    json_int_t scope;
    json_t *numbers;
};

static json_t *list_sets(const struct pmc_group *group)
{
    json_t *sets = json_array();

    pmc_feeds_foreach(feed, group) {
        if (!feed->pmu)
            continue;
        json_t *names = json_pack("[s]", feed->pmu->name);

        for (size_t i = 0; i < feed->set.count; i++)
            json_array_append_new(names, json_string(pmc_event_at(feed, i)->name));
        json_array_append_new(sets, names);
    }
    return sets;
}

static void save_rows(const struct pmc_feed *feed, const struct pmc_table *table, json_t *rows)
{
    pmc_scopes_foreach(scope, table)
        for (const struct pmc_totals *row = scope->rows; row; row = row->next_in_scope)
            json_array_append_new(rows, json_pack("[i, i, I, o]", (int)feed->index, row->cpu,
                                                  (json_int_t)scope->id, pmc_totals_to_json(row)));
}

static json_t *save_target(const struct pmc_target *target)
{
    const struct pmc_group *group = target->group;
    json_t *rows = json_array(), *tools = NULL;

    pmc_feeds_foreach(feed, group) {
        const struct pmc_table *table = pmc_table_of(feed, target);

        if (feed->pmu) {
            save_rows(feed, table, rows);
            continue;
        }
        if (!tools)
            tools = json_object();
        json_object_set_new(
            tools, feed->type->name,
            json_pack("[o, b]", pmc_totals_to_json(table->rows), table->rows->fault == PMC_LOST));
    }

    json_t *saved = json_pack("{s:o, s:o*, s:I, s:o*, s:o*}", "rows", rows, "tools", tools,
                              "created", (json_int_t)target->created, "privileged",
                              target->fault == PMC_PERMISSION ? json_true() : NULL, "waited_for",
                              target->neighbours ? pmc_waited_for_save(target) : NULL);
    if (group->type->save)
        group->type->save(group, target, saved);
    return saved;
}

json_t *pmc_group_save(const struct pmc_group *group)
{
    struct pmc_history *history = group->object->history;
    json_t *targets = json_array();

    pmc_targets_foreach(target, group)
        json_array_append_new(targets, save_target(target));

    json_t *saved = json_pack("{s:o, s:o, s:o*}", "sets", list_sets(group), "targets", targets,
                              "rates", history ? pmc_history_save(history) : NULL);
    if (group->listener)
        json_object_set_new(saved, "unattributed",
                            json_integer((json_int_t)group->listener->unattributed));
    if (group->type->save)
        group->type->save(group, NULL, saved);
    return saved;
}

/* The column that a saved set has for one of a feed's events, or -1. */
static int find_column(json_t *set, const struct pmc_feed *feed, size_t event)
{
    for (size_t i = 0; i < json_array_size(set); i++) {
        const char *name = json_string_value(json_array_get(set, i));

        if (!name || (i == 0 && strcmp(name, feed->pmu->name) != 0))
            break;
        if (i > 0 && strcmp(name, pmc_event_at(feed, event)->name) == 0)
            return (int)i - 1;
    }
    return -1;
}

/* The saved set that an event's total comes from, or -1. Several can have the same event. */
static int find_set(json_t *sets, const struct pmc_feed *feed, size_t event)
{
    if (find_column(json_array_get(sets, feed->index), feed, event) >= 0)
        return (int)feed->index;
    for (size_t i = 0; i < json_array_size(sets); i++)
        if (find_column(json_array_get(sets, i), feed, event) >= 0)
            return (int)i;
    return -1;
}

static bool has_every_event(json_t *sets, const struct pmc_group *group)
{
    pmc_feeds_foreach(feed, group)
        for (size_t event = 0; feed->pmu && event < feed->set.count; event++)
            if (find_set(sets, feed, event) < 0)
                return false;
    return true;
}

static void copy_numbers(json_t *to, size_t at, json_t *from, size_t first, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        json_t *number = json_array_get(from, first + i);

        json_array_set(to, at + i, number ? number : json_null());
    }
}

/* Gives a feed's row those of its events that it inherits from a row of a saved set. */
static bool inherit(struct pmc_target *target, const struct pmc_feed *feed, json_t *sets,
                    const struct saved_row *saved)
{
    struct pmc_totals *row = NULL;
    json_t *numbers = NULL;

    for (size_t event = 0; event < feed->set.count; event++) {
        if (find_set(sets, feed, event) != saved->set)
            continue;
        if (!row) {
            row = pmc_set_row(&feed->set, pmc_table_of(feed, target), saved->cpu, saved->scope);
            if (!row)
                return false;
            numbers = pmc_totals_to_json(row);
            copy_numbers(numbers, 0, saved->numbers, 0, BEFORE_COLUMNS);
        }
        size_t column = (size_t)find_column(json_array_get(sets, saved->set), feed, event);
        copy_numbers(numbers, BEFORE_COLUMNS + OF_A_COLUMN * event, saved->numbers,
                     BEFORE_COLUMNS + OF_A_COLUMN * column, OF_A_COLUMN);
    }

    bool whole = !row || pmc_totals_from_json(row, numbers);
    json_decref(numbers);
    return whole;
}

/* `other_sets` is NULL if the group still has the sets that were saved. */
static bool restore_row(struct pmc_target *target, json_t *item, json_t *other_sets)
{
    const struct pmc_group_plan *plan = &target->group->plan;
    struct saved_row saved;
    bool whole = true;

    if (json_unpack(item, "[i, i, I, o]", &saved.set, &saved.cpu, &saved.scope, &saved.numbers) ||
        saved.set < 0 || saved.cpu < -1 || saved.cpu >= PMC_MAX_CPUS)
        return false;
    if (other_sets) {
        pmc_feeds_foreach(feed, target->group)
            if (feed->pmu)
                whole &= inherit(target, feed, other_sets, &saved);
        return whole;
    }
    if ((size_t)saved.set >= plan->feed_count || !plan->feeds[saved.set].pmu)
        return false;
    const struct pmc_feed *feed = &plan->feeds[saved.set];
    struct pmc_totals *row =
        pmc_set_row(&feed->set, pmc_table_of(feed, target), saved.cpu, saved.scope);
    return row && pmc_totals_from_json(row, saved.numbers);
}

/* Release 3777ffd saved one row, "times", whose columns were the duration, user and system time. */
static json_t *migrate_times(const struct pmc_feed *feed, json_t *target)
{
    json_t *old = json_object_get(target, "times"), *row = json_array();
    bool lost = false;

    for (size_t i = 0; i < BEFORE_COLUMNS; i++)
        json_array_append(row, json_array_get(old, i));
    for (size_t column = 0; column < feed->set.count; column++) {
        enum pmc_tool tool = pmc_event_at(feed, column)->tool;
        size_t first = BEFORE_COLUMNS + OF_A_COLUMN * (tool - PMC_TOOL_DURATION);

        for (size_t i = first; i < first + OF_A_COLUMN; i++)
            json_array_append(row, json_array_get(old, i));
        lost = tool != PMC_TOOL_DURATION && json_is_true(json_object_get(target, "times_lost"));
    }
    return json_pack("[o, b]", row, lost);
}

static bool restore_times(const struct pmc_feed *feed, struct pmc_target *target, json_t *saved)
{
    struct pmc_totals *row = pmc_table_of(feed, target)->rows;
    json_t *tools = json_object_get(saved, "tools");
    json_t *entry = json_object_get(saved, "times")
                        ? migrate_times(feed, saved)
                        : json_incref(json_object_get(tools, feed->type->name));
    /* A source that the host lacked then has nothing to lose. */
    bool whole = !entry || pmc_totals_from_json(row, json_array_get(entry, 0));

    if (json_is_true(json_array_get(entry, 1)))
        row->fault = PMC_LOST;
    json_decref(entry);
    return whole;
}

static bool restore_target(struct pmc_group *group, json_t *saved, json_t *other_sets)
{
    json_t *rows = json_object_get(saved, "rows"), *row;
    struct pmc_target *target =
        group->type->has_many ? group->type->restore_target(group, saved) : pmc_only_target(group);
    bool whole = json_is_array(rows);
    size_t i;

    if (!target)
        return false;
    json_array_foreach(rows, i, row)
        whole &= restore_row(target, row, other_sets);
    pmc_feeds_foreach(feed, group)
        if (!feed->pmu)
            whole &= restore_times(feed, target, saved);
    pmc_waited_for_restore(target, json_object_get(saved, "waited_for"));
    target->created = json_integer_value(json_object_get(saved, "created"));
    if (json_is_true(json_object_get(saved, "privileged")))
        target->fault = PMC_PERMISSION;
    return whole;
}

bool pmc_group_restore(struct pmc_group *group, json_t *saved)
{
    json_t *sets = list_sets(group), *targets = json_object_get(saved, "targets"), *target;
    json_t *saved_sets = json_object_get(saved, "sets");
    /* Another build or kernel may make other sets of the same spec. Events then go by name. */
    json_t *other_sets = json_equal(sets, saved_sets) ? NULL : saved_sets;
    size_t i;

    json_decref(sets);
    if (!json_is_array(saved_sets) || !json_is_array(targets))
        return false;
    bool whole = !other_sets || has_every_event(other_sets, group);
    json_array_foreach(targets, i, target)
        whole &= restore_target(group, target, other_sets);
    if (group->type->restore)
        group->type->restore(group, saved);
    if (group->listener)
        group->listener->unattributed = json_integer_value(json_object_get(saved, "unattributed"));
    if (group->object->history)
        whole &= pmc_history_restore(group->object->history, json_object_get(saved, "rates"));
    return whole;
}
