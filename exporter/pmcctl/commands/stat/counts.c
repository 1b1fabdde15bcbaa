#include "counts.h"

#include <math.h>

#include "exporter/pmcctl/reading/fold.h"
#include "pmc/duration.h"

static const char *const amounts[] = {"value", "raw", "enabled_seconds", "running_seconds"};

static json_t *row_of(const json_t *reading, const char *list, size_t index)
{
    return json_array_get(json_object_get(reading, list), index);
}

static void subtract(json_t *row, const json_t *earlier, const char *key)
{
    json_t *value = json_object_get(row, key);

    if (json_is_integer(value))
        json_integer_set(value, json_integer_value(value) -
                                    json_integer_value(json_object_get(earlier, key)));
    else
        json_real_set(value, json_real_value(value) - pmc_member_number(earlier, key));
}

json_t *pmc_stat_difference(const json_t *reading, const json_t *earlier)
{
    json_t *difference = json_deep_copy(reading), *row;
    size_t index;

    json_array_foreach(json_object_get(difference, "events"), index, row) {
        for (size_t i = 0; i < PMC_COUNT(amounts); i++)
            subtract(row, row_of(earlier, "events", index), amounts[i]);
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
        value += step / ++count; /* Welford's method */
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

json_t *pmc_stat_mean(const json_t *readings)
{
    size_t runs = json_array_size(readings);
    json_t *mean = json_deep_copy(json_array_get(readings, runs - 1));

    if (runs < 2)
        return mean;
    average_rows(mean, readings, "events");
    average_rows(mean, readings, "metrics");
    json_object_set_new(mean, "runs", json_integer(runs));
    json_object_set_new(mean, "deviation", average(mean, readings, NULL, 0, "elapsed_seconds"));
    json_decref(average(mean, readings, NULL, 0, "user_seconds"));
    json_decref(average(mean, readings, NULL, 0, "system_seconds"));
    return mean;
}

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

/* The total of the event with that name and those modifiers, on one PMU if `pmu` names it. */
static double total_of(const json_t *reading, const char *name, const char *suffix, const char *pmu)
{
    json_t *totals = pmc_fold(json_object_get(reading, "events"), pmu);
    json_t *spelled = json_sprintf("%s%s", name, suffix);
    double total = pmc_member_number(totals, json_string_value(spelled));

    json_decref(spelled);
    json_decref(totals);
    return total;
}

double pmc_stat_ipc(const json_t *reading)
{
    double cycles = total_of(reading, "cycles", "", NULL);

    return cycles > 0 ? total_of(reading, "instructions", "", NULL) / cycles : 0;
}

/* What the event's count is divided by. Its enabled time is the CPU time of its target. */
static double divisor(const json_t *reading, const json_t *event, const char **unit)
{
    static const struct {
        const char *event, *per, *unit;
        double scale;
    } ratios[] = {
        {"instructions", "cycles", "insn per cycle", 1},
        {"branch-misses", "branches", "% of all branches", 100},
        {"cache-misses", "cache-references", "% of all cache refs", 100},
    };
    double elapsed = pmc_member_number(reading, "elapsed_seconds");
    double enabled = pmc_member_number(event, "enabled_seconds");

    for (size_t i = 0; i < PMC_COUNT(ratios); i++) {
        const char *suffix = modifiers(event, ratios[i].event);
        double per =
            suffix ? total_of(reading, ratios[i].per, suffix, pmc_member_text(event, "pmu")) : 0;

        *unit = ratios[i].unit;
        if (per > 0)
            return per / ratios[i].scale;
    }
    if (pmc_stat_is_clock(event)) {
        *unit = "CPUs utilized";
        return elapsed * PMC_SECOND;
    }
    if (modifiers(event, "cycles")) {
        *unit = "GHz";
        return enabled * PMC_SECOND;
    }
    if (modifiers(event, "duration_time") || modifiers(event, "user_time") ||
        modifiers(event, "system_time"))
        return 0;
    *unit = "/sec";
    return json_object_get(event, "unit") ? elapsed : enabled; /* joules give the host's watts */
}

void pmc_stat_add_rates(json_t *reading)
{
    json_t *event;
    size_t index;

    json_array_foreach(json_object_get(reading, "events"), index, event) {
        const char *unit;
        double per = divisor(reading, event, &unit);

        if (per > 0 && json_object_get(event, "value"))
            json_object_update_new(event, json_pack("{sf ss}", "rate",
                                                    pmc_member_number(event, "value") / per,
                                                    "rate_unit", unit));
    }
}
