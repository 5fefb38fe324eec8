/* Preloaded into the product. gcov writes its counts in exit(), which a signal that is not handled would skip. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void leave(int number) { exit(128 + number); }

/* A shell or another tool that a cell runs is left as it is. The folders are listed one a line. */
static int is_the_product(void) {
    char program[4096] = {0};
    const char *folder = getenv("SHADOW_COVERAGE_FOLDERS");
    if (readlink("/proc/self/exe", program, sizeof program - 1) < 0) return 0;
    for (; folder && *folder; folder = strchr(folder, '\n') + 1)
        if (!strncmp(program, folder, strcspn(folder, "\n"))) return 1;
    return 0;
}

__attribute__((constructor)) static void watch(void) {
    const int numbers[] = {SIGTERM, SIGINT, SIGHUP, SIGQUIT};
    if (!is_the_product()) return;
    for (int i = 0; i < 4; i++)
        if (signal(numbers[i], leave) == SIG_IGN) signal(numbers[i], SIG_IGN);
}
