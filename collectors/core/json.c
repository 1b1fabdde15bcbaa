#include "pmc/json.h"

#include <stdlib.h>
#include <string.h>

#include "pmc/util.h"

/* A rendered value is a string that starts with this byte, which UTF-8 never has. */
#define RENDERED "\xff"

struct output {
    char *text;
    size_t length, room;
    size_t flags;
    bool failed;
};

static int put_bytes(const char *bytes, size_t length, void *data)
{
    struct output *out = data;

    if (out->length + length >= out->room) {
        size_t room = (out->length + length) * 3 / 2 + 256;
        char *text = realloc(out->text, room);

        if (!text) {
            out->failed = true;
            return -1;
        }
        out->text = text;
        out->room = room;
    }
    memcpy(out->text + out->length, bytes, length);
    out->length += length;
    out->text[out->length] = '\0';
    return 0;
}

static void put_text(struct output *out, const char *text)
{
    put_bytes(text, strlen(text), out);
}

static void put_whole(struct output *out, const json_t *value)
{
    if (json_dump_callback(value, put_bytes, out, out->flags | JSON_ENCODE_ANY) != 0)
        out->failed = true;
}

static void put_line_break(struct output *out, size_t depth)
{
    size_t indent = out->flags & JSON_MAX_INDENT;

    if (indent)
        put_text(out, "\n");
    for (size_t i = 0; i < depth * indent; i++)
        put_text(out, " ");
}

static void put_key(struct output *out, const char *key)
{
    json_t *string = json_string_nocheck(key);

    put_whole(out, string);
    put_text(out, out->flags & JSON_COMPACT ? ":" : ": ");
    json_decref(string);
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as jansson's own
static void put_value(struct output *out, json_t *value, size_t depth)
{
    const char *string = json_string_value(value), *key;
    json_t *member;
    size_t i = 0;

    if (json_array_size(value)) {
        json_array_foreach(value, i, member) {
            put_text(out, i == 0 ? "[" : ",");
            put_line_break(out, depth + 1);
            put_value(out, member, depth + 1);
        }
        put_line_break(out, depth);
        put_text(out, "]");
    } else if (json_object_size(value)) {
        json_object_foreach(value, key, member) {
            put_text(out, i++ == 0 ? "{" : ",");
            put_line_break(out, depth + 1);
            put_key(out, key);
            put_value(out, member, depth + 1);
        }
        put_line_break(out, depth);
        put_text(out, "}");
    } else if (string && string[0] == RENDERED[0]) {
        put_text(out, string + 1);
    } else {
        put_whole(out, value);
    }
}

json_t *pmc_json_render(json_t *value)
{
    struct output out = {.flags = JSON_REAL_PRECISION(PMC_JSON_DIGITS)};

    put_text(&out, RENDERED);
    put_whole(&out, value);
    json_decref(value);

    json_t *rendered = out.failed ? NULL : json_stringn_nocheck(out.text, out.length);
    free(out.text);
    return rendered;
}

char *pmc_json_dump(json_t *document, size_t flags)
{
    struct output out = {.flags = flags};

    put_value(&out, document, 0);
    if (!out.failed)
        return out.text;
    free(out.text);
    return NULL;
}
