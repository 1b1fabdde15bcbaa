#include "totals_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "exporter/common/disk.h"

/* Borrows `totals`. With NULL it only says that those of this snapshot have been used. */
static bool write_totals(const struct pmc_state_file *file, const char *path, json_t *totals)
{
    json_t *all = json_pack("{s:I, s:I, s:O*}", "snapshot", (json_int_t)file->modified, "stamp",
                            (json_int_t)file->stamp, "totals", totals);
    char *text = json_dumps(all, JSON_COMPACT);
    bool done = text && pmc_disk_write(path, 0, text, strlen(text), true);

    json_decref(all);
    free(text);
    return done;
}

bool pmc_totals_file_put(const struct pmc_state_file *file, const char *spare, json_t *totals,
                         struct pmc_error *error)
{
    bool done = file->lock >= 0 && write_totals(file, PMC_SIBLING(file, ".totals"), totals);

    if (done)
        unlink(spare);
    else
        done = write_totals(file, spare, totals) ||
               pmc_fail(error, PMC_NOT_SAVED, "let the daemon write beside --state.file",
                        "cannot write %s.totals, or %s: %m", file->path, spare);
    json_decref(totals);
    return done;
}

/*
 * Every daemon that can write rewrites the snapshot when it starts. A copy of the folder keeps the
 * stamp, and the file's time identifies a snapshot that has none.
 */
static bool belongs_to_snapshot(json_t *all, const struct pmc_state_file *file)
{
    json_int_t stamp = json_integer_value(json_object_get(all, "stamp"));
    json_int_t modified = json_integer_value(json_object_get(all, "snapshot"));

    return (stamp && stamp == file->stamp) || modified == file->modified;
}

/* The control socket may lie in a folder where anyone can write, so the spare must be our own. */
static json_t *read_totals(const struct pmc_state_file *file, const char *path, bool is_spare)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    FILE *in = fd >= 0 ? fdopen(fd, "r") : NULL;
    struct stat about;
    json_t *all = NULL;

    if (!in) {
        if (fd >= 0)
            close(fd);
        return NULL;
    }
    if (!is_spare || (fstat(fd, &about) == 0 && about.st_uid == geteuid()))
        all = json_loadf(in, 0, NULL);
    fclose(in);
    if (belongs_to_snapshot(all, file))
        return all;
    json_decref(all);
    return NULL;
}

static bool remove_file(const char *path)
{
    return unlink(path) == 0 || errno == ENOENT;
}

json_t *pmc_totals_file_take(const struct pmc_state_file *file, const char *spare)
{
    const char *usual = PMC_SIBLING(file, ".totals");
    json_t *all, *totals = NULL;
    bool from_spare, used_up;

    if (!file->modified)
        return NULL;
    all = read_totals(file, spare, true);
    from_spare = all != NULL;
    if (!from_spare)
        all = read_totals(file, usual, false);

    if (file->lock >= 0 && remove_file(usual))
        used_up = remove_file(spare) || !from_spare;
    else
        used_up = write_totals(file, spare, NULL);
    if (used_up)
        totals = json_incref(json_object_get(all, "totals"));
    json_decref(all);
    return totals;
}
