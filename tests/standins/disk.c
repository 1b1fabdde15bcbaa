/*
 * A disk that a test controls, through files in the folder $PMC_DISK. Each fsync adds its path to
 * `syncs`, waits for as long as `slow` exists, and fails if `broken` does.
 */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int fsync(int fd)
{
    const char *controls = getenv("PMC_DISK");
    int folder = open(controls ? controls : "", O_PATH | O_CLOEXEC), broken;
    int syncs = openat(folder, "syncs", O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0644);
    char link[64], path[PATH_MAX];

    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    dprintf(syncs, "%.*s\n", (int)readlink(link, path, sizeof path), path);
    close(syncs);
    for (int turn = 0; turn < 30000 && faccessat(folder, "slow", F_OK, 0) == 0; turn++)
        usleep(1000);
    broken = faccessat(folder, "broken", F_OK, 0) == 0;
    close(folder);
    errno = EIO;
    return -broken;
}
