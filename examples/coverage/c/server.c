#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *answer(const char *request) {
    if (!strncmp(request, "GET ", 4)) {
        return "read"; /* RAN */
    }
    return "written"; /* UNREACHED */
}

int main(int argc, char **argv) {
    struct sockaddr_in address = {AF_INET, htons(atoi(argv[1])), {htonl(INADDR_LOOPBACK)}};
    int server = socket(AF_INET, SOCK_STREAM, 0);
    if (bind(server, (struct sockaddr *)&address, sizeof address) || listen(server, 8)) return 1;
    for (;;) {
        char request[4096] = {0};
        int client = accept(server, NULL, NULL);
        if (read(client, request, sizeof request - 1) > 0) dprintf(client, "HTTP/1.0 200 OK\r\n\r\n%s", answer(request));
        close(client);
    }
}
