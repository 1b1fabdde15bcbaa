#include "pmc/series.h"

#include <stdlib.h>
#include <string.h>

struct pmc_labels *pmc_labels_from(const char *const *pairs)
{
    size_t slots = 1, bytes = 0;
    struct pmc_labels *labels;
    const char **slot;
    char *text;

    for (const char *const *pair = pairs; pair[0]; pair += 2) {
        slots += pair[1] ? 2 : 0;
        bytes += pair[1] ? strlen(pair[0]) + strlen(pair[1]) + 2 : 0;
    }
    labels = calloc(1, sizeof *labels + slots * sizeof(char *) + bytes);
    if (!labels)
        return NULL;

    slot = labels->pairs;
    text = (char *)(slot + slots);
    for (; pairs[0]; pairs += 2) {
        for (int i = 0; pairs[1] && i < 2; i++) {
            *slot++ = text;
            text = stpcpy(text, pairs[i]) + 1;
        }
    }
    return labels;
}

void pmc_labels_free(struct pmc_labels *labels)
{
    if (labels)
        free(labels->rendered);
    free(labels);
}
