/*
 * cgroups_switch CPU FILE FILE: two processes on one CPU, each in the cgroup of one cgroup.procs
 * FILE, pass a byte to and fro. Prints the seconds that one switch takes.
 */
#include <err.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "pmc/duration.h"

enum { ROUND_TRIPS = 20000 };

int main(int count, char **words)
{
    int there[2], back[2];
    cpu_set_t cpus = {0};
    char byte = 0;

    if (count != 4)
        errx(2, "usage: cgroups_switch CPU FILE FILE");
    CPU_SET(strtol(words[1], NULL, 10), &cpus);
    if (sched_setaffinity(0, sizeof cpus, &cpus) || pipe(there) || pipe(back))
        err(1, "cannot prepare");

    bool answers = fork() == 0;
    if (write(open(words[2 + answers], O_WRONLY), "0", 1) != 1)
        err(1, "%s", words[2 + answers]);
    int in = answers ? there[0] : back[0], out = answers ? back[1] : there[1];
    int64_t began = 0;
    for (int trip = -1; trip < ROUND_TRIPS; trip++) {
        if (trip == 0)
            began = pmc_now(); /* both have moved by now */
        if ((answers && read(in, &byte, 1) != 1) || write(out, &byte, 1) != 1 ||
            (!answers && read(in, &byte, 1) != 1))
            err(1, "the other process has gone");
    }
    if (!answers)
        printf("%g\n", (double)(pmc_now() - began) / PMC_SECOND / (2 * ROUND_TRIPS));
    wait(NULL);
}
