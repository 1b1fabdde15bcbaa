#include "file.h"

#include <errno.h>
#include <fcntl.h>
#include <libdeflate.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "exporter/common/paths.h"
#include "pmc/duration.h"
#include "pmc/log.h"
#include "snapshot.h"

/* Below this, a new snapshot costs little more than a line in a journal, and leaves one file. */
enum { SMALL_SNAPSHOT = 16 << 10 };

/* A path beside the snapshot's, valid to the end of the enclosing block. */
#define SIBLING(file, suffix) sibling((char[PATH_MAX]){0}, file, suffix)

static char *sibling(char out[PATH_MAX], const struct pmc_state_file *file, const char *suffix)
{
    snprintf(out, PATH_MAX, "%s%s", file->path, suffix);
    return out;
}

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
            : "let the daemon write there, or give it another --state.file, or an empty one",
        "cannot write %s: %m", file->path);
}

static bool lock(struct pmc_state_file *file, struct pmc_error *error)
{
    int fd;

    pmc_make_parents(file->path, 0700); /* if this fails, open says why */
    fd = open(SIBLING(file, ".lock"), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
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
    rename(SIBLING(file, ".journal"), journal);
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

/* Writes at `offset`, which is the end of the file, or else 0 for a new one. */
static bool write_durably(const char *path, size_t offset, const char *text, size_t length)
{
    ssize_t written = 0;
    int fd, failure;

    if (!offset)
        unlink(path);
    fd = open(path, O_WRONLY | O_CLOEXEC | O_NOFOLLOW | (offset ? 0 : O_CREAT | O_EXCL), 0600);
    if (fd < 0)
        return false;
    for (size_t done = 0; done < length && written >= 0; done += written)
        written = pwrite(fd, text + done, length - done, (off_t)(offset + done));
    failure = written >= 0 && fsync(fd) == 0 ? 0 : errno;
    if (failure)
        (void)!(offset ? ftruncate(fd, (off_t)offset) : unlink(path));
    close(fd);
    errno = failure;
    return !failure;
}

static bool sync_folder(const struct pmc_state_file *file)
{
    int fd = open(dirname(SIBLING(file, "")), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    /* A folder may be closed to reading, and some file systems cannot sync one. */
    bool done = fd < 0 ? errno == EACCES : fsync(fd) == 0 || errno == EINVAL;

    if (fd >= 0)
        close(fd);
    return done;
}

/* `heading` and what `print` makes of the image, for the caller to free; or NULL. */
static char *render(const char *heading, void (*print)(const struct pmc_image *, FILE *),
                    const struct pmc_image *image, size_t *length)
{
    char *text = NULL;
    FILE *out = open_memstream(&text, length);

    if (!out)
        return NULL;
    fputs(heading, out);
    print(image, out);
    if (!(ferror(out) | fclose(out)))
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
    done = text && write_durably(SIBLING(file, ".journal"), file->journal_size, text, length) &&
           (file->journal_size || sync_folder(file));
    file->journal_size += length;
    free(text);
    return done;
}

/* The journal goes only once the snapshot that holds its changes is safe. */
static bool rewrite(struct pmc_state_file *file, const struct pmc_image *image)
{
    const char *draft = SIBLING(file, ".new");
    size_t length = 0;
    char *text = render("", pmc_image_print, image, &length);
    bool done = text && write_durably(draft, 0, text, length) && rename(draft, file->path) == 0 &&
                sync_folder(file) &&
                (unlink(SIBLING(file, ".journal")) == 0 ? sync_folder(file) : errno == ENOENT);

    if (done) {
        file->modified = modified(file->path);
        file->checksum = libdeflate_crc32(0, text, length);
        file->size = length;
        file->journal_size = 0;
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

/* The whole file, for the caller to free. On failure errno says why. */
static char *read_whole(const char *path, size_t *length)
{
    FILE *in = fopen(path, "re");
    struct stat about;
    char *text = in && fstat(fileno(in), &about) == 0 ? malloc(about.st_size + 1) : NULL;

    if (text) {
        *length = fread(text, 1, about.st_size, in);
        text[*length] = '\0';
    }
    if (text && ferror(in)) {
        free(text);
        text = NULL;
    }
    if (in)
        fclose(in);
    return text;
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
    const char *path = SIBLING(file, ".journal");
    size_t length;
    char *text = read_whole(path, &length), *lines;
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
        pmc_log_error(PMC_WARN, error, "changes over the API will be refused");
    }
    if (!(text = read_whole(file->path, &length)))
        return errno == ENOENT || errno == ENOTDIR || file->lock < 0 ||
               unreadable(file->path, error);
    file->modified = modified(file->path);
    file->checksum = libdeflate_crc32(0, text, length);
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

bool pmc_state_file_put_totals(struct pmc_state_file *file, json_t *totals, struct pmc_error *error)
{
    json_t *all = json_pack("{s:I, s:o}", "snapshot", (json_int_t)file->modified, "totals", totals);
    char *text = json_dumps(all, JSON_COMPACT);
    bool done = text ? write_durably(SIBLING(file, ".totals"), 0, text, strlen(text)) ||
                           not_saved(file, error)
                     : pmc_fail_memory(error);

    json_decref(all);
    free(text);
    return done;
}

json_t *pmc_state_file_take_totals(struct pmc_state_file *file)
{
    const char *path = SIBLING(file, ".totals");
    json_t *all = file->lock >= 0 ? json_load_file(path, 0, NULL) : NULL, *totals = NULL;

    /* Every daemon, of any release, rewrites the snapshot when it starts. */
    if (file->lock >= 0 && unlink(path) == 0 &&
        json_integer_value(json_object_get(all, "snapshot")) == file->modified)
        totals = json_incref(json_object_get(all, "totals"));
    json_decref(all);
    return totals;
}
