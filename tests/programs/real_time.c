/* Holds its CPU against every ordinary task, for ten minutes at most. For the guest only. */
#include <sched.h>
#include <stdio.h>
#include <unistd.h>

int main(void)
{
    alarm(600);
    if (sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){.sched_priority = 1}) != 0) {
        perror("sched_setscheduler");
        return 1;
    }
    for (;;)
        continue;
}
