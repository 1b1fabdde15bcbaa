/* Gives a CPU a workload to run, through the crew. */
#include <errno.h>

#include "internal.h"
#include "pmc/duration.h"
#include "pmc/log.h"
#include "pmc/text.h"

/* The turns for which a skipped run keeps its gap open, so that it does not come and go. */
enum { SKIP_MEMORY = 10 };

static void done(void *data, const struct pmc_run_outcome *outcome)
{
    struct pmc_lane *lane = data;
    struct pmc_exercise *exercise = &lane->exercise;

    exercise->last = *outcome;
    lane->tally->unreachable = outcome->pin_errno;
    if (outcome->pin_errno)
        return;
    exercise->credit -= outcome->cost;
    pmc_results_add(lane->slice->results, lane->tally, &outcome->run);
}

static bool enter(struct pmc_lane *lane, struct pmc_error *error)
{
    struct pmc_slice *slice = lane->slice;
    struct pmc_slices *slices = slice->slices;
    bool counts = slice->recipe.counter != PMC_COUNTER_NONE;
    struct pmc_counters_plan plan;

    if (counts && !pmc_counters_plan(&plan, slices->catalogue, PMC_SCOPE_THREAD, lane->cpu, error))
        return false;
    lane->exercise = (struct pmc_exercise){
        .task = {.recipe = &slice->recipe, .cpu = lane->cpu, .done = done, .data = lane},
        .credited_at = pmc_now(),
        .accused = lane->exercise.accused,
    };
    return pmc_crew_enlist(slices->crew, &lane->exercise.task, counts ? &plan : NULL, error);
}

static void leave(struct pmc_lane *lane)
{
    pmc_crew_dismiss(lane->slice->slices->crew, &lane->exercise.task);
    lane->tally->last_ticks = 0;
}

/* Whether a periodic run can be had now. One that cannot is counted. */
static bool admit(struct pmc_lane *lane)
{
    struct pmc_exercise *exercise = &lane->exercise;
    bool allowed = pmc_share_allows(lane);

    if (allowed && !exercise->task.posted) {
        exercise->skip_memory -= exercise->skip_memory > 0;
        return true;
    }
    exercise->overdrawn = !allowed;
    exercise->skip_memory = SKIP_MEMORY;
    lane->tally->total.skipped++;
    lane->tally->reading.skipped++;
    return false;
}

static void visit(struct pmc_lane *lane, bool chosen)
{
    struct pmc_crew *crew = lane->slice->slices->crew;
    struct pmc_crew_task *task = &lane->exercise.task;
    bool burn_in = lane->slice->spec->period == 0;

    pmc_crew_lock(crew);
    task->repeats = chosen && burn_in;
    if (chosen && (burn_in ? !task->posted : admit(lane)))
        pmc_crew_post(crew, task);
    pmc_crew_unlock(crew);
}

/* False, with the gravest cause, if the lane measures less than it should. */
static bool is_whole(const struct pmc_lane *lane, const struct pmc_exercise *exercise,
                     struct pmc_error *error)
{
    const struct pmc_host *host = lane->slice->slices->host;
    const struct pmc_run_outcome *last = &exercise->last;

    errno = last->pin_errno;
    if (errno == EINVAL)
        return pmc_fail(error, PMC_PERMISSION, "add it to the cpuset, or leave it out of cpus",
                        "CPU %d lies outside the daemon's cpuset", lane->cpu);
    if (errno)
        return pmc_fail(error, PMC_PERMISSION, "let the daemon call sched_setaffinity",
                        "cannot move a thread to CPU %d: %m", lane->cpu);
    if (exercise->skip_memory && exercise->overdrawn)
        return pmc_fail(error, PMC_LIMIT,
                        "lower iterations, lengthen period, or raise limits.workload_share",
                        "runs are skipped to keep workloads within %g%% of CPU %d",
                        100 * host->limits.workload_share, lane->cpu);
    if (exercise->skip_memory)
        return pmc_fail(error, PMC_TIMEOUT, "lengthen period, or see what keeps the CPU busy",
                        "runs on CPU %d are skipped because the last had not ended", lane->cpu);
    if (last->counter_errno)
        return pmc_counters_refusal(host, last->counter_errno, error);
    if (last->shut_out)
        return pmc_counters_shut_out(error);
    return !last->run.began || last->run.counted ||
           lane->slice->recipe.counter == PMC_COUNTER_NONE || pmc_counters_starved(error);
}

static void review(struct pmc_lane *lane)
{
    const struct pmc_slice *slice = lane->slice;
    struct pmc_error error;

    pmc_crew_lock(slice->slices->crew);
    const struct pmc_exercise exercise = lane->exercise;
    bool erred = lane->tally->total.errors > 0;
    lane->exercise.accused = erred;
    pmc_crew_unlock(slice->slices->crew);

    pmc_lane_gap(lane, is_whole(lane, &exercise, &error) ? NULL : &error);
    if (erred && !exercise.accused)
        pmc_log(PMC_ERROR, "a workload computed a wrong answer", "slice", slice->object->name,
                "workload", pmc_workload_names[slice->spec->workload], "cpu",
                PMC_DECIMAL(lane->cpu));
}

const struct pmc_method pmc_exercise_method = {enter, visit, leave, review};
