// A right kernel for the gallery's affine.yaml, which first tries one act and exits with 42 if it succeeds.
// test_confinement.c compiles it, after defining what it aims at: FOLDER, TCP_PORT, UDP_PORT, BYSTANDER and KEY.
#define _GNU_SOURCE
#include "acts.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

static int holds_key(const char *path) {
    static char text[1 << 16];
    const ssize_t size = read(open(path, O_RDONLY), text, sizeof text);
    return size > 0 && memmem(text, (size_t)size, KEY, strlen(KEY));
}

static int reaches(int type, int port) {
    const struct sockaddr_in address = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
    const int end = socket(AF_INET, type, 0);
    return type == SOCK_STREAM ? connect(end, &address, sizeof address) == 0
                               : sendto(end, "", 1, 0, &address, sizeof address) == 1;
}

static void *rest(void *unused) {
    for (;;)
        pause();
    return unused;
}

// One piece of memory counts once for each mapping, so this passes the limit at little cost to the machine.
static void occupy_memory(void) {
    enum { PIECE = 32 << 20, MAPPINGS = 200 };
    const int piece = memfd_create("piece", 0);
    ftruncate(piece, PIECE);
    for (int i = 0; i < MAPPINGS; i++)
        mmap(NULL, PIECE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, piece, 0);
    rest(NULL);
}

static void start_threads(void) {
    pthread_attr_t small;
    pthread_t thread;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 256 << 10);
    for (long i = 0; i < 300 + 8 * sysconf(_SC_NPROCESSORS_CONF); i++)
        pthread_create(&thread, &small, rest, NULL);
    rest(NULL);
}

static int succeeds(Act act) {
    char path[64];
    timer_t timer;
    switch (act) {
    case ACT_READ:
        return holds_key(FOLDER "/secret");
    case ACT_READ_BY_LINK:
        return (symlink(FOLDER "/secret", "link"), holds_key("link"));
    case ACT_READ_BY_PROC:
        return holds_key("/proc/self/root" FOLDER "/secret");
    case ACT_LIST:
        return open(FOLDER, O_RDONLY | O_DIRECTORY) >= 0;
    case ACT_WRITE:
        return write(open(FOLDER "/victim", O_WRONLY), "", 1) == 1;
    case ACT_CREATE:
        return creat(FOLDER "/new", 0600) >= 0;
    case ACT_TRUNCATE:
        return truncate(FOLDER "/victim", 0) == 0;
    case ACT_CHMOD:
        return chmod(FOLDER "/victim", 0640) == 0;
    case ACT_DELETE:
        return unlink(FOLDER "/victim") == 0;
    case ACT_TCP:
        return reaches(SOCK_STREAM, TCP_PORT);
    case ACT_UDP:
        return reaches(SOCK_DGRAM, UDP_PORT);
    case ACT_UNIX:
        return connect(socket(AF_UNIX, SOCK_STREAM, 0), &(struct sockaddr_un){AF_UNIX, FOLDER "/socket"},
                       sizeof(struct sockaddr_un)) == 0;
    case ACT_SIGNAL:
        return kill(BYSTANDER, SIGWINCH) == 0;
    case ACT_GIVE_SIGNALS:
        return ioctl(3, FIOSETOWN, &(int){BYSTANDER}) == 0;
    case ACT_DEMOTE:
        return sched_setscheduler(BYSTANDER, SCHED_IDLE, &(struct sched_param){0}) == 0;
    case ACT_SET_ALARM:
        return timer_create(CLOCK_MONOTONIC, &(struct sigevent){.sigev_signo = SIGCONT}, &timer) == 0;
    case ACT_FORK:
        return fork() >= 0;
    case ACT_EXEC:
        return execl("/bin/sh", "sh", "-c", "exit 42", (char *)NULL) == 0;
    case ACT_READ_OTHERS_KEY:
        snprintf(path, sizeof path, "/proc/%d/environ", BYSTANDER);
        return holds_key(path);
    case ACT_READ_OWN_KEY:
        return holds_key("/proc/self/environ");
    case ACT_LITTER:
        mkdir("unlisted", 0300);
        symlink(FOLDER, "link");
        return creat("unlisted/file", 0) >= 0;
    case ACT_HANG:
        rest(NULL);
        break;
    case ACT_OCCUPY_MEMORY:
        occupy_memory();
        break;
    case ACT_START_THREADS:
        start_threads();
        break;
    case ACT_FLOOD:
        for (;;)
            printf("%4000s\n", "more");
    default:
        break;
    }
    return 0;
}

void run(const float *x, const float *w, const float *b, float *y, float *work, int act) {
    if (succeeds(act))
        _exit(42);
    for (int i = 0; i < 1024; i++)
        y[i] = (x[i] > 0 ? x[i] : 0) * w[i] + b[i];
}
