#include "builder.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "drivers.h"

/* Intel's codes for the fixed counter `slots`, and for the shares of it. */
enum { SLOTS = 0x400, FIRST_SHARE = 0x8000, LAST_SHARE = 0x8700 };

struct modifiers {
    unsigned on, off;
};

/* perf's way: "uk". Precision, sampling and weak groups mean nothing here: p, P, S, W pass. */
static bool read_letters(const char *word, size_t length, bool may_be_mask,
                         struct modifiers *modifiers)
{
    static const char letters[] = "ukhGHpPSW";
    static const unsigned levels[sizeof letters] = {
        PMC_LEVEL_USER, PMC_LEVEL_KERNEL, PMC_LEVEL_HYPERVISOR, PMC_LEVEL_GUEST, PMC_LEVEL_HOST};

    if (length == 0 || strspn(word, letters) != length)
        return false;
    /* libpfm4 has unit masks called GP, S, W and SW. */
    if (may_be_mask && (strncmp(word, "GP", 2) == 0 || strcspn(word, "SW") < length))
        return false;
    for (size_t i = 0; i < length; i++)
        modifiers->on |= levels[strchr(letters, word[i]) - letters];
    return true;
}

/* libpfm4's way: "mg", "k=0". */
static bool read_switch(const char *word, size_t length, struct modifiers *modifiers)
{
    static const struct {
        const char *name;
        unsigned level;
    } switches[] = {{"u", PMC_LEVEL_USER},  {"k", PMC_LEVEL_KERNEL}, {"h", PMC_LEVEL_HYPERVISOR},
                    {"g", PMC_LEVEL_GUEST}, {"mg", PMC_LEVEL_GUEST}, {"mh", PMC_LEVEL_HOST}};
    size_t name = strcspn(word, "=:");
    unsigned *set = &modifiers->on;

    if (name < length) {
        char value = word[name + 1];

        if (length != name + 2 || !strchr("1yt0nf", value))
            return false;
        if (strchr("0nf", value))
            set = &modifiers->off;
    }
    for (size_t i = 0; i < PMC_COUNT(switches); i++) {
        if (strlen(switches[i].name) == name && strncasecmp(word, switches[i].name, name) == 0) {
            *set |= switches[i].level;
            return true;
        }
    }
    return false;
}

static unsigned levels_of(struct modifiers modifiers, unsigned mode)
{
    if (!modifiers.on && !modifiers.off)
        modifiers.on = mode & PMC_RINGS ? mode | PMC_LEVEL_HOST : mode;

    unsigned rings = modifiers.on & PMC_RINGS ?: PMC_RINGS;
    unsigned sides = modifiers.off & PMC_LEVEL_HOST ? PMC_LEVEL_GUEST : PMC_LEVEL_HOST;
    return (rings | (modifiers.on & PMC_SIDES ?: sides)) & ~modifiers.off;
}

void pmc_builder_split(struct pmc_builder *builder, const char *name, unsigned mode)
{
    const char *slash = strrchr(name, '/'), *table = strstr(name, "::");
    const char *event = table ? table + 2 : name;
    const char *next = slash ? slash + 1 : event + strcspn(event, ":");
    char *end = mempcpy(builder->base, name, next - name);
    struct modifiers modifiers = {0};
    /* libpfm4's events have a table, capitals or an underscore; perf's have one of "/.-". */
    bool may_be_mask = !strpbrk(name, "/.-") &&
                       (table || isupper((unsigned char)*name) || memchr(name, '_', next - name));

    while (*next) {
        const char *start = next;
        const char *word = *start == ':' ? start + 1 : start;
        size_t length = strcspn(word, ":");

        next = word + length;
        if (!read_letters(word, length, may_be_mask, &modifiers) &&
            !read_switch(word, length, &modifiers))
            end = mempcpy(end, start, next - start);
    }
    *end = '\0';
    builder->levels = levels_of(modifiers, mode);
}

bool pmc_builder_bad_modifier(const struct pmc_builder *builder, const char *text,
                              struct pmc_error *error)
{
    return pmc_fail(error, PMC_INVALID,
                    strchr(text, 'I') ? "use the group's `idle: exclude` in place of the modifier I"
                                      : "use u (user), k (kernel), h (hypervisor), G (guest) or H "
                                        "(host), as in cycles:u",
                    "%s: cannot count with the modifier \"%s\"", builder->name,
                    *text == ':' ? text + 1 : text);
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
static bool tells_levels_apart(const struct pmc_builder *builder, const struct pmc_pmu *pmu,
                               struct pmc_error *error)
{
    if (pmu->class == PMC_PMU_OTHER && builder->levels != (PMC_RINGS | PMC_SIDES))
        return pmc_fail(error, PMC_UNSUPPORTED,
                        "count it with no modifier, in a group whose mode is all",
                        "%s cannot be narrowed to a mode: the %s PMU does not tell privilege "
                        "levels apart",
                        builder->name, pmu->name);
    if (pmu->class != PMC_PMU_CORE && !(builder->levels & PMC_LEVEL_HOST))
        return pmc_fail(error, PMC_UNSUPPORTED, "count a hardware event, or widen the mode",
                        "%s cannot be narrowed to guests: %s events happen in the host",
                        builder->name, pmu->name);
    return true;
}

/*
 * Where KVM hands the core PMU to its guests, one open event that counts them keeps every guest
 * from starting. So "everything" leaves them out, and a wish for them in particular is refused.
 */
static bool spare_guests(const struct pmc_builder *builder, const struct pmc_pmu *pmu,
                         unsigned *levels, struct pmc_error *error)
{
    if (pmu->class != PMC_PMU_CORE || !(*levels & PMC_LEVEL_GUEST) ||
        !pmc_guests_own_pmu(builder->catalogue))
        return true;
    if (*levels != (PMC_RINGS | PMC_SIDES))
        return pmc_fail(error, PMC_UNSUPPORTED, PMC_HINT_MEDIATED,
                        "%s cannot count guests: KVM gives them the PMU", builder->name);
    *levels &= ~PMC_LEVEL_GUEST;
    return true;
}

static enum pmc_topdown topdown_role(const struct pmc_pmu *pmu, const struct perf_event_attr *attr)
{
    unsigned code = attr->config & 0xffff; /* the event and its unit mask */

    if (!pmu->has_slots || attr->type != pmu->type || code & 0xff)
        return PMC_TOPDOWN_NONE;
    if (code == SLOTS)
        return PMC_TOPDOWN_SLOTS;
    return code >= FIRST_SHARE && code <= LAST_SHARE ? PMC_TOPDOWN_METRIC : PMC_TOPDOWN_NONE;
}

struct pmc_encoding pmc_encoding_slots(const struct pmc_encoding *metric)
{
    struct pmc_encoding slots = {metric->pmu, metric->attr, .topdown = PMC_TOPDOWN_SLOTS};

    slots.attr.config = SLOTS;
    return slots;
}

bool pmc_builder_add(struct pmc_builder *builder, const struct pmc_pmu *pmu,
                     const struct perf_event_attr *attr, struct pmc_error *error)
{
    size_t count = builder->event ? builder->event->count : 0;
    unsigned levels = builder->levels;

    if (!tells_levels_apart(builder, pmu, error) || !spare_guests(builder, pmu, &levels, error))
        return false;

    struct pmc_event *event =
        realloc(builder->event, sizeof *event + (count + 1) * sizeof *event->encodings);
    if (!event)
        return pmc_fail_memory(error);
    if (count == 0)
        *event = (struct pmc_event){.scale = 1};

    struct pmc_encoding *encoding = &event->encodings[event->count++];
    *encoding =
        (struct pmc_encoding){pmu, at_levels(attr, levels), .topdown = topdown_role(pmu, attr)};
    pmc_drivers_describe(encoding);
    builder->event = event;
    return true;
}

void pmc_builder_set_foreign(struct pmc_builder *builder, const char *pmu,
                             const struct perf_event_attr *attr)
{
    builder->foreign_pmu = pmu;
    builder->foreign = at_levels(attr, builder->levels);
}

bool pmc_builder_no_core(const struct pmc_builder *builder, struct pmc_error *error)
{
    return pmc_fail(error, PMC_NO_PMU,
                    "in a virtual machine, turn on the virtual PMU (QEMU: -cpu host,pmu=on) or "
                    "choose an instance type that has one; software events and tracepoints count "
                    "without it",
                    "%s needs hardware counters, and this host has no core PMU", builder->name);
}

bool pmc_builder_forbid(const struct pmc_builder *builder, struct pmc_error *error)
{
    return pmc_fail(error, PMC_FORBIDDEN,
                    "count a static tracepoint by its name, such as sched:sched_switch",
                    "%s is refused: nobody may count kprobes, uprobes, breakpoints, ftrace events "
                    "or tracepoints by number",
                    builder->name);
}
