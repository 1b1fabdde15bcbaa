#include "counts.h"

#include <math.h>

#include "pmc/util.h"

static const char *const amounts[] = {"value", "raw", "enabled_seconds", "running_seconds"};

static json_t *row_of(const json_t *reading, const char *list, size_t index)
{
    return json_array_get(json_object_get(reading, list), index);
}

/* Adds or subtracts, and keeps whole numbers exact. */
static void combine(json_t *row, const json_t *other, const char *key, int sign)
{
    const json_t *own = json_object_get(row, key), *theirs = json_object_get(other, key);
    json_int_t whole;

    if (!own || !theirs)
        return;
    if (json_is_integer(own) && json_is_integer(theirs) &&
        !__builtin_add_overflow(json_integer_value(own), sign * json_integer_value(theirs), &whole))
        json_object_set_new(row, key, json_integer(whole));
    else
        json_object_set_new(row, key,
                            json_real(json_number_value(own) + sign * json_number_value(theirs)));
}

void pmc_stat_clear_amounts(json_t *entry)
{
    json_object_del(entry, "reason");
    for (size_t i = 0; i < PMC_COUNT(amounts); i++)
        json_object_set_new(entry, amounts[i], json_integer(0));
}

void pmc_stat_add_amounts(json_t *entry, const json_t *other)
{
    json_object_del(entry, "cpus");
    json_object_set(entry, "reason", json_object_get(other, "reason"));
    for (size_t i = 0; i < PMC_COUNT(amounts); i++) {
        if (!json_object_get(other, amounts[i]))
            json_object_del(entry, amounts[i]);
        combine(entry, other, amounts[i], 1);
    }
}

void pmc_stat_drop_values(json_t *reading)
{
    size_t index;
    json_t *row;

    json_array_foreach(json_object_get(reading, "events"), index, row)
        json_object_del(row, "value");
    json_array_foreach(json_object_get(reading, "metrics"), index, row)
        json_object_del(row, "value");
}

void pmc_stat_mark_uncounted(json_t *reading)
{
    double uncounted = pmc_member_number(reading, "uncounted_seconds"), running = 0;
    size_t index;
    json_t *row;

    if (uncounted <= 0)
        return;
    json_array_foreach(json_object_get(reading, "events"), index, row)
        running += pmc_member_number(row, "running_seconds");
    if (running <= 0)
        pmc_stat_drop_values(reading);
    json_array_append_new(
        pmc_member_list(reading, "unavailable"),
        json_pack("{ss ss so ss}", "item", "time", "reason", "lost", "detail",
                  json_sprintf("the daemon was paused or down for %.3f seconds", uncounted), "hint",
                  "count again; `pmcctl resume` ends a pause"));
}

json_t *pmc_stat_difference(const json_t *reading, const json_t *earlier)
{
    json_t *difference = json_deep_copy(reading), *row;
    size_t index;

    combine(difference, earlier, "uncounted_seconds", -1);
    json_array_foreach(json_object_get(difference, "events"), index, row) {
        for (size_t i = 0; i < PMC_COUNT(amounts); i++)
            combine(row, row_of(earlier, "events", index), amounts[i], -1);
        json_object_del(row, "cpus");
        if (pmc_member_number(row, "enabled_seconds") > 0 &&
            pmc_member_number(row, "running_seconds") <= 0)
            json_object_del(row, "value"); /* it had no turn, which is not a count of zero */
    }
    return difference;
}

/*
 * Puts the mean over the runs that have it into `mean`, and returns its deviation or NULL. The
 * member is that of a row of a list, or for no list that of the reading itself.
 */
static json_t *average(json_t *mean, const json_t *readings, const char *list, size_t row,
                       const char *key)
{
    double count = 0, value = 0, squares = 0;
    bool is_whole = true;
    json_t *reading;
    size_t index;

    json_array_foreach(readings, index, reading) {
        const json_t *sample = json_object_get(list ? row_of(reading, list, row) : reading, key);
        double step = json_number_value(sample) - value;

        if (!sample)
            continue;
        is_whole &= json_is_integer(sample);
        count++;
        value += step / count; /* Welford's method */
        squares += step * (json_number_value(sample) - value);
    }
    if (count > 0)
        json_object_set_new(mean, key, is_whole ? json_integer(llround(value)) : json_real(value));
    if (count < 2)
        return NULL;
    return json_real(value ? sqrt(squares / (count - 1) / count) / fabs(value) : 0);
}

static void average_rows(json_t *mean, const json_t *readings, const char *list)
{
    size_t index;
    json_t *row;

    json_array_foreach(json_object_get(mean, list), index, row) {
        json_object_del(row, "cpus");
        json_object_set_new(row, "deviation", average(row, readings, list, index, amounts[0]));
        for (size_t i = 1; i < PMC_COUNT(amounts); i++)
            json_decref(average(row, readings, list, index, amounts[i]));
    }
}

static void unite_gaps(json_t *mean, const json_t *readings)
{
    json_t *gaps = pmc_member_list(mean, "unavailable"), *reading, *gap;
    size_t i, k;

    json_array_foreach(readings, i, reading)
        json_array_foreach(json_object_get(reading, "unavailable"), k, gap)
            if (!pmc_list_find(gaps, "item", pmc_member_text(gap, "item")))
                json_array_append(gaps, gap);
}

json_t *pmc_stat_mean(const json_t *readings)
{
    size_t runs = json_array_size(readings);
    json_t *mean = json_deep_copy(json_array_get(readings, runs - 1));

    if (runs < 2)
        return mean;
    average_rows(mean, readings, "events");
    average_rows(mean, readings, "metrics");
    unite_gaps(mean, readings);
    json_object_set_new(mean, "runs", json_integer(runs));
    json_object_set_new(mean, "deviation", average(mean, readings, NULL, 0, "elapsed_seconds"));
    json_decref(average(mean, readings, NULL, 0, "user_seconds"));
    json_decref(average(mean, readings, NULL, 0, "system_seconds"));
    return mean;
}

static void add_to_scopes(json_t *scopes, const json_t *reading, const char *list)
{
    static const char *const members[] = {"cgroup", "place", "cpu_count"};
    size_t index;
    json_t *row;

    json_array_foreach(json_object_get(reading, list), index, row) {
        json_t *key = json_sprintf("%s %s", pmc_member_text(row, "place") ?: "",
                                   pmc_member_text(row, "cgroup") ?: "");
        json_t *scope = pmc_member_object(scopes, json_string_value(key));

        for (size_t i = 0; i < PMC_COUNT(members); i++)
            if (!json_object_get(scope, members[i]))
                json_object_set(scope, members[i], json_object_get(row, members[i]));
        json_array_append(
            pmc_member_list(scope, json_object_get(row, "repeated") ? "repeats" : list), row);
        json_decref(key);
    }
}

json_t *pmc_stat_scopes(const json_t *reading)
{
    json_t *scopes = json_object();

    add_to_scopes(scopes, reading, "events");
    add_to_scopes(scopes, reading, "metrics");
    return scopes;
}
