#include "group.h"

#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "exporter/pmcctl/client/job.h"
#include "pmc/duration.h"
#include "pmc/event.h"

/* A child's group ends with it. Any other is renewed, so that it goes even if we are killed. */
#define TTL_OF_CHILD "7d"
#define TTL_RENEWED  "5m"

enum { UNPROCESSABLE = 422 };

static void leave_out(struct pmc_stat_group *group, const char *item, const json_t *cause)
{
    const char *detail = pmc_member_text(cause, "detail") ?: "", *field = "events[0]: ";

    if (!strncmp(detail, field, strlen(field))) /* its place in our probe, not in the user's list */
        detail += strlen(field);
    json_array_append_new(group->left_out,
                          json_pack("{ss sO* ss sO*}", "item", item, "reason",
                                    json_object_get(cause, "reason"), "detail", detail, "hint",
                                    json_object_get(cause, "hint")));
}

static bool names_anything(const json_t *spec)
{
    static const char *const fields[] = {"events", "sets", "preset", "metrics", "formulas"};

    for (size_t i = 0; i < PMC_COUNT(fields); i++)
        if (json_object_get(spec, fields[i]))
            return true;
    return false;
}

static void choose_events(struct pmc_stat_group *group, const json_t *host, bool of_process)
{
    json_t *check = pmc_list_find(json_object_get(host, "checks"), "name", "hardware_events");
    bool has_pmu = json_is_true(json_object_get(check, "available"));

    json_object_set_new(group->spec, "events",
                        json_pack("[ssss s*s*]", of_process ? "task-clock" : "cpu-clock",
                                  "context-switches", "cpu-migrations", "page-faults",
                                  has_pmu ? "instructions" : NULL, has_pmu ? "cycles" : NULL));
    if (!has_pmu)
        leave_out(group, "instructions,cycles", check);
}

bool pmc_stat_group_prepare(struct pmc_stat_group *group, bool counts_child)
{
    struct pmc_fleet *fleet = group->fleet;
    json_t *spec = group->spec;
    struct pmc_error error;

    group->left_out = json_array();
    if (!pmc_fleet_call(fleet, "GET", "host", NULL))
        return false;
    if (!pmc_job_choose(spec, fleet->calls->document, &error)) {
        pmc_http_call_fail(fleet->calls, &error);
        return false;
    }
    if (!names_anything(spec))
        choose_events(group, fleet->calls->document, counts_child || json_object_get(spec, "pid"));
    if (!counts_child && !json_object_get(spec, "ttl"))
        group->renewal = pmc_now() + PMC_MINUTE;
    json_object_update_missing_new(spec, json_pack("{ss ss}", "aggregate", "host", "ttl",
                                                   counts_child ? TTL_OF_CHILD : TTL_RENEWED));
    return true;
}

static bool was_refused(const struct pmc_stat_group *group, const char *reason)
{
    const struct pmc_http_call *call = group->fleet->calls;

    return call->status == UNPROCESSABLE && pmc_member_is(call->problem, "reason", reason);
}

static bool is_lacking(const struct pmc_stat_group *group)
{
    return was_refused(group, "no_pmu") || was_refused(group, "unsupported");
}

/* Asks for the item alone, in a dry run. */
static bool lacks(struct pmc_stat_group *group, const char *item)
{
    char path[sizeof group->path + sizeof "?dry_run=true"];
    json_t *probe = json_copy(group->spec);

    snprintf(path, sizeof path, "%s?dry_run=true", group->path);
    json_object_del(probe, "sets");
    json_object_del(probe, "metrics");
    json_object_del(probe, "formulas");
    json_object_set_new(probe, "events", json_pack("[s]", item));
    pmc_fleet_call(group->fleet, "PUT", path, probe);
    json_decref(probe);
    return is_lacking(group);
}

/* The names in braces again, or NULL if there are none. */
static json_t *as_set(const json_t *names)
{
    json_t *set = NULL, *name;
    size_t index;

    json_array_foreach(names, index, name) {
        json_t *longer =
            json_sprintf("%.*s%c%s}", set ? (int)json_string_length(set) - 1 : 0,
                         json_string_value(set) ?: "", set ? ',' : '{', json_string_value(name));

        json_decref(set);
        set = longer;
    }
    return set;
}

/* Takes the events that this host lacks out of the list, and out of the sets in it. */
static void keep_supported(struct pmc_stat_group *group, json_t *items)
{
    for (size_t i = 0; i < json_array_size(items);) {
        const char *item = json_string_value(json_array_get(items, i));
        bool is_lacked = lacks(group, item);
        struct pmc_error ignored;
        json_t *names = is_lacked && *item == '{' ? pmc_event_set_names(item, &ignored) : NULL;

        if (names)
            keep_supported(group, names);
        else
            json_array_append_new(group->asked, json_string(item));
        if (is_lacked && !names && !pmc_list_find(group->left_out, "item", item))
            leave_out(group, item, group->fleet->calls->problem);

        if (json_array_size(names))
            json_array_set_new(items, i++, as_set(names));
        else if (is_lacked)
            json_array_remove(items, i);
        else
            i++;
        json_decref(names);
    }
}

/* If nothing would be left to count, the spec stays as it was, to be refused again. */
static void drop_unsupported(struct pmc_stat_group *group)
{
    json_t *rest = json_deep_copy(group->spec), *sets = json_object_get(rest, "sets");

    group->asked = json_array();
    keep_supported(group, json_object_get(rest, "events"));
    for (size_t i = 0; i < json_array_size(sets);) {
        keep_supported(group, json_array_get(sets, i));
        if (json_array_size(json_array_get(sets, i)))
            i++;
        else
            json_array_remove(sets, i);
    }
    if (!json_array_size(json_object_get(rest, "events")))
        json_object_del(rest, "events");
    if (!json_array_size(sets))
        json_object_del(rest, "sets");
    if (names_anything(rest)) {
        json_object_clear(group->spec);
        json_object_update(group->spec, rest);
    }
    json_decref(rest);
}

/* As in perf, events that do not fit on the PMU together take turns. */
static bool split_into_sets(json_t *spec)
{
    json_t *events = json_object_get(spec, "events");

    if (json_array_size(events) < 2 || json_object_get(spec, "sets"))
        return false;
    json_object_set(spec, "sets", events); /* where one text stands for a list */
    return !json_object_del(spec, "events");
}

static bool put(struct pmc_stat_group *group)
{
    return pmc_fleet_call(group->fleet, "PUT", group->path, group->spec);
}

bool pmc_stat_group_arm(struct pmc_stat_group *group, pid_t child)
{
    const char *job = pmc_member_text(group->spec, "job");
    bool armed;

    snprintf(group->path, sizeof group->path, "groups/%s%sstat-%d", job ?: "", job ? "." : "",
             child ?: getpid());
    if (child)
        json_object_update_new(group->spec, json_pack("{si sb}", "pid", child, "wait", true));
    armed = put(group);
    if (is_lacking(group) && !group->asked) {
        drop_unsupported(group);
        armed = put(group);
    }
    return armed || (was_refused(group, "limit") && split_into_sets(group->spec) && put(group));
}

void pmc_stat_group_renew(struct pmc_stat_group *group)
{
    if (group->renewal && pmc_now() >= group->renewal && put(group))
        group->renewal = pmc_now() + PMC_MINUTE;
}

/* Braces and wildcards give rows under names that the user did not list. */
static bool comes_from(const json_t *row, const char *item, const json_t *asked)
{
    json_t *other;
    size_t index;

    if (!row || !strpbrk(item, "{*?["))
        return pmc_member_is(row, "event", item);
    json_array_foreach(asked, index, other)
        if (pmc_member_is(row, "event", json_string_value(other)))
            return false;
    return true;
}

/* Each in its place in the user's list, for scripts that go by position. */
static void insert_left_out(const struct pmc_stat_group *group, json_t *rows)
{
    size_t index, place = 0;
    json_t *name;

    json_array_foreach(group->asked, index, name) {
        const json_t *cause = pmc_list_find(group->left_out, "item", json_string_value(name));

        if (cause)
            json_array_insert_new(
                rows, place++,
                json_pack("{sO sO*}", "event", name, "reason", json_object_get(cause, "reason")));
        else
            while (comes_from(json_array_get(rows, place), json_string_value(name), group->asked))
                place++;
    }
}

json_t *pmc_stat_group_read(struct pmc_stat_group *group, const char *action)
{
    char path[sizeof group->path + sizeof "/reset"];
    json_t *reading;

    snprintf(path, sizeof path, "%s%s%s", group->path, action ? "/" : "", action ?: "");
    if (!pmc_fleet_call(group->fleet, action ? "POST" : "GET", path, NULL))
        return NULL;
    reading = json_incref(group->fleet->calls->document);
    insert_left_out(group, json_object_get(reading, "events"));
    json_array_extend(json_object_get(reading, "unavailable"), group->left_out);
    return reading;
}

void pmc_stat_group_remove(struct pmc_stat_group *group)
{
    /* Should this fail, the group goes by itself within five minutes. */
    pmc_fleet_call(group->fleet, "DELETE", group->path, NULL);
}

void pmc_stat_group_free(struct pmc_stat_group *group)
{
    json_decref(group->asked);
    json_decref(group->left_out);
}
