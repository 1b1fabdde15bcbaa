/*
 * loop INSTRUCTIONS: runs that many user instructions, an even number, beyond what `loop 0` runs.
 */
#include <stdlib.h>

/* Two instructions a turn: count down, and branch back. */
static void spin(unsigned long turns)
{
#if defined(__x86_64__)
    __asm__ volatile("1: dec %0; jnz 1b" : "+r"(turns) : : "cc");
#elif defined(__aarch64__)
    __asm__ volatile("1: subs %0, %0, 1; b.ne 1b" : "+r"(turns) : : "cc");
#elif defined(__powerpc64__)
    __asm__ volatile("1: addic. %0, %0, -1; bne 1b" : "+r"(turns) : : "cr0", "xer");
#else
#error "no loop is written for this architecture"
#endif
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    spin(strtoul(argv[1], NULL, 10) / 2 + 1);
    return 0;
}
