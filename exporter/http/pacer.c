#include "pacer.h"

static const struct pmc_token_rate each_peer = {.per_second = 2, .burst = 5};
static const struct pmc_token_rate all_peers = {.per_second = 20, .burst = 20};

/*
 * A new peer counts as having scraped this long ago. So it goes before peers that scrape in a loop,
 * but one who keeps taking new addresses does not go before Prometheus.
 */
#define NEWCOMER_AGE (5 * PMC_SECOND)

static void count_scrape(struct pmc_pacer *pacer, struct pmc_account *account, int64_t now)
{
    pmc_tokens_take(&pacer->scrapes, all_peers, now, 1);
    pmc_tokens_take(&account->scrapes, each_peer, now, 1);
    account->scraped_at = now;
}

/* How long until both the peer's own pace and that of all peers allow a scrape. */
static int64_t wait_of(const struct pmc_pacer *pacer, const struct pmc_account *account,
                       int64_t now)
{
    int64_t own = pmc_tokens_wait(&account->scrapes, each_peer, now);
    int64_t shared = pmc_tokens_wait(&pacer->scrapes, all_peers, now);

    return PMC_MAX(own, shared);
}

/* Lets one scrape go if any may, and sets the timer for the next. */
static void release_next(void *data)
{
    struct pmc_pacer *pacer = data;
    struct pmc_connection *connection, *next = NULL;
    int64_t now = pmc_now(), shortest_wait = INT64_MAX;

    TAILQ_FOREACH(connection, &pacer->connections->all, link) {
        const struct pmc_account *account = connection->peer.account;

        if (connection->waits_for != PMC_WAITS_FOR_PACE)
            continue;
        int64_t wait = wait_of(pacer, account, now);
        shortest_wait = PMC_MIN(shortest_wait, wait);
        if (wait == 0 && (!next || account->scraped_at < next->peer.account->scraped_at))
            next = connection;
    }
    if (next) {
        count_scrape(pacer, next->peer.account, now);
        next->request.was_paced = true;
        next->request.has_turn = true;
        pmc_connection_resume(next);
    }
    if (shortest_wait != INT64_MAX)
        pmc_loop_schedule(pacer->connections->loop, &pacer->next, pmc_now() + shortest_wait);
}

void pmc_pacer_init(struct pmc_pacer *pacer, struct pmc_connections *connections)
{
    *pacer = (struct pmc_pacer){connections, .next = {.fire = release_next, .data = pacer}};
}

bool pmc_pacer_admit(struct pmc_pacer *pacer, struct pmc_connection *connection)
{
    struct pmc_account *account = connection->peer.account;
    bool others_wait = pacer->next.due != 0;
    int64_t now = pmc_now();

    if (connection->request.was_paced)
        return true;
    if (!others_wait && wait_of(pacer, account, now) == 0) {
        count_scrape(pacer, account, now);
        return true;
    }
    if (!account->scraped_at)
        account->scraped_at = now - NEWCOMER_AGE;
    pmc_connection_wait(connection, PMC_WAITS_FOR_PACE);
    pmc_loop_schedule(pacer->connections->loop, &pacer->next, now);
    return false;
}

void pmc_pacer_stop(struct pmc_pacer *pacer)
{
    pmc_loop_schedule(pacer->connections->loop, &pacer->next, 0);
}
