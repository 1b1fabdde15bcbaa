#include "stalls.h"

#include "exporter/pmcctl/output/table.h"
#include "exporter/pmcctl/reading/fold.h"

#define WHERE "Where it stalled"

/* Closer than this, two shares do not tell which is the cause. */
#define CLOSE_SHARES 0.05

struct walk {
    struct pmc_inquiry *inquiry;
    json_t *catalogue; /* this CPU's metrics; NULL without the vendor's tables */
    json_t *pmu;       /* on a hybrid CPU, the kind of core that is followed */
    int level;
    const char *parent; /* NULL at the first level */
};

static bool is_of_pmu(const struct walk *walk, const json_t *entry)
{
    const json_t *pmu = json_object_get(entry, "pmu");

    return !pmu || !walk->pmu || json_equal(pmu, walk->pmu);
}

static const json_t *find_row(const struct walk *walk, const char *metric)
{
    json_t *row;
    size_t index;

    json_array_foreach(walk->catalogue, index, row)
        if (pmc_member_is(row, "name", metric) && is_of_pmu(walk, row))
            return row;
    return NULL;
}

/* The preset has the first level also on CPUs for which there are no tables. */
static json_t *first_level_spec(const struct walk *walk)
{
    json_t *names = json_array(), *seen = json_object(), *row;
    size_t index;

    json_array_foreach(walk->catalogue, index, row) {
        const char *name = pmc_member_text(row, "name");

        if (pmc_member_number(row, "level") == 1 && pmc_member_is_true(row, "available") &&
            !json_object_get(seen, name)) {
            json_object_set(seen, name, json_true());
            json_array_append_new(names, json_string(name));
        }
    }
    json_decref(seen);
    if (json_array_size(names))
        return json_pack("{so}", "metrics", names);
    json_decref(names);
    return json_pack("{ss}", "preset", "topdown");
}

/* A group misses the children that a process has already, so it is armed on the busiest. */
static void add_target(const struct pmc_inquiry *inquiry, json_t *spec)
{
    if (!inquiry->pid) {
        json_object_set(spec, "cgroup", inquiry->cgroup);
        return;
    }
    json_object_set_new(spec, "pid", json_integer(inquiry->times.busiest));
    if (inquiry->times.busiest != inquiry->pid)
        json_object_set_new(inquiry->answer, "busiest_pid", json_integer(inquiry->times.busiest));
}

/* Takes the spec. A new reading, or NULL. */
static json_t *count(const struct walk *walk, json_t *spec)
{
    struct pmc_inquiry *inquiry = walk->inquiry;
    json_t *what =
        walk->parent ? json_sprintf("What lies below %s", walk->parent) : json_string(WHERE);
    json_t *reading = NULL;

    add_target(inquiry, spec);
    if (inquiry->is_over) {
        pmc_inquiry_lacks_because(inquiry, json_string_value(what), "the run ended first",
                                  "let it run for longer, or give a shorter --duration");
        json_decref(spec);
    } else {
        struct pmc_inquiry_group *group = pmc_inquiry_arm(inquiry, spec);

        if (group) {
            pmc_inquiry_watch(inquiry, walk->parent ?: "where it stalls");
            reading = pmc_inquiry_collect(inquiry, group);
        }
        if (!reading)
            pmc_inquiry_lacks(inquiry, json_string_value(what), inquiry->fleet->calls->problem);
    }
    json_decref(what);
    return reading;
}

/* The kind of core on which the target ran for longest. */
static void choose_pmu(struct walk *walk, const json_t *reading)
{
    double longest = 0;
    json_t *event, *pmu = NULL;
    size_t index;

    json_array_foreach(json_object_get(reading, "events"), index, event) {
        const char *name = pmc_member_text(event, "pmu");

        if (pmc_list_find(json_object_get(reading, "metrics"), "pmu", name) &&
            pmc_member_number(event, "running_seconds") > longest) {
            longest = pmc_member_number(event, "running_seconds");
            pmu = json_object_get(event, "pmu");
        }
    }
    walk->pmu = json_incref(pmu);
}

/* A new list of the metrics of this level that were measured, with the largest first. */
static json_t *list_shares(const struct walk *walk, const json_t *reading)
{
    json_t *shares = json_array(), *entry;
    size_t index;

    json_array_foreach(json_object_get(reading, "metrics"), index, entry) {
        if (!is_of_pmu(walk, entry) ||
            (walk->parent && !pmc_member_is(entry, "parent", walk->parent)))
            continue;
        json_object_set_new(entry, "level", json_integer(walk->level));
        if (pmc_member_number(entry, "value") > 0)
            json_array_append(shares, entry);
    }
    pmc_table_sort(shares, NULL, "value");
    return shares;
}

static bool has_thresholds(const json_t *shares)
{
    json_t *share;
    size_t index;

    json_array_foreach(shares, index, share)
        if (json_object_get(share, "over_threshold"))
            return true;
    return false;
}

/* The metric to follow; NULL if none is over its threshold, or if the two largest are close. */
static const char *choose(json_t *answer, const json_t *shares)
{
    bool by_thresholds = pmc_member_is(answer, "followed", "thresholds");
    const json_t *first = NULL, *second = NULL;
    json_t *share;
    size_t index;

    json_array_foreach(shares, index, share) {
        if (by_thresholds && !pmc_member_is_true(share, "over_threshold"))
            continue;
        if (!first)
            first = share;
        else if (!second)
            second = share;
    }

    double lead = pmc_member_number(first, "value") - pmc_member_number(second, "value");
    if (!second || lead >= CLOSE_SHARES)
        return pmc_member_text(first, "metric");
    json_object_set_new(
        answer, "close_stalls",
        json_pack("[OO]", json_object_get(first, "metric"), json_object_get(second, "metric")));
    return NULL;
}

/* The metric to follow, which the answer holds; or NULL. */
static const char *judge(struct walk *walk, const json_t *reading)
{
    json_t *answer = walk->inquiry->answer;

    pmc_inquiry_note_gaps(walk->inquiry, "Part of the stalls", reading);
    if (!walk->parent)
        choose_pmu(walk, reading);

    json_t *shares = list_shares(walk, reading);
    if (!walk->parent && !json_array_size(shares))
        pmc_inquiry_lacks_because(walk->inquiry, WHERE, "the counters counted nothing for it",
                                  "try again while it is busy, or run `pmcctl verify`");
    else if (!walk->parent)
        json_object_set_new(answer, "followed",
                            json_string(has_thresholds(shares) ? "thresholds" : "largest"));
    json_array_extend(pmc_member_list(answer, "stalls"), shares);

    const char *chosen = choose(answer, shares);
    json_decref(shares);
    return chosen;
}

/* A deeper metric's event takes the place of its parent's. */
static void note_sampling(json_t *answer, const json_t *row)
{
    const char *event = json_string_value(json_array_get(json_object_get(row, "sample_with"), 0));
    const char *modifier = pmc_member_is_true(row, "sample_precisely") ? ":pp" : "";

    if (event)
        json_object_set_new(answer, "sample_with", json_sprintf("%s%s", event, modifier));
}

/* Takes this level's spec. Returns the next one's, or NULL at the end. */
static json_t *descend(struct walk *walk, json_t *spec)
{
    json_t *answer = walk->inquiry->answer, *reading = count(walk, spec);
    const char *chosen = reading ? judge(walk, reading) : NULL;

    json_decref(reading);
    if (!chosen)
        return NULL;

    const json_t *row = find_row(walk, chosen);
    json_array_append_new(pmc_member_list(answer, "bottleneck"), json_string(chosen));
    note_sampling(answer, row);
    walk->parent = chosen;
    walk->level++;
    if (!json_object_get(row, "children"))
        return NULL;
    return json_pack("{s[O]}", "metrics", json_object_get(row, "children"));
}

void pmc_stalls_find(struct pmc_inquiry *inquiry)
{
    struct walk walk = {inquiry, .level = 1};

    if (pmc_fleet_call(inquiry->fleet, "GET", "metrics", NULL))
        walk.catalogue = json_incref(json_object_get(inquiry->fleet->calls->document, "metrics"));
    for (json_t *spec = first_level_spec(&walk); spec;)
        spec = descend(&walk, spec);
    json_decref(walk.catalogue);
    json_decref(walk.pmu);
}
