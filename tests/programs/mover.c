/*
 * mover self|other CALLS FILE...: joins each cgroup.procs FILE in turn, and makes that many getppid
 * calls in the first, twice as many in the next, and so on. It never sleeps. With `other`, a second
 * process moves it while it runs.
 */
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { FIRST_FILE = 3 };

static void move(pid_t pid, const char *file)
{
    FILE *procs = fopen(file, "we");

    if (!procs || fprintf(procs, "%d\n", pid) < 0 || fclose(procs))
        exit(1);
}

static void await(const atomic_int *step, int wanted)
{
    while (*step != wanted)
        continue;
}

int main(int argc, char **argv)
{
    atomic_int *step =
        mmap(NULL, sizeof *step, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pid_t worker = getpid();

    if (argc <= FIRST_FILE || step == MAP_FAILED)
        return 2;
    int by_other = strcmp(argv[1], "other") == 0, is_mover = by_other && fork() == 0;
    alarm(60);
    for (int i = 0; i < argc - FIRST_FILE; i++) {
        if (is_mover || !by_other) {
            await(step, 2 * i);
            move(worker, argv[FIRST_FILE + i]);
            ++*step;
        }
        if (!is_mover) {
            await(step, 2 * i + 1);
            for (long calls = strtol(argv[2], NULL, 10) << i; calls > 0; calls--)
                syscall(SYS_getppid);
            ++*step;
        }
    }
    wait(NULL);
    return 0;
}
