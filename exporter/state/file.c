#include "file.h"

#include <errno.h>
#include <fcntl.h>
#include <libdeflate.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "exporter/common/disk.h"
#include "exporter/common/paths.h"
#include "pmc/duration.h"
#include "pmc/log.h"
#include "snapshot.h"

/* Below this, a new snapshot costs little more than a line in a journal, and leaves one file. */
enum { SMALL_SNAPSHOT = 16 << 10 };

char *pmc_state_file_sibling(char out[PATH_MAX], const struct pmc_state_file *file,
                             const char *suffix)
{
    snprintf(out, PATH_MAX, "%s%s", file->path, suffix);
    return out;
}

/* Something that changes with the file's time, and is 0 only if there is no file. */
static int64_t modified(const char *path)
{
    struct stat about;

    if (stat(path, &about) != 0)
        return 0;
    return (about.st_mtim.tv_sec % (1LL << 32) * PMC_SECOND + about.st_mtim.tv_nsec) | 1;
}

static bool not_saved(const struct pmc_state_file *file, struct pmc_error *error)
{
    return pmc_fail(
        error, PMC_NOT_SAVED,
        errno == ENOSPC || errno == EDQUOT
            ? "make room there"
            : "let the daemon write there, or give it another --state.file, such as one in /run",
        "cannot write %s: %m", file->path);
}

static bool lock(struct pmc_state_file *file, struct pmc_error *error)
{
    int fd;

    pmc_make_parents(file->path, 0700); /* if this fails, open says why */
    fd = open(PMC_SIBLING(file, ".lock"), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    if (fd < 0)
        return not_saved(file, error);
    if (flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        close(fd);
        return pmc_fail(error, PMC_CONFLICT, "stop it, or choose another --state.file",
                        "%s is in use by another daemon", file->path);
    }
    file->lock = fd;
    return true;
}

void pmc_state_file_close(struct pmc_state_file *file)
{
    if (file->lock >= 0)
        close(file->lock);
    file->lock = -1;
}

bool pmc_state_file_set_aside(struct pmc_state_file *file, struct pmc_error *error)
{
    char kept[PATH_MAX], journal[PATH_MAX + sizeof ".journal"];
    int serial = 1;

    do
        snprintf(kept, sizeof kept, "%s.damaged.%d", file->path, serial++);
    while (access(kept, F_OK) == 0);
    if (rename(file->path, kept) != 0)
        return pmc_fail(error, PMC_NOT_SAVED, "move it away, or choose another --state.file",
                        "%s can be neither used nor set aside: %m", file->path);
    snprintf(journal, sizeof journal, "%s.journal", kept);
    rename(PMC_SIBLING(file, ".journal"), journal);
    pmc_log(PMC_ERROR, "the state file cannot be used, and has been set aside", "file", kept,
            "detail", error->detail);
    return true;
}

/* The folder could not be written at start-up. A file that we have not read is not ours to lose. */
static bool lock_late(struct pmc_state_file *file, struct pmc_error *error)
{
    int64_t found;

    if (!lock(file, error))
        return false;
    found = modified(file->path);
    pmc_error_set(error, PMC_INVALID, NULL, "it could not be reached at start-up");
    if (!found || found == file->modified || pmc_state_file_set_aside(file, error))
        return true;
    pmc_state_file_close(file);
    return false;
}

/* `heading` and what `print` makes of the image, for the caller to free; or NULL. */
static char *render(const char *heading, void (*print)(const struct pmc_image *, FILE *),
                    const struct pmc_image *image, size_t *length)
{
    char *text = NULL;
    FILE *out = open_memstream(&text, length);
    bool failed;

    if (!out)
        return NULL;
    fputs(heading, out);
    print(image, out);
    failed = ferror(out);
    if (fclose(out) == 0 && !failed)
        return text;
    free(text);
    return NULL;
}

static bool append(struct pmc_state_file *file, const struct pmc_image *image)
{
    char heading[sizeof "00000000\n"] = "", *text;
    size_t length = 0;
    bool done;

    if (!file->journal_size)
        snprintf(heading, sizeof heading, "%08x\n", file->checksum);
    text = render(heading, pmc_image_print_changes, image, &length);
    done = text &&
           pmc_disk_write(PMC_SIBLING(file, ".journal"), file->journal_size, text, length, true) &&
           (file->journal_size || pmc_disk_sync_folder(file->path));
    file->journal_size += length;
    free(text);
    return done;
}

/* If this fails, the stamp that is left names another snapshot, or none. */
static void write_stamp(struct pmc_state_file *file)
{
    char text[128];
    int length;

    file->stamp = pmc_now();
    length = snprintf(text, sizeof text, "{\"checksum\":%u,\"stamp\":%lld,\"wall_offset\":%lld}\n",
                      file->checksum, (long long)file->stamp, (long long)file->wall_offset);
    pmc_disk_write(PMC_SIBLING(file, ".stamp"), 0, text, length, false);
}

static void read_stamp(struct pmc_state_file *file)
{
    json_t *json = json_load_file(PMC_SIBLING(file, ".stamp"), 0, NULL);
    json_int_t checksum, stamp, wall_offset;

    if (json_unpack(json, "{s:I, s:I, s:I}", "checksum", &checksum, "stamp", &stamp, "wall_offset",
                    &wall_offset) == 0 &&
        checksum == file->checksum) {
        file->stamp = stamp;
        file->wall_offset = wall_offset;
    }
    json_decref(json);
}

static bool remove_journal(const struct pmc_state_file *file)
{
    if (unlink(PMC_SIBLING(file, ".journal")) != 0)
        return errno == ENOENT;
    return pmc_disk_sync_folder(file->path);
}

/* The journal goes only once the snapshot that holds its changes is safe. */
static bool rewrite(struct pmc_state_file *file, const struct pmc_image *image)
{
    const char *draft = PMC_SIBLING(file, ".new");
    size_t length = 0;
    char *text = render("", pmc_image_print, image, &length);
    bool done = text && pmc_disk_write(draft, 0, text, length, true) &&
                rename(draft, file->path) == 0 && pmc_disk_sync_folder(file->path) &&
                remove_journal(file);

    if (done) {
        file->modified = modified(file->path);
        file->checksum = libdeflate_crc32(0, text, length);
        file->size = length;
        file->journal_size = 0;
        write_stamp(file);
    }
    free(text);
    return done;
}

bool pmc_state_file_write(struct pmc_state_file *file, const struct pmc_image *image,
                          struct pmc_error *error)
{
    if (file->lock < 0 && !lock_late(file, error))
        return false;
    /* A snapshot for every journal of its own size keeps the average cost of a change constant. */
    if (file->size >= SMALL_SNAPSHOT && file->journal_size < file->size &&
        modified(file->path) == file->modified && append(file, image))
        return true;
    file->size = 0;
    return rewrite(file, image) || not_saved(file, error);
}

static bool unreadable(const char *path, struct pmc_error *error)
{
    return pmc_fail(error, PMC_NOT_SAVED, "mend that, or choose another --state.file",
                    "cannot read %s: %m", path);
}

/* Fails with PMC_INVALID for what is damaged. Memory that runs out must not pass for that. */
static json_t *parse(const char *text, size_t length, struct pmc_error *error)
{
    json_error_t fault;
    json_t *json;

    errno = 0;
    if ((json = json_loadb(text, length, 0, &fault)))
        return json;
    if (errno == ENOMEM)
        pmc_fail_memory(error);
    else
        pmc_error_set(error, PMC_INVALID, NULL, "%s", fault.text);
    return NULL;
}

/* Each line is one write. A last line that is torn was never acknowledged. */
static bool replay_lines(const char *line, const char *end, json_t *snapshot,
                         struct pmc_error *error)
{
    json_t *changes = json_object();
    bool sound = true;

    for (const char *stop; sound && (stop = memchr(line, '\n', end - line)); line = stop + 1) {
        json_t *batch = parse(line, stop - line, error);

        if (batch)
            sound = json_object_update_new(changes, batch) == 0 ||
                    pmc_fail(error, PMC_INVALID, NULL, "a line of its journal is not an object");
        else
            sound = error->kind == PMC_INVALID && stop + 1 == end;
    }
    sound = sound && (pmc_snapshot_update(snapshot, changes) || pmc_fail_memory(error));
    json_decref(changes);
    return sound && pmc_snapshot_check(snapshot, error);
}

static bool replay(const struct pmc_state_file *file, json_t *snapshot, struct pmc_error *error)
{
    const char *path = PMC_SIBLING(file, ".journal");
    size_t length;
    char *text = pmc_disk_read(path, &length), *lines;
    bool sound = true;

    if (!text)
        return errno == ENOENT || unreadable(path, error);
    if (strtoul(text, &lines, 16) == file->checksum && *lines == '\n')
        sound = replay_lines(lines + 1, text + length, snapshot, error);
    else
        pmc_log(PMC_INFO, "the state file is newer than its journal, which is left out");
    free(text);
    return sound;
}

bool pmc_state_file_open(struct pmc_state_file *file, json_t **snapshot, struct pmc_error *error)
{
    json_int_t version;
    size_t length;
    char *text;

    *snapshot = NULL;
    if (!lock(file, error)) {
        if (error->kind == PMC_CONFLICT)
            return false;
        pmc_log_error(PMC_WARN, error, "nothing can be saved, so lasting changes will be refused");
    }
    if (!(text = pmc_disk_read(file->path, &length)))
        return errno == ENOENT || errno == ENOTDIR || file->lock < 0 ||
               unreadable(file->path, error);
    file->modified = modified(file->path);
    file->checksum = libdeflate_crc32(0, text, length);
    read_stamp(file);
    *snapshot = parse(text, length, error);
    free(text);

    version = json_integer_value(json_object_get(*snapshot, "version"));
    if (version > PMC_STATE_VERSION)
        pmc_error_set(error, PMC_CONFLICT, "run the newer release, or move the file away",
                      "%s has format version %lld, newer than this release's %d", file->path,
                      version, PMC_STATE_VERSION);
    else if (*snapshot && pmc_snapshot_check(*snapshot, error) && replay(file, *snapshot, error))
        return true;
    json_decref(*snapshot);
    *snapshot = NULL;
    return error->kind == PMC_INVALID && pmc_state_file_set_aside(file, error);
}
