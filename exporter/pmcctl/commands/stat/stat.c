/* pmcctl stat: counts a command, a process, a cgroup or the host, with the options of perf stat. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <time.h>
#include <unistd.h>

#include "counts.h"
#include "exporter/pmcctl/commands/child.h"
#include "exporter/pmcctl/commands/commands.h"
#include "groups.h"
#include "pmc/duration.h"
#include "print.h"

#define POLL_PERIOD (100 * PMC_MILLISECOND) /* for the end of a process that is not our child */
#define NEVER       INT64_MAX

struct measurement {
    const struct pmc_invocation *invocation;
    struct pmc_stat_schedule schedule;
    struct pmc_stat_format format;
    struct pmc_stat_groups groups;
    struct pmc_child child; /* has no program if we count until a signal comes */

    int64_t started, printed; /* the count, and its latest interval */
    bool ended_early;         /* before -D let the count start */
    json_t *previous;         /* the reading at that interval's end */
    json_t *runs;             /* each finished run's reading */
};

static json_t *seconds(int64_t duration)
{
    return json_real((double)duration / PMC_SECOND);
}

static json_t *read_counts(struct measurement *measurement, bool resets)
{
    json_t *reading = pmc_stat_groups_read(&measurement->groups, resets);

    if (measurement->ended_early)
        pmc_stat_drop_values(reading);
    return reading;
}

static bool print_interval(struct measurement *measurement)
{
    /* Two values of a metric cannot be subtracted. */
    bool resets = pmc_stat_groups_may_have_metrics(&measurement->groups);
    int64_t now = pmc_now();
    json_t *reading = read_counts(measurement, resets), *counts;

    if (!reading)
        return false;
    counts = pmc_stat_difference(reading, measurement->previous);
    json_object_set_new(counts, "time_seconds", seconds(now - measurement->started));
    json_object_set_new(counts, "elapsed_seconds", seconds(now - measurement->printed));
    /* What is not measured is explained when it changes, and not at every interval. */
    if (!pmc_setting(measurement->invocation, "json") &&
        json_equal(json_object_get(reading, "unavailable"),
                   json_object_get(measurement->previous, "unavailable")))
        json_object_del(counts, "unavailable");
    pmc_stat_mark_uncounted(counts);
    json_decref(measurement->previous);
    measurement->previous = reading;
    measurement->printed = now;

    if (resets) {
        json_object_del(reading, "events");
        json_object_del(reading, "uncounted_seconds");
    }
    pmc_stat_print(&measurement->format, measurement->invocation, counts);
    return true;
}

static double time_seconds(struct timeval time)
{
    return time.tv_sec + time.tv_usec / 1e6;
}

static bool keep_run(struct measurement *measurement)
{
    const struct rusage *usage = &measurement->child.usage;
    int64_t elapsed = pmc_now() - measurement->started;
    json_t *reading = read_counts(measurement, false);

    pmc_child_reap(&measurement->child);
    pmc_stat_mark_uncounted(reading);
    json_object_set_new(reading, "elapsed_seconds", seconds(elapsed));
    if (measurement->groups.plan.counts_child)
        json_object_update_new(reading,
                               json_pack("{sf sf}", "user_seconds", time_seconds(usage->ru_utime),
                                         "system_seconds", time_seconds(usage->ru_stime)));
    return !json_array_append_new(measurement->runs, reading);
}

/* True if there were processes to count, and all have ended. */
static bool processes_have_ended(const struct pmc_stat_groups *groups)
{
    for (size_t i = 0; i < groups->count; i++) {
        pid_t pid = (pid_t)pmc_member_number(groups->each[i].spec, "pid");

        if (!pid || kill(pid, 0) == 0 || errno != ESRCH)
            return false;
    }
    return true;
}

static bool has_ended(struct measurement *measurement, int64_t timeout)
{
    if (measurement->child.program)
        return pmc_child_wait(&measurement->child, timeout);
    return pmc_signal_wait(PMC_MIN(timeout, POLL_PERIOD)) || ferror(measurement->format.out) ||
           processes_have_ended(&measurement->groups);
}

/* True if the end comes before the deadline. */
static bool ends_before(struct measurement *measurement, int64_t deadline)
{
    do {
        int64_t left = deadline - pmc_now();

        if (has_ended(measurement, PMC_MIN(left, PMC_MINUTE)))
            return true;
        pmc_stat_groups_renew(&measurement->groups);
    } while (pmc_now() < deadline);
    return false;
}

static void wait_for_child(struct pmc_child *child)
{
    while (child->pid && !pmc_child_wait(child, PMC_MINUTE))
        continue;
}

static bool count_intervals(struct measurement *measurement)
{
    int64_t interval = measurement->schedule.interval, due = measurement->started + interval;

    measurement->printed = measurement->started;
    for (json_int_t done = 1;; done++) {
        bool is_last = measurement->ended_early || ends_before(measurement, due);

        if (!print_interval(measurement))
            return false;
        if (is_last || done == measurement->schedule.intervals)
            return true;
        due += ((pmc_now() - due) / interval + 1) * interval;
    }
}

/* As in perf, a command that --timeout ends has not failed. */
static bool count_whole(struct measurement *measurement)
{
    int64_t limit = measurement->schedule.limit;
    struct pmc_child *child = &measurement->child;

    if (!measurement->ended_early &&
        !ends_before(measurement, limit ? measurement->started + limit : NEVER) && child->pid) {
        kill(child->pid, SIGTERM);
        wait_for_child(child);
        child->status = 0;
    }
    return keep_run(measurement);
}

/* False if a call failed. A command may then still be running. */
static bool count(struct measurement *measurement)
{
    int64_t delay = measurement->schedule.delay;

    measurement->ended_early = delay && ends_before(measurement, measurement->started + delay);
    if (delay && !measurement->ended_early) {
        if (!pmc_stat_groups_act(&measurement->groups, "start"))
            return false;
        measurement->started = pmc_now();
    }
    return measurement->schedule.interval ? count_intervals(measurement) : count_whole(measurement);
}

/* Any target but our child has been counted since some moment during arming. */
static bool arm(struct measurement *measurement)
{
    struct pmc_stat_groups *groups = &measurement->groups;
    bool is_delayed = measurement->schedule.delay > 0;

    if (groups->plan.counts_child)
        return pmc_stat_groups_arm(groups, measurement->child.pid, is_delayed);
    return pmc_stat_groups_arm(groups, 0, is_delayed) &&
           (is_delayed || pmc_stat_groups_act(groups, PMC_STAT_RESET));
}

/* False, having said why, if there is to be no further run. */
static bool run_armed(struct measurement *measurement)
{
    struct pmc_child *child = &measurement->child;

    measurement->started = pmc_now();
    if (child->program && !pmc_child_release(child))
        return false;
    if (count(measurement))
        return true;
    pmc_show(measurement->format.out, measurement->invocation, measurement->groups.fleet, NULL);
    return false;
}

/* The same. */
static bool run_once(struct measurement *measurement)
{
    struct pmc_child *child = &measurement->child;
    struct pmc_error error;
    bool counted = false;

    if (child->program && !pmc_child_hold(child, &error)) {
        pmc_print_error(&error);
        return false;
    }
    if (arm(measurement)) {
        counted = run_armed(measurement);
    } else {
        if (child->program)
            pmc_child_cancel(child);
        child->status = pmc_fleet_print_failures(measurement->groups.fleet);
    }
    pmc_stat_groups_remove(&measurement->groups);
    wait_for_child(child);
    pmc_child_reap(child);
    return counted;
}

/* perf's users expect -C to mean all that runs there. Among fields, the note is a comment. */
static void explain_cpus(const struct measurement *measurement)
{
    const struct pmc_invocation *invocation = measurement->invocation;
    bool shares_stream = measurement->format.out == stderr;

    if (shares_stream && pmc_setting(invocation, "json"))
        return;
    fprintf(stderr,
            "%spmcctl: only the command was counted while it ran on those CPUs; with -a all that "
            "runs there is counted\n",
            shares_stream && pmc_stat_prints_fields(invocation) ? "# " : "");
}

static int measure(struct measurement *measurement)
{
    const struct pmc_invocation *invocation = measurement->invocation;
    struct pmc_child *child = &measurement->child;
    struct pmc_fleet *fleet = measurement->groups.fleet;
    struct pmc_error error;
    bool counted = true;
    int status = 0;

    if (!pmc_fleet_call(fleet, "GET", "host", NULL))
        return pmc_fleet_print_failures(fleet);
    if (!pmc_stat_groups_prepare(&measurement->groups, invocation, &error))
        return pmc_print_error(&error);
    pmc_child_init(child, invocation->program);
    for (json_int_t run = 0; run < measurement->schedule.repeats; run++) {
        counted = run_once(measurement);
        if (child->status)
            status = child->status;
        if (!counted || child->interrupted)
            break;
    }
    if (json_array_size(measurement->runs))
        pmc_stat_print(&measurement->format, invocation, pmc_stat_mean(measurement->runs));
    if (counted && measurement->groups.plan.counts_child &&
        json_object_get(invocation->given, "cpus"))
        explain_cpus(measurement);
    if (!status && !counted)
        return PMC_EXIT_FAILURE;
    return status;
}

/* Scripts tell the runs in a file apart by perf's line. */
static FILE *open_file(const struct pmc_invocation *invocation, const char *path)
{
    bool appends = pmc_setting(invocation, "append");
    FILE *out = fopen(path, appends ? "ae" : "we");
    time_t now = time(NULL);

    if (out && appends && !pmc_setting(invocation, "json") &&
        !pmc_setting(invocation, "json-output"))
        fprintf(out, "# started on %s\n", ctime_r(&now, (char[26]){0}));
    return out;
}

/* A copy, so that closing it leaves the descriptor to the command and to our own errors. */
static FILE *open_descriptor(const struct pmc_invocation *invocation, json_int_t number)
{
    int copy = fcntl((int)PMC_MIN(number, INT_MAX), F_DUPFD_CLOEXEC, 0);
    FILE *out = copy < 0 ? NULL : fdopen(copy, pmc_setting(invocation, "append") ? "a" : "w");

    if (!out && copy >= 0)
        close(copy);
    return out;
}

/* False, with errno, if anything that was written to it was lost. */
static bool close_output(FILE *out)
{
    bool failed = ferror(out);

    return fclose(out) == 0 && !failed;
}

static int measure_into_output(struct measurement *measurement)
{
    const struct pmc_invocation *invocation = measurement->invocation;
    const char *path = pmc_setting_text(invocation, "output");
    const json_t *descriptor = pmc_setting(invocation, "log-fd");
    struct pmc_error error;
    int status = 0;
    FILE *out;

    if (!descriptor && (!path || !strcmp(path, "-")))
        return measure(measurement);
    out = path ? open_file(invocation, path)
               : open_descriptor(invocation, json_integer_value(descriptor));
    if (out) {
        measurement->format.out = out;
        status = measure(measurement);
        if (close_output(out))
            return status;
    }
    pmc_error_set(&error, PMC_INTERNAL, path ? "choose another --output" : "open it for writing",
                  "cannot write %s: %m", path ?: "to --log-fd");
    pmc_print_error(&error);
    return status ? status : PMC_EXIT_FAILURE;
}

static int run_stat(const struct pmc_invocation *invocation, struct pmc_fleet *fleet)
{
    const char *separator = pmc_setting_text(invocation, "field-separator");
    enum pmc_stat_split split = pmc_stat_split_of(invocation);
    struct measurement measurement = {
        .invocation = invocation,
        .format = {stderr, separator && !strcmp(separator, "\\t") ? "\t" : separator,
                   .split = split},
        .groups = {fleet, .rows_by_event = split == PMC_STAT_BY_CPU},
        .runs = json_array(),
    };
    struct pmc_error error;
    int status;

    if (pmc_stat_plan_init(&measurement.groups.plan, invocation, &error) &&
        pmc_stat_schedule_read(&measurement.schedule, invocation, &error) &&
        pmc_fleet_is_here(fleet, "stat", &error))
        status = measure_into_output(&measurement);
    else
        status = pmc_print_error(&error);
    json_decref(measurement.runs);
    json_decref(measurement.previous);
    pmc_stat_groups_free(&measurement.groups);
    return status;
}

// clang-format off
const struct pmc_command pmc_command_stat = {
    "stat", "Count a command, a process, a cgroup or the host, as perf stat does",
    "stat -- make -j8\n"
    "stat -a -I 1000 -x, -e cycles,instructions\n"
    "stat --preset topdown,flops -- ./solver input\n"
    "stat -p 4321 -- sleep 10\n"
    "stat -a --per-socket -j -e page-faults,context-switches -o counts.json -- ./solver input",
    .options = {pmc_event_options, pmc_stat_options}, .lacks = pmc_stat_lacked_options,
    .program = "[-- COMMAND...]", .run = run_stat};
// clang-format on
