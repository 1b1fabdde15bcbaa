#include "disk.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static bool write_all(int fd, size_t offset, const char *text, size_t length)
{
    for (size_t done = 0; done < length;) {
        ssize_t written = pwrite(fd, text + done, length - done, (off_t)(offset + done));

        if (written < 0)
            return false;
        done += written;
    }
    return true;
}

bool pmc_disk_write(const char *path, size_t offset, const char *text, size_t length, bool sync)
{
    int flags = O_WRONLY | O_CLOEXEC | O_NOFOLLOW, failure = 0, fd;

    if (offset == 0) {
        unlink(path);
        flags |= O_CREAT | O_EXCL;
    }
    fd = open(path, flags, 0600);
    if (fd < 0)
        return false;
    if (!write_all(fd, offset, text, length) || (sync && fsync(fd) != 0)) {
        failure = errno;
        if (offset == 0)
            unlink(path);
        else
            (void)!ftruncate(fd, (off_t)offset);
    }
    close(fd);
    errno = failure;
    return failure == 0;
}

bool pmc_disk_sync_folder(const char *path)
{
    char copy[PATH_MAX];
    bool done;
    int fd;

    snprintf(copy, sizeof copy, "%s", path);
    fd = open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    /* A folder may be closed to reading, and some file systems cannot sync one. */
    if (fd < 0)
        return errno == EACCES;
    done = fsync(fd) == 0 || errno == EINVAL;
    close(fd);
    return done;
}

char *pmc_disk_read(const char *path, size_t *length)
{
    FILE *in = fopen(path, "re");
    struct stat about;
    char *text = NULL;

    if (!in)
        return NULL;
    if (fstat(fileno(in), &about) == 0)
        text = malloc(about.st_size + 1);
    if (text) {
        *length = fread(text, 1, about.st_size, in);
        text[*length] = '\0';
    }
    if (ferror(in)) {
        free(text);
        text = NULL;
    }
    fclose(in);
    return text;
}
