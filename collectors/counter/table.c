/* A table's rows, and the scopes that add them up. */
#include <stdlib.h>

#include "pmc/totals.h"

static struct pmc_scope *find_scope(struct pmc_table *table, uint64_t id)
{
    struct pmc_scope **link = &table->scopes;

    while (*link && (*link)->id < id)
        link = &(*link)->next;
    if (*link && (*link)->id == id)
        return *link;

    struct pmc_scope *scope = malloc(sizeof *scope);
    if (!scope)
        return NULL;
    *scope = (struct pmc_scope){.next = *link, .id = id};
    *link = scope;
    return scope;
}

struct pmc_totals *pmc_table_row(struct pmc_table *table, size_t columns, int cpu,
                                 uint64_t scope_id)
{
    struct pmc_scope *scope = find_scope(table, scope_id);
    struct pmc_totals **link = &table->rows, *row;

    if (!scope)
        return NULL;
    for (row = scope->rows; row; row = row->next_in_scope)
        if (row->cpu == cpu)
            return row;

    if (!(row = pmc_totals_new(columns, cpu)))
        return NULL;
    while (*link && (*link)->cpu < cpu)
        link = &(*link)->next;
    row->next = *link;
    *link = row;
    row->next_in_scope = scope->rows;
    scope->rows = row;
    return row;
}

void pmc_table_clear(struct pmc_table *table)
{
    while (table->rows) {
        struct pmc_totals *row = table->rows;

        table->rows = row->next;
        free(row);
    }
    while (table->scopes) {
        struct pmc_scope *scope = table->scopes;

        table->scopes = scope->next;
        pmc_labels_free(scope->labels);
        free(scope);
    }
}
