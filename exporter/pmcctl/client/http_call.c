#include "http_call.h"

#include <curl/curl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "pmc/duration.h"

enum { ANSWER_LIMIT_MIB = 256, CONNECT_MILLISECONDS = 10000, EXCERPT_LENGTH = 300 };

/* A call on its way. */
struct active_transfer {
    struct pmc_http_call *call; /* NULL while this place is free */
    CURL *easy;
    struct curl_slist *headers;
    FILE *answer;
    size_t length, received;
    char message[CURL_ERROR_SIZE];
};

void pmc_http_call_fail(struct pmc_http_call *call, const struct pmc_error *error)
{
    call->failed = true;
    free(call->text);
    call->text = NULL;
    json_decref(call->problem);
    call->problem = pmc_error_json(error);
}

void pmc_http_call_clear(struct pmc_http_call *call)
{
    free(call->text);
    json_decref(call->document);
    json_decref(call->problem);
    *call = (struct pmc_http_call){0};
}

static size_t receive(char *bytes, size_t size, size_t count, void *context)
{
    struct active_transfer *transfer = context;

    transfer->received += size * count;
    if (transfer->received > (size_t)ANSWER_LIMIT_MIB << 20)
        return 0;
    return fwrite(bytes, size, count, transfer->answer);
}

static void set_credentials(CURL *easy, const struct pmc_credentials *credentials)
{
    if (credentials->token) {
        curl_easy_setopt(easy, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
        curl_easy_setopt(easy, CURLOPT_XOAUTH2_BEARER, credentials->token);
    } else if (credentials->user) {
        curl_easy_setopt(easy, CURLOPT_USERNAME, credentials->user);
        curl_easy_setopt(easy, CURLOPT_PASSWORD, credentials->password);
    }
    if (credentials->ca_file) {
        curl_easy_setopt(easy, CURLOPT_CAINFO, credentials->ca_file);
        curl_easy_setopt(easy, CURLOPT_CAPATH, NULL);
    }
    curl_easy_setopt(easy, CURLOPT_SSLCERT, credentials->cert_file);
    curl_easy_setopt(easy, CURLOPT_SSLKEY, credentials->key_file);
}

static bool set_request(struct active_transfer *transfer, int64_t timeout)
{
    const struct pmc_http_call *call = transfer->call;
    const struct pmc_endpoint *server = call->server;
    CURL *easy = transfer->easy;
    char *url;

    if (asprintf(&url, "%s%s%s", server->url, *call->path == '/' ? "" : "/api/v1/", call->path) < 0)
        return false;
    curl_easy_setopt(easy, CURLOPT_URL, url);
    free(url);
    curl_easy_setopt(easy, CURLOPT_PATH_AS_IS, 1L); /* ".." is a name like any other */
    curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, call->method);
    curl_easy_setopt(easy, CURLOPT_USERAGENT, "pmcctl");
    if (call->body) {
        transfer->headers =
            curl_slist_append(NULL, server->is_gateway ? "Content-Type: text/plain; version=0.0.4"
                                                       : "Content-Type: application/json");
        curl_easy_setopt(easy, CURLOPT_HTTPHEADER, transfer->headers);
        curl_easy_setopt(easy, CURLOPT_POSTFIELDS, call->body);
    }

    if (server->is_local)
        curl_easy_setopt(easy, CURLOPT_PROXY, "");
    else
        curl_easy_setopt(easy, CURLOPT_ACCEPT_ENCODING, "gzip");
    curl_easy_setopt(easy, CURLOPT_TIMEOUT_MS, (long)PMC_MIN(timeout / PMC_MILLISECOND, INT32_MAX));
    curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT_MS, (long)CONNECT_MILLISECONDS);
    /* Across a fleet, kept connections use up descriptors, and kept names take quadratic time. */
    curl_easy_setopt(easy, CURLOPT_FORBID_REUSE, 1L);
    curl_easy_setopt(easy, CURLOPT_DNS_CACHE_TIMEOUT, 0L);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, receive);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, transfer);
    curl_easy_setopt(easy, CURLOPT_PRIVATE, transfer);
    curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, transfer->message);
    set_credentials(easy, server->credentials);
    return !server->is_socket || !curl_easy_setopt(easy, CURLOPT_UNIX_SOCKET_PATH, server->name);
}

static const char *transport_hint(const struct pmc_endpoint *server, CURLcode code)
{
    switch (code) {
    case CURLE_OPERATION_TIMEDOUT:
        return "check that it is up, or allow more time with --timeout";
    case CURLE_COULDNT_RESOLVE_HOST:
        return "check how the host is spelled";
    case CURLE_PEER_FAILED_VERIFICATION:
    case CURLE_SSL_CACERT_BADFILE:
        return server->is_gateway
                   ? "give its authority with --gateway-ca-file, and a name from its certificate"
                   : "give its authority with --ca-file, and a name from its certificate";
    case CURLE_SSL_CERTPROBLEM:
        return "give the client certificate and its key as PEM files that you can read";
    case CURLE_COULDNT_CONNECT:
        if (server->is_gateway)
            return "check that the Pushgateway runs, and --gateway";
        return server->is_socket ? "start pmc_exporter, or say where it is with --socket or --url"
                                 : "check that pmc_exporter runs there, and its "
                                   "--web.listen-address: by default it is loopback only";
    default:
        return "check whether it speaks http:// or https://, and whether it wants a client "
               "certificate";
    }
}

static void explain_transport(struct active_transfer *transfer, CURLcode code,
                              struct pmc_error *error)
{
    const struct pmc_endpoint *server = transfer->call->server;
    const char *general = curl_easy_strerror(code);
    const char *cause = *transfer->message ? transfer->message : general;
    long number = 0;

    curl_easy_getinfo(transfer->easy, CURLINFO_OS_ERRNO, &number);
    if (code == CURLE_COULDNT_CONNECT && number)
        cause = general = strerror(number);
    if (!server->is_gateway)
        transfer->call->unreached = general;
    if (code == CURLE_WRITE_ERROR)
        pmc_error_set(error, PMC_TOO_LARGE, "check the address, or ask for less",
                      "the answer is larger than %d MiB", ANSWER_LIMIT_MIB);
    else
        pmc_error_set(error, PMC_INTERNAL, transport_hint(server, code), "cannot reach %s: %s",
                      server->is_socket ? server->name : server->url, cause);
}

/* Keeps the API's document or problem. False for any other answer that will not do. */
static bool take_answer(struct pmc_http_call *call, struct pmc_error *error)
{
    bool accepted = call->status / 100 == 2;
    json_t *document;

    if (accepted && (*call->path == '/' || call->status == 204))
        return true;
    document = json_loads(call->text, 0, NULL);
    if (accepted && json_is_object(document))
        call->document = document;
    if (!accepted && pmc_member_text(document, "detail"))
        call->problem = document;
    if (call->document || call->problem) {
        call->failed = !accepted;
        free(call->text);
        call->text = NULL;
        return true;
    }
    json_decref(document);
    return pmc_fail(error, PMC_INTERNAL,
                    call->server->is_gateway
                        ? "check --gateway, its credentials and the Pushgateway's log"
                        : "check that the address is pmc_exporter's",
                    "%s answered %ld: %.*s", call->server->name, call->status,
                    (int)PMC_MIN(strcspn(call->text, "\r\n"), EXCERPT_LENGTH), call->text);
}

static void finish(CURLM *multi, struct active_transfer *transfer, CURLcode code)
{
    struct pmc_http_call *call = transfer->call;
    struct pmc_error error;

    if (!transfer->answer || fclose(transfer->answer))
        code = CURLE_OUT_OF_MEMORY;
    if (code)
        explain_transport(transfer, code, &error);
    else
        curl_easy_getinfo(transfer->easy, CURLINFO_RESPONSE_CODE, &call->status);
    if (code || !take_answer(call, &error))
        pmc_http_call_fail(call, &error);

    curl_multi_remove_handle(multi, transfer->easy);
    curl_easy_cleanup(transfer->easy);
    curl_slist_free_all(transfer->headers);
    transfer->call = NULL;
}

static void start(CURLM *multi, struct active_transfer *transfer, struct pmc_http_call *call,
                  int64_t timeout)
{
    *transfer = (struct active_transfer){.call = call, .easy = curl_easy_init()};
    transfer->answer = open_memstream(&call->text, &transfer->length);
    if (!transfer->easy || !transfer->answer || !set_request(transfer, timeout) ||
        curl_multi_add_handle(multi, transfer->easy))
        finish(multi, transfer, CURLE_OUT_OF_MEMORY);
}

/* Waits a little, and finishes the transfers that have ended. */
static void advance(CURLM *multi)
{
    const CURLMsg *message;
    int left;

    curl_multi_poll(multi, NULL, 0, 1000, NULL);
    curl_multi_perform(multi, &left);
    while ((message = curl_multi_info_read(multi, &left))) {
        char *transfer;

        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &transfer);
        finish(multi, (struct active_transfer *)transfer, message->data.result);
    }
}

void pmc_http_calls_run(struct pmc_http_call *calls, size_t count,
                        const struct pmc_call_options *options)
{
    struct active_transfer *transfers = calloc(options->parallel, sizeof *transfers);
    CURLM *multi = curl_multi_init();
    size_t next = 0, busy = 0;
    struct pmc_error error;

    while (transfers && multi) {
        busy = 0;
        for (struct active_transfer *place = transfers; place < transfers + options->parallel;
             place++) {
            for (; !place->call && next < count; next++)
                if (calls[next].server)
                    start(multi, place, &calls[next], options->timeout);
            if (place->call)
                busy++;
        }
        if (!busy)
            break;
        if (options->shows_progress)
            dprintf(STDERR_FILENO, "\r%zu of %zu calls done", next - busy, count);
        advance(multi);
    }
    if (options->shows_progress)
        dprintf(STDERR_FILENO, "\r\033[K");
    pmc_fail_memory(&error); /* for any calls that could not even start */
    while (next < count)
        pmc_http_call_fail(&calls[next++], &error);
    curl_multi_cleanup(multi);
    free(transfers);
}
