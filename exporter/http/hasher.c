#include "hasher.h"

#include <crypt.h>
#include <stdlib.h>
#include <string.h>

enum { WRONG_PASSWORD_PENALTY = 4 };

/* In nanoseconds. Past it all wait their turn: a refusal would let a crowd keep Prometheus out. */
static const struct pmc_token_rate half_a_cpu = {.per_second = 0.5 * PMC_SECOND,
                                                 .burst = PMC_SECOND};

struct pmc_password_check {
    struct pmc_work work;
    struct pmc_hasher *hasher;
    struct pmc_deferred deferred;
    struct pmc_web *web;           /* held, for the sake of the two users */
    struct pmc_user *user;         /* NULL if there is none of that name */
    const struct pmc_user *hashed; /* whose hash it is held against */
    int64_t began;
    bool matches;
    char password[];
};

static void free_check(struct pmc_password_check *check)
{
    explicit_bzero(check->password, strlen(check->password));
    pmc_web_release(check->web);
    free(check);
}

static void hash_password(void *data)
{
    struct pmc_password_check *check = data;
    const char *hash = check->hashed->hash;
    struct crypt_data scratch = {0};
    const char *made = crypt_rn(check->password, hash, &scratch, sizeof scratch);

    check->matches = made && gnutls_memcmp(made, hash, PMC_HASH_LENGTH) == 0;
}

/* They go back into the queue, where the first to have its turn starts the next check. */
static void requeue_waiting(void *data)
{
    struct pmc_hasher *hasher = data;
    struct pmc_connection *connection;

    TAILQ_FOREACH(connection, &hasher->queue->connections->all, link)
        if (connection->waits_for == PMC_WAITS_FOR_HASHER)
            pmc_queue_add(hasher->queue, connection);
}

static void take_verdict(void *data)
{
    struct pmc_password_check *check = data;
    struct pmc_hasher *hasher = check->hasher;
    struct pmc_connection *connection = check->deferred.connection;
    int64_t now = pmc_now(), spent = now - check->began;

    if (check->matches && check->user) {
        check->user->correct = pmc_password_digest(check->user, check->password);
    } else if (connection) {
        connection->request.wrong_password = true;
        pmc_peer_charge(&connection->peer, WRONG_PASSWORD_PENALTY * spent);
    }
    pmc_tokens_take(&hasher->time, half_a_cpu, check->began, (double)spent);
    if (connection)
        pmc_connection_resume(connection);
    free_check(check);
    hasher->check = NULL;
    hasher->rest = (struct pmc_timer){.fire = requeue_waiting, .data = hasher};
    pmc_loop_schedule(hasher->queue->connections->loop, &hasher->rest,
                      now + pmc_tokens_wait(&hasher->time, half_a_cpu, now));
}

static struct pmc_password_check *start_check(struct pmc_hasher *hasher, struct pmc_web *web,
                                              const char *name, const char *password,
                                              struct pmc_error *error)
{
    struct pmc_user *user = pmc_passwords_find(&web->passwords, name);
    size_t size = strlen(password) + 1;

    if (!hasher->background)
        hasher->background =
            pmc_background_new(hasher->queue->connections->loop, "password", error);
    if (!hasher->background)
        return NULL;
    struct pmc_password_check *check = malloc(sizeof *check + size);
    if (!check) {
        pmc_fail_memory(error);
        return NULL;
    }
    *check = (struct pmc_password_check){
        .work = {.run = hash_password, .done = take_verdict, .data = check},
        .hasher = hasher,
        .web = pmc_web_hold(web),
        .user = user,
        .hashed = user ? user : web->passwords.users, /* so that an unknown name takes as long */
        .began = pmc_now(),
    };
    memcpy(check->password, password, size);
    if (pmc_background_add(hasher->background, &check->work))
        return check;
    pmc_error_set(error, PMC_INTERNAL, "check the limits on memory and tasks",
                  "cannot check the password: %m");
    free_check(check);
    return NULL;
}

void pmc_hasher_check(struct pmc_hasher *hasher, struct pmc_connection *connection,
                      struct pmc_web *web, const char *name, const char *password,
                      struct pmc_error *error)
{
    if (!pmc_peer_check_time(&connection->peer, error))
        return;
    if (hasher->check || hasher->rest.due) {
        pmc_connection_wait(connection, PMC_WAITS_FOR_HASHER);
        return;
    }
    hasher->check = start_check(hasher, web, name, password, error);
    if (hasher->check)
        pmc_connection_suspend(connection, &hasher->check->deferred);
}

void pmc_hasher_stop(struct pmc_hasher *hasher)
{
    pmc_loop_schedule(hasher->queue->connections->loop, &hasher->rest, 0);
    /* bcrypt cannot be interrupted, and may take half a minute. It ends with the process. */
    if (!hasher->check)
        pmc_background_free(hasher->background);
}
