#include "pmc/suggest.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static bool same(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Edit distance, in which two swapped neighbours are one slip. Gives up once it passes `bound`. */
static unsigned distance(const char *a, size_t rows, const char *b, size_t columns, unsigned bound)
{
    unsigned table[3][PMC_SUGGESTION_SIZE] = {0};

    for (size_t j = 0; j <= columns; j++)
        table[0][j] = j;
    for (size_t i = 1; i <= rows; i++) {
        unsigned *row = table[i % 3], *above = table[(i + 2) % 3], *older = table[(i + 1) % 3];
        unsigned best = i;

        row[0] = i;
        for (size_t j = 1; j <= columns; j++) {
            unsigned cost = PMC_MIN(above[j], row[j - 1]) + 1;

            cost = PMC_MIN(cost, above[j - 1] + !same(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && same(a[i - 1], b[j - 2]) && same(a[i - 2], b[j - 1]))
                cost = PMC_MIN(cost, older[j - 2] + 1);
            row[j] = cost;
            best = PMC_MIN(best, cost);
        }
        if (best > bound)
            return best;
    }
    return table[rows % 3][columns];
}

void pmc_suggestions_offer(struct pmc_suggestions *suggestions, const char *name)
{
    size_t wanted = strlen(suggestions->wanted), length = strlen(name), place = suggestions->count;
    unsigned bound = PMC_MIN(1 + wanted / 4, 4), slips = bound + 1;

    if (wanted >= PMC_SUGGESTION_SIZE || length >= PMC_SUGGESTION_SIZE)
        return;
    if (labs((long)wanted - (long)length) <= bound)
        slips = distance(suggestions->wanted, wanted, name, length, bound);
    if (slips > bound) {
        /* A name that merely contains the wanted one ranks behind every misspelling. */
        if (wanted < 3 || !strcasestr(name, suggestions->wanted))
            return;
        slips = bound + length - wanted;
    }

    for (size_t i = 0; i < suggestions->count; i++)
        if (strcmp(suggestions->names[i].text, name) == 0)
            return;
    while (place > 0 && suggestions->names[place - 1].distance > slips)
        place--;
    if (place == PMC_SUGGESTIONS)
        return;
    suggestions->count = PMC_MIN(suggestions->count + 1, PMC_SUGGESTIONS);
    for (size_t i = suggestions->count - 1; i > place; i--)
        suggestions->names[i] = suggestions->names[i - 1];
    suggestions->names[place].distance = slips;
    memcpy(suggestions->names[place].text, name, length + 1);
}

void pmc_suggestions_hint(const struct pmc_suggestions *suggestions, struct pmc_error *error)
{
    char list[PMC_SUGGESTIONS * (PMC_SUGGESTION_SIZE + 4)], *end = list;

    if (suggestions->count == 0)
        return;
    for (size_t i = 0; i < suggestions->count; i++) {
        if (i > 0)
            end = stpcpy(end, i + 1 < suggestions->count ? ", " : " or ");
        end = stpcpy(end, suggestions->names[i].text);
    }
    pmc_error_hint(error, "did you mean %s?%s%s", list, error->hint[0] ? " Otherwise " : "",
                   error->hint);
}
