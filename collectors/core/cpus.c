#include "pmc/cpus.h"

#include <ctype.h>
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

static bool take_number(const char **at, unsigned long *number)
{
    char *end;

    *at += strspn(*at, " ");
    if (!isdigit((unsigned char)**at))
        return false;
    *number = strtoul(*at, &end, 10);
    *at = end + strspn(end, " ");
    return true;
}

bool pmc_cpus_parse(const char *text, struct pmc_cpus *cpus, struct pmc_error *error)
{
    static const char hint[] = "write CPU numbers and rising ranges, as in 0-3,8";
    unsigned long first, last;

    *cpus = (struct pmc_cpus){0};
    for (const char *at = text; take_number(&at, &first); at++) {
        last = first;
        if (*at == '-' && (at++, !take_number(&at, &last)))
            break;
        if (last >= PMC_MAX_CPUS)
            return pmc_fail(error, PMC_INVALID, hint, "\"%.64s\" goes past CPU %d, Linux's last",
                            text, PMC_MAX_CPUS - 1);
        if (first > last)
            return pmc_fail(error, PMC_INVALID, hint, "a range in \"%.64s\" runs backwards", text);
        for (; first <= last; first = (first | 63) + 1)
            cpus->words[first / 64] |= UINT64_MAX >> (63 - PMC_MIN(last - first, 63)) << first % 64;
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
