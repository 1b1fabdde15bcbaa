#include "server.h"

#include <microhttpd.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "connection.h"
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

struct listener {
    struct pmc_server *server;
    struct MHD_Daemon *daemon;
    bool encrypted;
    struct pmc_watch watch;
    struct pmc_timer again; /* libmicrohttpd has work that its descriptor will not announce */
};

struct pmc_server {
    pmc_handler *handler;
    void *data;
    struct pmc_web *web;
    int64_t web_looked_at;
    const char *socket_path;
    size_t connections;
    size_t listener_count;
    struct listener listeners[PMC_LISTENER_LIMIT + 1];
    struct pmc_pool pool;
};

bool pmc_server_reload(struct pmc_server *server, struct pmc_error *error)
{
    struct pmc_web *web = pmc_web_load(server->web->document.path, error);

    if (!web)
        return false;
    if (!web->tls != !server->web->tls) {
        pmc_web_release(web);
        return pmc_fail(error, PMC_INVALID, "restart the daemon",
                        "%s: TLS cannot be switched on or off while running",
                        server->web->document.path);
    }
    pmc_web_release(server->web);
    server->web = web;
    return true;
}

static void refresh_web(struct pmc_server *server)
{
    struct pmc_error error;

    server->web_looked_at = pmc_now();
    if (!pmc_web_changed(server->web))
        return;
    if (pmc_server_reload(server, &error))
        pmc_log(PMC_INFO, "web config reloaded", "file", server->web->document.path);
    else
        pmc_log_error(PMC_ERROR, &error, "web config not reloaded; the last good one stays");
}

static const union MHD_ConnectionInfo *about(struct MHD_Connection *connection,
                                             enum MHD_ConnectionInfoType what)
{
    return MHD_get_connection_info(connection, what);
}

static void on_connection(void *data, struct MHD_Connection *link, void **context,
                          enum MHD_ConnectionNotificationCode code)
{
    struct listener *listener = data;
    struct pmc_server *server = listener->server;
    struct pmc_connection *connection;
    int fd;

    if (code == MHD_CONNECTION_NOTIFY_CLOSED) {
        pmc_connection_free(*context);
        return;
    }
    refresh_web(server);
    fd = about(link, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    *context = connection = pmc_connection_new(&server->pool, fd);
    if (connection) {
        connection->mhd = link;
        connection->wake = &listener->again;
    }
    if (connection && listener->encrypted)
        connection->web = pmc_web_hold(server->web);
    /* Each session gets the certificate of the moment, which is how renewal takes effect. */
    if (!connection ||
        (connection->web &&
         !pmc_tls_prepare(connection->web->tls,
                          about(link, MHD_CONNECTION_INFO_GNUTLS_SESSION)->tls_session)))
        shutdown(fd, SHUT_RDWR);
}

static void *on_request_line(PMC_UNUSED void *data, PMC_UNUSED const char *uri,
                             struct MHD_Connection *link)
{
    struct pmc_connection *connection =
        about(link, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;

    if (connection)
        pmc_connection_enter(connection, PMC_REQUEST_DEADLINE, 0);
    return NULL;
}

static void on_completed(PMC_UNUSED void *data, PMC_UNUSED struct MHD_Connection *link,
                         void **context, PMC_UNUSED enum MHD_RequestTerminationCode code)
{
    if (*context)
        pmc_connection_enter(*context, PMC_IDLE_DEADLINE, 0);
}

static enum MHD_Result send_response(const struct pmc_web *web, struct MHD_Connection *link,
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
    json_object_foreach(web->headers, name, value)
        MHD_add_response_header(reply, name, json_string_value(value));
    result = MHD_queue_response(link, response->status, reply);
    MHD_destroy_response(reply);
    return result;
}

void pmc_request_defer(const struct pmc_request *request, struct pmc_deferred *deferred)
{
    pmc_connection_suspend(
        about(request->connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context, deferred);
}

void pmc_deferred_respond(struct pmc_deferred *deferred, const struct pmc_response *response)
{
    struct pmc_connection *connection = deferred->connection;
    const struct listener *listener;

    if (!connection) {
        free(response->body);
        return;
    }
    listener = connection->wake->data;
    pmc_connection_enter(connection, PMC_RESPONSE_DEADLINE, response->length);
    /* Without a response the handler would be called again, and the change made twice. */
    if (send_response(listener->server->web, connection->mhd, response) != MHD_YES)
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
    struct MHD_Connection *link = request->connection;
    struct pmc_response response = {0};
    enum MHD_Result result;

    if (server->web->files && pmc_now() - server->web_looked_at > PMC_SECOND)
        refresh_web(server);
    if (connection->web && !connection->certified)
        connection->certified = pmc_tls_accepts(
            connection->web->tls, about(link, MHD_CONNECTION_INFO_GNUTLS_SESSION)->tls_session);

    request->body = connection->body;
    request->body_length = connection->received;
    request->too_large |= connection->received > PMC_BODY_LIMIT;
    request->peer = connection->peer;
    request->pid = connection->pid;
    request->web = pmc_web_hold(server->web); /* the request may be a reload */
    request->encrypted = connection->web;
    request->certified = !connection->web || connection->certified;
    connection->answers_later = false;
    server->handler(server->data, request, &response);
    if (connection->answers_later) {
        pmc_web_release(request->web);
        return MHD_YES;
    }

    /* It was let in under an older authority, and must prove itself to the new one. */
    if (connection->web && connection->web != server->web)
        pmc_response_header(&response, "Connection", "close");
    pmc_connection_enter(connection, PMC_RESPONSE_DEADLINE, response.length);
    result = send_response(request->web, link, &response);
    pmc_web_release(request->web);
    return result;
}

/* Whether the headers announce a body that is not worth waiting for. */
static bool is_hopeless(const struct pmc_request *request)
{
    const char *announced = pmc_request_header(request, "Content-Length");
    uint64_t length;

    return announced && pmc_parse_u64(announced, &length) &&
           length > (pmc_request_header(request, "Expect") ? PMC_BODY_LIMIT : DISCARD_LIMIT);
}

/* Called once for the headers, once for each piece of the body, and once at its end. */
static enum MHD_Result on_request(void *server, struct MHD_Connection *link, const char *url,
                                  const char *method, PMC_UNUSED const char *version,
                                  const char *piece, size_t *piece_size, void **context)
{
    struct pmc_request request = {.method = method, .path = url, .connection = link};
    struct pmc_connection *connection = *context;
    size_t size = *piece_size;

    if (!connection) {
        *context = connection = about(link, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
        request.too_large = is_hopeless(&request);
        if (connection && !request.too_large)
            return MHD_YES; /* an answer now would cost the client its connection */
    }
    if (!connection || !connection->weight)
        return MHD_NO;
    if (size == 0)
        return answer(server, connection, &request);
    *piece_size = 0;
    return pmc_connection_receive(connection, piece, size) ? MHD_YES : MHD_NO;
}

static size_t leave_encoded(PMC_UNUSED void *data, PMC_UNUSED struct MHD_Connection *link,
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
    struct listener *listener = data;
    MHD_UNSIGNED_LONG_LONG wait;

    MHD_run(listener->daemon);
    if (!listener->again.due && MHD_get_timeout(listener->daemon, &wait) == MHD_YES)
        pmc_loop_schedule(listener->server->pool.loop, &listener->again,
                          pmc_now() + (int64_t)wait * PMC_MILLISECOND);
}

static bool serve(struct pmc_server *server, int fd, bool encrypted, struct pmc_error *error)
{
    struct listener *listener = &server->listeners[server->listener_count];
    const struct MHD_OptionItem options[] = {
        {MHD_OPTION_LISTEN_SOCKET, fd, NULL},
        {MHD_OPTION_CONNECTION_LIMIT, (intptr_t)server->connections + SPARE_CONNECTIONS, NULL},
        {MHD_OPTION_CONNECTION_MEMORY_LIMIT, HEADER_MEMORY, NULL},
        {MHD_OPTION_SIGPIPE_HANDLED_BY_APP, 1, NULL},
        {MHD_OPTION_NOTIFY_CONNECTION, (intptr_t)on_connection, listener},
        {MHD_OPTION_URI_LOG_CALLBACK, (intptr_t)on_request_line, NULL},
        {MHD_OPTION_UNESCAPE_CALLBACK, (intptr_t)leave_encoded, NULL},
        {MHD_OPTION_NOTIFY_COMPLETED, (intptr_t)on_completed, NULL},
        {encrypted ? MHD_OPTION_HTTPS_CERT_CALLBACK : MHD_OPTION_END, 0, no_certificate},
        {MHD_OPTION_END, 0, NULL},
    };

    *listener = (struct listener){
        .server = server,
        .encrypted = encrypted,
        .watch = {.ready = run, .data = listener},
        .again = {.fire = run, .data = listener},
    };
    listener->daemon = MHD_start_daemon(
        MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME | (encrypted ? MHD_USE_TLS : 0), 0, NULL, NULL,
        on_request, server, MHD_OPTION_ARRAY, options, MHD_OPTION_END);
    if (!listener->daemon)
        return pmc_fail(error, PMC_INTERNAL, "check the limits on memory and descriptors",
                        "libmicrohttpd would not start: %m");
    server->listener_count++;
    return pmc_loop_watch(server->pool.loop,
                          MHD_get_daemon_info(listener->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd,
                          &listener->watch, error);
}

bool pmc_server_listen_tcp(struct pmc_server *server, const char *address, struct pmc_error *error)
{
    int fd = pmc_listen_tcp(address, error);

    return fd >= 0 && serve(server, fd, server->web->tls, error);
}

bool pmc_server_listen_unix(struct pmc_server *server, const char *path, struct pmc_error *error)
{
    int fd = pmc_listen_unix(path, error);

    if (fd < 0)
        return false;
    server->socket_path = path;
    return serve(server, fd, false, error);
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
    server->connections = connections;
    pmc_pool_init(&server->pool, loop, connections);
    return server;
}

void pmc_server_free(struct pmc_server *server)
{
    struct pmc_connection *connection;

    if (!server)
        return;
    /* libmicrohttpd will not stop while a connection is suspended. */
    TAILQ_FOREACH(connection, &server->pool.connections, link)
        pmc_connection_resume(connection);
    if (server->socket_path)
        unlink(server->socket_path);
    for (size_t i = 0; i < server->listener_count; i++) {
        pmc_loop_schedule(server->pool.loop, &server->listeners[i].again, 0);
        MHD_stop_daemon(server->listeners[i].daemon);
    }
    pmc_web_release(server->web);
    free(server);
}
