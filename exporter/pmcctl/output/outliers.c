#include "outliers.h"

#include <math.h>
#include <stdlib.h>

#include "exporter/pmcctl/reading/document.h"
#include "node_range.h"

/* Two nodes that differ do not tell which is the odd one. */
enum { MIN_PEERS = 3 };

static int rising(const void *a, const void *b)
{
    double left = *(const double *)a, right = *(const double *)b;

    if (left == right)
        return 0;
    return left < right ? -1 : 1;
}

double pmc_rows_median(const json_t *rows, const char *key)
{
    double *values = calloc(json_array_size(rows) + 1, sizeof *values), median = 0;
    size_t count = 0, index;
    json_t *row;

    if (!values)
        return 0;
    json_array_foreach(rows, index, row)
        if (json_is_number(json_object_get(row, key)))
            values[count++] = pmc_member_number(row, key);
    qsort(values, count, sizeof *values, rising);
    if (count)
        median = (values[(count - 1) / 2] + values[count / 2]) / 2;
    free(values);
    return median;
}

/* A new object of lists: the rows whose first `count` columns read the same. */
static json_t *group_rows(const json_t *rows, const struct pmc_column *columns, size_t count)
{
    json_t *groups = json_object(), *row;
    size_t index;

    json_array_foreach(rows, index, row) {
        char *text = pmc_table_row_text(row, columns, count);

        json_array_append(pmc_member_list(groups, text), row);
        free(text);
    }
    return groups;
}

/* The rank is the fault's gravity, and then how far off the row is, which is below 1. */
static void mark(json_t *row, const char *fault, double rank)
{
    if (rank <= pmc_member_number(row, "rank"))
        return;
    json_object_set_new(row, "odd", json_string(fault));
    json_object_set_new(row, "rank", json_real(rank));
}

static void compare_peers(const json_t *peers, const struct pmc_comparison *comparison,
                          size_t gravity)
{
    double median = pmc_rows_median(peers, comparison->key);
    double limit = median * comparison->factor + comparison->margin;
    json_t *row;
    size_t index;

    json_array_foreach(peers, index, row) {
        double value = pmc_member_number(row, comparison->key);
        bool is_past = comparison->factor < 1 ? value < limit : value > limit;

        if (json_is_number(json_object_get(row, comparison->key)) && is_past)
            mark(row, comparison->fault,
                 (double)gravity + fabs(value - median) / (1 + fabs(value) + fabs(median)));
    }
}

static void compare_numbers(const json_t *rows, const struct pmc_table_view *view)
{
    json_t *groups = group_rows(rows, view->columns, view->subject_columns), *peers;
    const char *subject;

    json_object_foreach(groups, subject, peers)
        for (size_t i = 0; i < PMC_COUNT(view->comparisons) && view->comparisons[i].key; i++)
            if (json_array_size(peers) >= MIN_PEERS)
                compare_peers(peers, &view->comparisons[i], PMC_COUNT(view->comparisons) - i);
    json_decref(groups);
}

/* A new list of the rows' nodes, each once. */
static json_t *nodes_of(const json_t *rows)
{
    json_t *nodes = json_array(), *last = NULL, *row;
    size_t index;

    json_array_foreach(rows, index, row) {
        if (!json_equal(json_object_get(row, "node"), last))
            json_array_append(nodes, json_object_get(row, "node"));
        last = json_object_get(row, "node");
    }
    return nodes;
}

/* A new list with the first of each group of equal rows, which gains the "node_count" of all. */
static json_t *fold_rows(const json_t *rows, const struct pmc_column *columns)
{
    json_t *groups = group_rows(rows, columns, SIZE_MAX), *folded = json_array(), *equal;
    const char *text;

    json_object_foreach(groups, text, equal) {
        json_t *row = json_array_get(equal, 0), *nodes = nodes_of(equal);

        json_object_set_new(row, "node_count", json_integer(json_array_size(nodes)));
        json_object_set_new(row, "node", pmc_node_range(nodes));
        json_array_append(folded, row);
        json_decref(nodes);
    }
    json_decref(groups);
    return folded;
}

/* Where most nodes agree on something, a row that few of them have stands out. */
static void mark_rare_rows(const json_t *folded, double nodes)
{
    bool most_agree = false;
    json_t *row;
    size_t index;

    json_array_foreach(folded, index, row)
        most_agree |= pmc_member_number(row, "node_count") > nodes / 2;
    json_array_foreach(folded, index, row)
        if (most_agree && pmc_member_number(row, "node_count") < nodes / 2)
            mark(row, "differs", 1 - pmc_member_number(row, "node_count") / nodes);
}

json_t *pmc_rows_compare(json_t *rows, const struct pmc_table_view *view)
{
    json_t *nodes = nodes_of(rows), *folded;

    compare_numbers(rows, view);
    folded = fold_rows(rows, view->columns);
    if (!view->comparisons[0].key)
        mark_rare_rows(folded, json_array_size(nodes));
    pmc_table_sort(folded, NULL, "rank");
    json_decref(nodes);
    json_decref(rows);
    return folded;
}
