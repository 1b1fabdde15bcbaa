#include "pmc/cpus.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "pmc/file.h"
#include "pmc/text.h"

enum { LONGEST_LIST = PMC_MAX_CPUS * 5 };

int pmc_cpus_next(const struct pmc_cpus *cpus, int from)
{
    for (; from < PMC_MAX_CPUS; from = (from | 63) + 1) {
        uint64_t rest = cpus->words[from / 64] >> (from % 64);

        if (rest)
            return from + __builtin_ctzll(rest);
    }
    return -1;
}

size_t pmc_cpus_count(const struct pmc_cpus *cpus)
{
    size_t count = 0;

    for (size_t i = 0; i < PMC_COUNT(cpus->words); i++)
        count += __builtin_popcountll(cpus->words[i]);
    return count;
}

void pmc_cpus_unite(struct pmc_cpus *cpus, const struct pmc_cpus *other)
{
    for (size_t i = 0; i < PMC_COUNT(cpus->words); i++)
        cpus->words[i] |= other->words[i];
}

void pmc_cpus_intersect(struct pmc_cpus *cpus, const struct pmc_cpus *other)
{
    for (size_t i = 0; i < PMC_COUNT(cpus->words); i++)
        cpus->words[i] &= other->words[i];
}

void pmc_cpus_subtract(struct pmc_cpus *cpus, const struct pmc_cpus *other)
{
    for (size_t i = 0; i < PMC_COUNT(cpus->words); i++)
        cpus->words[i] &= ~other->words[i];
}

/* What the kernel's lists call N. */
static unsigned long last_cpu(void)
{
    struct pmc_cpus present;
    int last = 0;

    pmc_cpus_read(&present, "/sys/devices/system/cpu/present");
    pmc_cpus_foreach(cpu, &present)
        last = cpu;
    return last;
}

/* `highest` is last_cpu(), or ULONG_MAX until that is first needed. */
static unsigned long last_cpu_once(unsigned long *highest)
{
    if (*highest == ULONG_MAX)
        *highest = last_cpu();
    return *highest;
}

static bool take_character(const char **at, char wanted)
{
    if (**at != wanted)
        return false;
    ++*at;
    return true;
}

static bool take_number(const char **at, unsigned long *highest, unsigned long *number)
{
    char *end;

    *at += strspn(*at, " ");
    if (take_character(at, 'N')) {
        *number = last_cpu_once(highest);
    } else if (isdigit((unsigned char)**at)) {
        *number = strtoul(*at, &end, 10);
        *at = end;
    } else {
        return false;
    }
    *at += strspn(*at, " ");
    return true;
}

/* Of the CPUs from `first` to `last`, the first `used` in every `step`. */
struct cpu_range {
    unsigned long first, last, used, step;
};

/* "4", "0-7" or "all"; then the kernel's ":used/step", or node_exporter's ":step". */
static bool take_range(const char **at, unsigned long *highest, struct cpu_range *range)
{
    *range = (struct cpu_range){.used = 1, .step = 1};
    *at += strspn(*at, " ");
    if (strncasecmp(*at, "all", 3) == 0) {
        *at += 3 + strspn(*at + 3, " ");
        range->last = last_cpu_once(highest);
    } else {
        if (!take_number(at, highest, &range->first))
            return false;
        range->last = range->first;
        if (!take_character(at, '-'))
            return true;
        if (!take_number(at, highest, &range->last))
            return false;
    }
    if (!take_character(at, ':'))
        return true;
    if (!take_number(at, highest, &range->step))
        return false;
    if (take_character(at, '/')) {
        range->used = range->step;
        if (!take_number(at, highest, &range->step))
            return false;
    }
    return range->used > 0 && range->used <= range->step;
}

/* A word at a time. */
static void add_all_between(struct pmc_cpus *cpus, unsigned long first, unsigned long last)
{
    for (unsigned long cpu = first; cpu <= last; cpu = (cpu | 63) + 1) {
        uint64_t ones = UINT64_MAX >> (63 - PMC_MIN(last - cpu, 63));

        cpus->words[cpu / 64] |= ones << cpu % 64;
    }
}

static void add_range(struct pmc_cpus *cpus, const struct cpu_range *range)
{
    if (range->used == range->step) {
        add_all_between(cpus, range->first, range->last);
        return;
    }
    for (unsigned long cpu = range->first; cpu <= range->last; cpu++)
        if ((cpu - range->first) % range->step < range->used)
            pmc_cpus_add(cpus, (int)cpu);
}

bool pmc_cpus_parse(const char *text, struct pmc_cpus *cpus, struct pmc_error *error)
{
    static const char hint[] =
        "write CPU numbers and rising ranges, as in 0-3,8; 0-7:2 is every second CPU";
    unsigned long highest = ULONG_MAX;
    struct cpu_range range;

    *cpus = (struct pmc_cpus){0};
    for (const char *at = text; take_range(&at, &highest, &range); at++) {
        if (range.last >= PMC_MAX_CPUS)
            return pmc_fail(error, PMC_INVALID, hint, "\"%.64s\" goes past CPU %d, Linux's last",
                            text, PMC_MAX_CPUS - 1);
        if (range.first > range.last)
            return pmc_fail(error, PMC_INVALID, hint, "a range in \"%.64s\" runs backwards", text);
        add_range(cpus, &range);
        if (*at == '\0')
            return true;
        if (*at != ',')
            break;
    }
    return pmc_fail(error, PMC_INVALID, hint, "\"%.64s\" is not a CPU list", text);
}

bool pmc_cpus_read(struct pmc_cpus *cpus, const char *format, ...)
{
    struct pmc_error ignored;
    va_list arguments;
    char text[4096];
    bool done;

    va_start(arguments, format);
    done = pmc_read_text_va(text, sizeof text, format, arguments) &&
           pmc_cpus_parse(text, cpus, &ignored);
    va_end(arguments);
    if (!done)
        *cpus = (struct pmc_cpus){0};
    return done;
}

json_t *pmc_cpus_json(const struct pmc_cpus *cpus)
{
    char text[LONGEST_LIST], *at = text;

    pmc_cpus_foreach(cpu, cpus) {
        bool continues = cpu > 0 && pmc_cpus_has(cpus, cpu - 1);

        if (continues && pmc_cpus_next(cpus, cpu + 1) == cpu + 1)
            continue;
        if (at > text)
            *at++ = continues ? '-' : ',';
        at = pmc_put_decimal(at, cpu);
    }
    return json_stringn(at > text ? text : "", at - text);
}
