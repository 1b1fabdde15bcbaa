#include "spec.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "collectors/group/cgroup/pattern.h"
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

bool pmc_group_spec_blame(const struct pmc_group_spec *spec, size_t set, size_t index,
                          struct pmc_error *error)
{
    if (spec->sets)
        return pmc_fail_within(error, "sets[%zu][%zu]", set, index);
    if (spec->events)
        return pmc_fail_within(error, "events[%zu]", index);
    return pmc_fail_within(error, "preset");
}

/* Up to the next comma, but for those between the slashes of cpu/event=0xc0,umask=0x1/. */
static size_t name_length(const char *text)
{
    size_t length = 0;

    for (bool in_terms = false; text[length] && (in_terms || text[length] != ','); length++)
        in_terms ^= text[length] == '/';
    return length;
}

static bool add_name(json_t *names, const char *text, size_t length, size_t *total,
                     struct pmc_error *error)
{
    json_t *earlier;
    size_t i;

    for (; length && isspace((unsigned char)*text); length--)
        text++;
    while (length && isspace((unsigned char)text[length - 1]))
        length--;
    if (!length)
        return true;

    if (++*total > PMC_MAX_EVENTS)
        return pmc_fail(error, PMC_INVALID, "put the rest in another group",
                        "a group holds at most %d events", PMC_MAX_EVENTS);
    json_array_foreach(names, i, earlier)
        if (json_string_length(earlier) == length &&
            memcmp(json_string_value(earlier), text, length) == 0)
            return pmc_fail(error, PMC_INVALID, "name each event once in a list",
                            "%s is named twice", json_string_value(earlier));
    return json_array_append_new(names, json_stringn(text, length)) == 0 || pmc_fail_memory(error);
}

/* Leaves one name in each element of `list`. */
static bool split_list(const struct pmc_group_spec *spec, size_t set, json_t *list, size_t *total,
                       struct pmc_error *error)
{
    json_t *names = json_array(), *item;
    bool good = true;
    size_t i;

    json_array_foreach(list, i, item) {
        for (const char *text = json_string_value(item); good && *text;) {
            size_t length = name_length(text);
            good = add_name(names, text, length, total, error);
            text += length + (text[length] == ',');
        }
    }
    if (good && !json_array_size(names))
        good = pmc_fail(error, PMC_INVALID, "name an event, such as cycles", "no event is named");
    if (!good)
        pmc_group_spec_blame(spec, set, json_array_size(names), error);
    else if (json_array_clear(list) || json_array_extend(list, names))
        good = pmc_fail_memory(error);
    json_decref(names);
    return good;
}

bool pmc_group_spec_complete(struct pmc_group_spec *spec, json_t *filled, bool targeted,
                             struct pmc_error *error)
{
    size_t total = 0, set;
    json_t *list;

    if (!spec->events && !spec->sets && !spec->preset)
        return pmc_fail_field(error, "events", "there is nothing to count",
                              "give events, sets or a preset, as in {\"preset\": \"software\"}");
    if (!targeted && (spec->wait || spec->self_control))
        return pmc_fail_field(error, spec->wait ? "wait" : "self_control", "this needs a target",
                              "add a cgroup or a pid");
    if (spec->cgroup && strchr(spec->cgroup, '*'))
        return pmc_fail_field(error, "cgroup", "this is a pattern, and cgroup takes one path",
                              "give it as cgroups, which counts each cgroup that matches");
    if (spec->cgroups && !pmc_patterns_complete(spec->cgroups, error))
        return pmc_fail_within(error, "cgroups");
    if (spec->idle == PMC_EXCLUDE && json_array_size(spec->sets) > 1)
        return pmc_fail_field(error, "idle",
                              "a set that waits for its turn cannot see its CPU go idle",
                              "count one list at a time, with events");

    if (spec->events && !split_list(spec, 0, spec->events, &total, error))
        return false;
    json_array_foreach(spec->sets, set, list)
        if (!split_list(spec, set, list, &total, error))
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
