/*
 * spin [BUSY PERIOD]: wants a CPU for the first BUSY of every PERIOD milliseconds, or all the time,
 * for a minute at most. All copies keep the same time.
 */
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    long busy = argc == 3 ? strtol(argv[1], NULL, 10) : 1;
    long period = argc == 3 ? strtol(argv[2], NULL, 10) : 1;
    struct timespec now;

    if (period < 1)
        return 2;
    alarm(60);
    for (;;) {
        clock_gettime(CLOCK_MONOTONIC, &now);
        long phase = (now.tv_sec * 1000 + now.tv_nsec / 1000000) % period;

        if (phase >= busy)
            usleep((period - phase) * 1000);
    }
}
