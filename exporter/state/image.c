#include "image.h"

#include <stdlib.h>
#include <string.h>

#include "snapshot.h"

struct pmc_image_row {
    UT_hash_handle hh;
    char *text;   /* NULL for a removal that is not yet written */
    char *before; /* while `proposed` */
    bool proposed, changed;
    struct pmc_image_row *next_changed;
    char key[];
};

static struct pmc_image_row *add_row(struct pmc_image *image, const char *key)
{
    size_t length = strlen(key);
    struct pmc_image_row *row = calloc(1, sizeof *row + length + 1);

    if (!row)
        return NULL;
    memcpy(row->key, key, length + 1);
    HASH_ADD(hh, image->rows, key, length, row);
    if (row->hh.tbl)
        return row;
    free(row);
    return NULL;
}

/* `text` is NULL for a removal, and `row` for a key that the image lacks. */
static bool holds(const struct pmc_image_row *row, const char *text)
{
    const char *held = row ? row->text : NULL;

    if (held && text)
        return strcmp(held, text) == 0;
    return held == text;
}

bool pmc_image_set(struct pmc_image *image, const char *key, json_t *record, bool proposed)
{
    bool removal = json_is_null(record);
    char *text = removal ? NULL : json_dumps(record, JSON_COMPACT | JSON_ENCODE_ANY);
    struct pmc_image_row *row;

    json_decref(record);
    if (!text && !removal)
        return false;
    HASH_FIND_STR(image->rows, key, row);
    if (holds(row, text)) {
        free(text);
        return true;
    }
    if (!row)
        row = add_row(image, key);
    if (!row) {
        free(text);
        return false;
    }

    row->proposed = proposed;
    if (proposed)
        row->before = row->text;
    else
        free(row->text);
    row->text = text;
    if (!row->changed) {
        row->changed = true;
        row->next_changed = image->changed;
        image->changed = row;
    }
    return true;
}

void pmc_image_end_write(struct pmc_image *image, bool saved)
{
    for (struct pmc_image_row *row; (row = image->changed);) {
        if (row->proposed && !saved) {
            free(row->text);
            row->text = row->before;
        } else {
            free(row->before);
        }
        row->before = NULL;
        row->proposed = row->changed = false;
        image->changed = row->next_changed;
        if (!row->text) {
            // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the table has this member
            HASH_DEL(image->rows, row);
            free(row);
        }
    }
}

void pmc_image_clear(struct pmc_image *image)
{
    struct pmc_image_row *row = image->rows, *next;

    HASH_CLEAR(hh, image->rows);
    for (; row; row = next) {
        next = row->hh.next;
        free(row->text);
        free(row->before);
        free(row);
    }
    image->changed = NULL;
}

static void print_list(const struct pmc_image *image, bool grants, FILE *out)
{
    const char *separator = "";

    for (const struct pmc_image_row *row = image->rows; row; row = row->hh.next) {
        bool is_grant = strncmp(row->key, PMC_GRANTS "/", strlen(PMC_GRANTS "/")) == 0;
        bool is_object = !is_grant && strchr(row->key, '/');

        if (row->text && (grants ? is_grant : is_object)) {
            fprintf(out, "%s%s", separator, row->text);
            separator = ",";
        }
    }
}

void pmc_image_print(const struct pmc_image *image, FILE *out)
{
    fprintf(out, "{\"version\":%d,", PMC_STATE_VERSION);
    for (const struct pmc_image_row *row = image->rows; row; row = row->hh.next)
        if (row->text && !strchr(row->key, '/'))
            fprintf(out, "\"%s\":%s,", row->key, row->text);
    fputs("\"grants\":[", out);
    print_list(image, true, out);
    fputs("],\"objects\":[", out);
    print_list(image, false, out);
    fputs("]}\n", out);
}

void pmc_image_print_changes(const struct pmc_image *image, FILE *out)
{
    fputc('{', out);
    for (const struct pmc_image_row *row = image->changed; row; row = row->next_changed)
        fprintf(out, "\"%s\":%s%s", row->key, row->text ? row->text : "null",
                row->next_changed ? "," : "");
    fputs("}\n", out);
}
