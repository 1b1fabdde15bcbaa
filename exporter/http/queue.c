#include "queue.h"

#define LONGEST_TURN PMC_MILLISECOND

static void serve_next(void *data)
{
    struct pmc_queue *queue = data;
    struct pmc_connection *other, *chosen = NULL;

    TAILQ_FOREACH(other, &queue->connections->all, link)
        if (other->queued.connection && !(other->request.wants_hasher && queue->hashing) &&
            (!chosen || other->peer.account->busy_until < chosen->peer.account->busy_until))
            chosen = other;
    if (!chosen)
        return;
    /* Even a request that is not charged for sends its peer to the back. */
    pmc_peer_charge(&chosen->peer, 0);
    chosen->request.has_turn = true;
    chosen->request.wants_hasher = false;
    pmc_connection_resume(chosen);
    /* Just after the timer that serves it. */
    pmc_loop_schedule(queue->connections->loop, &queue->next, chosen->wake->due + 1);
}

void pmc_queue_init(struct pmc_queue *queue, struct pmc_connections *connections)
{
    *queue = (struct pmc_queue){connections, .next = {.fire = serve_next, .data = queue}};
}

void pmc_queue_wake(struct pmc_queue *queue)
{
    if (!queue->next.due)
        pmc_loop_schedule(queue->connections->loop, &queue->next, pmc_now());
}

void pmc_queue_add(struct pmc_queue *queue, struct pmc_connection *connection)
{
    pmc_connection_suspend(connection, &connection->queued);
    pmc_queue_wake(queue);
}

bool pmc_queue_admit(struct pmc_queue *queue, struct pmc_connection *connection)
{
    bool admitted = connection->peer.trusted || connection->request.has_turn ||
                    (!queue->next.due && pmc_now() - queue->turn_began < LONGEST_TURN);

    connection->request.has_turn = false;
    if (!admitted)
        pmc_queue_add(queue, connection);
    return admitted;
}
