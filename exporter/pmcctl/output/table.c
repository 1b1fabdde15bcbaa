#include "table.h"

#include <libsmartcols/libsmartcols.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "pmc/duration.h"
#include "terminal.h"

enum { BRIEF_LENGTH = 72, STEP_SIZE = 32, HEADING_LINES = 2 };

static json_t *member(const json_t *row, const char *key)
{
    json_t *value = json_object_get(row, key);
    const char *dot = strchr(key, '.');
    char first[STEP_SIZE];

    if (value || !dot)
        return value;
    snprintf(first, sizeof first, "%.*s", (int)(dot - key), key);
    return member(json_object_get(row, first), dot + 1);
}

static json_t *cell_value(const json_t *row, const struct pmc_column *column)
{
    if (!column->key)
        return NULL;
    return member(column->within ? json_object_get(row, column->within) : row, column->key);
}

static void put_grouped(FILE *out, const char *digits)
{
    size_t whole = strcspn(digits, ".");

    for (size_t i = 0; digits[i]; i++) {
        if (i && i < whole && (whole - i) % 3 == 0 && digits[i - 1] != '-')
            fputc(',', out);
        fputc(digits[i], out);
    }
}

const char *pmc_unit_symbol(const char *unit)
{
    static const struct {
        const char *unit, *symbol;
    } units[] = {{"flops/s", "FLOP/s"}, {"bytes/s", "B/s"}, {"Hz", "Hz"}};

    for (size_t i = 0; unit && i < PMC_COUNT(units); i++)
        if (!strcmp(unit, units[i].unit))
            return units[i].symbol;
    return NULL;
}

/* Three digits and a prefix. `symbol` may be NULL. */
json_t *pmc_quantity(double value, const char *symbol)
{
    static const char *const prefixes[] = {"", "k", "M", "G", "T", "P", "E"};
    size_t power = 0;
    int decimals = 2;

    for (; value >= 999.5 && power + 1 < PMC_COUNT(prefixes); power++)
        value /= 1000;
    if (value == 0 || value >= 99.95)
        decimals = 0;
    else if (value >= 9.995)
        decimals = 1;
    return json_sprintf("%.*f%s%s%s", decimals, value, symbol ? " " : "", prefixes[power],
                        symbol ?: "");
}

static void put_rate(FILE *out, double rate, const char *symbol)
{
    json_t *text = pmc_quantity(rate, symbol);

    fputs(json_string_value(text) ?: "", out);
    json_decref(text);
}

/* To the second, unless that would make it nothing. */
static void put_duration(FILE *out, double seconds)
{
    int64_t step = seconds < 1 ? PMC_MILLISECOND : PMC_SECOND;

    fputs(PMC_DURATION(llround(seconds * PMC_SECOND / step) * step), out);
}

static void put_number(FILE *out, const json_t *value, const struct pmc_column *column)
{
    double number = json_number_value(value), seconds = fmin(fmax(number, 0), INT32_MAX * 2.0);
    char text[400]; /* the largest double has 309 digits */
    time_t whole = seconds;

    if (json_is_integer(value))
        snprintf(text, sizeof text, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
    else
        snprintf(text, sizeof text, "%.*f", number == floor(number) ? 0 : 3, number);

    switch (column->format) {
    case PMC_CELL_NUMBER:
        put_grouped(out, text);
        break;
    case PMC_CELL_RATIO:
        fprintf(out, "%.2f", number);
        break;
    case PMC_CELL_RATE:
        put_rate(out, number, column->unit);
        break;
    case PMC_CELL_PERCENT:
        fprintf(out, "%.1f%%", 100 * number);
        break;
    case PMC_CELL_DURATION:
        put_duration(out, seconds);
        break;
    case PMC_CELL_TIME:
        strftime(text, sizeof text, "%T", localtime_r(&whole, &(struct tm){0}));
        fprintf(out, "%s.%03d", text, (int)(1000 * (seconds - whole)));
        break;
    default:
        fputs(text, out);
    }
}

static void put_value(FILE *out, json_t *value, const struct pmc_column *column)
{
    const char *key, *separator = "";
    json_t *item;
    size_t index;

    if (json_is_string(value))
        fputs(json_string_value(value), out);
    else if (json_is_boolean(value))
        fputs(json_is_true(value) ? "yes" : "no", out);
    else if (json_is_number(value))
        put_number(out, value, column);
    json_array_foreach(value, index, item) {
        if (index)
            fputs(json_is_array(item) || json_is_object(item) ? " | " : ",", out);
        put_value(out, item, column);
    }
    json_object_foreach(value, key, item) {
        if (json_is_array(item) && !json_array_size(item))
            continue;
        fprintf(out, "%s%s=", separator, key);
        put_value(out, item, &(struct pmc_column){.format = PMC_CELL_TEXT});
        separator = " ";
    }
}

/* A new string, or NULL if the row has nothing in this column. */
static char *cell_text(const json_t *row, const struct pmc_column *column)
{
    char *text = NULL;
    size_t length, cut = BRIEF_LENGTH - strlen("...");
    FILE *out = open_memstream(&text, &length);

    if (!out)
        return NULL;
    put_value(out, cell_value(row, column), column);
    if (fclose(out) || !length) {
        free(text);
        return NULL;
    }
    if (column->format == PMC_CELL_BRIEF && length > BRIEF_LENGTH) {
        while (cut && (text[cut] & 0xc0) == 0x80) /* not in the middle of a character */
            cut--;
        memcpy(text + cut, "...", sizeof "...");
    }
    return text;
}

/* Escaped by us, since libsmartcols would let the marks that reverse a line through. */
static void set_cell(struct libscols_line *line, size_t index, const char *text)
{
    char *escaped = NULL;
    size_t length;
    FILE *out = open_memstream(&escaped, &length);

    if (!out)
        return;
    pmc_print_text(out, text);
    if (fclose(out) || scols_line_refer_data(line, index, escaped))
        free(escaped);
}

/* Its first two lines are the upper and the lower headings. A column is hidden until it is used. */
static void fill(struct libscols_table *table, const struct pmc_column *columns, const json_t *rows)
{
    struct libscols_line *upper, *lower, *line;
    size_t index;
    json_t *row;

    for (size_t i = 0; columns[i].heading; i++)
        scols_table_new_column(table, "", 0, SCOLS_FL_HIDDEN);
    upper = scols_table_new_line(table, NULL);
    lower = scols_table_new_line(table, NULL);
    json_array_foreach(rows, index, row) {
        line = scols_table_new_line(table, NULL);
        for (size_t i = 0; line && columns[i].heading; i++) {
            struct libscols_column *column = scols_table_get_column(table, i);
            enum pmc_cell_format format = columns[i].format;
            char *text = format == PMC_CELL_BELOW ? NULL : cell_text(row, &columns[i]);

            if (text && column && scols_column_is_hidden(column)) {
                scols_column_set_flags(column, format >= PMC_CELL_NUMBER ? SCOLS_FL_RIGHT : 0);
                set_cell(upper, i, columns[i].above ?: "");
                set_cell(lower, i, columns[i].heading);
            }
            set_cell(line, i, text ?: "-");
            free(text);
        }
    }
}

/* Rows that follow each other with the same hint have it once, under the last. */
static bool shares_hint(const struct pmc_column *column, const json_t *row, const json_t *next)
{
    return !strcmp(column->heading, "hint") &&
           json_equal(cell_value(row, column), cell_value(next, column));
}

static void print_below(FILE *out, const struct pmc_column *column, const json_t *row,
                        const json_t *next)
{
    for (; column->heading; column++) {
        char *text = column->format == PMC_CELL_BELOW ? cell_text(row, column) : NULL;

        if (text && !shares_hint(column, row, next)) {
            fprintf(out, "    %s: ", column->heading);
            pmc_print_text(out, text);
            fputc('\n', out);
        }
        free(text);
    }
}

void pmc_table_print(FILE *out, const struct pmc_column *columns, const json_t *rows)
{
    struct libscols_table *table = json_array_size(rows) ? scols_new_table() : NULL;
    char *text = NULL, *rest;

    if (!table)
        return;
    scols_table_enable_noheadings(table, true);
    scols_table_enable_noencoding(table, true);
    scols_table_set_termforce(table, SCOLS_TERMFORCE_NEVER);
    scols_table_set_column_separator(table, "  ");
    fill(table, columns, rows);
    scols_print_table_to_string(table, &text);
    rest = text;
    for (long row = -HEADING_LINES; rest; row++) {
        const char *line = strsep(&rest, "\n");
        int length = strlen(line);

        while (length && line[length - 1] == ' ')
            length--;
        if (length)
            fprintf(out, "%.*s\n", length, line);
        if (row >= 0)
            print_below(out, columns, json_array_get(rows, row), json_array_get(rows, row + 1));
    }
    free(text);
    scols_unref_table(table);
}

char *pmc_table_row_text(const json_t *row, const struct pmc_column *columns, size_t count)
{
    char *text = NULL;
    size_t length;
    FILE *out = open_memstream(&text, &length);

    if (!out)
        return NULL;
    for (size_t i = 0; i < count && columns[i].heading; i++) {
        put_value(out, cell_value(row, &columns[i]), &columns[i]);
        fputc('\n', out);
    }
    fclose(out);
    return text;
}

struct sorted_row {
    json_t *row;
    const json_t *value;
    size_t index;
};

static double sort_number(const json_t *value)
{
    return value ? json_number_value(value) + json_is_true(value) : -INFINITY;
}

static int compare_rows(const void *a, const void *b)
{
    const struct sorted_row *left = a, *right = b;

    if (sort_number(left->value) != sort_number(right->value))
        return sort_number(left->value) > sort_number(right->value) ? -1 : 1;
    if (json_is_string(left->value) && json_is_string(right->value) &&
        !json_equal(left->value, right->value))
        return strverscmp(json_string_value(left->value), json_string_value(right->value));
    return left->index < right->index ? -1 : 1;
}

void pmc_table_sort(json_t *rows, const char *within, const char *key)
{
    const struct pmc_column column = {.key = key, .within = within};
    size_t count = json_array_size(rows);
    struct sorted_row *items = calloc(count + 1, sizeof *items);

    if (!items)
        return;
    for (size_t i = 0; i < count; i++) {
        json_t *row = json_incref(json_array_get(rows, i));

        items[i] = (struct sorted_row){row, cell_value(row, &column), i};
    }
    qsort(items, count, sizeof *items, compare_rows);
    for (size_t i = 0; i < count; i++)
        json_array_set_new(rows, i, items[i].row);
    free(items);
}
