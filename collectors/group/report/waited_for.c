#include "waited_for.h"

#include "collectors/group/core/neighbours.h"
#include "collectors/group/core/saved_path.h"
#include "pmc/text.h"

#define SMALLEST_RATIO 0.01

enum { IN_SERIES = 3 };

static const struct pmc_family ratio_family = {
    "pmc_group_waited_for_ratio", PMC_GAUGE,
    "Seconds that a cgroup waited for one neighbour, for each second of about the last window."};

static struct pmc_labels *new_labels(const struct pmc_group *group,
                                     const struct pmc_neighbour *neighbour)
{
    return pmc_labels_new("neighbour", neighbour->path, "neighbour_namespace",
                          pmc_unless_labelled(group, "neighbour_namespace", neighbour->namespace),
                          "neighbour_pod",
                          pmc_unless_labelled(group, "neighbour_pod", neighbour->pod));
}

void pmc_waited_for_collect(struct pmc_target *target, struct pmc_scrape *scrape)
{
    const struct pmc_group *group = target->group;
    struct pmc_neighbours *neighbours = target->neighbours;
    size_t oldest = group->marks.count;
    int64_t span = pmc_now() - group->marks.times[oldest % PMC_MARKS];

    /* Without a label of their own, the neighbours' series would all be the same one. */
    if (!group->run.running || !pmc_target_own_labels(target) ||
        !pmc_unless_labelled(group, "neighbour", ""))
        return;
    pmc_neighbours_sort(neighbours, oldest);
    for (size_t i = 0; i < PMC_MIN(neighbours->count, IN_SERIES); i++) {
        struct pmc_neighbour *neighbour = &neighbours->list[i];
        double ratio = (double)pmc_neighbour_time(neighbour, oldest) / (double)PMC_MAX(span, 1);

        if (ratio < SMALLEST_RATIO)
            break;
        if (!neighbour->labels)
            neighbour->labels = new_labels(group, neighbour);
        if (neighbour->labels)
            scrape->real(scrape, &ratio_family, target->labels, neighbour->labels, ratio);
    }
}

void pmc_waited_for_mark(struct pmc_target *target, bool all)
{
    size_t oldest = target->group->marks.count;

    for (size_t i = 0; i < target->neighbours->count; i++) {
        struct pmc_neighbour *neighbour = &target->neighbours->list[i];

        for (size_t mark = 0; mark < (all ? PMC_MARKS : 1); mark++)
            neighbour->at_marks[(oldest + mark) % PMC_MARKS] = neighbour->time;
    }
}

void pmc_waited_for_reset(struct pmc_target *target)
{
    for (size_t i = 0; i < target->neighbours->count; i++)
        target->neighbours->list[i].at_reset = target->neighbours->list[i].time;
}

static json_t *text_or_null(const char *text)
{
    return text ? pmc_json_text(text) : NULL;
}

json_t *pmc_waited_for_describe(const struct pmc_target *target)
{
    struct pmc_neighbours *neighbours = target->neighbours;
    json_t *entries = json_array();

    if (!neighbours)
        return entries;
    pmc_neighbours_sort(neighbours, SIZE_MAX);
    for (size_t i = 0; i < PMC_MIN(neighbours->count, PMC_NEIGHBOURS_IN_READING); i++) {
        const struct pmc_neighbour *neighbour = &neighbours->list[i];
        uint64_t time = pmc_neighbour_time(neighbour, SIZE_MAX);

        if (time)
            json_array_append_new(entries, json_pack("{s:o, s:o*, s:o*, s:f}", "cgroup",
                                                     pmc_json_text(neighbour->path), "namespace",
                                                     text_or_null(neighbour->namespace), "pod",
                                                     text_or_null(neighbour->pod), "seconds",
                                                     (double)time / PMC_SECOND));
    }
    return entries;
}

json_t *pmc_waited_for_save(const struct pmc_target *target)
{
    json_t *saved = json_array();

    for (size_t i = 0; i < target->neighbours->count; i++) {
        const struct pmc_neighbour *neighbour = &target->neighbours->list[i];

        json_array_append_new(saved, json_pack("[o, I, o?, o?]", pmc_path_save(neighbour->path),
                                               (json_int_t)pmc_neighbour_time(neighbour, SIZE_MAX),
                                               text_or_null(neighbour->namespace),
                                               text_or_null(neighbour->pod)));
    }
    return saved;
}

void pmc_waited_for_restore(struct pmc_target *target, json_t *saved)
{
    char path[PATH_MAX];
    json_t *entry;
    size_t i;

    json_array_foreach(saved, i, entry) {
        pmc_path_restore(json_array_get(entry, 0), path);
        struct pmc_neighbour *neighbour = pmc_neighbour_for(&target->neighbours, path, 0);

        if (!neighbour)
            return;
        neighbour->time = PMC_MAX(json_integer_value(json_array_get(entry, 1)), 0);
        pmc_neighbour_name(neighbour, json_string_value(json_array_get(entry, 2)),
                           json_string_value(json_array_get(entry, 3)));
    }
}
