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

/* Reads the web config file again; a bad one changes nothing. This also happens when it changes. */
bool pmc_server_reload(struct pmc_server *server, struct pmc_error *error);
