/*
 * crowd ROUNDS MICROSECONDS: for each byte of its input, so many times forks children that each run
 * for that long, and moves them between its CPUs as they wait. Then it prints the nanoseconds for
 * which they waited, by their own schedstat.
 */
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { CHILDREN = 6, MOVES = 3 };

static cpu_set_t allowed;

static _Noreturn void work(long microseconds)
{
    struct timespec used = {0};

    while (used.tv_sec * 1000000 + used.tv_nsec / 1000 < microseconds)
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    _exit(0);
}

/* To the allowed CPU after the last that it chose. */
static void move_all(const pid_t children[CHILDREN])
{
    static int cpu;
    cpu_set_t one;

    do
        cpu = (cpu + 1) % CPU_SETSIZE;
    while (!CPU_ISSET(cpu, &allowed));
    CPU_ZERO(&one);
    CPU_SET(cpu, &one);
    for (int i = 0; i < CHILDREN; i++)
        sched_setaffinity(children[i], sizeof one, &one);
}

static long long reap(pid_t child)
{
    char path[64];
    long long waited;
    siginfo_t info;

    waitid(P_PID, child, &info, WEXITED | WNOWAIT);
    snprintf(path, sizeof path, "/proc/%d/schedstat", child);
    FILE *file = fopen(path, "re");
    if (!file || fscanf(file, "%*s %lld", &waited) != 1)
        exit(1);
    fclose(file);
    waitpid(child, NULL, 0);
    return waited;
}

static long long run_round(long microseconds)
{
    pid_t children[CHILDREN];
    long long waited = 0;

    for (int i = 0; i < CHILDREN; i++) {
        children[i] = fork();
        if (children[i] < 0)
            exit(1);
        if (children[i] == 0)
            work(microseconds);
    }
    for (int move = 0; move < MOVES; move++) {
        usleep(microseconds);
        move_all(children);
    }
    for (int i = 0; i < CHILDREN; i++)
        waited += reap(children[i]);
    return waited;
}

int main(int argc, char **argv)
{
    char byte;

    if (argc != 3 || sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return 2;
    setvbuf(stdout, NULL, _IOLBF, 0);
    while (puts("ready") >= 0 && read(STDIN_FILENO, &byte, 1) == 1) {
        long long waited = 0;

        for (long round = strtol(argv[1], NULL, 10); round > 0; round--)
            waited += run_round(strtol(argv[2], NULL, 10));
        printf("%lld\n", waited);
    }
    return 0;
}
