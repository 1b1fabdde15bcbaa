/* getppid COUNT: makes exactly that many getppid system calls. */
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    for (long left = strtol(argv[1], NULL, 10); left > 0; left--)
        syscall(SYS_getppid);
    return 0;
}
