#include "spec.h"

#include <stdio.h>
#include <string.h>

#include "collectors/group/cgroup/pattern.h"
#include "pmc/history.h"
#include "pmc/metric.h"
#include "pmc/text.h"

enum { WHAT = 1, WHOM, MAX_PID = 1 << 22 };

static const char *const modes[] = {"all",        "user",  "kernel", "supervisor",
                                    "hypervisor", "guest", NULL};
static const unsigned mode_levels[] = {PMC_LEVEL_ALL,    PMC_LEVEL_USER,       PMC_LEVEL_KERNEL,
                                       PMC_LEVEL_KERNEL, PMC_LEVEL_HYPERVISOR, PMC_LEVEL_GUEST};
static const char *const interrupt_filters[] = {"include", "exclude", "only", NULL};
static const char *const idle_filters[] = {"include", "exclude", NULL};
static const char *const aggregates[] = {"cpu", "socket", "host", NULL};

#define FIELD(member, type) PMC_FIELD(struct pmc_group_spec, member, type)

const struct pmc_field pmc_group_fields[] = {
    PMC_COMMON_FIELDS,
    {FIELD(events, TEXTS), .min = 1, .max = PMC_MAX_EVENTS, .rivalry = WHAT,
     .help = "Events to count together: a list, or one text with commas."},
    {FIELD(sets, LISTS), .min = 1, .max = PMC_MAX_EVENTS, .rivalry = WHAT,
     .help = "Lists of events that take turns on the PMU."},
    {FIELD(preset, TEXT), .rivalry = WHAT, .help = "A named list of events."},
    {FIELD(metrics, TEXTS), .min = 1, .max = PMC_MAX_METRICS,
     .help = "perf's metrics or metric groups, as for perf stat -M. They bring their events."},
    {FIELD(formulas, OBJECT),
     .help = "Metrics of your own: names, and expressions in perf's language."},
    {FIELD(cpus, CPUS), .help = "The CPUs to count on. By default, every online CPU."},
    {FIELD(cgroup, CGROUP), .rivalry = WHOM,
     .help = "Count only this cgroup and those below it: a path from the cgroup root."},
    {FIELD(cgroups, TEXTS), .min = 1, .max = PMC_MAX_PATTERNS, .rivalry = WHOM,
     .help = "Count each cgroup that matches: patterns with * and **, or services, containers, "
             "pods, slurm."},
    {FIELD(pid, INTEGER), .min = 1, .max = MAX_PID, .rivalry = WHOM,
     .help = "Count only this process, with all its threads and later children."},
    {FIELD(wait, BOOL), .fallback = "false",
     .help = "Stay pending until the cgroup exists, or until the process next calls exec."},
    {FIELD(mode, CHOICES), .choices = modes, .fallback = "\"all\"",
     .help = "The privilege levels to count."},
    {FIELD(interrupts, CHOICE), .choices = interrupt_filters, .fallback = "\"include\"",
     .help = "Whether to count what happens in hard and soft interrupts."},
    {FIELD(idle, CHOICE), .choices = idle_filters, .fallback = "\"include\"",
     .help = "Whether to count what happens while a CPU is idle."},
    {FIELD(aggregate, CHOICE), .choices = aggregates,
     .help = "What each series adds up. By default cpu, or host for a cgroup, cgroups or pid."},
    {FIELD(self_control, BOOL), .fallback = "false",
     .help = "Let the measured processes start, stop, reset and read this group."},
    {FIELD(window, DURATION), .min = PMC_SHORTEST_PERIOD,
     .help = "The time that a metric or a peak covers; 1m by default."},
    PMC_SAMPLING_FIELDS(struct pmc_group_spec),
    {0},
};

unsigned pmc_group_spec_levels(const struct pmc_group_spec *spec)
{
    unsigned levels = 0;

    for (size_t i = 0; i < PMC_COUNT(mode_levels); i++)
        if (spec->mode >> i & 1)
            levels |= mode_levels[i];
    return levels;
}

bool pmc_group_spec_filters(const struct pmc_group_spec *spec)
{
    return spec->interrupts != PMC_INCLUDE || spec->idle != PMC_INCLUDE;
}

int64_t pmc_group_spec_window(const struct pmc_group_spec *spec)
{
    return spec->window ? spec->window : PMC_MINUTE;
}

bool pmc_spec_place_blame(struct pmc_spec_place place, struct pmc_error *error)
{
    if (place.item >= 0)
        pmc_error_within(error, "[%d]", place.item);
    if (place.set >= 0)
        pmc_error_within(error, "[%d]", place.set);
    return pmc_fail_within(error, "%s", place.field);
}

/* Leaves one name, or one set in braces, in each element of `list`. */
static bool split_list(json_t *list, const char *field, int set, struct pmc_error *error)
{
    json_t *items = list ? pmc_event_list_split(list, error) : NULL;
    bool good = items;

    if (!list)
        return true;
    if (good && !json_array_size(items))
        good = pmc_fail_field(error, "[0]",
                              strcmp(field, "metrics") == 0 ? "no metric is named"
                                                            : "no event is named",
                              "name one, or leave the list out");
    if (good && (json_array_clear(list) || json_array_extend(list, items)))
        good = pmc_fail_memory(error);
    json_decref(items);
    return good || pmc_spec_place_blame((struct pmc_spec_place){field, set, -1}, error);
}

bool pmc_group_spec_complete(struct pmc_group_spec *spec, json_t *filled, bool targeted,
                             struct pmc_error *error)
{
    size_t set;
    json_t *list;

    if (!spec->events && !spec->sets && !spec->preset && !spec->metrics &&
        !json_object_size(spec->formulas))
        return pmc_fail_field(
            error, "events", "there is nothing to count",
            "give events, sets, metrics, formulas or a preset, as in {\"preset\": \"software\"}");
    if (!targeted && (spec->wait || spec->self_control))
        return pmc_fail_field(error, spec->wait ? "wait" : "self_control", "this needs a target",
                              "add a cgroup or a pid");
    if (spec->cgroups && !pmc_patterns_complete(spec->cgroups, error))
        return pmc_fail_within(error, "cgroups");
    if (spec->formulas && !pmc_formulas_check(spec->formulas, error))
        return pmc_fail_within(error, "formulas");

    if (!split_list(spec->events, "events", -1, error) ||
        !split_list(spec->metrics, "metrics", -1, error))
        return false;
    json_array_foreach(spec->sets, set, list)
        if (!split_list(list, "sets", (int)set, error))
            return false;

    if (json_object_get(filled, "aggregate"))
        return true;
    spec->aggregate = targeted ? PMC_BY_HOST : PMC_BY_CPU;
    return json_object_set_new(filled, "aggregate", json_string(aggregates[spec->aggregate])) ==
               0 ||
           pmc_fail_memory(error);
}

struct pmc_labels *pmc_group_spec_labels(const struct pmc_object *object)
{
    const struct pmc_group_spec *spec = object->spec;
    char mode[64] = "", *end = mode;

    for (size_t i = 0; modes[i]; i++)
        if (spec->mode >> i & 1)
            end = stpcpy(stpcpy(end, end == mode ? "" : ","), modes[i]);

    return pmc_labels_new("group", object->name, "job_id", object->job, "preset", spec->preset,
                          "cpus", json_string_value(json_object_get(object->filled, "cpus")),
                          "cgroup", spec->cgroup, "pid", spec->pid ? PMC_DECIMAL(spec->pid) : NULL,
                          "mode", mode, "interrupts", interrupt_filters[spec->interrupts], "idle",
                          idle_filters[spec->idle], "aggregate", aggregates[spec->aggregate]);
}
