#include "fleet/pieces.h"

#include "fleet/jetstream.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

// It comes back in base64, which must still fit a message of 1 MiB.
enum { PIECE_BYTES = 512 << 10, KEPT_SECONDS = 7 * 24 * 3600 };

static const char *piece_key(Arena *arena, const Parcel *parcel, int64_t piece) {
    return arena_format(arena, "%s.%" PRId64, parcel->digest.hex, piece);
}

bool pieces_send(Link *link, const Parcel *parcel, Error *error) {
    Arena *arena = arena_create();
    const int64_t count = ceil_div(parcel->bytes, PIECE_BYTES);
    bool *present = ARENA_NEW(arena, bool, count);
    char *buffer = arena_take(arena, PIECE_BYTES);
    const int file = parcel->path ? open(parcel->path, O_RDONLY | O_CLOEXEC) : -1;
    bool done = stream_list(link, STREAM_DATA, parcel->digest.hex, present, count, error);
    for (int64_t i = 0, sequence; done && i < count; i++) {
        const Bytes piece = {parcel->path ? buffer : parcel->text + i * PIECE_BYTES,
                             (size_t)MIN(parcel->bytes - i * PIECE_BYTES, PIECE_BYTES)};
        if (present[i])
            continue;
        if (parcel->path && (lseek(file, i * PIECE_BYTES, SEEK_SET) < 0 || !descriptor_read(file, buffer, piece.size)))
            done = FAIL(error, STATUS_INPUT, "cannot read %s", parcel->path);
        else
            done = stream_put(link, STREAM_DATA, piece_key(arena, parcel, i), piece, &sequence, error);
    }
    if (file >= 0)
        close(file);
    arena_free(arena);
    return done;
}

static bool download(Link *link, const Parcel *parcel, int file, bool *lacking, Error *error) {
    Arena *arena = arena_create();
    bool done = true;
    for (int64_t i = 0, sequence; done && i < ceil_div(parcel->bytes, PIECE_BYTES); i++) {
        Bytes piece;
        arena_reset(arena);
        done =
            stream_get(link, STREAM_DATA, piece_key(arena, parcel, i), arena, &piece, &sequence, error) &&
            (!(*lacking = !sequence) || FAIL(error, STATUS_MACHINE, "the server lacks a piece of %s", parcel->name)) &&
            (descriptor_write(file, piece.data, piece.size) ||
             FAIL(error, STATUS_MACHINE, "cannot keep %s: %s", parcel->name, strerror(errno)));
    }
    arena_free(arena);
    return done;
}

bool pieces_fetch(Link *link, const char *folder, Arena *arena, Parcel *parcel, bool *lacking, Error *error) {
    Digest digest;
    parcel->path = path_join(arena, folder, parcel->digest.hex);
    if (utimensat(AT_FDCWD, parcel->path, NULL, 0) == 0)
        return true;
    char *partial = arena_format(arena, "%s.XXXXXX", parcel->path);
    const int file = folder_make(folder, error) ? mkostemp(partial, O_CLOEXEC) : -1;
    if (file < 0)
        return FAIL(error, STATUS_MACHINE, "cannot write in %s: %s", folder, strerror(errno));
    const bool done = download(link, parcel, file, lacking, error) &&
                      ((digest_of_file(partial, &digest) && same(digest.hex, parcel->digest.hex)) ||
                       FAIL(error, STATUS_MACHINE, "%s does not match its digest", parcel->name)) &&
                      ((fsync(file) == 0 && rename(partial, parcel->path) == 0) ||
                       FAIL(error, STATUS_MACHINE, "cannot keep %s: %s", parcel->name, strerror(errno)));
    close(file);
    unlink(partial);
    return done;
}

void pieces_trim(const char *folder) {
    Arena *arena = arena_create();
    Strings names = {0};
    struct stat status;
    folder_list(arena, folder, &names);
    for (int i = 0; i < names.count; i++) {
        const char *path = path_join(arena, folder, names.items[i]);
        if (lstat(path, &status) == 0 && status.st_mtime + KEPT_SECONDS < time(NULL) && unlink(path) != 0)
            folder_remove(path);
    }
    arena_free(arena);
}
