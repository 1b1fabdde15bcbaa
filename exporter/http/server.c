#include "server.h"

#include <microhttpd.h>
#include <stdlib.h>
#include <string.h>

#include "listener.h"
#include "pmc/log.h"
#include "pmc/text.h"

enum {
    HEADER_MEMORY = 32 << 10,
    /* A client that is answered while it still sends sees a reset, so we read on up to here. */
    DISCARD_LIMIT = 16 << 20,
    /* Connections that were cut off and are not yet closed, and the admin's. */
    SPARE_CONNECTIONS = 256,
};

/* One instance of libmicrohttpd, which speaks either plain HTTP or TLS. */
struct transport {
    struct pmc_server *server;
    struct MHD_Daemon *mhd;
    struct pmc_watch watch;
    struct pmc_timer again; /* libmicrohttpd has work that its descriptor will not announce */
};

struct pmc_server {
    pmc_handler *handler;
    void *data;
    struct pmc_web *web;
    int64_t web_looked_at;
    struct pmc_token_bucket requests; /* under the web config's rate_limit */
    struct transport plain, encrypted;
    struct pmc_queue queue;
    struct pmc_hasher hasher;
    struct pmc_pacer pacer;
    size_t listener_count;
    struct pmc_listener listeners[PMC_LISTENER_LIMIT + 1];
    struct pmc_connections connections;
};

bool pmc_server_reload(struct pmc_server *server, struct pmc_error *error)
{
    return pmc_web_reload(&server->web, error);
}

static void refresh_web(struct pmc_server *server)
{
    server->web_looked_at = pmc_now();
    pmc_web_follow_files(&server->web);
}

static struct pmc_connection *connection_of(struct MHD_Connection *mhd)
{
    return MHD_get_connection_info(mhd, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
}

static gnutls_session_t session_of(struct MHD_Connection *mhd)
{
    return MHD_get_connection_info(mhd, MHD_CONNECTION_INFO_GNUTLS_SESSION)->tls_session;
}

static void on_connection(void *data, struct MHD_Connection *mhd, void **context,
                          enum MHD_ConnectionNotificationCode code)
{
    struct transport *transport = data;
    struct pmc_server *server = transport->server;
    struct pmc_connection *connection;
    int fd;

    if (code == MHD_CONNECTION_NOTIFY_CLOSED) {
        pmc_connection_free(*context);
        return;
    }
    refresh_web(server);
    fd = MHD_get_connection_info(mhd, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    connection = pmc_connection_new(&server->connections, fd);
    *context = connection;
    if (!connection) {
        shutdown(fd, SHUT_RDWR);
        return;
    }
    connection->mhd = mhd;
    connection->wake = &transport->again;
    if (transport != &server->encrypted)
        return;
    /* Each session gets the certificate of the moment, which is how renewal takes effect. */
    connection->web = pmc_web_hold(server->web);
    if (!pmc_tls_prepare(connection->web->tls, session_of(mhd)))
        pmc_connection_cut_off(connection, "its TLS session could not be set up");
}

/*
 * Empties a query that is past the limits, in libmicrohttpd's own buffer: it would run out of
 * memory while parsing one, and then never answer.
 */
static bool drop_large_query(const char *target)
{
    char *query = strchr(target, '?');
    size_t parameters = 0;

    for (const char *at = query; at && at[1]; at = strchr(at + 1, '&'))
        parameters++;
    if (!parameters || (parameters <= PMC_QUERY_LIMIT && strlen(target) <= PMC_TARGET_LIMIT))
        return false;
    query[1] = '\0';
    return true;
}

static void *on_request_line(void *data, const char *target, struct MHD_Connection *mhd)
{
    struct pmc_server *server = data;
    struct pmc_connection *connection = connection_of(mhd);

    if (!connection)
        return NULL;
    /* A first request's time has been running since its connection was accepted. */
    if (connection->is_kept)
        pmc_connection_enter(connection, PMC_REQUEST_DEADLINE, 0);
    connection->request.query_too_large = target && drop_large_query(target);
    connection->request.over_rate_limit =
        !connection->peer.local && !pmc_web_allows_request(server->web, &server->requests);
    return NULL;
}

static void on_completed(PMC_UNUSED void *data, PMC_UNUSED struct MHD_Connection *mhd,
                         void **context, PMC_UNUSED enum MHD_RequestTerminationCode code)
{
    struct pmc_connection *connection = *context;

    if (connection) {
        pmc_connection_enter(connection, PMC_IDLE_DEADLINE, 0);
        connection->is_kept = true;
    }
}

static enum MHD_Result send_response(const struct pmc_server *server,
                                     struct pmc_connection *connection,
                                     const struct pmc_response *response)
{
    struct MHD_Response *reply =
        MHD_create_response_from_buffer(response->length, response->body, MHD_RESPMEM_MUST_FREE);
    enum MHD_Result result;
    const char *name;
    json_t *value;

    if (!reply) {
        free(response->body);
        return MHD_NO;
    }
    for (const char *const *header = response->headers; header[0]; header += 2)
        MHD_add_response_header(reply, header[0], header[1]);
    if (server->web->headers)
        json_object_foreach(server->web->headers, name, value)
            MHD_add_response_header(reply, name, json_string_value(value));
    /* It was let in under an older authority, and must prove itself to the new one. */
    if (connection->web && connection->web != server->web)
        MHD_add_response_header(reply, "Connection", "close");
    pmc_connection_enter(connection, PMC_RESPONSE_DEADLINE, response->length);
    result = MHD_queue_response(connection->mhd, response->status, reply);
    MHD_destroy_response(reply);
    return result;
}

void pmc_request_defer(const struct pmc_request *request, struct pmc_deferred *deferred)
{
    pmc_connection_suspend(request->connection, deferred);
}

void pmc_deferred_respond(struct pmc_deferred *deferred, const struct pmc_response *response)
{
    struct pmc_connection *connection = deferred->connection;
    const struct transport *transport;

    if (!connection) {
        free(response->body);
        return;
    }
    transport = connection->wake->data;
    /* Without a response the handler would be called again, and the change made twice. */
    if (send_response(transport->server, connection, response) != MHD_YES)
        pmc_connection_cut_off(connection, "its response could not be queued");
    pmc_connection_resume(connection);
}

void pmc_deferred_retry(struct pmc_deferred *deferred)
{
    if (deferred->connection)
        pmc_connection_resume(deferred->connection);
}

static enum MHD_Result answer(struct pmc_server *server, struct pmc_connection *connection,
                              struct pmc_request *request)
{
    struct pmc_response response = {0};

    if (server->web->files && pmc_now() - server->web_looked_at > PMC_SECOND)
        refresh_web(server);
    if (connection->web && connection->certificate == PMC_CERTIFICATE_REFUSED)
        connection->certificate =
            pmc_tls_judge_client(connection->web->tls, session_of(connection->mhd));

    if (!connection->request.arrived)
        connection->request.arrived = pmc_now();

    request->arrived = connection->request.arrived;
    request->body = connection->request.body;
    request->body_length = connection->request.received;
    request->too_large |= connection->request.received > PMC_BODY_LIMIT;
    request->peer = &connection->peer;
    request->pid = connection->peer.pid;
    request->web = pmc_web_hold(server->web); /* the request may be a reload */
    request->encrypted = connection->web;
    request->certified = !connection->web || connection->certificate != PMC_CERTIFICATE_REFUSED;
    request->verified = connection->certificate == PMC_CERTIFICATE_VERIFIED;
    request->hasher = &server->hasher;
    request->pacer = &server->pacer;
    connection->was_suspended = false;
    server->handler(server->data, request, &response);
    pmc_web_release(request->web);
    if (!connection->was_suspended)
        return send_response(server, connection, &response);
    free(response.body);
    return MHD_YES;
}

static enum MHD_Result refuse_for_rate(struct pmc_server *server, struct pmc_connection *connection)
{
    struct pmc_response response = {0};
    struct pmc_error error;

    pmc_error_set(&error, PMC_TOO_MANY, "call less often, or raise the web config's rate_limit",
                  "requests are coming faster than the web config's rate_limit allows");
    pmc_response_problem(&response, &error);
    return send_response(server, connection, &response);
}

/* Whether the headers announce a body that is not worth waiting for. */
static bool announces_giant(const struct pmc_request *request)
{
    const char *announced = pmc_request_header(request, "Content-Length");
    uint64_t length;

    if (!announced || !pmc_parse_u64(announced, &length))
        return false;
    /* A client that sends Expect waits for our word before it sends the body. */
    return length > (pmc_request_header(request, "Expect") ? PMC_BODY_LIMIT : DISCARD_LIMIT);
}

/* A client that takes us for its proxy sends http://host/path. */
static const char *path_of(const char *target)
{
    if (strncasecmp(target, "http://", 7) != 0 && strncasecmp(target, "https://", 8) != 0)
        return target;
    const char *host = strstr(target, "://") + strlen("://");
    const char *path = strchr(host, '/');

    return path ? path : "/";
}

/* Called for the headers, for each piece of the body, at its end, and after each suspension. */
static enum MHD_Result on_request(void *data, struct MHD_Connection *mhd, const char *target,
                                  const char *method, PMC_UNUSED const char *version,
                                  const char *piece, size_t *piece_size, void **context)
{
    struct pmc_server *server = data;
    bool first_call = !*context;
    struct pmc_connection *connection = first_call ? connection_of(mhd) : *context;
    struct pmc_request request = {
        .method = method, .path = path_of(target), .connection = connection};
    size_t size = *piece_size;

    *context = connection;
    if (!connection || pmc_connection_is_cut_off(connection))
        return MHD_NO;
    if (first_call) {
        request.too_large = announces_giant(&request);
        /* An answer at this point costs the client its connection. */
        return request.too_large ? answer(server, connection, &request) : MHD_YES;
    }
    if (size > 0) {
        *piece_size = 0;
        return pmc_connection_receive(connection, piece, size) ? MHD_YES : MHD_NO;
    }
    if (connection->request.over_rate_limit)
        return refuse_for_rate(server, connection);
    if (!pmc_queue_admit(&server->queue, connection))
        return MHD_YES;
    return answer(server, connection, &request);
}

static size_t leave_encoded(PMC_UNUSED void *data, PMC_UNUSED struct MHD_Connection *mhd,
                            char *text)
{
    return strlen(text);
}

/* libmicrohttpd wants some source of certificates; on_connection puts the real one in its place. */
static int no_certificate(void)
{
    return -1;
}

static void run(void *data)
{
    struct transport *transport = data;
    MHD_UNSIGNED_LONG_LONG wait;

    transport->server->queue.turn_began = pmc_now();
    MHD_run(transport->mhd);
    if (!transport->again.due && MHD_get_timeout(transport->mhd, &wait) == MHD_YES)
        pmc_loop_schedule(transport->server->connections.loop, &transport->again,
                          pmc_now() + (int64_t)wait * PMC_MILLISECOND);
}

static bool start_transport(struct pmc_server *server, struct transport *transport,
                            size_t connections, struct pmc_error *error)
{
    bool encrypted = transport == &server->encrypted;
    const struct MHD_OptionItem options[] = {
        {MHD_OPTION_CONNECTION_LIMIT, (intptr_t)connections + SPARE_CONNECTIONS, NULL},
        {MHD_OPTION_CONNECTION_MEMORY_LIMIT, HEADER_MEMORY, NULL},
        {MHD_OPTION_NOTIFY_CONNECTION, (intptr_t)on_connection, transport},
        {MHD_OPTION_URI_LOG_CALLBACK, (intptr_t)on_request_line, server},
        {MHD_OPTION_UNESCAPE_CALLBACK, (intptr_t)leave_encoded, NULL},
        {MHD_OPTION_NOTIFY_COMPLETED, (intptr_t)on_completed, NULL},
        {encrypted ? MHD_OPTION_HTTPS_CERT_CALLBACK : MHD_OPTION_END, 0, no_certificate},
        {MHD_OPTION_END, 0, NULL},
    };

    *transport = (struct transport){
        .server = server,
        .watch = {.ready = run, .data = transport},
        .again = {.fire = run, .data = transport},
    };
    transport->mhd = MHD_start_daemon(MHD_USE_EPOLL | MHD_USE_NO_LISTEN_SOCKET |
                                          MHD_ALLOW_SUSPEND_RESUME | (encrypted ? MHD_USE_TLS : 0),
                                      0, NULL, NULL, on_request, server, MHD_OPTION_ARRAY, options,
                                      MHD_OPTION_END);
    if (!transport->mhd)
        return pmc_fail(error, PMC_INTERNAL, "check the limits on memory and descriptors",
                        "libmicrohttpd would not start: %m");
    return pmc_loop_watch(server->connections.loop,
                          MHD_get_daemon_info(transport->mhd, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd,
                          &transport->watch, error);
}

static void stop_transport(struct transport *transport)
{
    if (!transport->mhd)
        return;
    pmc_loop_schedule(transport->server->connections.loop, &transport->again, 0);
    MHD_stop_daemon(transport->mhd);
}

static void add_client(void *data, int fd)
{
    /* libmicrohttpd insists on an address, and has no use for one here. It closes on failure. */
    const struct sockaddr_in unused = {.sin_family = AF_INET};
    const struct transport *transport = data;

    MHD_add_connection(transport->mhd, fd, (const struct sockaddr *)&unused, sizeof unused);
}

static struct pmc_listener *next_listener(struct pmc_server *server, struct transport *transport)
{
    struct pmc_listener *listener = &server->listeners[server->listener_count];

    *listener = (struct pmc_listener){
        .loop = server->connections.loop, .accepted = add_client, .data = transport};
    return listener;
}

bool pmc_server_listen_tcp(struct pmc_server *server, const char *address, struct pmc_error *error)
{
    struct transport *transport = server->web->tls ? &server->encrypted : &server->plain;

    if (!pmc_listener_open_tcp(next_listener(server, transport), address, error))
        return false;
    server->listener_count++;
    return true;
}

bool pmc_server_listen_unix(struct pmc_server *server, const char *path, struct pmc_error *error)
{
    if (!pmc_listener_open_unix(next_listener(server, &server->plain), path, error))
        return false;
    server->listener_count++;
    return true;
}

struct pmc_server *pmc_server_new(struct pmc_loop *loop, struct pmc_web *web, size_t connections,
                                  pmc_handler *handler, void *data, struct pmc_error *error)
{
    struct pmc_server *server = calloc(1, sizeof *server);

    if (!server) {
        pmc_web_release(web);
        pmc_fail_memory(error);
        return NULL;
    }
    server->handler = handler;
    server->data = data;
    server->web = web;
    server->hasher.queue = &server->queue;
    pmc_connections_init(&server->connections, loop, connections);
    pmc_queue_init(&server->queue, &server->connections);
    pmc_pacer_init(&server->pacer, &server->connections);
    if (!start_transport(server, &server->plain, connections, error) ||
        (web->tls && !start_transport(server, &server->encrypted, connections, error))) {
        pmc_server_free(server);
        return NULL;
    }
    if (web->document.path && !pmc_web_is_guarded(web))
        pmc_log(PMC_WARN, "the web config asks for no password or client certificate", "file",
                web->document.path);
    return server;
}

void pmc_server_free(struct pmc_server *server)
{
    struct pmc_connection *connection;

    if (!server)
        return;
    for (size_t i = 0; i < server->listener_count; i++)
        pmc_listener_close(&server->listeners[i]);
    pmc_hasher_stop(&server->hasher);
    pmc_pacer_stop(&server->pacer);
    pmc_queue_stop(&server->queue);
    /* libmicrohttpd will not stop while a connection is suspended. */
    TAILQ_FOREACH(connection, &server->connections.all, link)
        pmc_connection_resume(connection);
    stop_transport(&server->plain);
    stop_transport(&server->encrypted);
    pmc_web_release(server->web);
    free(server);
}
