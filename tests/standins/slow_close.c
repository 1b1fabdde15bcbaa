/* Preloaded: other threads than the first wait to close a perf event while $PMC_GATE exists. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

int close(int fd)
{
    const char *gate = getenv("PMC_GATE");
    char path[32], file[32] = "";

    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    if (gate && gettid() != getpid() && readlink(path, file, sizeof file - 1) > 0 &&
        strstr(file, "perf_event"))
        while (access(gate, F_OK) == 0)
            usleep(1000);
    return (int)syscall(SYS_close, fd);
}
