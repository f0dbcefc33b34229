// The part of libcurl's interface that hone uses, so that it builds without the headers. All of it is in 7.54.
#ifndef HONE_MODEL_LIBCURL_H
#define HONE_MODEL_LIBCURL_H

#include <time.h>

enum {
    LIBCURL_GLOBAL_DEFAULT = 3,
    LIBCURL_WAIT_POLLIN = 1,
    LIBCURL_ERROR_SIZE = 256,

    LIBCURL_E_PEER_FAILED_VERIFICATION = 60,
    LIBCURL_E_SSL_CACERT_BADFILE = 77,

    LIBCURL_OPT_CONNECTTIMEOUT = 78,
    LIBCURL_OPT_NOSIGNAL = 99,
    LIBCURL_OPT_TCP_KEEPALIVE = 213,
    LIBCURL_OPT_SUPPRESS_CONNECT_HEADERS = 265,
    LIBCURL_OPT_WRITEDATA = 10001,
    LIBCURL_OPT_URL = 10002,
    LIBCURL_OPT_ERRORBUFFER = 10010,
    LIBCURL_OPT_POSTFIELDS = 10015,
    LIBCURL_OPT_HTTPHEADER = 10023,
    LIBCURL_OPT_HEADERDATA = 10029,
    LIBCURL_OPT_CAINFO = 10065,
    LIBCURL_OPT_NOPROXY = 10177,
    LIBCURL_OPT_WRITEFUNCTION = 20011,
    LIBCURL_OPT_HEADERFUNCTION = 20079,
    LIBCURL_OPT_SOCKOPTFUNCTION = 20148,
};

typedef struct LibcurlList {
    const char *data;
    struct LibcurlList *next;
} LibcurlList;

typedef struct {
    int fd;
    short events, revents;
} LibcurlWait;

typedef struct {
    int kind;
    void *easy;
    union {
        void *whatever;
        int result;
    } data;
} LibcurlMessage;

typedef struct {
    int (*global_init)(long flags);
    time_t (*getdate)(const char *text, const time_t *unused);
    void *(*easy_init)(void);
    int (*easy_setopt)(void *easy, int option, ...);
    const char *(*easy_strerror)(int code);
    void (*easy_cleanup)(void *easy);
    void *(*multi_init)(void);
    int (*multi_add_handle)(void *multi, void *easy);
    int (*multi_perform)(void *multi, int *running);
    int (*multi_wait)(void *multi, LibcurlWait *extra, unsigned count, int milliseconds, int *ready);
    LibcurlMessage *(*multi_info_read)(void *multi, int *left);
    int (*multi_remove_handle)(void *multi, void *easy);
    int (*multi_cleanup)(void *multi);
} Libcurl;

#endif
