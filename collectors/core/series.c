#include "pmc/series.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

struct pmc_labels *pmc_labels_from(const char *const *pairs)
{
    size_t slots = 1, bytes = 0, room;
    struct pmc_labels *labels;
    const char **slot;
    char *text;

    for (const char *const *pair = pairs; pair[0]; pair += 2) {
        if (!pair[1])
            continue;
        slots += 2;
        bytes += strlen(pair[0]) + 1 + strlen(pair[1]) + 1;
    }
    /* Enough for the same text with any format's punctuation, and keeping the pairs aligned. */
    room = (bytes + 2 * slots + sizeof(char *)) / sizeof(char *) * sizeof(char *);
    labels = calloc(1, sizeof *labels + room + slots * sizeof(char *) + bytes);
    if (!labels)
        return NULL;

    labels->room_size = room;
    labels->pairs = (const char **)(labels->room + room);
    slot = labels->pairs;
    text = (char *)(slot + slots);
    for (; pairs[0]; pairs += 2) {
        if (!pairs[1])
            continue;
        for (int i = 0; i < 2; i++) {
            *slot++ = text;
            text = stpcpy(text, pairs[i]) + 1;
        }
    }
    return labels;
}

void pmc_labels_free(struct pmc_labels *labels)
{
    if (!labels)
        return;
    while (labels->renderings) {
        struct pmc_rendering *first = labels->renderings;

        labels->renderings = first->next;
        free(first);
    }
    free(labels);
}

void pmc_native_histogram_add(struct pmc_native_histogram *histogram, double value)
{
    /* A bucket includes its upper bound. */
    double bucket = ceil((log2(value) - PMC_NATIVE_LOWEST) * (1 << PMC_NATIVE_SCHEMA)) - 1;

    histogram->sum += value;
    if (bucket >= 0)
        histogram->counts[(size_t)PMC_MIN(bucket, PMC_NATIVE_BUCKETS - 1)]++;
    else
        histogram->zeros++;
}
