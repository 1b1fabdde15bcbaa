/* pmcctl stat: counts a command, a process, a cgroup or the host, with the options of perf stat. */
#include <errno.h>
#include <limits.h>

#include "counts.h"
#include "exporter/pmcctl/commands/child.h"
#include "exporter/pmcctl/commands/commands.h"
#include "group.h"
#include "pmc/duration.h"
#include "pmc/text.h"
#include "print.h"

enum { MAX_REPEATS = 1000 };

#define MIN_INTERVAL (10 * PMC_MILLISECOND)
#define POLL_PERIOD  (100 * PMC_MILLISECOND) /* for the end of a process that is not our child */

struct measurement {
    const struct pmc_invocation *invocation;
    FILE *out;
    struct pmc_stat_group group;
    struct pmc_child child; /* has no program if we count until a signal comes */
    bool counts_child;
    int64_t interval; /* or 0 */
    json_int_t repeats;

    int64_t started, printed; /* the run, and its latest interval */
    json_t *previous;         /* the reading at that interval's end */
    json_t *runs;             /* each finished run's reading */
};

static json_t *seconds(int64_t duration)
{
    return json_real((double)duration / PMC_SECOND);
}

static bool print_interval(struct measurement *measurement)
{
    int64_t now = pmc_now();
    json_t *reading = pmc_stat_group_read(&measurement->group, NULL), *counts;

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
    /* A metric covers the time since the last reset, and two of them cannot be subtracted. */
    if (json_array_size(json_object_get(reading, "metrics"))) {
        json_decref(reading);
        reading = pmc_stat_group_read(&measurement->group, "reset");
        json_object_del(reading, "events"); /* the next interval counts from zero */
    }
    json_decref(measurement->previous);
    measurement->previous = reading;
    measurement->printed = now;
    if (!reading) {
        json_decref(counts);
        return false;
    }
    pmc_stat_print(measurement->out, measurement->invocation, measurement->group.fleet, counts);
    return true;
}

static bool keep_run(struct measurement *measurement)
{
    const struct rusage *usage = &measurement->child.usage;
    int64_t elapsed = pmc_now() - measurement->started;
    json_t *reading = pmc_stat_group_read(&measurement->group, NULL);

    pmc_child_reap(&measurement->child);
    json_object_set_new(reading, "elapsed_seconds", seconds(elapsed));
    if (measurement->counts_child)
        json_object_update_new(reading,
                               json_pack("{sf sf}", "user_seconds",
                                         usage->ru_utime.tv_sec + usage->ru_utime.tv_usec / 1e6,
                                         "system_seconds",
                                         usage->ru_stime.tv_sec + usage->ru_stime.tv_usec / 1e6));
    return !json_array_append_new(measurement->runs, reading);
}

static bool has_ended(struct measurement *measurement, int64_t timeout)
{
    pid_t pid = pmc_member_number(measurement->group.spec, "pid");

    if (measurement->child.program)
        return pmc_child_wait(&measurement->child, timeout);
    return pmc_signal_wait(PMC_MIN(timeout, POLL_PERIOD)) || ferror(measurement->out) ||
           (pid && kill(pid, 0) && errno == ESRCH);
}

/* False if a reading failed. A command may then still be running. */
static bool count(struct measurement *measurement)
{
    int64_t interval = measurement->interval, due = measurement->started + interval;

    measurement->printed = measurement->started;
    while (!has_ended(measurement, interval ? PMC_MIN(due - pmc_now(), PMC_MINUTE) : PMC_MINUTE)) {
        pmc_stat_group_renew(&measurement->group);
        if (!interval || pmc_now() < due)
            continue;
        if (!print_interval(measurement))
            return false;
        due += ((pmc_now() - due) / interval + 1) * interval;
    }
    return interval ? print_interval(measurement) : keep_run(measurement);
}

/* Any target but our child has been counted since some moment during arming. */
static bool arm(struct measurement *measurement)
{
    json_t *zeroed;

    if (!pmc_stat_group_arm(&measurement->group,
                            measurement->counts_child ? measurement->child.pid : 0))
        return false;
    if (measurement->counts_child)
        return true;
    zeroed = pmc_stat_group_read(&measurement->group, "reset");
    json_decref(zeroed);
    return zeroed;
}

/* False, having said why, if there is to be no further run. */
static bool run_once(struct measurement *measurement)
{
    struct pmc_fleet *fleet = measurement->group.fleet;
    struct pmc_child *child = &measurement->child;
    struct pmc_error error;
    bool counted;

    if (child->program && !pmc_child_hold(child, &error))
        return !pmc_print_error(&error);
    if (!arm(measurement)) {
        if (child->program)
            pmc_child_cancel(child);
        child->status = pmc_fleet_print_failures(fleet);
        return false;
    }
    measurement->started = pmc_now();
    counted = !child->program || pmc_child_release(child);
    if (counted && !(counted = count(measurement))) {
        pmc_show(measurement->out, measurement->invocation, fleet, NULL);
        while (child->pid && !pmc_child_wait(child, PMC_MINUTE))
            continue;
    }
    pmc_child_reap(child);
    pmc_stat_group_remove(&measurement->group);
    return counted;
}

/* perf's users expect -C to mean all that runs there. A script that reads stderr is spared this. */
static void explain_cpus(const struct measurement *measurement)
{
    if (measurement->out != stderr || !(pmc_setting(measurement->invocation, "json") ||
                                        pmc_setting(measurement->invocation, "field-separator")))
        fputs("pmcctl: only the command was counted, while it ran on those CPUs; with -a, all "
              "that runs there is counted\n",
              stderr);
}

static int measure(struct measurement *measurement)
{
    const struct pmc_invocation *invocation = measurement->invocation;
    struct pmc_child *child = &measurement->child;
    bool counted = true;
    int status = 0;

    if (!pmc_stat_group_prepare(&measurement->group, measurement->counts_child))
        return pmc_fleet_print_failures(measurement->group.fleet);
    pmc_child_init(child, invocation->program);
    for (json_int_t run = 0; run < measurement->repeats && counted && !child->interrupted; run++) {
        counted = run_once(measurement);
        status = child->status ?: status;
    }
    if (json_array_size(measurement->runs))
        pmc_stat_print(measurement->out, invocation, measurement->group.fleet,
                       pmc_stat_mean(measurement->runs));
    if (counted && measurement->counts_child && json_object_get(measurement->group.spec, "cpus"))
        explain_cpus(measurement);
    return status ?: counted ? 0 : PMC_EXIT_FAILURE;
}

static int measure_into(const char *path, struct measurement *measurement)
{
    FILE *out = measurement->out = fopen(path, "we");
    int status = out ? measure(measurement) : 0;
    struct pmc_error error;

    if (out && !(ferror(out) | fclose(out)))
        return status;
    pmc_error_set(&error, PMC_INTERNAL, "choose another --output", "cannot write %s: %m", path);
    pmc_print_error(&error);
    return status ? status : PMC_EXIT_FAILURE;
}

/* perf takes a list of pids, but a group has one. */
static bool take_pid(json_t *spec, const json_t *pids, struct pmc_error *error)
{
    uint64_t pid;

    if (json_array_size(pids) > 1 ||
        !pmc_parse_u64(json_string_value(json_array_get(pids, 0)), &pid) || pid > INT_MAX)
        return pmc_fail(error, PMC_INVALID, "give one pid, or count their cgroup with -G",
                        "-p: stat counts one process, with its threads and later children");
    return !json_object_set_new(spec, "pid", json_integer(pid)) || pmc_fail_memory(error);
}

static bool take_target(struct measurement *measurement, struct pmc_error *error)
{
    const struct pmc_invocation *invocation = measurement->invocation;
    json_t *spec = measurement->group.spec;
    const json_t *pids = pmc_setting(invocation, "pid");
    bool all = pmc_setting(invocation, "all-cpus");

    if (pids && !take_pid(spec, pids, error))
        return false;
    if (all && pids)
        return pmc_fail(error, PMC_INVALID, "keep one of them", "-a and -p exclude each other");
    if (all || pids || json_object_get(spec, "cgroup"))
        return true;
    measurement->counts_child = invocation->program;
    return invocation->program || json_object_get(spec, "cpus") ||
           pmc_fail(error, PMC_INVALID, "give a command after --, or a target with -a, -p or -G",
                    "COMMAND is missing");
}

/* A bare number is milliseconds, as in perf. */
static bool take_interval(const char *text, int64_t *interval, struct pmc_error *error)
{
    char duration[PMC_DURATION_SIZE];

    snprintf(duration, sizeof duration, "%s%s", text, text[strspn(text, "0123456789")] ? "" : "ms");
    if (pmc_duration_parse(duration, interval, error) &&
        (*interval >= MIN_INTERVAL ||
         pmc_fail(error, PMC_INVALID, "give 10 milliseconds or more", "is too short")))
        return true;
    return pmc_fail_within(error, "-I");
}

static bool take_options(struct measurement *measurement, struct pmc_error *error)
{
    const struct pmc_invocation *invocation = measurement->invocation;
    const char *interval = pmc_setting_text(invocation, "interval-print");
    const json_t *repeat = pmc_setting(invocation, "repeat");

    if (!take_target(measurement, error) ||
        (interval && !take_interval(interval, &measurement->interval, error)))
        return false;
    if (pmc_setting(invocation, "topdown")) {
        if (json_object_get(measurement->group.spec, "preset"))
            return pmc_fail(error, PMC_INVALID, "keep one of them", "--topdown is a preset too");
        json_object_set_new(measurement->group.spec, "preset", json_string("topdown"));
    }
    measurement->repeats = repeat ? json_integer_value(repeat) : 1;
    if (measurement->repeats < 1 || measurement->repeats > MAX_REPEATS)
        return pmc_fail(error, PMC_INVALID, "choose a number in that range",
                        "-r must be from 1 to %d", MAX_REPEATS);
    if (measurement->repeats > 1 && (interval || !invocation->program))
        return pmc_fail(error, PMC_INVALID, "give a command, and leave -I out",
                        "-r gives the means of a command's whole runs");
    if (pmc_setting(invocation, "field-separator") && pmc_setting(invocation, "json"))
        return pmc_fail(error, PMC_INVALID, "keep one of them", "-x and --json exclude each other");
    return true;
}

static int run_stat(const struct pmc_invocation *invocation, struct pmc_fleet *fleet)
{
    struct measurement measurement = {invocation, stderr,
                                      .group = {fleet, .spec = invocation->values[PMC_IN_BODY]},
                                      .runs = json_array()};
    const char *output = pmc_setting_text(invocation, "output");
    struct pmc_error error;
    int status;

    if (!take_options(&measurement, &error) || !pmc_fleet_is_here(fleet, "stat", &error))
        status = pmc_print_error(&error);
    else
        status = output ? measure_into(output, &measurement) : measure(&measurement);
    json_decref(measurement.runs);
    json_decref(measurement.previous);
    pmc_stat_group_free(&measurement.group);
    return status;
}

// clang-format off
static const struct pmc_option stat_options[] = {
    {"preset", "preset", "PRESET", "A named list of events; see `pmcctl presets`", LETTER('p')},
    {SETTING("all-cpus"), NULL, "Count all that runs on the host, or on the CPUs of -C",
     LETTER('a'), LOCAL, AS(TRUE)},
    {SETTING("pid"), "PID", "Count a running process; -p PID does too", .numbers_of = "-p",
     LOCAL, AS(LIST)},
    {"cgroup", "cgroup", "CGROUP", "Count a cgroup", LETTER('G')},
    {SETTING("topdown"), NULL, "Show where the cycles go; the same as --preset topdown", LOCAL,
     AS(TRUE)},
    {SETTING("interval-print"), "MILLISECONDS", "Print the counts of each interval", LETTER('I'),
     LOCAL},
    {SETTING("repeat"), "N", "Run the command N times, and print the means", LETTER('r'), LOCAL,
     AS(NUMBER)},
    {SETTING("field-separator"), "TEXT", "Print the fields of `perf stat -x`", LETTER('x'), LOCAL},
    {"job", "job", "JOB", "The grant to use: by default that of the job you are in", AS(NAME)},
    {"ttl", "ttl", "DURATION", "The longest that the group may live", AS(DURATION)},
    {SETTING("output"), "FILE", "Write the counts here, not to standard error", LETTER('o'), LOCAL},
    {0},
};

const struct pmc_command pmc_command_stat = {
    "stat", "Count a command, a process, a cgroup or the host, as perf stat does",
    "stat -- make -j8\n"
    "stat -a -I 1000 -x, -e cycles,instructions\n"
    "stat --topdown -- ./solver input\n"
    "stat -p 4321 -- sleep 10\n"
    "stat -e page-faults,context-switches --json -o counts.json -- ./solver input",
    .options = {pmc_event_options, stat_options}, .program = "[-- COMMAND...]",
    .run = run_stat};
// clang-format on
