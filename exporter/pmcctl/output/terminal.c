#include "terminal.h"

#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#define API_CALL "GET /api/v1/"

size_t pmc_print_text(FILE *out, const char *text)
{
    size_t columns = 0;

    for (const char *end = text + strlen(text); text < end;) {
        wchar_t character;
        size_t length = mbrtowc(&character, text, end - text, &(mbstate_t){0});
        /* What has no width is escaped too: the marks that reverse a line are among it. */
        int width = length <= (size_t)(end - text) ? wcwidth(character) : 0;

        if (width > 0) {
            if (out)
                fwrite(text, 1, length, out);
            columns += width;
            text += length;
        } else {
            if (out)
                fprintf(out, "\\x%02x", (unsigned char)*text);
            columns += strlen("\\x00");
            text++;
        }
    }
    return columns;
}

void pmc_print_cell(FILE *out, const char *separator, const char *text)
{
    char *copy = strdup(text ?: ""), *rest = copy;
    const char *quote = copy && (strstr(copy, separator) || strchr(copy, '"')) ? "\"" : "";

    fputs(quote, out);
    while (rest) {
        pmc_print_text(out, strsep(&rest, "\""));
        fputs(rest ? "\"\"" : quote, out);
    }
    free(copy);
}

/* DEL is the one control character that jansson lets through. */
static int put_json(const char *bytes, size_t length, void *out)
{
    for (size_t i = 0; i < length; i++)
        if (bytes[i] == '\x7f')
            fputs("\\u007f", out);
        else
            fputc(bytes[i], out);
    return 0;
}

void pmc_print_json_text(FILE *out, const char *text)
{
    json_t *string = json_string(text);

    json_dump_callback(string, put_json, out, JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
    json_decref(string);
}

void pmc_print_json(FILE *out, const json_t *document, size_t layout)
{
    json_dump_callback(document, put_json, out,
                       layout | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15));
    fputc('\n', out);
}

/* The daemon's hints name its routes. Whoever reads them here wants our commands. */
static void print_hint(const char *hint)
{
    static const struct {
        const char *route, *command;
    } routes[] = {
        {"groups", "list"},           {"slices", "slice list"},
        {"contexts", "context list"}, {"permissions", "grants"},
        {"presets", "presets"},       {"devices/SOURCE/DEVICE/mmrs", "mmr list DEVICE"},
        {"devices", "devices"},       {"host", "doctor"},
    };
    const char *call = strstr(hint, API_CALL);

    for (size_t i = 0; call && i < PMC_COUNT(routes); i++) {
        const char *route = call + strlen(API_CALL);
        size_t length = strlen(routes[i].route);
        char *before;

        if (strncmp(route, routes[i].route, length) != 0 || route[length] != ' ')
            continue;
        before = strndup(hint, call - hint);
        pmc_print_text(stderr, before ?: "");
        free(before);
        fprintf(stderr, "`pmcctl %s`", routes[i].command);
        hint = route + length;
        break;
    }
    pmc_print_text(stderr, hint);
}

void pmc_print_problem(const char *node, const json_t *problem)
{
    const char *detail = pmc_member_text(problem, "detail");
    const char *hint = pmc_member_text(problem, "hint");

    fflush(stdout);
    fputs("pmcctl: ", stderr);
    if (node) {
        pmc_print_text(stderr, node);
        fputs(": ", stderr);
    }
    pmc_print_text(stderr, detail ? detail : "out of memory");
    if (hint && *hint) {
        fputs("\n  hint: ", stderr);
        print_hint(hint);
    }
    fputc('\n', stderr);
}

int pmc_print_error(const struct pmc_error *error)
{
    json_t *problem = pmc_error_json(error);

    pmc_print_problem(NULL, problem);
    json_decref(problem);
    return error->kind == PMC_INVALID ? PMC_EXIT_USAGE : PMC_EXIT_FAILURE;
}
