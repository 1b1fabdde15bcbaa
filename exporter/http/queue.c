#include "queue.h"

#define LONGEST_TURN PMC_MILLISECOND

static void serve_next(void *data)
{
    struct pmc_queue *queue = data;
    struct pmc_connection *connection, *next = NULL;

    TAILQ_FOREACH(connection, &queue->connections->all, link)
        if (connection->waits_for == PMC_WAITS_FOR_TURN &&
            (!next || connection->peer.account->served_at < next->peer.account->served_at))
            next = connection;
    if (!next)
        return;
    next->request.has_turn = true;
    pmc_connection_resume(next);
    /* Just after the timer that serves it. */
    pmc_loop_schedule(queue->connections->loop, &queue->next, next->wake->due + 1);
}

void pmc_queue_init(struct pmc_queue *queue, struct pmc_connections *connections)
{
    *queue = (struct pmc_queue){connections, .next = {.fire = serve_next, .data = queue}};
}

void pmc_queue_add(struct pmc_queue *queue, struct pmc_connection *connection)
{
    pmc_connection_wait(connection, PMC_WAITS_FOR_TURN);
    if (!queue->next.due)
        pmc_loop_schedule(queue->connections->loop, &queue->next, pmc_now());
}

bool pmc_queue_admit(struct pmc_queue *queue, struct pmc_connection *connection)
{
    int64_t now = pmc_now();
    bool others_wait = queue->next.due != 0;
    bool turn_is_over = now - queue->turn_began >= LONGEST_TURN;

    if (connection->peer.trusted || connection->request.has_turn ||
        (!others_wait && !turn_is_over)) {
        connection->request.has_turn = false;
        connection->peer.account->served_at = now;
        return true;
    }
    pmc_queue_add(queue, connection);
    return false;
}

void pmc_queue_stop(struct pmc_queue *queue)
{
    pmc_loop_schedule(queue->connections->loop, &queue->next, 0);
}
