/* From a document to the rows of a view, and their order. */
#include "exporter/pmcctl/reading/document.h"
#include "pmc/text.h"
#include "views.h"

static void add_row(json_t *rows, const struct pmc_table_view *view, json_t *item, json_t *outer,
                    const char *node)
{
    json_t *kept = view->keeps ? json_object_get(item, view->keeps) : item, *row;

    if (!json_is_object(item) || !kept || json_is_false(kept))
        return;
    row = json_copy(item);
    json_object_set(row, "outer", outer);
    if (node)
        json_object_set_new(row, "node", pmc_json_text(node));
    if (view->derive)
        view->derive(row);
    json_array_append_new(rows, row);
}

void pmc_view_add_rows(json_t *rows, const struct pmc_table_view *view, json_t *document,
                       const char *node)
{
    json_t *list, *item, *inner;
    size_t i, k;

    if (!view->list) {
        add_row(rows, view, document, NULL, node);
        return;
    }
    list =
        view->gather ? view->gather(document) : json_incref(json_object_get(document, view->list));
    json_array_foreach(list, i, item) {
        if (!view->inner)
            add_row(rows, view, item, document, node);
        else
            json_array_foreach(json_object_get(item, view->inner), k, inner)
                add_row(rows, view, inner, item, node);
    }
    json_decref(list);
}

static bool sort_by_subject(json_t *rows, const struct pmc_table_view *view, const char *wanted)
{
    bool found = false;
    size_t index;
    json_t *row;

    json_array_foreach(rows, index, row) {
        const char *subject = pmc_member_text(row, "event") ?: pmc_member_text(row, "metric");

        if (view->inner)
            subject = pmc_member_text(json_object_get(row, "outer"), "event");
        if (subject && !strcasecmp(subject, wanted)) {
            json_object_set(row, "chosen", json_object_get(row, "value"));
            found = true;
        }
    }
    pmc_table_sort(rows, NULL, "chosen");
    return found;
}

bool pmc_view_sort(json_t *rows, const struct pmc_table_view *view, const char *wanted)
{
    for (const struct pmc_column *column = view->columns; column->heading; column++)
        if (!strcasecmp(column->heading, wanted) || !strcasecmp(column->key, wanted)) {
            /* A metric's value may be shown as text. */
            pmc_table_sort(rows, NULL, strcmp(column->key, "shown") ? column->key : "value");
            return json_array_size(rows) > 0;
        }
    return sort_by_subject(rows, view, wanted);
}
