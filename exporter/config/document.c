#include "document.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <yaml.h>

#include "pmc/file.h"
#include "spaces.h"

enum { PATH_SIZE = sizeof((struct pmc_error *)0)->field };

struct reader {
    yaml_parser_t parser;
    yaml_event_t event;
    struct pmc_document *document;
    json_t *anchors; /* each name to [value, nodes in it] */
    size_t nodes;    /* with aliases counted in full, since that is what checking them costs */
    struct pmc_error *error;
};

static json_t *read_node(struct reader *reader, const char *path, int depth);

static bool refuse(struct reader *reader, const char *cause, const char *hint)
{
    return pmc_fail(reader->error, PMC_INVALID, hint, "%s:%zu: %s", reader->document->path,
                    reader->event.start_mark.line + 1, cause);
}

static bool advance(struct reader *reader)
{
    const yaml_parser_t *parser = &reader->parser;

    yaml_event_delete(&reader->event);
    if (yaml_parser_parse(&reader->parser, &reader->event))
        return true;
    if (parser->error == YAML_MEMORY_ERROR)
        return pmc_fail_memory(reader->error);
    if (parser->error == YAML_READER_ERROR)
        return pmc_fail(reader->error, PMC_INVALID, "save the file as UTF-8", "%s: byte %zu: %s",
                        reader->document->path, parser->problem_offset + 1, parser->problem);
    return pmc_fail(reader->error, PMC_INVALID,
                    "indent with spaces, not tabs; start a comment with #; quote a value that "
                    "starts with * or holds \": \"",
                    "%s:%zu: this is not YAML: %s", reader->document->path,
                    parser->problem_mark.line + 1, parser->problem);
}

static char *fold(char key[PATH_SIZE], const char *path)
{
    size_t i = 0;

    for (; path[i] && i < PATH_SIZE - 1; i++)
        key[i] = (char)tolower((unsigned char)path[i]);
    key[i] = '\0';
    return key;
}

static void remember(struct reader *reader, const char *path)
{
    char key[PATH_SIZE];

    json_object_set_new_nocheck(reader->document->lines, fold(key, path),
                                json_integer((json_int_t)reader->event.start_mark.line + 1));
}

/* A plain scalar that JSON can read as a number, boolean or null is one; the rest is text. */
static json_t *read_scalar(const yaml_event_t *event)
{
    const char *text = (const char *)event->data.scalar.value;
    json_t *value = NULL;

    if (event->data.scalar.plain_implicit) {
        if (!text[0] || strcmp(text, "~") == 0)
            return json_null();
        value = json_loads(text, JSON_DECODE_ANY, NULL);
    }
    return value ? value : json_stringn(text, event->data.scalar.length);
}

static bool read_sequence(struct reader *reader, json_t *list, const char *path, int depth)
{
    char inner[PATH_SIZE];

    while (advance(reader)) {
        if (reader->event.type == YAML_SEQUENCE_END_EVENT)
            return true;
        snprintf(inner, sizeof inner, "%.160s[%zu]", path, json_array_size(list));
        remember(reader, inner);
        if (json_array_append_new(list, read_node(reader, inner, depth)) != 0)
            break;
    }
    return false;
}

static bool read_pair(struct reader *reader, json_t *mapping, const char *path, int depth)
{
    char inner[PATH_SIZE], *key;
    bool done;

    if (reader->event.type != YAML_SCALAR_EVENT)
        return refuse(reader, "a key must be plain text", "check the indentation and brackets");
    key = (char *)reader->event.data.scalar.value;
    snprintf(inner, sizeof inner, "%.110s%s%.80s", path, path[0] ? "." : "", key);
    if (json_object_get(mapping, key))
        return pmc_fail(reader->error, PMC_INVALID, "keep one of the two",
                        "%s:%zu: %s: given twice", reader->document->path,
                        reader->event.start_mark.line + 1, inner);
    remember(reader, inner);

    key = strdup(key);
    done = key && advance(reader) &&
           json_object_set_new(mapping, key, read_node(reader, inner, depth)) == 0;
    free(key);
    return done;
}

/* YAML's merge key: "<<: *defaults", or a list of them, of which the first wins. */
static void merge(json_t *mapping)
{
    json_t *sources = json_object_get(mapping, "<<"), *source;
    bool merged = json_object_update_missing(mapping, sources) == 0;
    size_t i;

    json_array_foreach(sources, i, source)
        merged = json_object_update_missing(mapping, source) == 0;
    if (merged)
        json_object_del(mapping, "<<");
}

static bool read_mapping(struct reader *reader, json_t *mapping, const char *path, int depth)
{
    while (advance(reader)) {
        if (reader->event.type == YAML_MAPPING_END_EVENT) {
            merge(mapping);
            return true;
        }
        if (!read_pair(reader, mapping, path, depth))
            break;
    }
    return false;
}

static json_t *read_alias(struct reader *reader)
{
    json_t *anchor = json_object_get(reader->anchors, (char *)reader->event.data.alias.anchor);

    if (!anchor)
        refuse(reader, "a value that starts with * names an anchor, and there is no such anchor",
               "put a glob in quotes");
    reader->nodes += json_integer_value(json_array_get(anchor, 1));
    return json_incref(json_array_get(anchor, 0));
}

static json_t *read_collection(struct reader *reader, const char *path, int depth)
{
    bool is_list = reader->event.type == YAML_SEQUENCE_START_EVENT;
    json_t *value = is_list ? json_array() : json_object();
    bool done = is_list ? read_sequence(reader, value, path, depth + 1)
                        : read_mapping(reader, value, path, depth + 1);

    if (done)
        return value;
    json_decref(value);
    return NULL;
}

/* Reads the node that starts at the current event, up to its last event. */
static json_t *read_node(struct reader *reader, const char *path, int depth)
{
    const yaml_event_t *event = &reader->event;
    size_t before = reader->nodes++;
    json_t *value, *anchor;

    if (depth > PMC_DOCUMENT_DEPTH_LIMIT || reader->nodes > PMC_DOCUMENT_NODE_LIMIT) {
        refuse(reader, "the file has more than 16 levels or 500,000 values", "simplify it");
        return NULL;
    }
    if (event->type == YAML_ALIAS_EVENT)
        return read_alias(reader);

    /* Scalars, sequences and mappings all keep their anchor first in the event's union. */
    anchor = json_string((const char *)event->data.scalar.anchor);
    value = event->type == YAML_SCALAR_EVENT ? read_scalar(event)
                                             : read_collection(reader, path, depth);
    if (value && anchor)
        json_object_set_new(reader->anchors, json_string_value(anchor),
                            json_pack("[O, I]", value, (json_int_t)(reader->nodes - before)));
    json_decref(anchor);
    return value;
}

static bool read_stream(struct reader *reader)
{
    while (advance(reader) && reader->event.type != YAML_STREAM_END_EVENT) {
        yaml_mark_t start = reader->event.start_mark;
        json_t *root;

        if (reader->event.type != YAML_DOCUMENT_START_EVENT)
            continue;
        if (!advance(reader) || !(root = read_node(reader, "", 0)))
            return false;
        if (json_is_null(reader->document->root)) {
            reader->document->root = root;
        } else if (!json_is_null(root)) {
            json_decref(root);
            reader->event.start_mark = start;
            return refuse(reader, "the file holds a second document", "remove the --- line");
        }
    }
    return reader->event.type == YAML_STREAM_END_EVENT;
}

bool pmc_document_parse(struct pmc_document *document, const char *path, const char *text,
                        size_t length, struct pmc_error *error)
{
    struct reader reader = {.document = document, .anchors = json_object(), .error = error};
    bool done = yaml_parser_initialize(&reader.parser);
    size_t mark = length >= 3 ? pmc_byte_order_mark(text) : 0;

    pmc_fail_memory(error); /* stands unless a better cause is found */
    *document = (struct pmc_document){.path = path, .root = json_null(), .lines = json_object()};
    if (done) {
        yaml_parser_set_input_string(&reader.parser, (const unsigned char *)text, length);
        done = pmc_check_spaces(path, text + mark, length - mark, error) && read_stream(&reader);
    }
    yaml_event_delete(&reader.event);
    yaml_parser_delete(&reader.parser);
    json_decref(reader.anchors);
    if (!done)
        pmc_document_release(document);
    return done;
}

bool pmc_document_load(struct pmc_document *document, const char *path, struct pmc_error *error)
{
    size_t length;
    char *text = pmc_file_load(path, PMC_DOCUMENT_SIZE_LIMIT, &length, error);
    bool done = text && pmc_document_parse(document, path, text, length, error);

    free(text);
    if (!done)
        error->kind = PMC_INVALID;
    return done;
}

void pmc_document_release(struct pmc_document *document)
{
    json_decref(document->root);
    json_decref(document->lines);
    document->root = document->lines = NULL;
}

bool pmc_document_locate(const struct pmc_document *document, struct pmc_error *error)
{
    char key[PATH_SIZE];
    json_t *line = NULL;

    if (!document->path)
        return false;
    /* A field that is missing has no line of its own: take that of the nearest one around it. */
    for (size_t end = strlen(fold(key, error->field)); end > 0 && !line; end--) {
        if (key[end] == '\0' || key[end] == '.' || key[end] == '[') {
            key[end] = '\0';
            line = json_object_get(document->lines, key);
        }
    }
    return pmc_fail(error, error->kind, error->hint, "%s:%lld: %s%s%s", document->path,
                    line ? json_integer_value(line) : 1, error->field, error->field[0] ? ": " : "",
                    error->detail);
}
