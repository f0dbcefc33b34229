// A call in a thread of its own.
#ifndef HONE_MODEL_FLIGHT_H
#define HONE_MODEL_FLIGHT_H

#include "model/client.h"

#include <pthread.h>
#include <stdatomic.h>

typedef struct {
    ModelCall call; // the thread's, until `landed`
    atomic_bool landed;
    bool has_thread;
    pthread_t thread;
    int bell;
} Flight;

// Takes the model, prompt, number, reply_tokens and habits from `call`. `bell` is an eventfd, rung once it has landed.
Flight *flight_create(const ModelCall *call, int bell);
void flight_cancel(Flight *flight);
// Waits until it has landed.
void flight_join(Flight *flight);
void flight_free(Flight *flight);

#endif
