#include "ipc_check.h"

#include "pmc/duration.h"

#define DISTRUST "do not trust this host's IPC; a hypervisor or firmware may hold the register"

/* Beyond any core. A register that wraps wrongly is off by 2^48, which is hours of this. */
enum { MAX_IPC = 16, MAX_CYCLES_PER_NANOSECOND = 10 };

/* What the group has counted on the worker's two CPUs. */
struct counts_on_two_cpus {
    double instructions[2], cycles[2];
};

static double count_on(const json_t *reading, const char *event, int cpu)
{
    double count = 0;
    json_t *entry, *on_cpu;
    size_t i, k;

    json_array_foreach(json_object_get(reading, "events"), i, entry)
        json_array_foreach(json_object_get(entry, "cpus"), k, on_cpu)
            if (pmc_member_is(entry, "event", event) && pmc_member_number(on_cpu, "cpu") == cpu)
                count += pmc_member_number(on_cpu, "value");
    return count;
}

/* A register that the daemon finds standing still is a broken host all the same. */
static bool read_counts(struct pmc_check_run *run, struct counts_on_two_cpus *counts)
{
    int cpus[2];

    if (!pmc_check_read(run)) {
        if (pmc_member_is(run->result, "reason", "read_error") ||
            pmc_member_is(run->result, "reason", "saturated"))
            json_object_update_new(run->result,
                                   json_pack("{ss ss}", "result", "failed", "hint", DISTRUST));
        return false;
    }
    pmc_outer_cpus(cpus);
    for (size_t i = 0; i < PMC_COUNT(cpus); i++) {
        counts->instructions[i] = count_on(run->fleet->calls->document, "instructions", cpus[i]);
        counts->cycles[i] = count_on(run->fleet->calls->document, "cycles", cpus[i]);
    }
    return true;
}

static bool fail_on_cpu(struct pmc_check_run *run, int cpu, double instructions, double cycles)
{
    struct pmc_error error;

    pmc_error_set(&error, PMC_INTERNAL, DISTRUST,
                  "CPU %d ran %.0f instructions, and counted %.0f in %.0f cycles", cpu,
                  run->expected / 2, instructions, cycles);
    return pmc_check_give_up(run, "failed", pmc_error_json(&error));
}

/* Others run on those CPUs too, so the counts can only be too low, or more than a core can do. */
static bool compare(struct pmc_check_run *run, const struct counts_on_two_cpus *before,
                    const struct counts_on_two_cpus *after, int64_t elapsed)
{
    double most_cycles = (double)elapsed * MAX_CYCLES_PER_NANOSECOND;
    int cpus[2];

    pmc_outer_cpus(cpus);
    for (size_t i = 0; i < (cpus[0] == cpus[1] ? 1 : 2); i++) {
        double instructions = after->instructions[i] - before->instructions[i];
        double cycles = after->cycles[i] - before->cycles[i];

        if (instructions < run->expected / 2 * (1 - run->check->below) ||
            instructions > cycles * MAX_IPC || cycles > most_cycles)
            return fail_on_cpu(run, cpus[i], instructions, cycles);
        run->counted += instructions;
        run->unrelated += cycles * MAX_IPC;
    }
    return true;
}

/* The daemon opens the pair once, so this group reads the very counters of the default one. */
bool pmc_check_ipc(struct pmc_check_run *run)
{
    struct counts_on_two_cpus before, after;
    int64_t started;

    if (!pmc_check_start(run, &run->worker) ||
        !pmc_check_arm(run, "groups", json_pack("{ss}", "preset", "ipc")))
        return false;
    started = pmc_now();
    if (!read_counts(run, &before) || !pmc_check_work(run, &run->worker) ||
        !read_counts(run, &after))
        return false;
    json_object_set(run->result, "source", json_object_get(run->fleet->calls->document, "source"));
    return compare(run, &before, &after, pmc_now() - started);
}
