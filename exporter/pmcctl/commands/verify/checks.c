#include "checks.h"

#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cgroup_checks.h"
#include "ipc_check.h"
#include "pmc/duration.h"

enum {
    LOOP = 100000000,
    SETS = 32,              /* more than any core has counters */
    NOP_INSTRUCTIONS = 100, /* in one iteration of that workload */
    SLICE_RUNS = 4,
    SLICE_POLLS = 60,
    SLICE_PERIOD_MS = 50,
};

static bool count_process(struct pmc_check_run *run)
{
    if (!pmc_check_start(run, &run->worker) ||
        !pmc_check_arm(
            run, "groups",
            json_pack("{s[s] si}", "events", run->check->event, "pid", run->worker.pid)) ||
        !pmc_check_work(run, &run->worker) || !pmc_check_read(run))
        return false;
    run->counted = pmc_check_sum(run, "events", "value", 0);
    return true;
}

/* The count is that of the set whose estimate is furthest off. */
static bool count_in_turns(struct pmc_check_run *run)
{
    struct pmc_error error;
    bool took_turns = false;
    int64_t end;
    json_t *sets;

    if (!pmc_check_start(run, &run->worker))
        return false;
    sets = json_array();
    for (int set = 0; set < SETS; set++)
        json_array_append_new(sets, json_pack("[s]", run->check->event));
    if (!pmc_check_arm(run, "groups", json_pack("{so si}", "sets", sets, "pid", run->worker.pid)))
        return false;
    /* The kernel rotates by one set each tick, so a second gives each several turns. */
    for (end = pmc_known_worker_time(&run->worker) + PMC_SECOND;
         pmc_known_worker_time(&run->worker) < end;)
        if (!pmc_check_work(run, &run->worker))
            return false;
    if (!pmc_check_read(run))
        return false;

    run->counted = run->expected;
    for (int set = 0; set < SETS; set++) {
        double estimate = pmc_check_sum(run, "events", "value", set);

        if (fabs(estimate - run->expected) > fabs(run->counted - run->expected))
            run->counted = estimate;
        took_turns |=
            pmc_check_sum(run, "events", "raw", set) < 0.9 * fmax(estimate, run->expected);
    }
    pmc_error_set(&error, PMC_UNSUPPORTED, "", "the PMU had room for all %d sets at once", SETS);
    return took_turns || pmc_check_skip(run, &error);
}

/* Here the known work is the daemon's own. The count is the mean of the runs. */
static bool count_slice(struct pmc_check_run *run)
{
    struct pmc_error error;
    double runs = 0;
    char list[32];
    int cpus[2];

    pmc_outer_cpus(cpus);
    snprintf(list, sizeof list, "%d,%d", cpus[0], cpus[1]);
    if (!pmc_check_arm(run, "slices",
                       json_pack("{ss sI ss ss ss}", "workload", "nop", "iterations",
                                 (json_int_t)run->check->amount / NOP_INSTRUCTIONS, "counter",
                                 run->check->event, "cpus", list, "period",
                                 PMC_DURATION(SLICE_PERIOD_MS * PMC_MILLISECOND))))
        return false;
    for (int poll = 0; runs < SLICE_RUNS && poll < SLICE_POLLS; poll++) {
        usleep(SLICE_PERIOD_MS * 1000);
        if (!pmc_check_call(run, "GET", NULL))
            return false;
        runs = pmc_check_sum(run, "cpus", "counted", 0);
    }
    if (runs > 0) {
        run->expected = run->check->amount;
        run->counted = pmc_check_sum(run, "cpus", "instructions", 0) / runs;
        return true;
    }
    pmc_error_set(&error, PMC_TIMEOUT, "try again when the host is less busy",
                  "no run was counted without being preempted");
    return pmc_check_read(run) && pmc_check_skip(run, &error);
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
static bool count_loopback(struct pmc_check_run *run)
{
    double before = loopback_bytes();

    if (!pmc_check_start(run, &run->worker) ||
        !pmc_check_arm(run, "contexts",
                       json_pack("{ss s[s]}", "device", "netdev/lo", "mmrs", run->check->event)) ||
        !pmc_check_work(run, &run->worker) || !pmc_check_read(run))
        return false;
    run->counted = pmc_check_sum(run, "mmrs", "value", 0);
    run->expected *= PMC_DATAGRAM_BYTES;
    run->unrelated = fmax(loopback_bytes() - before - run->expected, 0);
    return true;
}

/*
 * CPUs count a few instructions more for each interrupt, and the kernel may add a fault when it
 * moves a page. Estimates assume an even pace, which a busy sibling thread upsets.
 */
// clang-format off
static const struct pmc_check checks[] = {
    {"instructions", "a loop's instructions", count_process,
     "instructions:u", pmc_work_instructions, LOOP, 0.02, 0.02},
    {"default_ipc", "that loop among all on its CPUs, by the default ipc preset", pmc_check_ipc,
     NULL, pmc_work_instructions, LOOP, 0.02, 0},
    {"page_faults", "a process's page faults", count_process,
     "page-faults", pmc_work_page_faults, 10000, 0, 0.005},
    {"system_calls", "a process's calls of getppid", count_process,
     "syscalls:sys_enter_getppid", pmc_work_system_calls, 10000, 0, 0},
    {"cgroup", "page faults in a cgroup, and none from outside it", pmc_check_cgroup,
     "page-faults", pmc_work_page_faults, 10000, 0, 0.005},
    {"cgroups", "the same, by the back end for many cgroups", pmc_check_cgroups,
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

static void judge(const struct pmc_check_run *run)
{
    json_int_t expected = llround(run->expected), counted = llround(run->counted);
    json_int_t least = llround(run->expected * (1 - run->check->below));
    json_int_t most = llround(run->expected * (1 + run->check->above) + run->unrelated);
    bool passed = least <= counted && counted <= most;

    json_object_update_new(run->result,
                           json_pack("{ss ss sI sI sI sI}", "result", passed ? "passed" : "failed",
                                     "detail", run->description, "expected", expected, "least",
                                     least, "most", most, "counted", counted));
}

/* A signal that would end us waits until the check has cleared up. */
static json_t *run_check(const struct pmc_check *check, struct pmc_fleet *fleet)
{
    struct pmc_check_run run = {check, fleet, json_pack("{ss}", "name", check->name),
                                .description = check->description};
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
