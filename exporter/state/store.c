#include "store.h"

#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "file.h"
#include "pmc/check.h"
#include "pmc/duration.h"
#include "pmc/file.h"
#include "pmc/log.h"
#include "restore.h"
#include "saved_totals.h"
#include "totals_file.h"

#define RETRY_INTERVAL (2 * PMC_SECOND)

struct pmc_store {
    struct pmc_access *access;
    struct pmc_loop *loop;
    char boot[64];
    char spare_totals[PATH_MAX]; /* see totals_file.h */
    json_t *loaded;              /* between opening and restoring */
    bool restored;

    /* Oldest first. The first `batch` of them are being written. */
    TAILQ_HEAD(, pmc_store_write) writes;
    size_t batch;
    const struct pmc_key *applying; /* whose change is on disk already */

    json_t *dirty; /* its keys are those under which the image lacks a change */
    bool all_dirty;

    bool behind;  /* the disk may differ from the image */
    bool unsaved; /* the image has a change that has taken effect, and the disk has not */
    bool warned;
    struct pmc_timer next_write;

    struct pmc_error failure; /* of the last write; PMC_NO_ERROR if it worked */

    struct pmc_background *disk;
    struct pmc_work work;
    bool writing;

    /* The background's while `writing`. */
    struct pmc_state_file file;
    struct pmc_image image;
    bool saved;
    struct pmc_error error;
};

/* Never at once: one call may change many things, and they belong in one write. */
static void write_soon(struct pmc_store *store)
{
    if (!store->writing)
        pmc_loop_schedule(store->loop, &store->next_write, pmc_now());
}

static struct pmc_store_write *find_write(const struct pmc_store *store, const struct pmc_key *key)
{
    struct pmc_store_write *write;

    TAILQ_FOREACH(write, &store->writes, link)
        if (strcmp(write->key.text, key->text) == 0)
            return write;
    return NULL;
}

static void mark_dirty(struct pmc_store *store, const struct pmc_key *key)
{
    struct pmc_store_write *proposed = find_write(store, key);

    if (proposed)
        proposed->stale = true;
    if (json_object_set_new(store->dirty, key->text, json_true()) != 0)
        store->all_dirty = true;
    write_soon(store);
}

static void on_changed(void *data, const char *section, const char *name)
{
    struct pmc_store *store = data;
    struct pmc_key key = pmc_key_of(section, name);

    if (!store->applying || strcmp(store->applying->text, key.text) != 0)
        mark_dirty(store, &key);
}

static bool copy_key(struct pmc_store *store, const char *key)
{
    return pmc_image_set(&store->image, key, pmc_record_of(store->access, key), false);
}

static bool copy_all(struct pmc_store *store)
{
    bool whole;

    pmc_image_clear(&store->image);
    store->file.size = 0; /* a journal could not say what has gone */
    whole = pmc_image_set(&store->image, "boot", json_string(store->boot), false) &&
            copy_key(store, PMC_KEY_ENFORCING) && copy_key(store, PMC_KEY_PAUSE);
    pmc_grants_foreach(grant, store->access)
        whole = whole && pmc_image_set(&store->image, pmc_key_of(PMC_GRANTS, grant->job).text,
                                       pmc_record_of_grant(grant), false);
    pmc_lists_foreach(list, store->access->registry)
        pmc_entries_foreach(entry, list)
            whole = whole && copy_key(store, pmc_key_of_entry(entry).text);
    return whole;
}

/* Whether there is a file of ours, or could be. */
static bool has_file(const struct pmc_store *store)
{
    return store->file.lock >= 0 || store->file.modified;
}

/* Saved deadlines are on the wall clock. Once that has stepped, all must be written again. */
static void follow_wall_clock(struct pmc_store *store)
{
    struct pmc_registry *registry = store->access->registry;
    int64_t offset = pmc_wall_clock() - pmc_now();
    struct pmc_store_write *write;

    if (llabs(offset - registry->wall_offset) >= PMC_SECOND) {
        registry->wall_offset = offset;
        store->all_dirty |= has_file(store);
        TAILQ_FOREACH(write, &store->writes, link)
            write->stale |= write->record != NULL;
    }
    store->file.wall_offset = registry->wall_offset;
}

/* Takes all that has gathered into the image. Returns whether the disk has anything to do. */
static bool begin_batch(struct pmc_store *store)
{
    struct pmc_store_write *write;
    const char *key;
    json_t *unused;
    bool whole;

    follow_wall_clock(store);
    whole = !store->all_dirty || copy_all(store);
    json_object_foreach(store->dirty, key, unused)
        whole = whole && copy_key(store, key);
    json_object_clear(store->dirty);
    store->all_dirty = !whole;
    store->unsaved |= store->image.changed != NULL;

    TAILQ_FOREACH(write, &store->writes, link) {
        if (write->record && !write->stale)
            whole &= pmc_image_set(&store->image, write->key.text, write->record, true);
        else
            json_decref(write->record);
        store->batch++;
    }
    pmc_loop_schedule(store->loop, &store->next_write, 0);
    store->saved = whole || pmc_fail_memory(&store->error);
    return whole && (store->image.changed || store->behind);
}

static void note_outcome(struct pmc_store *store)
{
    store->behind = !store->saved && has_file(store);
    if (store->saved) {
        store->unsaved = false;
    } else {
        store->file.size = 0;
        store->failure = store->error;
    }
    if (store->unsaved && !store->warned)
        pmc_log_error(PMC_ERROR, &store->error, "a change has taken effect, but is not saved");
    if (!store->unsaved && store->warned)
        pmc_log(PMC_INFO, "the state file is up to date again");
    store->warned = store->unsaved;
}

static enum pmc_write_result result_of(const struct pmc_store *store,
                                       const struct pmc_store_write *write)
{
    if (write->stale)
        return PMC_WRITE_STALE;
    return store->saved ? PMC_WRITE_SAVED : PMC_WRITE_FAILED;
}

static void end_batch(struct pmc_store *store)
{
    pmc_image_end_write(&store->image, store->saved);
    note_outcome(store);
    for (; store->batch; store->batch--) {
        struct pmc_store_write *write = TAILQ_FIRST(&store->writes);
        enum pmc_write_result result = result_of(store, write);
        struct pmc_key key = write->key;
        bool on_disk = result == PMC_WRITE_SAVED && key.text[0];

        TAILQ_REMOVE(&store->writes, write, link);
        store->applying = on_disk ? &key : NULL;
        if (!write->done(write, result, &store->error) && on_disk)
            mark_dirty(store, &key);
        store->applying = NULL;
    }
    if (json_object_size(store->dirty) || !TAILQ_EMPTY(&store->writes) ||
        (store->all_dirty && store->saved))
        write_soon(store);
    else if (store->behind)
        pmc_loop_schedule(store->loop, &store->next_write, pmc_now() + RETRY_INTERVAL);
}

static void write_image(void *data)
{
    struct pmc_store *store = data;

    store->saved = pmc_state_file_write(&store->file, &store->image, &store->error);
}

static void finish_write(void *data)
{
    struct pmc_store *store = data;

    store->writing = false;
    store->failure.kind = PMC_NO_ERROR;
    end_batch(store);
}

static void start_write(void *data)
{
    struct pmc_store *store = data;

    if (begin_batch(store)) {
        store->writing = pmc_background_add(store->disk, &store->work);
        if (store->writing)
            return;
        store->saved = pmc_fail(&store->error, PMC_NOT_SAVED,
                                "raise the daemon's limit on threads (TasksMax=, or ulimit -u)",
                                "cannot start a thread to write %s: %m", store->file.path);
    }
    end_batch(store);
}

/* For the start and the exit, when the loop serves no one. */
static void write_now(struct pmc_store *store)
{
    if (begin_batch(store))
        write_image(store);
    end_batch(store);
}

/* The last write says the most, but the folder may be read-only without one having been tried. */
static bool can_save(const struct pmc_store *store, struct pmc_error *cause)
{
    char path[PATH_MAX];

    if (!store)
        return pmc_fail(cause, PMC_UNSUPPORTED, "name a file with --state.file",
                        "there is no state file, so nothing outlasts a restart");
    snprintf(path, sizeof path, "%s", store->file.path);
    if (eaccess(dirname(path), W_OK) != 0)
        return pmc_fail(
            cause, PMC_PERMISSION,
            "let the daemon write there, or give it another --state.file, such as one in /run",
            "nothing can be saved, so only brief counts can be armed: cannot write %s: %m",
            store->file.path);
    if (store->failure.kind)
        return pmc_fail(cause, PMC_LIMIT, store->failure.hint, "the last change was not saved: %s",
                        store->failure.detail);
    return true;
}

void pmc_store_check(const struct pmc_store *store, json_t *checks)
{
    struct pmc_error cause;

    if (can_save(store, &cause))
        pmc_check_passed(checks, "state", "what is armed and granted outlasts a restart");
    else
        pmc_check_failed(checks, "state", &cause);
}

bool pmc_store_is_busy(const struct pmc_store *store, const struct pmc_key *key)
{
    return find_write(store, key);
}

void pmc_store_submit(struct pmc_store *store, struct pmc_store_write *write)
{
    write->stale = false;
    TAILQ_INSERT_TAIL(&store->writes, write, link);
    write_soon(store);
}

struct pmc_store *pmc_store_open(const char *path, const char *socket, struct pmc_access *access,
                                 struct pmc_background *disk, struct pmc_error *error)
{
    const struct pmc_host *host = access->registry->host;
    struct pmc_store *store = malloc(sizeof *store);

    if (!store) {
        pmc_fail_memory(error);
        return NULL;
    }
    *store = (struct pmc_store){
        .access = access,
        .loop = host->loop,
        .writes = TAILQ_HEAD_INITIALIZER(store->writes),
        .next_write = {.fire = start_write, .data = store},
        .dirty = json_object(),
        .disk = disk,
        .work = {.run = write_image, .done = finish_write, .data = store},
        .file = {.path = path, .lock = -1},
    };
    pmc_read_text(store->boot, sizeof store->boot, "%s/sys/kernel/random/boot_id", host->procfs);
    snprintf(store->spare_totals, sizeof store->spare_totals, "%s.totals", socket);
    access->registry->wall_offset = pmc_wall_clock() - pmc_now();
    if (!store->dirty)
        pmc_fail_memory(error);
    else if (pmc_state_file_open(&store->file, &store->loaded, error))
        return store;
    pmc_store_close(store);
    return NULL;
}

void pmc_store_restore(struct pmc_store *store, struct pmc_reports *reports)
{
    const struct pmc_state_file *file = &store->file;
    struct pmc_stored stored = {
        .snapshot = store->loaded,
        .totals = pmc_totals_file_take(file, store->spare_totals),
        .wall_offset = file->stamp ? file->wall_offset : store->access->registry->wall_offset,
    };
    struct pmc_error error;

    if (stored.snapshot && !pmc_restore(&stored, store->boot, store->access, reports)) {
        pmc_error_set(&error, PMC_INVALID, NULL, "an entry is not valid; the rest is restored");
        pmc_state_file_set_aside(&store->file, &error);
    }
    json_decref(stored.totals);
    json_decref(store->loaded);
    store->loaded = NULL;
    store->restored = true;
    store->access->registry->changed = on_changed;
    store->access->registry->changed_data = store;

    store->all_dirty = has_file(store) || !copy_all(store);
    pmc_image_end_write(&store->image, true);
    write_now(store);
}

static void save_for_restart(struct pmc_store *store)
{
    json_t *totals;

    pmc_background_finish(store->disk);
    if (!TAILQ_EMPTY(&store->writes))
        write_now(store);
    totals = pmc_saved_totals_take(store->access);

    /* A snapshot with no journal can be edited by hand. */
    store->behind |= store->file.journal_size > 0;
    store->file.size = 0;
    write_now(store);
    pmc_background_finish(store->disk);
    if (!store->file.modified)
        json_decref(totals);
    else if (!pmc_totals_file_put(&store->file, store->spare_totals, totals, &store->error))
        pmc_log_error(PMC_ERROR, &store->error, "the totals are not saved");
}

void pmc_store_close(struct pmc_store *store)
{
    if (!store)
        return;
    if (store->restored)
        save_for_restart(store);
    store->access->registry->changed = NULL;
    pmc_loop_schedule(store->loop, &store->next_write, 0);
    pmc_state_file_close(&store->file);
    pmc_image_clear(&store->image);
    json_decref(store->loaded);
    json_decref(store->dirty);
    free(store);
}
