/*
 * The text of each record that belongs in the state file, and which of them have changed. It lets
 * another thread write the file without a look at the live objects.
 */
#pragma once

#include <jansson.h>
#include <stdbool.h>

struct pmc_image {
    struct pmc_image_row *rows;    /* by key, oldest first */
    struct pmc_image_row *changed; /* since the last write */
};

/*
 * Takes the record; JSON's null removes the key. False if that is NULL or memory ran out. Between
 * two writes a key may be set as `proposed` once, and last.
 */
bool pmc_image_set(struct pmc_image *image, const char *key, json_t *record, bool proposed);
/* After a write. If it failed, what was only proposed is undone. */
void pmc_image_end_write(struct pmc_image *image, bool saved);
void pmc_image_clear(struct pmc_image *image);

/* The whole snapshot, as one line. */
void pmc_image_print(const struct pmc_image *image, FILE *out);
/* The changes, as one line: an object of keys to records. */
void pmc_image_print_changes(const struct pmc_image *image, FILE *out);
