/* The OpenAPI document, made from the tables that the router and the validator use. */
#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "api.h"
#include "exporter/common/version.h"

#define TEXT_LIST "{\"type\": \"array\", \"items\": {\"type\": \"string\"}}"

static json_t *load(const char *text)
{
    return text ? json_loads(text, JSON_DECODE_ANY, NULL) : NULL;
}

static json_t *field_schema(const struct pmc_field *field)
{
    static const char *const schemas[] = {
        [PMC_FIELD_BOOL] = "{\"type\": \"boolean\"}",
        [PMC_FIELD_INTEGER] = "{\"type\": \"integer\"}",
        [PMC_FIELD_NUMBER] = "{\"type\": \"number\"}",
        [PMC_FIELD_DURATION] = "{\"type\": \"string\", \"example\": \"1h30m\"}",
        [PMC_FIELD_TEXT] = "{\"type\": \"string\"}",
        [PMC_FIELD_NAME] = "{\"type\": \"string\", \"pattern\": \"^[A-Za-z0-9_.-]{1,64}$\"}",
        [PMC_FIELD_CGROUP] = "{\"type\": \"string\"}",
        [PMC_FIELD_CHOICE] = "{\"type\": \"string\"}",
        [PMC_FIELD_CHOICES] = "{\"type\": \"string\"}",
        [PMC_FIELD_CPUS] = "{\"type\": \"string\", \"example\": \"0-3,8\"}",
        [PMC_FIELD_TEXTS] = TEXT_LIST,
        [PMC_FIELD_LISTS] = ("{\"type\": \"array\", \"items\": " TEXT_LIST "}"),
        [PMC_FIELD_OBJECT] = "{\"type\": \"object\"}",
        [PMC_FIELD_LABELS] =
            "{\"type\": \"object\", \"additionalProperties\": {\"type\": \"string\"}}",
    };
    json_t *schema = load(schemas[field->type]), *choices = field->choices ? json_array() : NULL;

    for (const char *const *choice = field->choices; choice && *choice; choice++)
        json_array_append_new(choices, json_string(*choice));
    json_object_set_new(schema, "enum", choices);
    if (field->type == PMC_FIELD_INTEGER)
        json_object_update_new(schema, json_pack("{s:I, s:I}", "minimum", (json_int_t)field->min,
                                                 "maximum", (json_int_t)field->max));
    if (field->type == PMC_FIELD_CHOICES)
        schema =
            json_pack("{s:[O, {s:s, s:o}]}", "oneOf", schema, "type", "array", "items", schema);
    json_object_set_new(schema, "description", json_string(field->help));
    json_object_set_new(schema, "default", load(field->fallback));
    return schema;
}

static json_t *request_body(const struct pmc_route *route, const struct pmc_kind *kind)
{
    const struct pmc_field *tables[] = {route->body, route->takes_spec ? kind->fields : NULL};
    json_t *properties = json_object(), *required = json_array(), *schema;

    for (size_t i = 0; i < PMC_COUNT(tables); i++) {
        for (const struct pmc_field *field = tables[i]; field && field->name; field++) {
            json_object_set_new(properties, field->name, field_schema(field));
            /* A clone takes from its original whatever a spec requires. */
            if (field->required && (i == 0 || !route->body))
                json_array_append_new(required, json_string(field->name));
        }
    }
    schema = json_pack("{s:s, s:o, s:b, s:O*}", "type", "object", "properties", properties,
                       "additionalProperties", false, "required",
                       json_array_size(required) ? required : NULL);
    json_decref(required);
    return json_pack("{s:{s:{s:o}}}", "content", "application/json", "schema", schema);
}

static json_t *parameters(const struct pmc_route *route, const char *path)
{
    json_t *list = json_array();

    for (const char *at = path; (at = strchr(at, '{')); at++)
        json_array_append_new(list, json_pack("{s:s%, s:s, s:b, s:{s:s}}", "name", at + 1,
                                              strcspn(at + 1, "}"), "in", "path", "required", true,
                                              "schema", "type", "string"));
    for (const struct pmc_field *field = route->query; field && field->name; field++)
        json_array_append_new(list, json_pack("{s:s, s:s, s:b, s:o}", "name", field->name, "in",
                                              "query", "required", field->required, "schema",
                                              field_schema(field)));
    if (!route->path)
        json_array_append_new(list, json_pack("{s:s, s:s, s:o}", "name", "collect[]", "in", "query",
                                              "schema", load(TEXT_LIST)));
    return list;
}

static void add_operation(json_t *paths, const char *path, const struct pmc_route *route,
                          const struct pmc_kind *kind)
{
    static const char *const audiences[] = {
        [PMC_FOR_PROBES] = "Open to everyone.",
        [PMC_FOR_ANYONE] = "Open to everyone who passes the web config.",
        [PMC_FOR_MEASURED] = "For its job, an admin, or its own processes under self_control.",
        [PMC_FOR_USERS] = "For the job's user or token, or an admin.",
        [PMC_FOR_OWNER] = "For its job, or an admin.",
        [PMC_FOR_JOBS] = "For a job within its grant, or an admin.",
        [PMC_FOR_READERS] = "For a job with an mmr level, or an admin.",
        [PMC_FOR_WRITERS] = "For a job with an mmr level and write, or an admin.",
        [PMC_FOR_ADMINS] = "For an admin.",
    };
    json_t *operation = json_pack(
        "{s:s, s:s, s:o, s:{s:{s:s}, s:{s:s}}}", "summary", route->summary, "description",
        audiences[route->audience], "parameters", parameters(route, path), "responses", "2XX",
        "description", "Done.", "default", "$ref", "#/components/responses/problem");
    char method[8] = "";

    if (route->body || route->takes_spec)
        json_object_set_new(operation, "requestBody", request_body(route, kind));
    if (route->audience > PMC_FOR_ANYONE)
        json_object_set_new(operation, "security", json_pack("[{s:[]}]", "token"));
    for (size_t i = 0; route->method[i]; i++)
        method[i] = (char)tolower(route->method[i]);
    if (!json_object_get(paths, path))
        json_object_set_new(paths, path, json_object());
    json_object_set_new(json_object_get(paths, path), method, operation);
}

static json_t *components(void)
{
    return json_pack("{s:{s:{s:s, s:s}}, s:{s:{s:s, s:{s:{s:{s:s, s:[s, s, s]}}}}}}",
                     "securitySchemes", "token", "type", "http", "scheme", "bearer", "responses",
                     "problem", "description", "detail gives the cause, and hint the remedy.",
                     "content", "application/problem+json", "schema", "type", "object", "required",
                     "status", "detail", "hint");
}

bool pmc_get_openapi(struct pmc_call *call, PMC_UNUSED struct pmc_error *error)
{
    json_t *paths = json_object();

    for (const struct pmc_route *route = pmc_routes; route->method; route++) {
        const char *pattern = route->path ? route->path : call->daemon->options->telemetry_path;
        const char *place = strstr(pattern, "{kind}");

        pmc_lists_foreach(list, &call->daemon->registry) {
            char path[128];

            if (place)
                snprintf(path, sizeof path, "%.*s%s%s", (int)(place - pattern), pattern,
                         list->kind->plural, place + strlen("{kind}"));
            add_operation(paths, place ? path : pattern, route, list->kind);
            if (!place)
                break;
        }
    }
    return pmc_reply(call, 200,
                     json_pack("{s:s, s:{s:s, s:s}, s:o, s:o}", "openapi", "3.0.3", "info", "title",
                               "pmc_exporter", "version", pmc_version, "paths", paths, "components",
                               components()));
}
