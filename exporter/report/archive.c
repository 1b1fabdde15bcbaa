#include "archive.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "exporter/common/disk.h"
#include "lines.h"
#include "pmc/duration.h"
#include "pmc/log.h"

#define SUFFIX ".jsonl"

/* Valid to the end of the enclosing block. */
#define PATH_OF(file) path_of((char[PATH_SIZE]){0}, file)

enum { PATH_SIZE = PATH_MAX + PMC_NAME_SIZE + sizeof SUFFIX };

struct pmc_archive_file {
    struct pmc_archive *archive;
    char job[PMC_NAME_SIZE];
    struct pmc_work removal;

    /* The background's. */
    size_t written;
    char *unwritten;
    size_t unwritten_length;
};

struct addition {
    struct pmc_work work;
    struct pmc_archive_file *file; /* it may be gone by `done` */
    struct pmc_archive *archive;
    char job[PMC_NAME_SIZE];
    char *lines;
    bool sync;
    int failure; /* an errno */
};

static char *path_of(char out[PATH_SIZE], const struct pmc_archive_file *file)
{
    snprintf(out, PATH_SIZE, "%s/%s" SUFFIX, file->archive->folder, file->job);
    return out;
}

/* If no thread can be started then none is running, and the loop does the work itself. */
static void queue(const struct pmc_archive *archive, struct pmc_work *work)
{
    if (pmc_background_add(archive->disk, work))
        return;
    work->run(work->data);
    work->done(work->data);
}

struct pmc_archive_file *pmc_archive_file_new(struct pmc_archive *archive, const char *job)
{
    struct pmc_archive_file *file = calloc(1, sizeof *file);

    if (file) {
        file->archive = archive;
        snprintf(file->job, sizeof file->job, "%s", job);
    }
    return file;
}

static bool extend(char **text, size_t *length, const char *more, size_t more_length)
{
    char *longer = realloc(*text, *length + more_length + 1);

    if (!longer)
        return false;
    if (more_length)
        memcpy(longer + *length, more, more_length);
    *text = longer;
    *length += more_length;
    return true;
}

static bool flush(struct pmc_archive_file *file, bool sync)
{
    const char *folder = file->archive->folder, *path = PATH_OF(file);

    errno = ENOENT;
    if (!folder[0])
        return false;
    if (mkdir(folder, 0700) != 0 && errno != EEXIST)
        return false;
    if (!pmc_disk_write(path, file->written, file->unwritten, file->unwritten_length, sync))
        return false;
    if (sync && !(pmc_disk_sync_folder(path) && pmc_disk_sync_folder(folder)))
        return false;
    file->written += file->unwritten_length;
    free(file->unwritten);
    file->unwritten = NULL;
    file->unwritten_length = 0;
    return true;
}

static void run_addition(void *data)
{
    struct addition *addition = data;
    struct pmc_archive_file *file = addition->file;

    if (!extend(&file->unwritten, &file->unwritten_length, addition->lines,
                strlen(addition->lines)) ||
        !flush(file, addition->sync))
        addition->failure = errno;
}

static void end_addition(void *data)
{
    struct addition *addition = data;
    const struct pmc_archive *archive = addition->archive;

    if (addition->failure && archive->folder[0])
        pmc_log(PMC_WARN, "a report is kept only in memory", "job", addition->job, "folder",
                archive->folder, "detail", strerror(addition->failure));
    if (addition->failure)
        archive->not_written(archive->data, addition->job);
    free(addition->lines);
    free(addition);
}

void pmc_archive_append(struct pmc_archive_file *file, char *lines, bool sync)
{
    struct addition *addition = malloc(sizeof *addition);

    if (!addition) {
        pmc_log(PMC_ERROR, "out of memory", "kind", "report", "name", file->job);
        free(lines);
        return;
    }
    *addition = (struct addition){
        .work = {.run = run_addition, .done = end_addition, .data = addition},
        .file = file,
        .archive = file->archive,
        .lines = lines,
        .sync = sync,
    };
    memcpy(addition->job, file->job, sizeof addition->job);
    queue(file->archive, &addition->work);
}

static void run_removal(void *data)
{
    const struct pmc_archive_file *file = data;

    if (file->archive->folder[0])
        unlink(PATH_OF(file));
}

static void free_file(void *data)
{
    struct pmc_archive_file *file = data;

    free(file->unwritten);
    free(file);
}

void pmc_archive_remove(struct pmc_archive_file *file)
{
    file->removal = (struct pmc_work){.run = run_removal, .done = free_file, .data = file};
    queue(file->archive, &file->removal);
}

void pmc_archive_close(struct pmc_archive_file *file)
{
    if (file->unwritten)
        flush(file, true);
    free_file(file);
}

static char *render(const struct pmc_archive_read *read, char **text, size_t length)
{
    const struct pmc_archive_file *file = read->file;
    const char *more = read->more_lines ? read->more_lines : "";
    json_t *report;
    char *rendered;

    if (!extend(text, &length, file->unwritten, file->unwritten_length) ||
        !extend(text, &length, more, strlen(more)))
        return NULL;
    report = pmc_lines_merge(*text, length, read->last_written);
    rendered = json_dumps(report, JSON_COMPACT);
    json_decref(report);
    return rendered;
}

static void run_read(void *data)
{
    struct pmc_archive_read *read = data;
    const struct pmc_archive_file *file = read->file;
    int64_t began = pmc_thread_time();
    size_t length = 0;
    char *text = file->written ? pmc_disk_read(PATH_OF(file), &length) : NULL;

    if (file->written && !text)
        pmc_error_set(&read->error, PMC_INTERNAL,
                      "ask an admin to look at the daemon's state folder",
                      "cannot read the report of job %s: %m", file->job);
    else if (!(read->report = render(read, &text, PMC_MIN(length, file->written))))
        pmc_fail_memory(&read->error);
    free(text);
    read->cpu_time = pmc_thread_time() - began;
}

static void end_read(void *data)
{
    struct pmc_archive_read *read = data;

    free(read->more_lines);
    read->done(read->data);
}

bool pmc_archive_read(struct pmc_archive_file *file, struct pmc_archive_read *read)
{
    read->file = file;
    read->report = NULL;
    read->work = (struct pmc_work){.run = run_read, .done = end_read, .data = read};
    if (pmc_background_add(file->archive->disk, &read->work))
        return true;
    free(read->more_lines);
    return false;
}

/* A first line that is torn says nothing of whose it is, and then the report is for admins alone.
 */
static bool examine(struct pmc_archive_found *found)
{
    FILE *in = fopen(PATH_OF(found->file), "re");
    json_int_t uid = -1;
    struct stat about;
    json_t *first;
    bool known;

    if (!in)
        return false;
    first = json_loadf(in, JSON_DISABLE_EOF_CHECK, NULL);
    json_unpack(first, "{s:{s:I}}", "members", "uid", &uid);
    json_decref(first);
    known = fstat(fileno(in), &about) == 0 && S_ISREG(about.st_mode);
    fclose(in);
    if (!known)
        return false;
    found->uid = uid;
    found->last_written =
        PMC_MIN(PMC_MAX(about.st_mtim.tv_sec, 0), UINT32_MAX) * PMC_SECOND + about.st_mtim.tv_nsec;
    found->size = found->file->written = about.st_size;
    return true;
}

void pmc_archive_scan(struct pmc_archive *archive,
                      void (*take)(void *data, const struct pmc_archive_found *found))
{
    DIR *folder = archive->folder[0] ? opendir(archive->folder) : NULL;

    if (!folder)
        return;
    for (struct dirent *item; (item = readdir(folder));) {
        char *suffix = strrchr(item->d_name, '.');
        struct pmc_archive_found found = {.job = item->d_name};
        struct pmc_error ignored;

        if (!suffix || strcmp(suffix, SUFFIX) != 0)
            continue;
        *suffix = '\0';
        if (pmc_name_check(found.job, &ignored))
            found.file = pmc_archive_file_new(archive, found.job);
        if (found.file && examine(&found))
            take(archive->data, &found);
        else
            free(found.file);
    }
    closedir(folder);
}
