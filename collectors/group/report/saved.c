/*
 * A group's totals as the state file carries them over a restart:
 *
 *     {"sets": [["PMU", "EVENT", ...], ...],
 *      "targets": [{"rows": [[SET, CPU, SCOPE, ROW], ...], "tools": {"FEED": [ROW, LOST]}}]}
 *
 * The target's type adds what tells one of many from another. With a period, there is also "rates".
 */
#include "collectors/group/core/listener.h"
#include "collectors/group/core/target.h"
#include "pmc/history.h"
#include "report.h"
#include "waited_for.h"

/* Another build or kernel may make other sets of the same spec, and then the rows do not fit. */
static json_t *list_sets(const struct pmc_group *group)
{
    json_t *sets = json_array();

    pmc_feeds_foreach(feed, group)
    {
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
    pmc_scopes_foreach(scope, table) for (const struct pmc_totals *row = scope->rows; row;
                                          row = row->next_in_scope)
        json_array_append_new(rows, json_pack("[i, i, I, o]", (int)feed->index, row->cpu,
                                              (json_int_t)scope->id, pmc_totals_to_json(row)));
}

static json_t *save_target(const struct pmc_target *target)
{
    const struct pmc_group *group = target->group;
    json_t *rows = json_array(), *tools = NULL;

    pmc_feeds_foreach(feed, group)
    {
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

static bool restore_row(struct pmc_target *target, json_t *saved)
{
    const struct pmc_group_plan *plan = &target->group->plan;
    json_t *totals;
    json_int_t scope;
    int set, cpu;

    if (json_unpack(saved, "[i, i, I, o]", &set, &cpu, &scope, &totals) || set < 0 ||
        (size_t)set >= plan->feed_count || !plan->feeds[set].pmu || cpu < -1 || cpu >= PMC_MAX_CPUS)
        return false;
    const struct pmc_feed *feed = &plan->feeds[set];
    struct pmc_totals *row = pmc_set_row(&feed->set, pmc_table_of(feed, target), cpu, scope);
    return row && pmc_totals_from_json(row, totals);
}

/* Release 3777ffd saved one row, "times", whose columns were the duration, user and system time. */
static json_t *migrate_times(const struct pmc_feed *feed, json_t *target)
{
    enum { BEFORE_COLUMNS = 5, OF_A_COLUMN = 4 };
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

static bool restore_target(struct pmc_group *group, json_t *saved)
{
    json_t *rows = json_object_get(saved, "rows"), *row;
    struct pmc_target *target =
        group->type->has_many ? group->type->restore_target(group, saved) : pmc_only_target(group);
    bool whole = json_is_array(rows);
    size_t i;

    if (!target)
        return false;
    json_array_foreach(rows, i, row)
        whole &= restore_row(target, row);
    pmc_feeds_foreach(feed, group) if (!feed->pmu) whole &= restore_times(feed, target, saved);
    pmc_waited_for_restore(target, json_object_get(saved, "waited_for"));
    target->created = json_integer_value(json_object_get(saved, "created"));
    if (json_is_true(json_object_get(saved, "privileged")))
        target->fault = PMC_PERMISSION;
    return whole;
}

bool pmc_group_restore(struct pmc_group *group, json_t *saved)
{
    json_t *sets = list_sets(group), *targets = json_object_get(saved, "targets"), *target;
    bool whole = json_equal(sets, json_object_get(saved, "sets")) && json_is_array(targets);
    size_t i;

    json_decref(sets);
    if (!whole)
        return false;
    json_array_foreach(targets, i, target)
        whole &= restore_target(group, target);
    if (group->type->restore)
        group->type->restore(group, saved);
    if (group->listener)
        group->listener->unattributed = json_integer_value(json_object_get(saved, "unattributed"));
    if (group->object->history)
        whole &= pmc_history_restore(group->object->history, json_object_get(saved, "rates"));
    return whole;
}
