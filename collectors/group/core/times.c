#include "times.h"

void pmc_target_tick(const struct pmc_group *group, struct pmc_target *target)
{
    if (!target->times || target->hidden)
        return;

    int64_t now = pmc_now(), passed = (target->gone ? target->gone : now) - target->ticked;
    bool goes_on = group->running && group->object->phase == PMC_PHASE_LIVE && !target->gone;
    uint64_t used[2] = {target->used[0], target->used[1]};
    struct pmc_delta delta;

    /* What a cgroup or a process used just before its end can no longer be read. */
    if (group->wants_cpu_times && (target->ticked || goes_on))
        target->times->fault =
            !target->gone && group->type->cpu_times(group, target, used) ? PMC_NO_ERROR : PMC_LOST;
    if (target->ticked) {
        delta.enabled = delta.running = delta.values[0] = PMC_MAX(passed, 0);
        delta.unseen = delta.lost = 0;
        for (size_t i = 0; i < PMC_COUNT(used); i++)
            delta.values[1 + i] = used[i] - PMC_MIN(used[i], target->used[i]);
        pmc_totals_add(target->times, &delta, 0);
    }
    target->used[0] = used[0];
    target->used[1] = used[1];
    target->ticked = goes_on ? now : 0;
}
