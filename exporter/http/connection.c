#include "connection.h"

#include <microhttpd.h>
#include <stdlib.h>
#include <string.h>

#include "pmc/log.h"

/* One figure bounds both the number of connections and the memory that they pin. */
enum { BARE_WEIGHT = 512 << 10 };

void pmc_pool_init(struct pmc_pool *pool, struct pmc_loop *loop, size_t connections)
{
    pool->loop = loop;
    pool->capacity = connections * BARE_WEIGHT;
    TAILQ_INIT(&pool->connections);
}

static void set_weight(struct pmc_connection *connection, size_t weight)
{
    connection->pool->weight += weight - connection->weight;
    connection->peer->weight += weight - connection->weight;
    connection->weight = weight;
}

void pmc_connection_suspend(struct pmc_connection *connection, struct pmc_deferred *deferred)
{
    deferred->connection = connection;
    connection->deferred = deferred;
    connection->answers_later = true;
    pmc_loop_schedule(connection->pool->loop, &connection->deadline,
                      pmc_now() + PMC_RESPONSE_DEADLINE);
    MHD_suspend_connection(connection->mhd);
}

void pmc_connection_resume(struct pmc_connection *connection)
{
    if (!connection->deferred)
        return;
    connection->deferred->connection = NULL;
    connection->deferred = NULL;
    MHD_resume_connection(connection->mhd);
    pmc_loop_schedule(connection->pool->loop, connection->wake, pmc_now());
}

/* The descriptor is libmicrohttpd's to close, which it does on seeing the hang-up. */
void pmc_connection_cut_off(struct pmc_connection *connection, const char *why)
{
    pmc_log(PMC_DEBUG, "connection cut off", "peer", connection->peer->name, "why", why);
    shutdown(connection->fd, SHUT_RDWR);
    set_weight(connection, 0);
    pmc_connection_resume(connection);
}

static void expire(void *connection)
{
    pmc_connection_cut_off(connection, "its deadline passed");
}

/* A newcomer is never refused: the peer that holds the most gives up its stalest connection. */
static void make_room(const struct pmc_connection *spared)
{
    struct pmc_pool *pool = spared->pool;

    while (pool->weight > pool->capacity) {
        struct pmc_connection *other, *chosen = NULL;

        TAILQ_FOREACH(other, &pool->connections, link)
            if (other != spared && other->weight && !other->peer->trusted &&
                (!chosen || other->peer->weight > chosen->peer->weight))
                chosen = other;
        if (!chosen)
            return;
        pmc_connection_cut_off(chosen, "the server is full");
    }
}

static void hold(struct pmc_connection *connection, size_t bytes)
{
    if (connection->weight) {
        set_weight(connection, BARE_WEIGHT + bytes);
        make_room(connection);
    }
}

struct pmc_connection *pmc_connection_new(struct pmc_pool *pool, int fd)
{
    struct pmc_connection *connection = calloc(1, sizeof *connection);

    if (!connection || !(connection->peer = pmc_peer_of(&pool->peers, fd, &connection->pid))) {
        free(connection);
        return NULL;
    }
    connection->pool = pool;
    connection->fd = fd;
    connection->peer->connections++;
    connection->deadline = (struct pmc_timer){.fire = expire, .data = connection};
    TAILQ_INSERT_TAIL(&pool->connections, connection, link);
    set_weight(connection, BARE_WEIGHT);
    pmc_connection_enter(connection, PMC_REQUEST_DEADLINE, 0);
    return connection;
}

void pmc_connection_free(struct pmc_connection *connection)
{
    if (!connection)
        return;
    TAILQ_REMOVE(&connection->pool->connections, connection, link);
    set_weight(connection, 0);
    connection->peer->connections--;
    pmc_loop_schedule(connection->pool->loop, &connection->deadline, 0);
    pmc_web_release(connection->web);
    free(connection->body);
    free(connection);
}

void pmc_connection_enter(struct pmc_connection *connection, int64_t allowed, size_t bytes)
{
    struct pmc_pool *pool = connection->pool;

    free(connection->body);
    connection->body = NULL;
    connection->received = 0;
    TAILQ_REMOVE(&pool->connections, connection, link);
    TAILQ_INSERT_TAIL(&pool->connections, connection, link);
    pmc_loop_schedule(pool->loop, &connection->deadline, pmc_now() + allowed);
    hold(connection, bytes);
}

bool pmc_connection_receive(struct pmc_connection *connection, const char *data, size_t size)
{
    char *body;

    connection->received += size;
    if (connection->received > PMC_BODY_LIMIT)
        return true;
    body = realloc(connection->body, connection->received + 1);
    if (!body)
        return false;
    *(char *)mempcpy(body + connection->received - size, data, size) = '\0';
    connection->body = body;
    hold(connection, connection->received);
    return true;
}
