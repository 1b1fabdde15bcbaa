#include "files.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "exporter/pmcctl/client/hostlist.h"
#include "exporter/pmcctl/reading/document.h"
#include "pmc/file.h"
#include "pmc/spec.h"
#include "pmc/text.h"

enum { FILE_LIMIT = 16 << 20 };

#define SUFFIX  ".json"
#define NOT_YET "the epilog writes it once the job has ended; until then use --hosts"

/* Root writes here, so a folder or a link that someone else has planted will not do. */
static bool make_folder(const char *path, struct pmc_error *error)
{
    mode_t mask = umask(022);
    bool made = mkdir(path, 0755) == 0 || errno == EEXIST;
    struct stat status;

    umask(mask);
    if (!made || lstat(path, &status) != 0)
        return pmc_fail(error, PMC_NOT_SAVED, "name a folder that root can write to",
                        "cannot make %s: %m", path);
    return (S_ISDIR(status.st_mode) && status.st_uid == geteuid()) ||
           pmc_fail(error, PMC_NOT_SAVED,
                    "let only root write to the folder, and export it with no_root_squash",
                    "%s is not a folder of ours", path);
}

/* False with errno. The file is whole before it has its name. */
static bool write_file(char *temporary, const char *path, const json_t *document, uid_t owner)
{
    int fd = mkstemp(temporary), number;
    bool written;

    if (fd < 0)
        return false;
    written = json_dumpfd(document, fd, JSON_COMPACT) == 0 && fchown(fd, owner, -1) == 0;
    if (close(fd) == 0 && written && rename(temporary, path) == 0)
        return true;
    number = errno;
    unlink(temporary);
    errno = number;
    return false;
}

bool pmc_report_file_save(const char *folder, const char *job, const char *node, const char *nodes,
                          const json_t *report, struct pmc_error *error)
{
    char own[PATH_MAX], path[PATH_MAX + PMC_NAME_SIZE + sizeof SUFFIX];
    char temporary[PATH_MAX + sizeof "/.XXXXXX"];
    const json_t *uid = json_object_get(report, "uid");
    json_t *document;
    bool saved;

    snprintf(own, sizeof own, "%s/job_%s", folder, job);
    snprintf(path, sizeof path, "%s/%s" SUFFIX, own, node);
    snprintf(temporary, sizeof temporary, "%s/.XXXXXX", own);
    if (!make_folder(own, error))
        return false;
    document = json_pack("{ss* so}", "nodes", nodes, "report", json_copy((json_t *)report));
    json_object_del(json_object_get(document, "report"), "series"); /* that is for the gateway */
    saved =
        write_file(temporary, path, document, uid ? (uid_t)json_integer_value(uid) : geteuid()) ||
        pmc_fail(error, PMC_NOT_SAVED, "check the folder's room and its permissions",
                 "cannot write %s: %m", path);
    json_decref(document);
    return saved;
}

/* A new object with the file's "report" and "nodes", or with a "problem". */
static json_t *load_file(const char *own, const char *name)
{
    char path[PATH_MAX + NAME_MAX + 2];
    struct pmc_error error;
    json_t *document;
    size_t length;
    char *text;

    snprintf(path, sizeof path, "%s/%s", own, name);
    text = pmc_file_load(path, FILE_LIMIT, &length, &error);
    if (!text) {
        pmc_error_hint(&error, "only the job's user and root can read its report");
        return json_pack("{so}", "problem", pmc_error_json(&error));
    }
    document = json_loadb(text, length, 0, NULL);
    free(text);
    if (json_is_object(json_object_get(document, "report")))
        return document;
    json_decref(document);
    pmc_error_set(&error, PMC_INVALID, "remove it", "%s holds no report", path);
    return json_pack("{so}", "problem", pmc_error_json(&error));
}

static int is_report(const struct dirent *entry)
{
    const char *suffix = strrchr(entry->d_name, '.');

    return suffix && suffix > entry->d_name && !strcmp(suffix, SUFFIX);
}

/* A new object {NODE: what load_file gives}. */
static json_t *load_folder(const char *own, struct pmc_error *error)
{
    struct dirent **entries;
    int count = scandir(own, &entries, is_report, versionsort);
    json_t *files;

    if (count < 0) {
        pmc_error_set(error, PMC_NOT_FOUND, NOT_YET, "cannot read %s: %m", own);
        return NULL;
    }
    if (count == 0) {
        free(entries);
        pmc_error_set(error, PMC_NOT_FOUND, NOT_YET, "%s holds no report", own);
        return NULL;
    }
    files = json_object();
    for (int i = 0; i < count; i++) {
        json_t *file = load_file(own, entries[i]->d_name);

        *strrchr(entries[i]->d_name, '.') = '\0';
        json_object_set_new(files, entries[i]->d_name, file);
        free(entries[i]);
    }
    free(entries);
    return files;
}

static double time_of(const json_t *file, const char *key)
{
    return pmc_member_number(json_object_get(file, "report"), key);
}

static const json_t *latest_file(json_t *files)
{
    const json_t *latest = NULL;
    const char *node;
    json_t *file;

    json_object_foreach(files, node, file)
        if (time_of(file, "end_time_seconds") > time_of(latest, "end_time_seconds"))
            latest = file;
    return latest;
}

/* A job that was requeued leaves the files of its earlier runs, which ended before this one began.
 */
static json_t *node_result(const char *node, const json_t *file, const json_t *latest)
{
    struct pmc_error error;

    if (json_object_get(file, "problem"))
        return json_pack("{ss sO}", "node", node, "problem", json_object_get(file, "problem"));
    if (file && time_of(file, "end_time_seconds") >= time_of(latest, "start_time_seconds"))
        return json_pack("{ss sO}", "node", node, "report", json_object_get(file, "report"));
    pmc_error_set(&error, PMC_NOT_FOUND, "see the node's syslog, under pmc-epilog",
                  "its epilog has left no report");
    return json_pack("{ss so}", "node", node, "problem", pmc_error_json(&error));
}

json_t *pmc_report_files_load(const char *folder, const char *job, struct pmc_error *error)
{
    json_t *files, *nodes = NULL, *results, *nothing;
    const json_t *latest;
    char own[PATH_MAX];
    const char *node;

    snprintf(own, sizeof own, "%s/job_%s", folder, job);
    if (!(files = load_folder(own, error)))
        return NULL;
    latest = latest_file(files);
    if (pmc_member_text(latest, "nodes"))
        nodes = pmc_hostlist_expand(pmc_member_text(latest, "nodes"), error);
    if (!nodes)
        nodes = json_incref(files);
    results = json_array();
    json_object_foreach(nodes, node, nothing)
        json_array_append_new(results, node_result(node, json_object_get(files, node), latest));
    json_decref(nodes);
    json_decref(files);
    return results;
}
