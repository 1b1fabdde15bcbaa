#include "plan.h"

#include <regex.h>
#include <stdlib.h>

#include "exporter/pmcctl/client/cgroups.h"
#include "group.h"
#include "places.h"
#include "pmc/event.h"
#include "pmc/text.h"

static const char *const event_fields[] = {"events", "sets", "metrics", "formulas"};

/* What -d adds: the first four, and with -dd and -ddd more. */
static const char *const detailed_events[] = {
    "L1-dcache-loads",  "L1-dcache-load-misses", "LLC-loads",
    "LLC-load-misses",  "L1-icache-loads",       "L1-icache-load-misses",
    "dTLB-loads",       "dTLB-load-misses",      "iTLB-loads",
    "iTLB-load-misses", "L1-dcache-prefetches",  "L1-dcache-prefetch-misses",
};
static const size_t detailed_counts[] = {0, 4, 10, 12};

static bool has_metrics(const json_t *spec)
{
    return json_object_get(spec, "metrics") || json_object_get(spec, "formulas") ||
           json_object_get(spec, "preset");
}

bool pmc_stat_names_events(const struct pmc_invocation *invocation)
{
    return pmc_stat_spec_counts(invocation->values[PMC_IN_BODY]) ||
           pmc_setting(invocation, "preset") || pmc_setting(invocation, "topdown");
}

static void add_detailed_events(json_t *spec, const struct pmc_invocation *invocation)
{
    size_t level = json_integer_value(pmc_setting(invocation, "detailed"));
    const char *field = json_object_get(spec, "sets") ? "sets" : "events";

    level = PMC_MIN(level, PMC_COUNT(detailed_counts) - 1);
    for (size_t i = 0; i < detailed_counts[level]; i++)
        json_array_append_new(pmc_member_list(spec, field),
                              json_pack(strcmp(field, "sets") ? "s" : "[s]", detailed_events[i]));
}

/* A new list of specs that have no target yet: the user's own events, then each preset. */
static json_t *list_specs(const struct pmc_invocation *invocation, json_t *default_events)
{
    json_t *own = json_deep_copy(invocation->values[PMC_IN_BODY]), *specs = json_array();
    json_t *presets = json_deep_copy(pmc_setting(invocation, "preset")) ?: json_array(), *preset;
    size_t index;

    if (!pmc_stat_names_events(invocation))
        json_object_set(own, "events", default_events);
    add_detailed_events(own, invocation);
    if (pmc_setting(invocation, "topdown"))
        json_array_append_new(presets, json_string("topdown"));
    /* Metrics can stand beside a preset in one group, and formulas can then use its metrics. */
    if (json_array_size(presets) && !json_object_get(own, "events") &&
        !json_object_get(own, "sets")) {
        json_object_set(own, "preset", json_array_get(presets, 0));
        json_array_remove(presets, 0);
    }
    json_array_append(specs, own);

    json_array_foreach(presets, index, preset) {
        json_t *spec = json_deep_copy(own);

        for (size_t i = 0; i < PMC_COUNT(event_fields); i++)
            json_object_del(spec, event_fields[i]);
        json_object_set(spec, "preset", preset);
        json_array_append_new(specs, spec);
    }
    json_decref(presets);
    json_decref(own);
    return specs;
}

/* Returns the part, which has a copy of the spec. `cgroup` may be NULL. */
static json_t *add_part(struct pmc_stat_plan *plan, const json_t *spec, const char *cgroup)
{
    json_t *copy = json_deep_copy(spec);
    json_t *part = json_pack("{so ss*}", "spec", copy, "cgroup", cgroup);

    if (!part)
        return NULL;
    if (cgroup && *cgroup)
        json_object_set_new(copy, "cgroup", json_string(cgroup));
    return json_array_append_new(plan->parts, part) ? NULL : part;
}

static void add_part_at(struct pmc_stat_plan *plan, const json_t *spec, const char *cgroup,
                        json_t *place)
{
    json_t *part = add_part(plan, spec, cgroup), *cpu;
    struct pmc_cpus cpus = {0};
    size_t index;

    json_array_foreach(json_object_get(place, "cpus"), index, cpu)
        pmc_cpus_add(&cpus, (int)json_integer_value(cpu));
    json_object_set(part, "place", place);
    json_object_set_new(json_object_get(part, "spec"), "cpus", pmc_cpus_json(&cpus));
}

/* Adds every spec for one target. */
static void add_target(struct pmc_stat_plan *plan, const json_t *specs, const char *cgroup)
{
    size_t first = json_array_size(plan->parts), i, k;
    json_t *spec, *place;

    json_array_foreach(specs, i, spec) {
        if (plan->places && has_metrics(spec))
            json_array_foreach(plan->places, k, place)
                add_part_at(plan, spec, cgroup, place);
        else
            add_part(plan, spec, cgroup);
        if (i == 0)
            first = json_array_size(plan->parts);
    }
    for (; first < json_array_size(plan->parts); first++)
        json_object_set(json_array_get(plan->parts, first), "follows", json_true());
}

/* A new object {"PID": pid}, which has each once. */
static json_t *distinct_pids(const json_t *texts)
{
    json_t *pids = json_object(), *text;
    uint64_t pid;
    size_t index;

    json_array_foreach(texts, index, text)
        if (pmc_parse_u64(json_string_value(text), &pid))
            json_object_set_new(pids, PMC_DECIMAL(pid), json_integer((json_int_t)pid));
    return pids;
}

static bool add_processes(struct pmc_stat_plan *plan, const json_t *specs, const json_t *texts,
                          struct pmc_error *error)
{
    json_t *pids = distinct_pids(texts), *spec, *pid;
    size_t count = json_object_size(pids), index;
    const char *key;

    json_object_foreach(pids, key, pid) {
        json_array_foreach(specs, index, spec)
            json_object_set(spec, "pid", pid);
        add_target(plan, specs, NULL);
    }
    json_decref(pids);
    if (count == 1)
        return true;
    for (size_t i = 1; i < count; i++)
        json_object_set(json_array_get(plan->parts, i), "adds", json_true());
    return (json_array_size(specs) == 1 && !has_metrics(json_array_get(specs, 0))) ||
           pmc_fail(error, PMC_INVALID, "name events with -e, or count their cgroup with -G",
                    "-p: the presets and metrics of several processes do not add up");
}

/* Adds each name between the commas of a text, be it empty. */
static void split_at_commas(json_t *names, const char *text)
{
    for (;; text++) {
        size_t length = strcspn(text, ",");

        json_array_append_new(names, json_stringn(text, length));
        text += length;
        if (!*text)
            return;
    }
}

/* The cgroup of an item, which takes a place in the list for each event in its braces. */
static const char *cgroup_of_item(const char *item, const json_t *cgroups, size_t *next,
                                  struct pmc_error *error)
{
    json_t *names = *item == '{' ? pmc_event_set_names(item, error) : NULL;
    size_t count = names ? json_array_size(names) : 1;
    const char *first = json_string_value(json_array_get(cgroups, *next)) ?: "";

    json_decref(names);
    for (size_t i = 0; i < count; i++)
        if (strcmp(json_string_value(json_array_get(cgroups, (*next)++)) ?: "", first) != 0) {
            pmc_error_set(error, PMC_INVALID, "repeat the cgroup for each of them",
                          "-G: the events of %s are in different cgroups", item);
            return NULL;
        }
    return first;
}

/* As in perf, the cgroups go to the events in turn, and any events beyond them count the host. */
static bool add_cgroup_for_each_event(struct pmc_stat_plan *plan, const json_t *specs,
                                      const json_t *cgroups, struct pmc_error *error)
{
    const json_t *spec = json_array_get(specs, 0);
    json_t *part = NULL, *item;
    size_t index, next = 0;

    if (json_array_size(specs) > 1 || has_metrics(spec) || json_object_get(spec, "sets"))
        return pmc_fail(error, PMC_INVALID, "use --for-each-cgroup",
                        "-G gives several cgroups to the events of -e, one each");
    json_array_foreach(json_object_get(spec, "events"), index, item) {
        const char *cgroup = cgroup_of_item(json_string_value(item), cgroups, &next, error);

        if (!cgroup)
            return false;
        if (!pmc_member_is(part, "cgroup", cgroup)) {
            part = add_part(plan, spec, cgroup);
            json_object_del(json_object_get(part, "spec"), "events");
        }
        json_array_append(pmc_member_list(json_object_get(part, "spec"), "events"), item);
    }
    return next >= json_array_size(cgroups) ||
           pmc_fail(error, PMC_INVALID, "repeat the event, or use --for-each-cgroup",
                    "-G gives each event one cgroup, and there are more cgroups than events");
}

static bool add_cgroups(struct pmc_stat_plan *plan, const json_t *specs, const json_t *texts,
                        struct pmc_error *error)
{
    json_t *cgroups = json_array(), *text;
    bool added = true;
    size_t index;

    json_array_foreach(texts, index, text)
        split_at_commas(cgroups, json_string_value(text));
    if (json_array_size(cgroups) == 1)
        add_target(plan, specs, json_string_value(json_array_get(cgroups, 0)));
    else
        added = add_cgroup_for_each_event(plan, specs, cgroups, error);
    json_decref(cgroups);
    return added;
}

/* perf matches and prints a path without its first slash. */
static bool add_matches(json_t *names, const json_t *paths, const char *pattern,
                        struct pmc_error *error)
{
    regex_t expression;
    size_t index;
    json_t *path;

    if (regcomp(&expression, pattern, REG_NOSUB))
        return pmc_fail(error, PMC_INVALID, "write a basic regular expression, as for grep",
                        "\"%s\" is no regular expression", pattern);
    json_array_foreach(paths, index, path) {
        const char *name = json_string_value(path);

        if (name[1])
            name++;
        if (!regexec(&expression, name, 0, NULL, 0))
            json_array_append_new(names, json_string(name));
    }
    regfree(&expression);
    return true;
}

/* Replaces the patterns by the cgroups that they match. */
static bool expand_patterns(json_t *names, struct pmc_error *error)
{
    json_t *patterns = json_copy(names), *paths = NULL, *pattern;
    char mount[PATH_MAX];
    bool valid = pmc_cgroups_find_mount(mount, error);
    size_t index;

    json_array_clear(names);
    if (valid)
        paths = pmc_cgroups_list(mount);
    json_array_foreach(patterns, index, pattern)
        valid = valid && add_matches(names, paths, json_string_value(pattern), error);
    json_decref(paths);
    json_decref(patterns);
    if (valid && !json_array_size(names))
        return pmc_fail(error, PMC_NOT_FOUND, "a path is matched without its first slash",
                        "no cgroup matches");
    return valid;
}

static bool add_each_cgroup(struct pmc_stat_plan *plan, const json_t *specs, const char *text,
                            struct pmc_error *error)
{
    json_t *names = json_array(), *name;
    bool found = true;
    size_t index;

    split_at_commas(names, text);
    if (strpbrk(text, "{}[]()|*+?^$")) /* perf's test for patterns */
        found = expand_patterns(names, error);
    json_array_foreach(names, index, name)
        if (found && json_array_size(plan->parts) <= PMC_STAT_MAX_GROUPS)
            add_target(plan, specs, json_string_value(name));
    json_decref(names);
    return found || pmc_fail_within(error, "--for-each-cgroup");
}

bool pmc_stat_plan_make(struct pmc_stat_plan *plan, const struct pmc_invocation *invocation,
                        json_t *events, struct pmc_error *error)
{
    const char *each_cgroup = pmc_setting_text(invocation, "for-each-cgroup");
    json_t *specs = list_specs(invocation, events);
    bool made = true;

    plan->parts = json_array();
    if (pmc_setting(invocation, "pid"))
        made = add_processes(plan, specs, pmc_setting(invocation, "pid"), error);
    else if (pmc_setting(invocation, "cgroup"))
        made = add_cgroups(plan, specs, pmc_setting(invocation, "cgroup"), error);
    else if (each_cgroup)
        made = add_each_cgroup(plan, specs, each_cgroup, error);
    else
        add_target(plan, specs, NULL);
    json_decref(specs);
    json_decref(events);
    if (made && json_array_size(plan->parts) > PMC_STAT_MAX_GROUPS)
        return pmc_fail(error, PMC_INVALID, "for many cgroups, use `pmcctl arm --cgroups`",
                        "that would take more than %d groups", PMC_STAT_MAX_GROUPS);
    return made;
}

static bool check_pids(const json_t *pids, struct pmc_error *error)
{
    uint64_t pid;
    size_t index;
    json_t *text;

    json_array_foreach(pids, index, text)
        if (!pmc_parse_u64(json_string_value(text), &pid) || !pid || pid > INT_MAX)
            return pmc_fail(error, PMC_INVALID, "give numbers, with commas between them",
                            "-p: \"%s\" is no pid", json_string_value(text));
    return true;
}

/* perf has -A, --per-core and --per-socket only for all that runs on the CPUs, so -C means that. */
static bool names_target(const struct pmc_invocation *invocation)
{
    static const char *const targets[] = {"all-cpus", "cpu", "pid", "cgroup", "for-each-cgroup"};
    static const char *const splits[] = {"no-aggr", "per-core", "per-socket"};
    bool has_cpus = json_object_get(invocation->given, "cpus");

    for (size_t i = 0; i < PMC_COUNT(targets); i++)
        if (json_object_get(invocation->given, targets[i]))
            return true;
    for (size_t i = 0; i < PMC_COUNT(splits); i++)
        if (has_cpus && json_object_get(invocation->given, splits[i]))
            return true;
    return has_cpus && !invocation->program;
}

bool pmc_stat_plan_init(struct pmc_stat_plan *plan, const struct pmc_invocation *invocation,
                        struct pmc_error *error)
{
    enum pmc_stat_split split = pmc_stat_split_of(invocation);
    json_t *spec = invocation->values[PMC_IN_BODY];
    bool of_process;

    plan->counts_child = !names_target(invocation);
    if (plan->counts_child && !invocation->program)
        return pmc_fail(error, PMC_INVALID,
                        "give a command after --, or a target with -a, -p or -G",
                        "COMMAND is missing");
    if (!check_pids(pmc_setting(invocation, "pid"), error))
        return false;
    if (split == PMC_STAT_WHOLE)
        return true;
    /* A process is counted on each CPU by itself only on request. */
    of_process = plan->counts_child || pmc_setting(invocation, "pid");
    json_object_set_new(spec, "aggregate", json_string(of_process ? "cpu" : "host"));
    plan->places = pmc_stat_places(split, pmc_member_text(spec, "cpus"), error);
    return plan->places;
}

void pmc_stat_plan_free(struct pmc_stat_plan *plan)
{
    json_decref(plan->parts);
    json_decref(plan->places);
}
