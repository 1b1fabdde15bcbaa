/* A wall clock that is ahead by the number of seconds written in the file $PMC_WALL_CLOCK. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int clock_gettime(clockid_t clock_id, struct timespec *tp)
{
    const char *path = getenv("PMC_WALL_CLOCK");
    int result = (int)syscall(SYS_clock_gettime, clock_id, tp);
    int fd = clock_id == CLOCK_REALTIME && path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    char text[32] = "";

    if (fd < 0)
        return result;
    if (read(fd, text, sizeof text - 1) > 0)
        tp->tv_sec += strtol(text, NULL, 10);
    close(fd);
    return result;
}
