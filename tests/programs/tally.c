/* tally FAULTS SLEEPS: makes both, then prints the kernel's account of its faults and switches. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    size_t size = sysconf(_SC_PAGESIZE);
    char *page = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    struct rusage usage;

    if (argc != 3 || page == MAP_FAILED)
        return 2;

    for (long left = strtol(argv[1], NULL, 10); left > 0; left--) {
        *(volatile char *)page = 1;
        madvise(page, size, MADV_DONTNEED);
    }
    prctl(PR_SET_TIMERSLACK, 1);
    for (long left = strtol(argv[2], NULL, 10); left > 0; left--)
        usleep(20);

    getrusage(RUSAGE_SELF, &usage);
    printf("{\"page-faults\": %ld, \"context-switches\": %ld}\n", usage.ru_minflt + usage.ru_majflt,
           usage.ru_nvcsw + usage.ru_nivcsw);
    return 0;
}
