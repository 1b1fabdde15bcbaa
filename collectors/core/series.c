#include "pmc/series.h"

#include <stdlib.h>
#include <string.h>

struct pmc_labels *pmc_labels_from(const char *const *pairs)
{
    size_t slots = 1, bytes = 0, room;
    struct pmc_labels *labels;
    const char **slot;
    char *text;

    for (const char *const *pair = pairs; pair[0]; pair += 2) {
        slots += pair[1] ? 2 : 0;
        bytes += pair[1] ? strlen(pair[0]) + strlen(pair[1]) + 2 : 0;
    }
    /* Enough for the same text with a little punctuation, and keeping the pairs aligned. */
    room = (bytes + slots + sizeof(char *)) / sizeof(char *) * sizeof(char *);
    labels = calloc(1, sizeof *labels + room + slots * sizeof(char *) + bytes);
    if (!labels)
        return NULL;

    labels->room_size = room;
    slot = labels->pairs = (const char **)(labels->room + room);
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
    if (labels && labels->rendered != labels->room)
        free(labels->rendered);
    free(labels);
}
