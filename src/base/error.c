#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void store(Error *error, Status status, Place place, const char *format, va_list arguments) {
    char message[sizeof error->message];
    int used = 0;
    if (place.file && place.line > 0)
        used = snprintf(message, sizeof message / 2, "%s:%d: ", place.file, place.line);
    else if (place.file)
        used = snprintf(message, sizeof message / 2, "%s: ", place.file);
    if (used >= (int)sizeof message / 2)
        used = (int)sizeof message / 2 - 1;
    vsnprintf(message + used, sizeof message - used, format, arguments);
    memcpy(error->message, message, strlen(message) + 1);
    error->status = status;
}

void error_set(Error *error, Status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    store(error, status, (Place){0}, format, arguments);
    va_end(arguments);
}

void error_at(Error *error, Place place, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    store(error, STATUS_INPUT, place, format, arguments);
    va_end(arguments);
}

void notes_tell(const Notes *notes, const char *format, ...) {
    char text[4096];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (notes->tell)
        notes->tell(notes->context, text);
}
