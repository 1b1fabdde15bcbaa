/* Gives a CPU a workload to run, through the pool. */
#include <errno.h>

#include "internal.h"
#include "pmc/duration.h"
#include "pmc/log.h"
#include "pmc/text.h"

/* The turns for which a skipped run keeps its gap open, so that it does not come and go. */
enum { SKIP_MEMORY = 10 };

static void done(void *data, const struct pmc_run_outcome *outcome)
{
    struct pmc_slice_cpu *slice_cpu = data;
    struct pmc_workload_run *work = &slice_cpu->work;

    work->last = *outcome;
    slice_cpu->cpu_results->unreachable = outcome->pin_errno;
    if (outcome->pin_errno)
        return;
    pmc_tokens_take(&work->cpu_time, work->share, outcome->run.began, (double)outcome->cost);
    pmc_results_add(slice_cpu->slice->results, slice_cpu->cpu_results, &outcome->run);
}

static bool enter(struct pmc_slice_cpu *slice_cpu, struct pmc_error *error)
{
    struct pmc_slice *slice = slice_cpu->slice;
    struct pmc_slices *slices = slice->slices;
    struct pmc_workload_run *work = &slice_cpu->work;
    bool counts = slice->run_spec.counter != PMC_COUNTER_NONE;
    struct pmc_thread_counters_plan plan;

    if (counts && !pmc_thread_counters_plan(&plan, slices->catalogue, slice_cpu->cpu, error))
        return false;
    *work = (struct pmc_workload_run){
        .task = {.run_spec = &slice->run_spec,
                 .cpu = slice_cpu->cpu,
                 .done = done,
                 .data = slice_cpu},
        .share = pmc_share_of(slice_cpu),
        .error_logged = work->error_logged,
    };
    /* It starts with nothing saved up, so that stopping and starting it gains no time. */
    pmc_tokens_take(&work->cpu_time, work->share, pmc_now(), work->share.burst);
    return pmc_pool_add(slices->pool, &work->task, counts ? &plan : NULL, error);
}

static void leave(struct pmc_slice_cpu *slice_cpu)
{
    pmc_pool_remove(slice_cpu->slice->slices->pool, &slice_cpu->work.task);
    slice_cpu->cpu_results->last_ticks = 0;
}

/* Whether a periodic run can be had now. One that cannot is counted. */
static bool admit(struct pmc_slice_cpu *slice_cpu)
{
    struct pmc_workload_run *work = &slice_cpu->work;
    bool allowed =
        work->share.per_second > 0 && pmc_tokens_left(&work->cpu_time, work->share, pmc_now()) >= 0;

    if (allowed && !work->task.posted) {
        if (work->skip_memory > 0)
            work->skip_memory--;
        return true;
    }
    work->overdrawn = !allowed;
    work->skip_memory = SKIP_MEMORY;
    slice_cpu->cpu_results->total.skipped++;
    slice_cpu->cpu_results->reading.skipped++;
    return false;
}

static void visit(struct pmc_slice_cpu *slice_cpu, bool chosen)
{
    struct pmc_pool *pool = slice_cpu->slice->slices->pool;
    struct pmc_pool_task *task = &slice_cpu->work.task;
    bool burn_in = slice_cpu->slice->spec->period == 0;

    task->repeats = chosen && burn_in;
    if (!chosen)
        return;
    bool runs_now = burn_in ? !task->posted : admit(slice_cpu);
    if (runs_now)
        pmc_pool_post(pool, task);
}

/* False, with the gravest cause, if the CPU measures less than it should. */
static bool is_whole(const struct pmc_slice_cpu *slice_cpu, const struct pmc_workload_run *work,
                     struct pmc_error *error)
{
    const struct pmc_host *host = slice_cpu->slice->slices->host;
    const struct pmc_run_outcome *last = &work->last;

    errno = last->pin_errno;
    if (errno == EINVAL)
        return pmc_fail(error, PMC_PERMISSION, "add it to the cpuset, or leave it out of cpus",
                        "CPU %d lies outside the daemon's cpuset", slice_cpu->cpu);
    if (errno)
        return pmc_fail(error, PMC_PERMISSION, "let the daemon call sched_setaffinity",
                        "cannot move a thread to CPU %d: %m", slice_cpu->cpu);
    if (work->skip_memory && work->overdrawn)
        return pmc_fail(error, PMC_LIMIT,
                        "lower iterations, lengthen period, or raise limits.workload_share",
                        "runs are skipped to keep workloads within %g%% of CPU %d",
                        100 * host->limits.workload_share, slice_cpu->cpu);
    if (work->skip_memory)
        return pmc_fail(error, PMC_TIMEOUT, "lengthen period, or see what keeps the CPU busy",
                        "runs on CPU %d are skipped because the last had not ended",
                        slice_cpu->cpu);
    if (last->counter_errno)
        return pmc_thread_counters_refusal(host, last->counter_errno, error);
    if (last->rdpmc_denied)
        return pmc_thread_counters_rdpmc_denied(error);
    if (last->run.began && !last->run.counted &&
        slice_cpu->slice->run_spec.counter != PMC_COUNTER_NONE)
        return pmc_thread_counters_starved(error);
    return true;
}

static void review(struct pmc_slice_cpu *slice_cpu)
{
    const struct pmc_slice *slice = slice_cpu->slice;
    struct pmc_error error;

    pmc_pool_lock(slice->slices->pool);
    const struct pmc_workload_run work = slice_cpu->work;
    bool erred = slice_cpu->cpu_results->total.errors > 0;
    slice_cpu->work.error_logged = erred;
    slice_cpu->work.share = pmc_share_of(slice_cpu);
    pmc_pool_unlock(slice->slices->pool);

    pmc_slice_cpu_gap(slice_cpu, is_whole(slice_cpu, &work, &error) ? NULL : &error);
    if (erred && !work.error_logged)
        pmc_log(PMC_ERROR, "a workload computed a wrong answer", "slice", slice->object->name,
                "workload", pmc_workload_names[slice->spec->workload], "cpu",
                PMC_DECIMAL(slice_cpu->cpu));
}

const struct pmc_method pmc_workload_method = {enter, visit, leave, review};
