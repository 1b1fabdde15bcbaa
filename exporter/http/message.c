#include "message.h"

#include <microhttpd.h>
#include <stdlib.h>
#include <string.h>

#include "pmc/json.h"
#include "pmc/text.h"

const char *pmc_request_header(const struct pmc_request *request, const char *name)
{
    return MHD_lookup_connection_value(request->connection->mhd, MHD_HEADER_KIND, name);
}

bool pmc_url_decode(char *text)
{
    size_t length = MHD_http_unescape(text);

    return length == strlen(text);
}

static json_t *decoded(const char *encoded)
{
    char *copy = strdup(encoded);
    json_t *text = copy && pmc_url_decode(copy) ? pmc_json_text(copy) : NULL;

    free(copy);
    return text;
}

static enum MHD_Result add_argument(void *data, PMC_UNUSED enum MHD_ValueKind kind, const char *key,
                                    const char *value)
{
    json_t **query = data, *name = decoded(key);
    const char *spelled = json_string_value(name);

    if (json_is_null(*query))
        *query = json_object();
    if (name && !json_object_get(*query, spelled))
        json_object_set_new(*query, spelled, json_array());
    /* A bare name, as in ?dry_run, is a switch. */
    if (json_array_append_new(json_object_get(*query, spelled), decoded(value ? value : "true"))) {
        json_decref(*query);
        *query = NULL;
    }
    json_decref(name);
    return *query ? MHD_YES : MHD_NO;
}

json_t *pmc_request_query(const struct pmc_request *request, struct pmc_error *error)
{
    json_t *query = request->connection->request.query_too_large ? NULL : json_null();

    if (query)
        MHD_get_connection_values(request->connection->mhd, MHD_GET_ARGUMENT_KIND, add_argument,
                                  &query);
    if (!query)
        pmc_error_set(
            error, PMC_INVALID, "send a plainer query",
            "the query holds %%00, or more than %d parameters, or makes the URL longer than %d KiB",
            PMC_QUERY_LIMIT, PMC_TARGET_LIMIT >> 10);
    return query;
}

bool pmc_request_check_password(const struct pmc_request *request, struct pmc_error *error)
{
    struct pmc_connection *connection = request->connection;
    char *password = NULL;
    char *user = MHD_basic_auth_get_username_password(connection->mhd, &password);
    bool known = user && password && pmc_passwords_recall(&request->web->passwords, user, password);

    if (!known)
        pmc_error_set(error, PMC_UNAUTHENTICATED,
                      "send a user and password from the web config file, or a bearer token",
                      user ? "the user or the password is wrong" : "a password is required");
    if (!known && user && password && !connection->request.wrong_password)
        pmc_hasher_check(request->hasher, connection, request->web, user, password, error);
    if (password)
        explicit_bzero(password, strlen(password));
    MHD_free(password);
    MHD_free(user);
    return known;
}

bool pmc_request_pace(const struct pmc_request *request)
{
    return pmc_pacer_admit(request->pacer, request->connection);
}

void pmc_response_header(struct pmc_response *response, const char *name, const char *value)
{
    size_t used = 0;

    while (response->headers[used])
        used += 2;
    if (used + 2 < PMC_COUNT(response->headers)) {
        response->headers[used] = name;
        response->headers[used + 1] = value;
    }
}

void pmc_response_text(struct pmc_response *response, const char *type, char *text, size_t length)
{
    response->status = MHD_HTTP_OK;
    response->body = text;
    response->length = length;
    pmc_response_header(response, "Content-Type", type);
}

static void respond(struct pmc_response *response, unsigned status, const char *type,
                    json_t *document)
{
    char *text = pmc_json_dump(document, JSON_INDENT(2) | JSON_REAL_PRECISION(PMC_JSON_DIGITS));
    size_t length = text ? strlen(text) : 0;

    json_decref(document);
    if (text)
        text[length++] = '\n'; /* over the terminator, for the sake of curl's users */
    pmc_response_text(response, type, text, length);
    response->status = text ? status : MHD_HTTP_INTERNAL_SERVER_ERROR;
    pmc_response_header(response, "Cache-Control", "no-store");
}

void pmc_response_json(struct pmc_response *response, unsigned status, json_t *document)
{
    respond(response, status, "application/json", document);
}

void pmc_response_problem(struct pmc_response *response, const struct pmc_error *error)
{
    static const unsigned statuses[] = {
        [PMC_INVALID] = 400,   [PMC_UNAUTHENTICATED] = 401, [PMC_FORBIDDEN] = 403,
        [PMC_NOT_FOUND] = 404, [PMC_BAD_METHOD] = 405,      [PMC_CONFLICT] = 409,
        [PMC_TOO_LARGE] = 413, [PMC_TOO_MANY] = 429,        [PMC_NOT_SAVED] = 507,
        [PMC_INTERNAL] = 500,
    };
    unsigned status = pmc_error_is_hosts(error) ? 422 : statuses[error->kind];
    json_t *problem = json_pack("{s:s, s:s, s:i}", "type", "about:blank", "title",
                                MHD_get_reason_phrase_for(status), "status", status);

    json_object_update_new(problem, pmc_error_json(error));
    respond(response, status, "application/problem+json", problem);
}
