#include "terminal.h"

#include <stdlib.h>
#include <string.h>
#include <wchar.h>

size_t pmc_print_text(FILE *out, const char *text)
{
    size_t columns = 0;

    for (const char *end = text + strlen(text); text < end;) {
        wchar_t character;
        size_t length = mbrtowc(&character, text, end - text, &(mbstate_t){0});
        /* What has no width is escaped too: the marks that reverse a line are among it. */
        int width = length <= (size_t)(end - text) ? wcwidth(character) : 0;

        if (out && width > 0)
            fwrite(text, 1, length, out);
        else if (out)
            fprintf(out, "\\x%02x", (unsigned char)*text);
        columns += width > 0 ? (size_t)width : strlen("\\x00");
        text += width > 0 ? length : 1;
    }
    return columns;
}

void pmc_print_field(FILE *out, const char *separator, const char *text)
{
    char *copy = strdup(text ?: ""), *rest = copy;
    const char *quote = copy && (strstr(copy, separator) || strchr(copy, '"')) ? "\"" : "";

    fprintf(out, "%s%s", separator, quote);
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

void pmc_print_json(FILE *out, const json_t *document, size_t layout)
{
    json_dump_callback(document, put_json, out,
                       layout | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15));
    fputc('\n', out);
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
        pmc_print_text(stderr, hint);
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
