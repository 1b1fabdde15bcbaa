#include "show.h"

#include <string.h>

#include "exporter/pmcctl/output/outliers.h"

/* The tables so far. */
struct shown_tables {
    FILE *out;
    const struct pmc_fleet *fleet;
    const char *sort; /* the user's choice, or NULL */
    bool any_shown;
};

json_t *pmc_fleet_rows(const struct pmc_fleet *fleet, const struct pmc_table_view *view)
{
    json_t *rows = json_array();

    for (size_t i = 0; i < fleet->count; i++) {
        struct pmc_http_call *call = &fleet->calls[i];
        size_t before = json_array_size(rows);

        if (!call->failed)
            pmc_view_add_rows(rows, view, call->document,
                              fleet->is_many ? fleet->servers[i].name : NULL);
        call->shown |= json_array_size(rows) > before;
    }
    return rows;
}

/* Takes the rows. */
static void print_rows(struct shown_tables *output, const struct pmc_table_view *view, json_t *rows)
{
    struct pmc_column columns[2 + PMC_VIEW_COLUMNS] = {TEXT("NODE", "node"), TEXT("ODD", "odd")};

    memcpy(columns + 2, view->columns, sizeof view->columns);
    if (output->fleet->is_many)
        rows = pmc_rows_compare(rows, view);
    if (output->sort)
        pmc_view_sort(rows, view, output->sort);
    if (json_array_size(rows) && output->any_shown)
        fputc('\n', output->out);
    output->any_shown |= json_array_size(rows) > 0;
    pmc_table_print(output->out, columns, rows);
    json_decref(rows);
}

/* Every node gets a result: here are those that failed or had nothing to show. */
static void print_other_nodes(struct shown_tables *output)
{
    static const struct pmc_table_view view = {.columns = {TEXT("RESULT", "result")}};
    const struct pmc_fleet *fleet = output->fleet;
    json_t *rows = json_array();

    for (size_t i = 0; i < fleet->count; i++)
        if (!fleet->calls[i].shown)
            json_array_append_new(rows,
                                  json_pack("{ss ss}", "node", fleet->servers[i].name, "result",
                                            fleet->calls[i].failed ? "failed" : "ok"));
    print_rows(output, &view, rows);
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

/* Each view is one table for the whole fleet, so that its nodes can be compared. */
static void print_tables(struct shown_tables *output, const struct pmc_table_view *const *views)
{
    const struct pmc_fleet *fleet = output->fleet;

    for (size_t i = 0; views && views[i]; i++)
        print_rows(output, views[i], pmc_fleet_rows(fleet, views[i]));
    fflush(output->out);
    if (fleet->is_many)
        print_other_nodes(output);
    else if (views && views[0] && views[0]->list && !fleet->calls->failed)
        print_remainder(fleet->calls->document, views[0], output->any_shown);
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

int pmc_show(FILE *out, const struct pmc_invocation *invocation, const struct pmc_fleet *fleet,
             const struct pmc_table_view *const *views)
{
    struct shown_tables output = {out, fleet, .sort = pmc_setting_text(invocation, "sort")};

    if (pmc_setting(invocation, "json"))
        print_documents(out, fleet);
    else
        print_tables(&output, views);
    return pmc_fleet_print_failures(fleet);
}

int pmc_show_document(FILE *out, const struct pmc_invocation *invocation, struct pmc_fleet *fleet,
                      json_t *document, const struct pmc_table_view *const *views)
{
    pmc_http_call_clear(fleet->calls);
    fleet->calls->document = document;
    return pmc_show(out, invocation, fleet, views);
}
