/* The state file on disk: its lock, its atomic replacement, and what to do with a bad one. */
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "exporter/common/paths.h"
#include "pmc/duration.h"
#include "pmc/file.h"
#include "pmc/log.h"
#include "snapshot.h"
#include "state.h"

#define RETRY_INTERVAL (2 * PMC_SECOND)

/* A path beside the state file's, valid to the end of the enclosing block. */
#define SIBLING(store, suffix) sibling((char[PATH_MAX]){0}, store, suffix)

struct pmc_store {
    const char *path;
    struct pmc_access *access;
    int lock; /* -1 until it could be taken */
    char boot[64];
    json_t *loaded; /* between opening and restoring */
    bool behind;    /* a change has taken effect, and could not be saved */
    struct pmc_timer retry;
};

static char *sibling(char out[PATH_MAX], const struct pmc_store *store, const char *suffix)
{
    snprintf(out, PATH_MAX, "%s%s", store->path, suffix);
    return out;
}

static bool not_saved(const struct pmc_store *store, struct pmc_error *error)
{
    return pmc_fail(
        error, PMC_NOT_SAVED,
        errno == ENOSPC || errno == EDQUOT
            ? "make room there"
            : "let the daemon write there, or give it another --state.file, or an empty one",
        "cannot write %s: %m", store->path);
}

static bool lock(struct pmc_store *store, struct pmc_error *error)
{
    int fd;

    pmc_make_parents(store->path, 0700); /* if this fails, open says why */
    fd = open(SIBLING(store, ".lock"), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    if (fd < 0)
        return not_saved(store, error);
    if (flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        close(fd);
        return pmc_fail(error, PMC_CONFLICT, "stop it, or choose another --state.file",
                        "%s is in use by another daemon", store->path);
    }
    store->lock = fd;
    return true;
}

/* Moves the file out of the way, under a name that nothing has. */
static bool set_aside(const struct pmc_store *store, struct pmc_error *error)
{
    char kept[PATH_MAX];
    int serial = 1;

    do
        snprintf(kept, sizeof kept, "%s.damaged.%d", store->path, serial++);
    while (access(kept, F_OK) == 0);
    if (rename(store->path, kept) != 0)
        return pmc_fail(error, PMC_NOT_SAVED, "move it away, or choose another --state.file",
                        "%s can be neither used nor set aside: %m", store->path);
    pmc_log(PMC_ERROR, "the state file cannot be used, and has been set aside", "file", kept,
            "detail", error->detail);
    return true;
}

/* The folder was out of reach at start-up, so a file in it has never been read. */
static bool lock_late(struct pmc_store *store, struct pmc_error *error)
{
    if (!lock(store, error))
        return false;
    pmc_error_set(error, PMC_INVALID, NULL, "it could not be reached at start-up");
    if (access(store->path, F_OK) != 0 || set_aside(store, error))
        return true;
    close(store->lock);
    store->lock = -1;
    return false;
}

static bool write_new(const char *path, json_t *snapshot)
{
    FILE *file;
    bool done;
    int fd;

    unlink(path);
    fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    file = fd < 0 ? NULL : fdopen(fd, "w");
    if (!file) {
        if (fd >= 0)
            close(fd);
        return false;
    }
    done = json_dumpf(snapshot, file, JSON_COMPACT) == 0 && fputc('\n', file) != EOF &&
           fflush(file) == 0 && fsync(fd) == 0;
    return fclose(file) == 0 && done;
}

static void sync_folder(const struct pmc_store *store)
{
    int fd = open(dirname(SIBLING(store, "")), O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    if (fd >= 0) {
        fsync(fd);
        close(fd);
    }
}

static void save_at(struct pmc_store *store, int64_t due)
{
    /* Without the lock there has never been a file of ours to fall behind. */
    if (store->lock >= 0)
        pmc_loop_schedule(store->access->registry->host->loop, &store->retry, due);
}

bool pmc_store_save(struct pmc_store *store, struct pmc_error *error)
{
    const char *draft = SIBLING(store, ".new");
    json_t *snapshot;
    bool done;

    if (!store->path[0])
        return true;
    if (store->lock < 0 && !lock_late(store, error))
        return false;
    snapshot = pmc_snapshot_take(store->access, store->boot);
    if (!snapshot)
        return pmc_fail_memory(error);

    done =
        (write_new(draft, snapshot) && rename(draft, store->path) == 0) || not_saved(store, error);
    json_decref(snapshot);
    if (!done) {
        unlink(draft);
        return false;
    }
    sync_folder(store);
    if (store->behind)
        pmc_log(PMC_INFO, "the state file is up to date again");
    store->behind = false;
    save_at(store, 0);
    return true;
}

bool pmc_store_save_or_retry(struct pmc_store *store, struct pmc_error *error)
{
    if (pmc_store_save(store, error))
        return true;
    if (!store->behind)
        pmc_log_error(PMC_ERROR, error, "a change has taken effect, but is not saved");
    store->behind = true;
    save_at(store, pmc_now() + RETRY_INTERVAL);
    return false;
}

static void retry(void *store)
{
    struct pmc_error error;

    pmc_store_save_or_retry(store, &error);
}

/* Not at once: many objects may end together. */
static void save_soon(void *data)
{
    struct pmc_store *store = data;

    if (!store->retry.due)
        save_at(store, pmc_now() + 10 * PMC_MILLISECOND);
}

static bool load(struct pmc_store *store, struct pmc_error *error)
{
    FILE *file = fopen(store->path, "re");
    json_error_t fault;
    json_int_t version;
    bool unreadable;

    if (!file && (errno == ENOENT || errno == ENOTDIR || store->lock < 0))
        return true;
    store->loaded = file ? json_loadf(file, 0, &fault) : NULL;
    unreadable = !file || ferror(file);
    if (unreadable)
        pmc_error_set(error, PMC_NOT_SAVED, "mend that, or choose another --state.file",
                      "cannot read %s: %m", store->path);
    if (file)
        fclose(file);
    if (unreadable)
        return false;

    version = json_integer_value(json_object_get(store->loaded, "version"));
    if (version > PMC_STATE_VERSION)
        return pmc_fail(error, PMC_CONFLICT, "run the newer release, or move the file away",
                        "%s has format version %lld, newer than this release's %d", store->path,
                        version, PMC_STATE_VERSION);
    if (!store->loaded)
        pmc_error_set(error, PMC_INVALID, NULL, "%s", fault.text);
    else if (pmc_snapshot_check(store->loaded, error))
        return true;
    json_decref(store->loaded);
    store->loaded = NULL;
    return set_aside(store, error);
}

static bool attach(struct pmc_store *store, struct pmc_error *error)
{
    if (!lock(store, error)) {
        if (error->kind == PMC_CONFLICT)
            return false;
        pmc_log_error(PMC_WARN, error, "changes over the API will be refused");
    }
    pmc_read_text(store->boot, sizeof store->boot, "%s/sys/kernel/random/boot_id",
                  store->access->registry->host->procfs);
    return load(store, error);
}

struct pmc_store *pmc_store_open(const char *path, struct pmc_access *access,
                                 struct pmc_error *error)
{
    struct pmc_store *store = malloc(sizeof *store);

    if (!store) {
        pmc_fail_memory(error);
        return NULL;
    }
    *store = (struct pmc_store){
        .path = path, .access = access, .lock = -1, .retry = {.fire = retry, .data = store}};
    if (path[0] && !attach(store, error)) {
        pmc_store_close(store);
        return NULL;
    }
    return store;
}

void pmc_store_close(struct pmc_store *store)
{
    if (!store)
        return;
    if (store->retry.due)
        retry(store);
    save_at(store, 0);
    store->access->registry->changed = NULL;
    if (store->lock >= 0)
        close(store->lock);
    json_decref(store->loaded);
    free(store);
}

void pmc_store_restore(struct pmc_store *store)
{
    struct pmc_error error;

    store->access->registry->changed = save_soon;
    store->access->registry->changed_data = store;
    if (!store->loaded)
        return;
    if (!pmc_snapshot_restore(store->loaded, store->access, store->boot)) {
        pmc_error_set(&error, PMC_INVALID, NULL, "an entry is not valid; the rest is restored");
        set_aside(store, &error);
    }
    json_decref(store->loaded);
    store->loaded = NULL;
    pmc_store_save_or_retry(store, &error);
}
