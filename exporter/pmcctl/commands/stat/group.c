#include "group.h"

#include <fnmatch.h>
#include <unistd.h>

#include "counts.h"
#include "pmc/duration.h"
#include "pmc/event.h"

/* A child's group ends with it. Any other is renewed, so that it goes even if we are killed. */
#define TTL_OF_CHILD "7d"
#define TTL_RENEWED  "5m"

enum { UNPROCESSABLE = 422 };

/* The daemon's hint speaks of a spec's fields. */
static void hint_at_all_cpus(json_t *problem)
{
    if (strstr(pmc_member_text(problem, "detail") ?: "", "counts for a whole package"))
        json_object_set_new(problem, "hint", json_string("count the whole host, with -a"));
}

static void leave_out(struct pmc_stat_group *group, const char *item, const json_t *cause)
{
    const char *detail = pmc_member_text(cause, "detail") ?: "", *field = "events[0]: ";

    if (!strncmp(detail, field, strlen(field))) /* its place in our probe, not in the user's list */
        detail += strlen(field);
    json_array_append_new(group->left_out,
                          json_pack("{ss sO* ss sO*}", "item", item, "reason",
                                    json_object_get(cause, "reason"), "detail", detail, "hint",
                                    json_object_get(cause, "hint")));
    hint_at_all_cpus(json_array_get(group->left_out, json_array_size(group->left_out) - 1));
}

bool pmc_stat_spec_may_have_metrics(const json_t *spec)
{
    return json_object_get(spec, "preset") || json_object_get(spec, "metrics") ||
           json_object_get(spec, "formulas");
}

bool pmc_stat_spec_counts(const json_t *spec)
{
    return json_object_get(spec, "events") || json_object_get(spec, "sets") ||
           pmc_stat_spec_may_have_metrics(spec);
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
    json_t *joined = NULL, *set, *name;
    size_t index;

    json_array_foreach(names, index, name) {
        json_t *longer = json_sprintf("%s%s%s", json_string_value(joined) ?: "", joined ? "," : "",
                                      json_string_value(name));

        json_decref(joined);
        joined = longer;
    }
    set = joined ? json_sprintf("{%s}", json_string_value(joined)) : NULL;
    json_decref(joined);
    return set;
}

/* A new list of the names in an item's braces; NULL if it has none, or the daemon will refuse it.
 */
static json_t *names_in_braces(const char *item)
{
    struct pmc_error ignored;

    return *item == '{' ? pmc_event_set_names(item, &ignored) : NULL;
}

/* Notes the names in a list, and takes out those that it repeats, which the daemon refuses. */
static void take_names(struct pmc_stat_group *group, json_t *items)
{
    json_t *seen = json_object();

    for (size_t i = 0; i < json_array_size(items);) {
        const char *item = json_string_value(json_array_get(items, i));
        json_t *names = names_in_braces(item);
        size_t listed = json_array_size(names);
        bool is_repeated = !names && json_object_get(seen, item);

        json_object_set(seen, item, json_true());
        if (names)
            take_names(group, names);
        else
            json_array_append_new(group->asked, json_string(item));
        if (json_array_size(names) < listed)
            json_array_set_new(items, i, as_set(names));
        json_decref(names);
        if (is_repeated)
            json_array_remove(items, i);
        else
            i++;
    }
    json_decref(seen);
}

/* Takes the events that this host lacks out of the list, and out of the sets in it. */
static void keep_supported(struct pmc_stat_group *group, json_t *items)
{
    for (size_t i = 0; i < json_array_size(items);) {
        const char *item = json_string_value(json_array_get(items, i));
        bool is_lacked = lacks(group, item);
        json_t *names = is_lacked ? names_in_braces(item) : NULL;

        if (names)
            keep_supported(group, names);
        else if (is_lacked && !pmc_list_find(group->left_out, "item", item))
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
    if (pmc_stat_spec_counts(rest)) {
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

static void prepare(struct pmc_stat_group *group, bool counts_child)
{
    json_t *spec = group->spec, *set;
    size_t index;

    group->asked = json_array();
    group->left_out = json_array();
    take_names(group, json_object_get(spec, "events"));
    json_array_foreach(json_object_get(spec, "sets"), index, set)
        take_names(group, set);
    if (!counts_child && !json_object_get(spec, "ttl"))
        group->renewal = pmc_now() + PMC_MINUTE;
    json_object_update_missing_new(spec, json_pack("{ss ss}", "aggregate", "host", "ttl",
                                                   counts_child ? TTL_OF_CHILD : TTL_RENEWED));
}

bool pmc_stat_group_arm(struct pmc_stat_group *group, pid_t child)
{
    const char *job = pmc_member_text(group->spec, "job");
    char suffix[24] = "";
    bool armed;

    if (!group->asked)
        prepare(group, child != 0);
    if (group->number)
        snprintf(suffix, sizeof suffix, "-%zu", group->number);
    snprintf(group->path, sizeof group->path, "groups/%s%sstat-%d%s", job ?: "", job ? "." : "",
             child ?: getpid(), suffix);
    if (child)
        json_object_update_new(group->spec, json_pack("{si sb}", "pid", child, "wait", true));
    armed = put(group);
    if (is_lacking(group)) {
        drop_unsupported(group);
        armed = put(group);
    }
    if (was_refused(group, "limit") && split_into_sets(group->spec))
        armed = put(group);
    hint_at_all_cpus(group->fleet->calls->problem);
    return armed;
}

/* It reads first, because a PUT would arm one that has finished or gone anew, from zero. */
void pmc_stat_group_renew(struct pmc_stat_group *group)
{
    const struct pmc_http_call *call = group->fleet->calls;

    if (!group->renewal || group->last || pmc_now() < group->renewal)
        return;
    group->renewal = pmc_now() + PMC_MINUTE;
    if (!pmc_fleet_call(group->fleet, "GET", group->path, NULL))
        return;
    if (pmc_member_is(call->document, "state", "finished"))
        group->last = json_incref(call->document);
    else
        put(group);
}

static bool comes_from(const json_t *row, const char *name)
{
    return pmc_member_is(row, "event", name) ||
           !fnmatch(name, pmc_member_text(row, "event") ?: "", FNM_NOESCAPE);
}

static bool was_asked_for(const struct pmc_stat_group *group, const json_t *row)
{
    size_t index;
    json_t *name;

    json_array_foreach(group->asked, index, name)
        if (comes_from(row, json_string_value(name)))
            return true;
    return false;
}

/* Moves the rows of a name: one for each PMU of the first set that has it, or a pattern's matches.
 */
static bool move_rows(json_t *to, json_t *from, const char *name)
{
    size_t before = json_array_size(to);

    for (size_t i = 0; i < json_array_size(from);) {
        json_t *row = json_array_get(from, i), *first = json_array_get(to, before) ?: row;

        if (comes_from(row, name) &&
            pmc_member_number(row, "set") == pmc_member_number(first, "set")) {
            json_array_append(to, row);
            json_array_remove(from, i);
        } else {
            i++;
        }
    }
    return json_array_size(to) > before;
}

static void repeat_rows(json_t *rows, const char *name)
{
    json_t *earlier = json_deep_copy(rows), *row;
    size_t first = json_array_size(rows), index;

    json_array_foreach(earlier, index, row)
        if (pmc_member_is_true(row, "repeated"))
            json_object_del(row, "event");
    move_rows(rows, earlier, name);
    for (size_t i = first; i < json_array_size(rows); i++)
        json_object_set(json_array_get(rows, i), "repeated", json_true());
    json_decref(earlier);
}

/* Each in its place in the user's list, for scripts that go by position. The rest follow. */
static void order_rows(const struct pmc_stat_group *group, json_t *reading)
{
    json_t *rest = json_object_get(reading, "events"), *rows = json_array(), *name;
    size_t index;

    json_array_foreach(group->asked, index, name) {
        const json_t *cause = pmc_list_find(group->left_out, "item", json_string_value(name));

        /* Such as `slots`, which leads the top-down events. */
        while (json_array_size(rest) && !was_asked_for(group, json_array_get(rest, 0))) {
            json_array_append(rows, json_array_get(rest, 0));
            json_array_remove(rest, 0);
        }
        if (cause)
            json_array_append_new(rows, json_pack("{sO sO*}", "event", name, "reason",
                                                  json_object_get(cause, "reason")));
        else if (!move_rows(rows, rest, json_string_value(name)))
            repeat_rows(rows, json_string_value(name));
    }
    json_array_extend(rows, rest);
    json_object_set_new(reading, "events", rows);
}

/* A finished group takes no start, and a reset only empties it. */
static json_t *read_last(struct pmc_stat_group *group, const char *action)
{
    json_t *reading = json_deep_copy(group->last), *entry, *on_cpu;
    size_t i, k;

    if (action && !strcmp(action, PMC_STAT_RESET)) {
        pmc_stat_drop_values(group->last);
        json_array_foreach(json_object_get(group->last, "events"), i, entry) {
            pmc_stat_clear_amounts(entry);
            json_array_foreach(json_object_get(entry, "cpus"), k, on_cpu)
                pmc_stat_clear_amounts(on_cpu);
        }
    }
    return reading;
}

json_t *pmc_stat_group_read(struct pmc_stat_group *group, const char *action)
{
    char path[sizeof group->path + sizeof "/" PMC_STAT_RESET];
    json_t *reading;

    snprintf(path, sizeof path, "%s%s%s", group->path, action ? "/" : "", action ?: "");
    if (group->last)
        reading = read_last(group, action);
    else if (pmc_fleet_call(group->fleet, action ? "POST" : "GET", path, NULL))
        reading = json_incref(group->fleet->calls->document);
    else
        return NULL;
    order_rows(group, reading);
    json_array_extend(json_object_get(reading, "unavailable"), group->left_out);
    return reading;
}

void pmc_stat_group_remove(struct pmc_stat_group *group)
{
    /* Should this fail, the group goes by itself within five minutes. */
    pmc_fleet_call(group->fleet, "DELETE", group->path, NULL);
    json_decref(group->last);
    group->last = NULL;
}

void pmc_stat_group_free(struct pmc_stat_group *group)
{
    json_decref(group->asked);
    json_decref(group->left_out);
}
