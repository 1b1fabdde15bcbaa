/*
 * A busy loop that notices jitter. It does nothing but read the clock, and keeps the nanoseconds
 * lost to every interruption as a native 64-bit sum in the file that is its standard input.
 */
#include <err.h>
#include <sys/mman.h>
#include <unistd.h>

#include "pmc/duration.h"

/* One turn of the loop takes some tens of nanoseconds, and an interrupt several hundred. */
enum { LONGEST_TURN = 300, LIFETIME_SECONDS = 120 };

int main(void)
{
    volatile int64_t *lost =
        mmap(NULL, sizeof *lost, PROT_READ | PROT_WRITE, MAP_SHARED, STDIN_FILENO, 0);

    if (lost == MAP_FAILED)
        err(1, "mmap");
    alarm(LIFETIME_SECONDS);
    for (int64_t before = pmc_now(), now;; before = now) {
        now = pmc_now();
        if (now - before > LONGEST_TURN)
            *lost += now - before;
    }
}
