#include "events.h"

#include "counts.h"
#include "exporter/pmcctl/reading/fold.h"
#include "pmc/duration.h"

static const struct event_ratio {
    const char *event, *per;
    double scale;
    const char *unit, *heading;
} ratios[] = {
    {"instructions", "cycles", 1, "insn per cycle", "insn per cycle"},
    {"branch-misses", "branches", 100, "% of all branches", "branch-misses of all branches"},
    {"cache-misses", "cache-references", 100, "% of all cache refs",
     "cache-misses of all cache refs"},
    {"L1-dcache-load-misses", "L1-dcache-loads", 100, "% of all L1-dcache accesses",
     "L1-dcache-load-misses of all L1-dcache accesses"},
    {"LLC-load-misses", "LLC-loads", 100, "% of all LL-cache accesses",
     "LLC-load-misses of all LL-cache accesses"},
};

/* What follows that event's name, such as ":u", "/name=x/" or ""; NULL if the row is of another. */
static const char *modifiers(const json_t *event, const char *name)
{
    const char *spelled = pmc_member_text(event, "event") ?: "";
    size_t length = strcspn(spelled, ":/");

    return length == strlen(name) && !strncmp(spelled, name, length) ? spelled + length : NULL;
}

bool pmc_stat_is_clock(const json_t *event)
{
    return modifiers(event, "task-clock") || modifiers(event, "cpu-clock");
}

bool pmc_stat_is_time(const json_t *event)
{
    static const char *const times[] = {
        "duration_time",        "user_time",
        "system_time",          "runqueue-wait",
        "runqueue-wait-others", "runqueue-wait-caused",
        "throttled-time",
    };

    for (size_t i = 0; i < PMC_COUNT(times); i++)
        if (modifiers(event, times[i]))
            return true;
    return false;
}

static bool is_unsupported(const json_t *event)
{
    return pmc_member_is(event, "reason", "no_pmu") ||
           pmc_member_is(event, "reason", "unsupported");
}

const char *pmc_stat_why_absent(const json_t *event)
{
    return is_unsupported(event) ? "<not supported>" : "<not counted>";
}

/* A new string of the value of the term name=, less any quotes; or NULL. */
static json_t *given_name(const char *spelled)
{
    const char *term = strstr(spelled, "/name=") ?: strstr(spelled, ",name=");

    if (!term)
        return NULL;
    term += strlen("/name=");
    if (*term == '\'')
        return json_stringn(term + 1, strcspn(term + 1, "'"));
    return json_stringn(term, strcspn(term, ",/"));
}

static bool is_on_several_pmus(const json_t *reading, const json_t *event)
{
    const char *pmu = pmc_member_text(event, "pmu");
    json_t *other;
    size_t index;

    if (!pmu)
        return false;
    json_array_foreach(json_object_get(reading, "events"), index, other)
        if (pmc_member_is(other, "event", pmc_member_text(event, "event")) &&
            json_object_get(other, "pmu") && !pmc_member_is(other, "pmu", pmu))
            return true;
    return false;
}

json_t *pmc_stat_event_name(const json_t *reading, const json_t *event)
{
    const char *spelled = pmc_member_text(event, "event") ?: "",
               *pmu = pmc_member_text(event, "pmu");
    json_t *name = given_name(spelled) ?: json_string(spelled), *with_pmu;

    if (!is_on_several_pmus(reading, event))
        return name;
    if (strchr(spelled, '/'))
        with_pmu = json_sprintf("%s [%s]", json_string_value(name), pmu);
    else
        with_pmu = json_sprintf("%s/%s/", pmu, spelled);
    json_decref(name);
    return with_pmu;
}

static const struct event_ratio *ratio_of(const json_t *event)
{
    for (const struct event_ratio *ratio = ratios; ratio < ratios + PMC_COUNT(ratios); ratio++)
        if (modifiers(event, ratio->event))
            return ratio;
    return NULL;
}

/* The count of the ratio's other event, with the same modifiers and on the same PMU. */
static double ratio_base(const json_t *scope, const json_t *event, const struct event_ratio *ratio)
{
    json_t *totals = pmc_fold(json_object_get(scope, "events"), pmc_member_text(event, "pmu"));
    json_t *spelled = json_sprintf("%s%s", ratio->per, modifiers(event, ratio->event));
    double total = pmc_member_number(totals, json_string_value(spelled));

    json_decref(spelled);
    json_decref(totals);
    return total;
}

static void set_rate(json_t *event, double divisor, const char *unit)
{
    if (divisor > 0 && json_object_get(event, "value"))
        json_object_update_new(event, json_pack("{sf ss}", "rate",
                                                pmc_member_number(event, "value") / divisor,
                                                "rate_unit", unit));
}

/* An event's enabled time is the CPU time of its target. */
static void add_rate(json_t *event, const json_t *scope, double elapsed, bool per_second)
{
    double enabled = pmc_member_number(event, "enabled_seconds");
    const struct event_ratio *ratio = ratio_of(event);
    double base = ratio ? ratio_base(scope, event, ratio) : 0;

    if (ratio && base > 0)
        set_rate(event, base / ratio->scale, ratio->unit);
    else if (pmc_stat_is_clock(event))
        set_rate(event, elapsed * PMC_SECOND, "CPUs utilized");
    else if (modifiers(event, "cycles"))
        set_rate(event, enabled * PMC_SECOND, "GHz");
    else if (per_second && !pmc_stat_is_time(event)) /* joules give the host's watts */
        set_rate(event, json_object_get(event, "unit") ? elapsed : enabled, "/sec");
}

static bool has_clock(const json_t *scope)
{
    size_t index;
    json_t *event;

    json_array_foreach(json_object_get(scope, "events"), index, event)
        if (pmc_stat_is_clock(event))
            return true;
    return false;
}

void pmc_stat_add_rates(json_t *reading, bool for_fields)
{
    double elapsed = pmc_member_number(reading, "elapsed_seconds");
    json_t *scopes = pmc_stat_scopes(reading), *scope, *event;
    const char *key;
    size_t index;

    json_object_foreach(scopes, key, scope) {
        bool per_second = !for_fields || !json_object_get(scope, "cgroup") || has_clock(scope);

        json_array_foreach(json_object_get(scope, "events"), index, event)
            add_rate(event, scope, elapsed, per_second);
        json_array_foreach(json_object_get(scope, "repeats"), index, event)
            add_rate(event, scope, elapsed, per_second);
    }
    json_decref(scopes);
}

const char *pmc_stat_ratio_heading(const json_t *event)
{
    const struct event_ratio *ratio = ratio_of(event);

    if (is_unsupported(event) || pmc_member_is(event, "rate_unit", "/sec"))
        return NULL;
    if (ratio)
        return ratio->heading;
    return modifiers(event, "cycles") ? "GHz" : NULL;
}
