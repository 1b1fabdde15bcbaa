/* HTTP and TLS on the event loop, by libmicrohttpd. The handler sees only whole requests. */
#pragma once

#include "message.h"
#include "pmc/loop.h"

enum { PMC_CONNECTION_LIMIT = 256, PMC_LISTENER_LIMIT = 16 };

struct pmc_server;

/* Takes `web`, even on failure. At most `connections` are open, apart from the admin's. */
struct pmc_server *pmc_server_new(struct pmc_loop *loop, struct pmc_web *web, size_t connections,
                                  pmc_handler *handler, void *data, struct pmc_error *error);
/* Closes every connection, and removes the control socket. */
void pmc_server_free(struct pmc_server *server);

bool pmc_server_listen_tcp(struct pmc_server *server, const char *address, struct pmc_error *error);
/* Borrows the path. */
bool pmc_server_listen_unix(struct pmc_server *server, const char *path, struct pmc_error *error);

/*
 * Lets a handler answer later, from the loop's thread. The server then throws away the handler's
 * own response. `deferred` must stay where it is until one of the two calls below, which are safe
 * even when the client has gone or the server has been freed. A client is kept waiting for a minute
 * at most.
 */
void pmc_request_defer(const struct pmc_request *request, struct pmc_deferred *deferred);
/* Sends the response, and takes its body. */
void pmc_deferred_respond(struct pmc_deferred *deferred, const struct pmc_response *response);
/* Has the handler called again with the same request, in a later turn of the loop. */
void pmc_deferred_retry(struct pmc_deferred *deferred);

/*
 * Reads the web config file again; a bad one changes nothing. This also happens by itself when the
 * file changes, but then only if it protects as much as before.
 */
bool pmc_server_reload(struct pmc_server *server, struct pmc_error *error);
