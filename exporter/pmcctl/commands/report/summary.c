#include "summary.h"

#include "exporter/pmcctl/output/cgroup_table.h"
#include "exporter/pmcctl/reading/answers.h"
#include "pmc/duration.h"

static bool is_whole_job(const json_t *spec)
{
    const json_t *mode = json_object_get(spec, "mode");
    const char *level = json_string_value(json_is_array(mode) ? json_array_get(mode, 0) : mode);
    const char *cpus = pmc_member_text(spec, "cpus");

    return json_object_get(spec, "cgroup") && (!level || !strcmp(level, "all")) &&
           (!cpus || !strcmp(cpus, "all")) && !pmc_member_is(spec, "interrupts", "only");
}

static double enabled_seconds(const json_t *group)
{
    return pmc_member_number(json_array_get(json_object_get(group, "events"), 0),
                             "enabled_seconds");
}

/*
 * A new list of {"group", "whole"}. Groups may count the same event, and the first stands for all:
 * one of the job's cgroup before any other, and then the one that counted longest. A group on one
 * process is no measure of the job.
 */
static json_t *rank_groups(const json_t *report)
{
    json_t *ranked = json_array(), *group;
    size_t index;

    json_array_foreach(json_object_get(report, "groups"), index, group) {
        const json_t *spec = json_object_get(group, "spec");

        if (!pmc_member_number(spec, "pid"))
            json_array_append_new(ranked,
                                  json_pack("{sO sb sf}", "group", group, "whole",
                                            is_whole_job(spec), "enabled", enabled_seconds(group)));
    }
    pmc_table_sort(ranked, NULL, "enabled");
    pmc_table_sort(ranked, NULL, "whole");
    return ranked;
}

static void put_metrics(json_t *metrics, json_t *units, const json_t *entries)
{
    json_t *own = json_object(), *entry;
    size_t index;

    json_array_foreach(entries, index, entry)
        pmc_values_put_metric(own, units, entry);
    json_object_update_missing_new(metrics, own);
}

/* A cgroup's events are enabled only while it runs. */
static json_t *cpu_seconds(const json_t *group, const json_t *totals)
{
    const json_t *clock =
        json_object_get(totals, "cpu-clock") ?: json_object_get(totals, "task-clock");
    const json_t *instructions =
        pmc_list_find(json_object_get(group, "events"), "event", "instructions");

    if (clock)
        return json_real(json_number_value(clock) / PMC_SECOND);
    if (json_object_get(instructions, "value") && !json_object_get(instructions, "pmu"))
        return json_real(pmc_member_number(instructions, "enabled_seconds"));
    return NULL;
}

static void add_group(json_t *node, const json_t *ranked, json_t *summary)
{
    const json_t *group = json_object_get(ranked, "group");
    json_t *totals = pmc_fold(json_object_get(group, "events"), NULL), *entry;
    size_t index;

    if (pmc_member_is_true(ranked, "whole") && !json_object_get(node, "cpu_seconds"))
        json_object_set_new(node, "cpu_seconds", cpu_seconds(group, totals));
    json_object_update_missing_new(json_object_get(node, "totals"), totals);
    put_metrics(json_object_get(node, "metrics"), json_object_get(summary, "units"),
                json_object_get(group, "metrics"));
    json_array_foreach(json_object_get(group, "metrics"), index, entry)
        if (json_object_get(entry, "level") ||
            pmc_member_is(json_object_get(group, "spec"), "preset", "topdown"))
            pmc_values_put_metric(json_object_get(summary, "shares"),
                                  json_object_get(summary, "units"), entry);
}

/* `object` is a reading, or the report itself. */
static void add_gaps(json_t *gaps, const json_t *object, json_t *node)
{
    double uncounted = pmc_member_number(object, "uncounted_seconds");
    json_t *origin = json_pack("{sO sO*}", "node", node, "group", json_object_get(object, "name"));
    json_t *own = json_deep_copy(json_object_get(object, "unavailable")) ?: json_array(), *gap;
    size_t index;

    if (uncounted > 0)
        json_array_append_new(
            own, json_pack("{ss so}", "item", "time", "detail",
                           json_sprintf("it did not count for %.1f seconds", uncounted)));
    if (pmc_member_is(object, "state", "stopped"))
        json_array_append_new(own, json_pack("{ss ss}", "item", "time", "detail",
                                             "it was stopped before the job ended"));
    json_array_foreach(own, index, gap) {
        json_object_update(gap, origin);
        json_array_append(gaps, gap);
    }
    json_decref(own);
    json_decref(origin);
}

static void put_ratio(json_t *figures, const char *key, const json_t *above, double below)
{
    if (above && below > 0)
        json_object_set_new(figures, key, json_real(json_number_value(above) / below));
}

/* Works out the ratios from the sums, for one node and for all alike. */
static void divide(json_t *figures, json_t *units)
{
    const json_t *totals = json_object_get(figures, "totals");
    const json_t *waited = json_object_get(totals, "runqueue-wait");
    json_t *answers = pmc_answers(totals), *metrics = json_object();

    put_ratio(figures, "cpus_used", json_object_get(figures, "cpu_seconds"),
              pmc_member_number(figures, "seconds"));
    put_ratio(figures, "busy", json_object_get(figures, "cpus_used"),
              pmc_member_number(figures, "cpus"));
    if (json_object_get(figures, "cpu_seconds"))
        put_ratio(figures, "waiting", waited,
                  json_number_value(waited) +
                      pmc_member_number(figures, "cpu_seconds") * PMC_SECOND);
    put_metrics(metrics, units, answers);
    json_object_update_missing(metrics, json_object_get(figures, "metrics"));
    json_object_set_new(figures, "metrics", metrics);
    json_decref(answers);
}

static void add_node(json_t *summary, json_t *name, const json_t *report)
{
    json_t *node = json_pack("{sO sO* sO* sO* s{} s{}}", "node", name, "running",
                             json_object_get(report, "running"), "start_time_seconds",
                             json_object_get(report, "start_time_seconds"), "cpus",
                             json_object_get(report, "cpus"), "totals", "metrics");
    json_t *groups = rank_groups(report), *gaps = json_object_get(summary, "gaps"), *ranked;
    size_t index;

    if (json_object_get(report, "start_time_seconds"))
        json_object_set_new(node, "seconds",
                            json_real(pmc_member_number(report, "end_time_seconds") -
                                      pmc_member_number(report, "start_time_seconds")));
    add_gaps(gaps, report, name);
    json_array_foreach(groups, index, ranked) {
        add_group(node, ranked, summary);
        add_gaps(gaps, json_object_get(ranked, "group"), name);
    }
    json_decref(groups);
    divide(node, json_object_get(summary, "units"));
    json_array_append_new(json_object_get(summary, "nodes"), node);
}

static const json_t *figure(const json_t *node, const char *within, const char *key)
{
    return json_object_get(within ? json_object_get(node, within) : node, key);
}

static bool all_have(const json_t *nodes, const char *within, const char *key)
{
    size_t index;
    json_t *node;

    json_array_foreach(nodes, index, node)
        if (!figure(node, within, key))
            return false;
    return true;
}

/* A sum of some nodes would pass for that of all, and bend each ratio that it is in. */
static void put_sum(json_t *sums, const json_t *nodes, const char *within, const char *key)
{
    size_t index;
    json_t *node;

    if (!all_have(nodes, within, key))
        return;
    json_array_foreach(nodes, index, node)
        pmc_member_add(sums, key, json_number_value(figure(node, within, key)));
}

/* What a node's top-down shares are shares of, as nearly as it was counted on all. */
static double slots_of(const json_t *nodes, const json_t *node)
{
    if (all_have(nodes, "totals", "slots"))
        return json_number_value(figure(node, "totals", "slots"));
    if (all_have(nodes, "totals", "cycles"))
        return json_number_value(figure(node, "totals", "cycles"));
    return pmc_member_number(node, "cpu_seconds");
}

/*
 * A rate or a share is turned back into its count, which is summed and divided again. Of any other
 * metric we do not know what it was divided by, so it has no value for the whole job.
 */
static void put_metric(json_t *all, const json_t *summary, const char *name)
{
    const json_t *nodes = json_object_get(summary, "nodes");
    const char *unit = pmc_member_text(json_object_get(summary, "units"), name) ?: "";
    bool is_share = json_object_get(json_object_get(summary, "shares"), name);
    double count = 0, weights = 0, whole;
    size_t index;
    json_t *node;

    if ((!is_share && !strstr(unit, "/s")) || !all_have(nodes, "metrics", name))
        return;
    json_array_foreach(nodes, index, node) {
        double weight = is_share ? slots_of(nodes, node) : pmc_member_number(node, "seconds");

        count += weight * json_number_value(figure(node, "metrics", name));
        weights += weight;
    }
    whole = is_share ? weights : pmc_member_number(all, "seconds");
    if (whole > 0)
        json_object_set_new(json_object_get(all, "metrics"), name, json_real(count / whole));
}

static json_t *sum_nodes(const json_t *summary)
{
    json_t *nodes = json_object_get(summary, "nodes"), *first = json_array_get(nodes, 0), *item;
    json_t *all = json_pack("{s{} s{}}", "totals", "metrics");
    const char *name;
    size_t index;

    json_array_foreach(nodes, index, item) {
        if (pmc_member_number(item, "seconds") > pmc_member_number(all, "seconds"))
            json_object_set(all, "seconds", json_object_get(item, "seconds"));
        if (pmc_member_is_true(item, "running"))
            json_object_set(all, "running", json_true());
    }
    json_object_set(all, "start_time_seconds", json_object_get(first, "start_time_seconds"));
    put_sum(all, nodes, NULL, "cpu_seconds");
    put_sum(all, nodes, NULL, "cpus");
    json_object_foreach(json_object_get(first, "totals"), name, item)
        put_sum(json_object_get(all, "totals"), nodes, "totals", name);
    json_object_foreach(json_object_get(first, "metrics"), name, item)
        put_metric(all, summary, name);
    divide(all, json_object_get(summary, "units"));
    return all;
}

json_t *pmc_report_summarize(const json_t *results)
{
    json_t *summary =
        json_pack("{s[] s{} s{} s[] s[]}", "nodes", "units", "shares", "missing", "gaps");
    json_t *result;
    size_t index;

    json_array_foreach(results, index, result) {
        json_t *name = json_object_get(result, "node"), *missing;

        if (json_object_get(result, "report")) {
            add_node(summary, name, json_object_get(result, "report"));
            continue;
        }
        missing = json_copy(json_object_get(result, "problem"));
        json_object_set(missing, "node", name);
        json_array_append_new(json_object_get(summary, "missing"), missing);
    }
    json_object_set_new(summary, "all", sum_nodes(summary));
    json_object_del(summary, "shares");
    return summary;
}
