/*
 * datagrams COUNT: sends itself that many packets over loopback, each of which arrives in one soft
 * interrupt, and makes one getppid call for each.
 */
#include <arpa/inet.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    struct sockaddr_in self = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    struct sockaddr *address = (struct sockaddr *)&self;
    socklen_t length = sizeof self;
    int fd = socket(AF_INET, SOCK_DGRAM, 0);
    char byte = 0;

    if (argc != 2)
        return 2;
    if (bind(fd, address, length) || getsockname(fd, address, &length) ||
        connect(fd, address, length))
        return 1;
    for (long left = strtol(argv[1], NULL, 10); left > 0; left--) {
        if (send(fd, &byte, 1, 0) != 1 || recv(fd, &byte, 1, 0) != 1)
            return 1;
        syscall(SYS_getppid);
    }
    return 0;
}
