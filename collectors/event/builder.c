/* What all spellings share: privilege levels, and the encodings gathered so far. */
#include <stdlib.h>
#include <string.h>

#include "builder.h"

struct choice {
    unsigned on, off;
};

/* perf's way: "uk". Precision means nothing to a count, so p and P pass. */
static bool read_letters(const char *word, size_t length, struct choice *choice)
{
    static const char letters[] = "ukhGHpP";
    static const unsigned levels[sizeof letters] = {
        PMC_LEVEL_USER, PMC_LEVEL_KERNEL, PMC_LEVEL_HYPERVISOR, PMC_LEVEL_GUEST, PMC_LEVEL_HOST};

    /* GP is a unit mask of some AMD CPUs. */
    if (length == 0 || strspn(word, letters) != length || strncmp(word, "GP", 2) == 0)
        return false;
    for (size_t i = 0; i < length; i++)
        choice->on |= levels[strchr(letters, word[i]) - letters];
    return true;
}

/* libpfm4's way: "mg", "k=0". */
static bool read_switch(const char *word, size_t length, struct choice *choice)
{
    static const struct {
        const char *name;
        unsigned level;
    } switches[] = {{"u", PMC_LEVEL_USER},  {"k", PMC_LEVEL_KERNEL}, {"h", PMC_LEVEL_HYPERVISOR},
                    {"g", PMC_LEVEL_GUEST}, {"mg", PMC_LEVEL_GUEST}, {"mh", PMC_LEVEL_HOST}};
    size_t name = strcspn(word, "=:");
    const char *value = name == length ? "1" : name + 2 == length ? &word[name + 1] : "?";
    unsigned *set = strchr("1yt", *value)   ? &choice->on
                    : strchr("0nf", *value) ? &choice->off
                                            : NULL;

    for (size_t i = 0; set && i < PMC_COUNT(switches); i++) {
        if (strlen(switches[i].name) == name && strncasecmp(word, switches[i].name, name) == 0) {
            *set |= switches[i].level;
            return true;
        }
    }
    return false;
}

static unsigned levels_of(struct choice choice, unsigned mode)
{
    if (!choice.on && !choice.off)
        choice.on = mode & PMC_RINGS ? mode | PMC_LEVEL_HOST : mode;

    unsigned rings = choice.on & PMC_RINGS ?: PMC_RINGS;
    unsigned sides = choice.off & PMC_LEVEL_HOST ? PMC_LEVEL_GUEST : PMC_LEVEL_HOST;
    return (rings | (choice.on & PMC_SIDES ?: sides)) & ~choice.off;
}

void pmc_draft_split(struct pmc_draft *draft, unsigned mode)
{
    const char *name = draft->name, *slash = strrchr(name, '/'), *table = strstr(name, "::");
    const char *event = table ? table + 2 : name;
    const char *next = slash ? slash + 1 : event + strcspn(event, ":");
    char *end = mempcpy(draft->base, name, next - name);
    struct choice choice = {0};

    while (*next) {
        const char *start = next, *word = start + (*start == ':');
        size_t length = strcspn(word, ":");

        next = word + length;
        if (!read_letters(word, length, &choice) && !read_switch(word, length, &choice))
            end = mempcpy(end, start, next - start);
    }
    *end = '\0';
    draft->levels = levels_of(choice, mode);
}

bool pmc_draft_bad_modifier(const struct pmc_draft *draft, const char *text,
                            struct pmc_error *error)
{
    return pmc_fail(error, PMC_INVALID,
                    strchr(text, 'I') ? "use the group's `idle: exclude` in place of the modifier I"
                                      : "use u (user), k (kernel), h (hypervisor), G (guest) or H "
                                        "(host), as in cycles:u",
                    "%s: cannot count with the modifier \"%s\"", draft->name,
                    text + (*text == ':'));
}

static struct perf_event_attr at_levels(const struct perf_event_attr *attr, unsigned levels)
{
    return (struct perf_event_attr){
        .size = sizeof *attr,
        .type = attr->type,
        .config = attr->config,
        .config1 = attr->config1,
        .config2 = attr->config2,
        .exclude_user = !(levels & PMC_LEVEL_USER),
        .exclude_kernel = !(levels & PMC_LEVEL_KERNEL),
        .exclude_hv = !(levels & PMC_LEVEL_HYPERVISOR),
        .exclude_guest = !(levels & PMC_LEVEL_GUEST),
        .exclude_host = !(levels & PMC_LEVEL_HOST),
    };
}

/* Some PMUs reject the exclude bits and others ignore them, which would mislabel the count. */
static bool tells_levels_apart(const struct pmc_draft *draft, const struct pmc_pmu *pmu,
                               struct pmc_error *error)
{
    if (pmu->class == PMC_PMU_OTHER && draft->levels != (PMC_RINGS | PMC_SIDES))
        return pmc_fail(error, PMC_UNSUPPORTED,
                        "count it with no modifier, in a group whose mode is all",
                        "%s cannot be narrowed to a mode: the %s PMU does not tell privilege "
                        "levels apart",
                        draft->name, pmu->name);
    if (pmu->class != PMC_PMU_CORE && !(draft->levels & PMC_LEVEL_HOST))
        return pmc_fail(error, PMC_UNSUPPORTED, "count a hardware event, or widen the mode",
                        "%s cannot be narrowed to guests: %s events happen in the host",
                        draft->name, pmu->name);
    return true;
}

bool pmc_draft_add(struct pmc_draft *draft, const struct pmc_pmu *pmu,
                   const struct perf_event_attr *attr, struct pmc_error *error)
{
    size_t count = draft->event ? draft->event->count : 0;

    if (!tells_levels_apart(draft, pmu, error))
        return false;

    struct pmc_event *event =
        realloc(draft->event, sizeof *event + (count + 1) * sizeof *event->encodings);
    if (!event)
        return pmc_fail_memory(error);
    if (count == 0)
        *event = (struct pmc_event){.scale = 1};
    event->encodings[event->count++] = (struct pmc_encoding){pmu, at_levels(attr, draft->levels)};
    draft->event = event;
    return true;
}

void pmc_draft_set_foreign(struct pmc_draft *draft, const char *pmu,
                           const struct perf_event_attr *attr)
{
    draft->foreign_pmu = pmu;
    draft->foreign = at_levels(attr, draft->levels);
}

bool pmc_draft_no_core(const struct pmc_draft *draft, struct pmc_error *error)
{
    return pmc_fail(error, PMC_NO_PMU,
                    "in a virtual machine, turn on the virtual PMU (QEMU: -cpu host,pmu=on) or "
                    "choose an instance type that has one; software events and tracepoints count "
                    "without it",
                    "%s needs hardware counters, and this host has no core PMU", draft->name);
}

bool pmc_draft_forbid(const struct pmc_draft *draft, struct pmc_error *error)
{
    return pmc_fail(error, PMC_FORBIDDEN,
                    "count a static tracepoint by its name, such as sched:sched_switch",
                    "%s is refused: nobody may count kprobes, uprobes, breakpoints, ftrace events "
                    "or tracepoints by number",
                    draft->name);
}
