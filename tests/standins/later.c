/* A wall clock that is ahead by one second for each byte of the file $PMC_LATER. */
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int clock_gettime(clockid_t clock_id, struct timespec *tp)
{
    const char *path = getenv("PMC_LATER");
    int result = (int)syscall(SYS_clock_gettime, clock_id, tp);
    struct stat file;

    if (result == 0 && clock_id == CLOCK_REALTIME && path && stat(path, &file) == 0)
        tp->tv_sec += file.st_size;
    return result;
}
