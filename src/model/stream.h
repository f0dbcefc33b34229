// Reads a service's answer as it comes: server-sent events, or one JSON value from a server that does not stream.
#ifndef HONE_MODEL_STREAM_H
#define HONE_MODEL_STREAM_H

#include "model/service.h"

typedef struct {
    ModelCall *call;
    const Service *service;
    Text line, event; // so far
    bool begun, is_whole;
    Progress progress;
    const char *complaint; // an error's JSON, sent in place of a reply or in the middle of one
    const char *fault;     // what else was wrong
} Stream;

// Its buffers are in `arena`.
Stream stream_start(Arena *arena, ModelCall *call, const Service *service);
// False once it needs no more.
bool stream_take(Stream *stream, const char *piece, size_t length);
// Reads what the end of the answer completes.
void stream_finish(Stream *stream);

#endif
