#include "table.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "pmc/duration.h"
#include "terminal.h"

enum { GAP = 2, BRIEF_LENGTH = 72 };

static json_t *member(const json_t *row, const char *key)
{
    json_t *value = json_object_get(row, key);
    const char *dot = strchr(key, '.');

    return value || !dot ? value : member(json_object_getn(row, key, dot - key), dot + 1);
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

static void put_rate(FILE *out, double rate)
{
    const char *prefix = " kMGTPE";

    for (; rate >= 999.5 && prefix[1]; prefix++)
        rate /= 1000;
    fprintf(out, "%.*f", rate == 0 || rate >= 99.95 ? 0 : rate >= 9.995 ? 1 : 2, rate);
    if (*prefix != ' ')
        fputc(*prefix, out);
}

static void put_number(FILE *out, const json_t *value, enum pmc_format format)
{
    double number = json_number_value(value), seconds = fmin(fmax(number, 0), INT32_MAX * 2.0);
    char text[400]; /* the largest double has 309 digits */
    time_t whole = seconds;

    if (json_is_integer(value))
        snprintf(text, sizeof text, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
    else
        snprintf(text, sizeof text, "%.*f", number == floor(number) ? 0 : 3, number);

    switch (format) {
    case PMC_FORMAT_NUMBER:
        put_grouped(out, text);
        break;
    case PMC_FORMAT_RATIO:
        fprintf(out, "%.2f", number);
        break;
    case PMC_FORMAT_RATE:
        put_rate(out, number);
        break;
    case PMC_FORMAT_PERCENT:
        fprintf(out, "%.1f%%", 100 * number);
        break;
    case PMC_FORMAT_DURATION:
        fputs(PMC_DURATION(llround(seconds) * PMC_SECOND), out);
        break;
    case PMC_FORMAT_TIME:
        strftime(text, sizeof text, "%T", localtime_r(&whole, &(struct tm){0}));
        fprintf(out, "%s.%03d", text, (int)(1000 * (seconds - whole)));
        break;
    default:
        fputs(text, out);
    }
}

static void put_value(FILE *out, json_t *value, enum pmc_format format)
{
    const char *key, *separator = "";
    json_t *item;
    size_t index;

    if (json_is_string(value))
        fputs(json_string_value(value), out);
    else if (json_is_boolean(value))
        fputs(json_is_true(value) ? "yes" : "no", out);
    else if (json_is_number(value))
        put_number(out, value, format);
    json_array_foreach(value, index, item) {
        fputs(!index ? "" : json_is_array(item) || json_is_object(item) ? " | " : ",", out);
        put_value(out, item, format);
    }
    json_object_foreach(value, key, item) {
        if (json_is_array(item) && !json_array_size(item))
            continue;
        fprintf(out, "%s%s=", separator, key);
        put_value(out, item, PMC_FORMAT_TEXT);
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
    put_value(out, member(row, column->key), column->format);
    if (fclose(out) || !length) {
        free(text);
        return NULL;
    }
    if (column->format == PMC_FORMAT_BRIEF && length > BRIEF_LENGTH) {
        while (cut && (text[cut] & 0xc0) == 0x80) /* not in the middle of a character */
            cut--;
        memcpy(text + cut, "...", sizeof "...");
    }
    return text;
}

/* 0 for a column that is left out. */
static size_t column_width(const struct pmc_column *column, const json_t *rows)
{
    size_t width = 0, index;
    json_t *row;

    json_array_foreach(rows, index, row) {
        char *text = column->format == PMC_FORMAT_BELOW ? NULL : cell_text(row, column);
        size_t needed = text ? pmc_print_text(NULL, text) : 0;

        width = PMC_MAX(width, needed);
        free(text);
    }
    if (width && column->above)
        width = PMC_MAX(width, pmc_print_text(NULL, column->above));
    return width ? PMC_MAX(width, pmc_print_text(NULL, column->heading)) : 0;
}

/* Spaces are owed rather than written, so that no line ends with any. */
static void print_cell(FILE *out, const struct pmc_column *column, size_t width, const char *text,
                       size_t *owed)
{
    size_t spare = width - pmc_print_text(NULL, text);
    bool right = column->format >= PMC_FORMAT_NUMBER;

    if (!*text) {
        *owed += width + GAP;
        return;
    }
    fprintf(out, "%*s", (int)(*owed + (right ? spare : 0)), "");
    pmc_print_text(out, text);
    *owed = GAP + (right ? 0 : spare);
}

static void print_headings(FILE *out, const struct pmc_column *columns, const size_t *widths,
                           bool upper)
{
    size_t owed = 0;

    for (size_t i = 0; columns[i].heading; i++) {
        const char *text = upper ? columns[i].above : columns[i].heading;

        if (widths[i])
            print_cell(out, &columns[i], widths[i], text ? text : "", &owed);
    }
    fputc('\n', out);
}

static void print_row(FILE *out, const struct pmc_column *columns, const size_t *widths,
                      const json_t *row)
{
    size_t owed = 0;

    for (size_t i = 0; columns[i].heading; i++) {
        char *text = cell_text(row, &columns[i]);

        if (widths[i]) {
            print_cell(out, &columns[i], widths[i], text ? text : "-", &owed);
        } else if (text) {
            fprintf(out, "\n    %s: ", columns[i].heading);
            pmc_print_text(out, text);
        }
        free(text);
    }
    fputc('\n', out);
}

void pmc_table_print(FILE *out, const struct pmc_column *columns, const json_t *rows)
{
    size_t count = 0, index, *widths;
    bool upper = false;
    json_t *row;

    while (columns[count].heading)
        count++;
    if (!json_array_size(rows) || !(widths = calloc(count + 1, sizeof *widths)))
        return;
    for (size_t i = 0; i < count; i++) {
        widths[i] = column_width(&columns[i], rows);
        upper |= widths[i] && columns[i].above;
    }
    if (upper)
        print_headings(out, columns, widths, true);
    print_headings(out, columns, widths, false);
    json_array_foreach(rows, index, row)
        print_row(out, columns, widths, row);
    free(widths);
}
