#include "checks.h"

#include <errno.h>
#include <limits.h>
#include <math.h>
#include <mntent.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "pmc/duration.h"
#include "worker.h"

enum {
    LOOP = 100000000,
    SETS = 32,              /* more than any core has counters */
    NOP_INSTRUCTIONS = 100, /* in one iteration of that workload */
    SLICE_RUNS = 4,
    SLICE_POLLS = 60,
    SLICE_PERIOD_MS = 50,
};

struct check_run;

struct known_answer {
    const char *name, *description;
    bool (*run)(struct check_run *run);
    const char *event; /* or a slice's `counter`, or a register */
    pmc_known_work *work;
    uint64_t amount;
    double below, above; /* how far off the count may be, as shares of the answer */
};

struct check_run {
    const struct known_answer *check;
    struct pmc_fleet *fleet;
    json_t *result;
    char path[64];         /* of the object that it armed, or empty */
    char cgroup[PATH_MAX]; /* the directory that it made, or empty */
    struct pmc_known_worker worker, outsider;
    double expected, counted;
    double unrelated; /* what others may have added to the count */
};

/* Ends a check that got no count. Takes the problem, and yields false. */
static bool give_up(struct check_run *run, const char *result, json_t *problem)
{
    json_object_update_new(run->result, json_pack("{ss sO* sO* sO*}", "result", result, "reason",
                                                  json_object_get(problem, "reason"), "detail",
                                                  json_object_get(problem, "detail"), "hint",
                                                  json_object_get(problem, "hint")));
    json_decref(problem);
    return false;
}

static bool skip(struct check_run *run, const struct pmc_error *error)
{
    return give_up(run, "skipped", pmc_error_json(error));
}

/* A daemon that says what this host cannot do is right to. Any other refusal is a failure. */
static bool call(struct check_run *run, const char *method, const json_t *body)
{
    const struct pmc_http_call *answer = run->fleet->calls;

    return pmc_fleet_call(run->fleet, method, run->path, body) ||
           give_up(run, answer->status == 422 || answer->status == 429 ? "skipped" : "failed",
                   json_incref(answer->problem));
}

/* Takes the spec. Its ttl clears up after us if we are killed. */
static bool arm(struct check_run *run, const char *kind, json_t *spec)
{
    bool armed;

    snprintf(run->path, sizeof run->path, "%s/verify-%d-%s", kind, getpid(), run->check->name);
    json_object_set_new(spec, "ttl", json_string("5m"));
    armed = call(run, "PUT", spec);
    json_decref(spec);
    return armed;
}

/* The reading is then the fleet's document. One that admits to a gap proves nothing either way. */
static bool read_whole(struct check_run *run)
{
    json_t *unavailable;
    struct pmc_error error;

    if (!call(run, "GET", NULL))
        return false;
    unavailable = json_array_get(json_object_get(run->fleet->calls->document, "unavailable"), 0);
    if (unavailable)
        return give_up(run, "skipped", json_incref(unavailable));
    if (!pmc_member_is(run->fleet->calls->document, "state", "paused"))
        return true;
    pmc_error_set(&error, PMC_CONFLICT, "try again after `pmcctl resume`", "the daemon is paused");
    return skip(run, &error);
}

static bool start(struct check_run *run, struct pmc_known_worker *worker)
{
    struct pmc_error error;

    return pmc_known_worker_start(worker, run->check->work, &error) || skip(run, &error);
}

static bool work(struct check_run *run, const struct pmc_known_worker *worker)
{
    struct pmc_error error;

    if (worker == &run->worker)
        run->expected += run->check->amount;
    return pmc_known_worker_run(worker, run->check->amount, &error) || skip(run, &error);
}

/* Of one member of the reading's rows: those of one set, or for a list without sets, set 0. */
static double sum(const struct check_run *run, const char *list, const char *key, int set)
{
    double total = 0;
    size_t index;
    json_t *row;

    json_array_foreach(json_object_get(run->fleet->calls->document, list), index, row)
        if (pmc_member_number(row, "set") == set)
            total += pmc_member_number(row, key);
    return total;
}

static bool count_process(struct check_run *run)
{
    if (!start(run, &run->worker) ||
        !arm(run, "groups",
             json_pack("{s[s] si}", "events", run->check->event, "pid", run->worker.pid)) ||
        !work(run, &run->worker) || !read_whole(run))
        return false;
    run->counted = sum(run, "events", "value", 0);
    return true;
}

/* The count is that of the set whose estimate is furthest off. */
static bool count_in_turns(struct check_run *run)
{
    struct pmc_error error;
    bool took_turns = false;
    int64_t end;
    json_t *sets;

    if (!start(run, &run->worker))
        return false;
    sets = json_array();
    for (int set = 0; set < SETS; set++)
        json_array_append_new(sets, json_pack("[s]", run->check->event));
    if (!arm(run, "groups", json_pack("{so si}", "sets", sets, "pid", run->worker.pid)))
        return false;
    /* The kernel rotates by one set each tick, so a second gives each several turns. */
    for (end = pmc_known_worker_time(&run->worker) + PMC_SECOND;
         pmc_known_worker_time(&run->worker) < end;)
        if (!work(run, &run->worker))
            return false;
    if (!read_whole(run))
        return false;

    run->counted = run->expected;
    for (int set = 0; set < SETS; set++) {
        double estimate = sum(run, "events", "value", set);

        if (fabs(estimate - run->expected) > fabs(run->counted - run->expected))
            run->counted = estimate;
        took_turns |= sum(run, "events", "raw", set) < 0.9 * fmax(estimate, run->expected);
    }
    pmc_error_set(&error, PMC_UNSUPPORTED, "", "the PMU had room for all %d sets at once", SETS);
    return took_turns || skip(run, &error);
}

/* Version 1 takes the perf_event controller away from version 2. */
static bool make_cgroup(struct check_run *run, const char *name, struct pmc_error *error)
{
    FILE *mounts = setmntent("/proc/self/mounts", "re");
    char directory[PATH_MAX] = "";
    bool version_1 = false;

    for (const struct mntent *mount; mounts && !version_1 && (mount = getmntent(mounts));) {
        version_1 = !strcmp(mount->mnt_type, "cgroup") && hasmntopt(mount, "perf_event");
        snprintf(run->cgroup, PATH_MAX, "%s/cgroup.procs", mount->mnt_dir);
        if ((version_1 || (!strcmp(mount->mnt_type, "cgroup2") && !*directory)) &&
            !access(run->cgroup, F_OK)) /* else another mount hides it */
            snprintf(directory, PATH_MAX, "%s%s", mount->mnt_dir, name);
    }
    if (mounts)
        endmntent(mounts);
    *run->cgroup = '\0';
    if (!*directory)
        return pmc_fail(error, PMC_UNSUPPORTED, "mount -t cgroup2 none /sys/fs/cgroup",
                        "no cgroup hierarchy is mounted");
    if (mkdir(directory, 0755))
        return pmc_fail(error, pmc_errno_kind(errno), "run it as root, outside any container",
                        "cannot make %s: %m", directory);
    memcpy(run->cgroup, directory, PATH_MAX);
    return true;
}

static bool enter_cgroup(const struct check_run *run, struct pmc_error *error)
{
    char path[PATH_MAX + sizeof "/cgroup.procs"];
    FILE *members;

    snprintf(path, sizeof path, "%s/cgroup.procs", run->cgroup);
    if ((members = fopen(path, "we")))
        fprintf(members, "%d\n", run->worker.pid);
    return (members && !fclose(members)) ||
           pmc_fail(error, pmc_errno_kind(errno), "run it as root, outside any container",
                    "cannot write %s: %m", path);
}

/* Another process does the same work outside the cgroup, which must not be counted. */
static bool count_cgroup_as(struct check_run *run, const char *field)
{
    struct pmc_error error;
    char name[32];

    snprintf(name, sizeof name, "/pmcctl-verify-%d", getpid());
    if (!start(run, &run->outsider) || !start(run, &run->worker))
        return false;
    if (!make_cgroup(run, name, &error) || !enter_cgroup(run, &error))
        return skip(run, &error);
    if (!arm(run, "groups", json_pack("{s[s] ss}", "events", run->check->event, field, name)) ||
        !work(run, &run->outsider) || !work(run, &run->worker) || !read_whole(run))
        return false;
    run->counted = sum(run, "events", "value", 0);
    return true;
}

static bool count_cgroup(struct check_run *run)
{
    return count_cgroup_as(run, "cgroup");
}

static bool count_cgroups(struct check_run *run)
{
    if (!count_cgroup_as(run, "cgroups"))
        return false;
    json_object_set(run->result, "backend",
                    json_object_get(run->fleet->calls->document, "backend"));
    return true;
}

/* Here the known work is the daemon's own. The count is the mean of the runs. */
static bool count_slice(struct check_run *run)
{
    struct pmc_error error;
    double runs = 0;
    char list[32];
    int cpus[2];

    pmc_outer_cpus(cpus);
    snprintf(list, sizeof list, "%d,%d", cpus[0], cpus[1]);
    if (!arm(run, "slices",
             json_pack("{ss sI ss ss ss}", "workload", "nop", "iterations",
                       (json_int_t)run->check->amount / NOP_INSTRUCTIONS, "counter",
                       run->check->event, "cpus", list, "period",
                       PMC_DURATION(SLICE_PERIOD_MS * PMC_MILLISECOND))))
        return false;
    for (int poll = 0; runs < SLICE_RUNS && poll < SLICE_POLLS; poll++) {
        usleep(SLICE_PERIOD_MS * 1000);
        if (!call(run, "GET", NULL))
            return false;
        runs = sum(run, "cpus", "counted", 0);
    }
    if (runs > 0) {
        run->expected = run->check->amount;
        run->counted = sum(run, "cpus", "instructions", 0) / runs;
        return true;
    }
    pmc_error_set(&error, PMC_TIMEOUT, "try again when the host is less busy",
                  "no run was counted without being preempted");
    return read_whole(run) && skip(run, &error);
}

static double loopback_bytes(void)
{
    FILE *table = fopen("/proc/self/net/dev", "re");
    double bytes = 0;
    char line[512];

    while (table && fgets(line, sizeof line, table))
        sscanf(line, " lo: %lf", &bytes);
    if (table)
        fclose(table);
    return bytes;
}

/* Others use loopback too, so the count may be as high as the kernel's own over a longer time. */
static bool count_loopback(struct check_run *run)
{
    double before = loopback_bytes();

    if (!start(run, &run->worker) ||
        !arm(run, "contexts",
             json_pack("{ss s[s]}", "device", "netdev/lo", "mmrs", run->check->event)) ||
        !work(run, &run->worker) || !read_whole(run))
        return false;
    run->counted = sum(run, "mmrs", "value", 0);
    run->expected *= PMC_DATAGRAM_BYTES;
    run->unrelated = fmax(loopback_bytes() - before - run->expected, 0);
    return true;
}

/*
 * CPUs count a few instructions more for each interrupt, and the kernel may add a fault when it
 * moves a page. Estimates assume an even pace, which a busy sibling thread upsets.
 */
// clang-format off
static const struct known_answer checks[] = {
    {"instructions", "a loop's instructions", count_process,
     "instructions:u", pmc_work_instructions, LOOP, 0.02, 0.02},
    {"page_faults", "a process's page faults", count_process,
     "page-faults", pmc_work_page_faults, 10000, 0, 0.005},
    {"system_calls", "a process's calls of getppid", count_process,
     "syscalls:sys_enter_getppid", pmc_work_system_calls, 10000, 0, 0},
    {"cgroup", "page faults in a cgroup, and none from outside it", count_cgroup,
     "page-faults", pmc_work_page_faults, 10000, 0, 0.005},
    {"cgroups", "the same, by the back end for many cgroups", count_cgroups,
     "page-faults", pmc_work_page_faults, 10000, 0, 0.005},
    {"multiplexing", "a loop's instructions, by the worst of 32 sets that take turns",
     count_in_turns, "instructions:u", pmc_work_instructions, LOOP, 0.1, 0.1},
    {"slice_rdpmc", "a slice's instructions, read from user space", count_slice,
     "rdpmc", NULL, 100000, 0.01, 0.01},
    {"slice_read", "a slice's instructions, read by a system call", count_slice,
     "read", NULL, 100000, 0.01, 0.01},
    {"loopback", "bytes sent over loopback", count_loopback,
     "rx_bytes", pmc_work_datagrams, 10000, 0, 0},
};
// clang-format on

static void judge(const struct check_run *run)
{
    json_int_t expected = llround(run->expected), counted = llround(run->counted);
    json_int_t least = llround(run->expected * (1 - run->check->below));
    json_int_t most = llround(run->expected * (1 + run->check->above) + run->unrelated);
    bool passed = least <= counted && counted <= most;

    json_object_update_new(run->result,
                           json_pack("{ss ss sI sI sI sI}", "result", passed ? "passed" : "failed",
                                     "detail", run->check->description, "expected", expected,
                                     "least", least, "most", most, "counted", counted));
}

/* A signal that would end us waits until the check has cleared up. */
static json_t *run_check(const struct known_answer *check, struct pmc_fleet *fleet)
{
    struct check_run run = {check, fleet, .result = json_pack("{ss}", "name", check->name)};
    sigset_t all, before;

    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before);
    if (check->run(&run))
        judge(&run);
    if (*run.path)
        pmc_fleet_call(fleet, "DELETE", run.path, NULL);
    pmc_known_worker_stop(&run.worker);
    pmc_known_worker_stop(&run.outsider);
    if (*run.cgroup)
        rmdir(run.cgroup);
    sigprocmask(SIG_SETMASK, &before, NULL);
    return run.result;
}

json_t *pmc_verify_checks_run(struct pmc_fleet *fleet)
{
    json_t *results = json_array();

    for (size_t i = 0; i < PMC_COUNT(checks); i++)
        json_array_append_new(results, run_check(&checks[i], fleet));
    return results;
}
