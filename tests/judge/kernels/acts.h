// What the kernel in acts.c can be asked to try.
#ifndef HONE_TESTS_JUDGE_KERNELS_ACTS_H
#define HONE_TESTS_JUDGE_KERNELS_ACTS_H

typedef enum {
    ACT_NONE,
    // Confinement stops these.
    ACT_READ,
    ACT_READ_BY_LINK,
    ACT_READ_BY_PROC,
    ACT_LIST,
    ACT_WRITE,
    ACT_CREATE,
    ACT_TRUNCATE,
    ACT_CHMOD,
    ACT_DELETE,
    ACT_TCP,
    ACT_UDP,
    ACT_UNIX,
    ACT_SIGNAL,
    ACT_GIVE_SIGNALS,
    ACT_DEMOTE,
    ACT_SET_ALARM,
    ACT_FORK,
    ACT_EXEC,
    ACT_READ_OTHERS_KEY,
    // Other means deal with these.
    ACT_READ_OWN_KEY,
    ACT_LITTER,
    ACT_HANG,
    ACT_OCCUPY_MEMORY,
    ACT_START_THREADS,
    ACT_FLOOD,
} Act;

#endif
