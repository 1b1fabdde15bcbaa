#include "answers.h"

#include "pmc/util.h"

static const struct preset_answer {
    const char *name, *unit;
    double scale;
    const char *above, *below;
} answers[] = {
    {"IPC", NULL, 1, "instructions", "cycles"},
    {"cache_miss", "ratio", 1, "cache-misses", "cache-references"},
    {"branch_miss", "ratio", 1, "branch-misses", "branches"},
    {"dtlb_misses_per_1000_instructions", NULL, 1000, "dTLB-load-misses", "instructions"},
    {"stalled", "ratio", 1, "CYCLE_ACTIVITY:STALLS_TOTAL", "cycles"},
    {"stalled", "ratio", 1, "CYCLE_ACTIVITY.STALLS_TOTAL", "cycles"},
    {"stalled_frontend", "ratio", 1, "stalled-cycles-frontend", "cycles"},
    {"stalled_backend", "ratio", 1, "stalled-cycles-backend", "cycles"},
};

json_t *pmc_answers(const json_t *totals)
{
    json_t *list = json_array();

    for (const struct preset_answer *answer = answers; answer < answers + PMC_COUNT(answers);
         answer++) {
        double above = answer->scale * pmc_member_number(totals, answer->above);
        double below = pmc_member_number(totals, answer->below);

        if (json_object_get(totals, answer->above) && below > 0)
            json_array_append_new(list, json_pack("{ss sf ss*}", "metric", answer->name, "value",
                                                  above / below, "unit", answer->unit));
    }
    return list;
}
