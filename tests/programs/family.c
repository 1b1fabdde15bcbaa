/*
 * family THREADS PAUSE CALLS: starts that many threads, PAUSE microseconds apart, and waits for the
 * end of its input. Then each makes CALLS getppid calls, and so do one more thread and a child.
 */
#include <pthread.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_THREADS = 1000 };

static void *call(void *calls)
{
    char byte;

    while (read(STDIN_FILENO, &byte, 1) > 0)
        continue;
    for (long left = *(long *)calls; left > 0; left--)
        syscall(SYS_getppid);
    return NULL;
}

int main(int argc, char **argv)
{
    long count = argc == 4 ? strtol(argv[1], NULL, 10) : -1, none = 0;
    if (count < 0 || count >= MOST_THREADS)
        return 2;

    long calls = strtol(argv[3], NULL, 10);
    pthread_t threads[MOST_THREADS];
    for (long i = 0; i <= count; i++) {
        if (i == count)
            call(&none);
        if (pthread_create(&threads[i], NULL, call, &calls))
            return 1;
        usleep(strtol(argv[2], NULL, 10));
    }
    for (long i = 0; i <= count; i++)
        pthread_join(threads[i], NULL);

    if (fork() == 0)
        return call(&calls) != NULL;
    return wait(NULL) < 0;
}
