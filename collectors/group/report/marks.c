#include "marks.h"

#include "collectors/group/core/run.h"
#include "metrics.h"
#include "waited_for.h"

static void mark_waits(struct pmc_group *group, bool all)
{
    for (size_t i = 0; i < (all ? PMC_MARKS : 1); i++)
        group->marks.times[(group->marks.count + i) % PMC_MARKS] = pmc_now();
    pmc_targets_foreach(target, group)
        if (target->neighbours)
            pmc_waited_for_mark(target, all);
}

static void schedule(struct pmc_group *group)
{
    bool wanted = group->run.running && (group->plan.metrics || group->plan.has_waits);
    int64_t due = pmc_now() + pmc_group_spec_window(group->spec) / PMC_MARKS;

    pmc_loop_schedule(group->module->host->loop, &group->marks.timer, wanted ? due : 0);
}

static void mark(void *data)
{
    struct pmc_group *group = data;

    pmc_group_read(group);
    if (group->run.running) {
        if (group->plan.metrics)
            pmc_metrics_mark(group, false);
        mark_waits(group, false);
        group->marks.count++;
    }
    schedule(group);
}

void pmc_marks_follow_run(struct pmc_group *group)
{
    group->marks.timer.fire = mark;
    group->marks.timer.data = group;
    /* A metric divides by the time for which it was counted, but a wait by the clock. */
    if (group->run.running && group->plan.has_waits)
        mark_waits(group, true);
    schedule(group);
}

void pmc_marks_restart(struct pmc_group *group)
{
    if (group->plan.metrics && group->object->phase != PMC_PHASE_FINISHED)
        pmc_metrics_mark(group, true);
    mark_waits(group, true);
}
