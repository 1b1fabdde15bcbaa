#include "hasher.h"

#include <crypt.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { WRONG_PASSWORD_PENALTY = 4 };

/* The thread's own, so that nothing has to wait for it to end. */
struct password_check {
    int verdict_fd;
    char hash[PMC_HASH_LENGTH + 1], password[];
};

static void free_check(struct password_check *check)
{
    explicit_bzero(check->password, strlen(check->password));
    close(check->verdict_fd);
    free(check);
}

static void *hash_password(void *data)
{
    struct password_check *check = data;
    struct crypt_data scratch = {0};
    const char *made = crypt_rn(check->password, check->hash, &scratch, sizeof scratch);
    bool matches = made && gnutls_memcmp(made, check->hash, PMC_HASH_LENGTH) == 0;

    /* Fails only if the check has been abandoned. */
    PMC_UNUSED ssize_t written = write(check->verdict_fd, &matches, sizeof matches);

    free_check(check);
    return NULL;
}

void pmc_hasher_stop(struct pmc_hasher *hasher)
{
    if (!hasher->queue->hashing)
        return;
    hasher->queue->hashing = false;
    pmc_loop_unwatch(hasher->queue->connections->loop, hasher->verdict_fd);
    close(hasher->verdict_fd);
    pmc_web_release(hasher->web);
}

static void take_verdict(void *data)
{
    struct pmc_hasher *hasher = data;
    struct pmc_connection *connection = hasher->deferred.connection;
    int64_t spent = pmc_now() - hasher->began;
    bool matches;

    if (read(hasher->verdict_fd, &matches, sizeof matches) > 0 && matches && hasher->user) {
        hasher->user->correct = hasher->digest;
    } else if (connection) {
        connection->request.wrong_password = true;
        pmc_peer_charge(&connection->peer, WRONG_PASSWORD_PENALTY * spent);
    }
    pmc_peer_charge(&(struct pmc_peer){.account = &hasher->everyone}, spent);
    if (connection)
        pmc_connection_resume(connection);
    pmc_hasher_stop(hasher);
    pmc_queue_wake(hasher->queue);
}

static bool start_thread(struct pmc_hasher *hasher, const char *hash, const char *password,
                         struct pmc_error *error)
{
    static const char hint[] = "check the limits on memory, descriptors and tasks";
    size_t size = strlen(password) + 1;
    struct password_check *check = calloc(1, sizeof *check + size);
    pthread_t thread;
    int ends[2];

    if (!check || pipe2(ends, O_CLOEXEC) != 0) {
        free(check);
        return pmc_fail(error, PMC_INTERNAL, hint, "cannot check the password: %m");
    }
    hasher->verdict_fd = ends[0];
    hasher->watch = (struct pmc_watch){.ready = take_verdict, .data = hasher};
    check->verdict_fd = ends[1];
    memcpy(check->hash, hash, PMC_HASH_LENGTH);
    memcpy(check->password, password, size);
    if (pmc_loop_watch(hasher->queue->connections->loop, ends[0], &hasher->watch, error) &&
        (errno = pthread_create(&thread, NULL, hash_password, check)) == 0) {
        pthread_detach(thread);
        return true;
    }
    pmc_error_set(error, PMC_INTERNAL, hint, "cannot check the password: %m");
    close(ends[0]);
    free_check(check);
    return false;
}

void pmc_hasher_check(struct pmc_hasher *hasher, struct pmc_connection *connection,
                      struct pmc_web *web, const char *name, const char *password,
                      struct pmc_error *error)
{
    const struct pmc_peer everyone = {"those who try passwords", .account = &hasher->everyone};
    struct pmc_user *user = pmc_passwords_find(&web->passwords, name);
    /* It takes as long for a user who does not exist. */
    const struct pmc_user *hashed = user ? user : web->passwords.users;

    if (!pmc_peer_check_time(&connection->peer, error) || !pmc_peer_check_time(&everyone, error))
        return;
    if (hasher->queue->hashing) {
        connection->request.wants_hasher = true;
        pmc_queue_add(hasher->queue, connection);
    } else if (start_thread(hasher, hashed->hash, password, error)) {
        hasher->queue->hashing = true;
        hasher->web = pmc_web_hold(web);
        hasher->user = user;
        hasher->digest = pmc_password_digest(hashed, password);
        hasher->began = pmc_now();
        pmc_connection_suspend(connection, &hasher->deferred);
    }
}
