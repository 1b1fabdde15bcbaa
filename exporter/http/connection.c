#include "connection.h"

#include <microhttpd.h>
#include <stdlib.h>
#include <string.h>

#include "pmc/log.h"

/* One figure bounds both the number of connections and the memory that they pin. */
enum { BARE_WEIGHT = 512 << 10 };

void pmc_connections_init(struct pmc_connections *connections, struct pmc_loop *loop, size_t limit)
{
    connections->loop = loop;
    connections->capacity = limit * BARE_WEIGHT;
    TAILQ_INIT(&connections->all);
}

static void set_weight(struct pmc_connection *connection, size_t weight)
{
    connection->connections->weight += weight - connection->weight;
    connection->peer.account->weight += weight - connection->weight;
    connection->weight = weight;
}

void pmc_connection_suspend(struct pmc_connection *connection, struct pmc_deferred *deferred)
{
    deferred->connection = connection;
    connection->deferred = deferred;
    connection->was_suspended = true;
    pmc_loop_schedule(connection->connections->loop, &connection->deadline,
                      pmc_now() + PMC_RESPONSE_DEADLINE);
    MHD_suspend_connection(connection->mhd);
}

void pmc_connection_wait(struct pmc_connection *connection, enum pmc_wait waits_for)
{
    if (connection->waits_for == PMC_WAITS_FOR_NOTHING)
        pmc_connection_suspend(connection, &connection->waiting);
    connection->waits_for = waits_for;
}

void pmc_connection_resume(struct pmc_connection *connection)
{
    if (!connection->deferred)
        return;
    connection->deferred->connection = NULL;
    connection->deferred = NULL;
    connection->waits_for = PMC_WAITS_FOR_NOTHING;
    MHD_resume_connection(connection->mhd);
    pmc_loop_schedule(connection->connections->loop, connection->wake, pmc_now());
}

/* The descriptor is libmicrohttpd's to close, which it does on seeing the hang-up. */
void pmc_connection_cut_off(struct pmc_connection *connection, const char *why)
{
    pmc_log(PMC_DEBUG, "connection cut off", "peer", connection->peer.name, "why", why);
    shutdown(connection->fd, SHUT_RDWR);
    set_weight(connection, 0);
    pmc_connection_resume(connection);
}

static void expire(void *connection)
{
    pmc_connection_cut_off(connection, "its deadline passed");
}

/* A newcomer is never refused: the peer that holds the most gives up its longest unserved. */
static void make_room(const struct pmc_connection *spared)
{
    struct pmc_connections *connections = spared->connections;

    while (connections->weight > connections->capacity) {
        struct pmc_connection *other, *chosen = NULL;

        TAILQ_FOREACH(other, &connections->all, link)
            if (other != spared && !pmc_connection_is_cut_off(other) && !other->peer.trusted &&
                (!chosen || other->peer.account->weight > chosen->peer.account->weight))
                chosen = other;
        if (!chosen)
            return;
        pmc_connection_cut_off(chosen, "the server is full");
    }
}

static void hold(struct pmc_connection *connection, size_t bytes)
{
    if (!pmc_connection_is_cut_off(connection)) {
        set_weight(connection, BARE_WEIGHT + bytes);
        make_room(connection);
    }
}

struct pmc_connection *pmc_connection_new(struct pmc_connections *connections, int fd)
{
    struct pmc_connection *connection = calloc(1, sizeof *connection);

    if (!connection || !pmc_peer_identify(&connection->peer, fd, &connections->accounts)) {
        free(connection);
        return NULL;
    }
    connection->connections = connections;
    connection->fd = fd;
    connection->peer.account->connections++;
    connection->deadline = (struct pmc_timer){.fire = expire, .data = connection};
    TAILQ_INSERT_TAIL(&connections->all, connection, link);
    set_weight(connection, BARE_WEIGHT);
    pmc_connection_enter(connection, PMC_REQUEST_DEADLINE, 0);
    return connection;
}

void pmc_connection_free(struct pmc_connection *connection)
{
    if (!connection)
        return;
    TAILQ_REMOVE(&connection->connections->all, connection, link);
    set_weight(connection, 0);
    connection->peer.account->connections--;
    pmc_loop_schedule(connection->connections->loop, &connection->deadline, 0);
    pmc_web_release(connection->web);
    free(connection->request.body);
    free(connection);
}

void pmc_connection_enter(struct pmc_connection *connection, int64_t allowed, size_t bytes)
{
    struct pmc_connections *connections = connection->connections;

    free(connection->request.body);
    connection->request = (struct pmc_progress){0};
    TAILQ_REMOVE(&connections->all, connection, link);
    TAILQ_INSERT_TAIL(&connections->all, connection, link);
    pmc_loop_schedule(connections->loop, &connection->deadline, pmc_now() + allowed);
    hold(connection, bytes);
}

bool pmc_connection_receive(struct pmc_connection *connection, const char *data, size_t size)
{
    char *body;

    connection->request.received += size;
    if (connection->request.received > PMC_BODY_LIMIT)
        return true;
    body = realloc(connection->request.body, connection->request.received + 1);
    if (!body)
        return false;
    memcpy(body + connection->request.received - size, data, size);
    body[connection->request.received] = '\0';
    connection->request.body = body;
    hold(connection, connection->request.received);
    return true;
}
