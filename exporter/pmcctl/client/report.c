#include "report.h"

#include <string.h>

#include "pmc/text.h"

static void add_row(json_t *rows, const struct pmc_table_view *view, json_t *item, json_t *parent,
                    const char *node)
{
    json_t *kept = view->keeps ? json_object_get(item, view->keeps) : item, *row;

    if (!json_is_object(item) || !kept || json_is_false(kept))
        return;
    row = json_copy(item);
    json_object_set(row, "parent", parent);
    if (view->derive)
        view->derive(row);
    if (node)
        json_object_set_new(row, "node", pmc_json_text(node));
    json_array_append_new(rows, row);
}

static void add_rows(json_t *rows, const struct pmc_table_view *view, json_t *document,
                     const char *node)
{
    json_t *list = view->list ? json_object_get(document, view->list) : NULL, *item, *inner;
    size_t i, k;

    if (!view->list)
        add_row(rows, view, document, NULL, node);
    json_array_foreach(list, i, item) {
        if (!view->inner)
            add_row(rows, view, item, document, node);
        else
            json_array_foreach(json_object_get(item, view->inner), k, inner)
                add_row(rows, view, inner, item, node);
    }
}

/* One table for the whole fleet, so that its nodes can be compared. Notes who is in it. */
static void print_view(FILE *out, const struct pmc_fleet *fleet, const struct pmc_table_view *view,
                       bool *any_shown)
{
    struct pmc_column columns[1 + PMC_VIEW_COLUMNS] = {{.heading = "NODE", .key = "node"}};
    json_t *rows = json_array();

    memcpy(columns + 1, view->columns, sizeof view->columns);
    for (size_t i = 0; i < fleet->count; i++) {
        const char *node = fleet->servers[i].name;
        size_t before = json_array_size(rows);

        if (!fleet->calls[i].failed)
            add_rows(rows, view, fleet->calls[i].document, fleet->is_many ? node : NULL);
        fleet->calls[i].shown |= json_array_size(rows) > before;
    }
    if (json_array_size(rows) && *any_shown)
        fputc('\n', out);
    *any_shown |= json_array_size(rows) > 0;
    pmc_table_print(out, columns, rows);
    json_decref(rows);
}

/* Every node gets a result: here are those that failed or had nothing to show. */
static void print_other_nodes(FILE *out, const struct pmc_fleet *fleet, bool any_shown)
{
    static const struct pmc_column columns[] = {
        {.heading = "NODE", .key = "node"}, {.heading = "RESULT", .key = "result"}, {0}};
    json_t *rows = json_array();

    for (size_t i = 0; i < fleet->count; i++)
        if (!fleet->calls[i].shown)
            json_array_append_new(rows,
                                  json_pack("{ss ss}", "node", fleet->servers[i].name, "result",
                                            fleet->calls[i].failed ? "failed" : "ok"));
    if (json_array_size(rows) && any_shown)
        fputc('\n', out);
    pmc_table_print(out, columns, rows);
    json_decref(rows);
}

/* Says what an empty or partial list would leave the user to guess. */
static void print_remainder(const json_t *document, const struct pmc_table_view *view,
                            bool any_shown)
{
    json_int_t total = json_integer_value(json_object_get(document, "total"));
    json_int_t end = json_integer_value(json_object_get(document, "offset")) +
                     json_array_size(json_object_get(document, view->list));

    if (!any_shown)
        fputs("pmcctl: the list is empty\n", stderr);
    else if (end < total)
        fprintf(stderr, "pmcctl: %lld more; narrow the pattern, or go on with --offset %lld\n",
                total - end, end);
}

static void print_tables(FILE *out, const struct pmc_fleet *fleet,
                         const struct pmc_table_view *const *views)
{
    bool any_shown = false;

    for (size_t i = 0; views && views[i]; i++)
        print_view(out, fleet, views[i], &any_shown);
    fflush(out);
    if (fleet->is_many)
        print_other_nodes(out, fleet, any_shown);
    else if (views && views[0] && views[0]->list && !fleet->calls->failed)
        print_remainder(fleet->calls->document, views[0], any_shown);
}

static void print_documents(FILE *out, const struct pmc_fleet *fleet)
{
    json_t *nodes, *all;

    if (!fleet->is_many) {
        const json_t *answer =
            fleet->calls->failed ? fleet->calls->problem : fleet->calls->document;

        if (answer)
            pmc_print_json(out, answer, JSON_INDENT(2));
        return;
    }
    nodes = json_array();
    for (size_t i = 0; i < fleet->count; i++) {
        const struct pmc_http_call *call = &fleet->calls[i];

        json_array_append_new(nodes, json_pack("{ss sb sO* sO*}", "node", fleet->servers[i].name,
                                               "ok", !call->failed, "result", call->document,
                                               "problem", call->problem));
    }
    all = json_pack("{so}", "nodes", nodes);
    pmc_print_json(out, all, JSON_INDENT(2));
    json_decref(all);
}

int pmc_report(FILE *out, const struct pmc_invocation *invocation, const struct pmc_fleet *fleet,
               const struct pmc_table_view *const *views)
{
    if (pmc_setting(invocation, "json"))
        print_documents(out, fleet);
    else
        print_tables(out, fleet, views);
    return pmc_fleet_print_failures(fleet);
}

int pmc_report_document(FILE *out, const struct pmc_invocation *invocation, struct pmc_fleet *fleet,
                        json_t *document, const struct pmc_table_view *const *views)
{
    pmc_http_call_clear(fleet->calls);
    fleet->calls->document = document;
    return pmc_report(out, invocation, fleet, views);
}
