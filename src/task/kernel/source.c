#include "task/kernel/source.h"

#include "base/digest.h"
#include "base/file.h"
#include "task/kernel/c_tokens.h"

#include <limits.h>
#include <stdlib.h>

const char *source_next_name(const char *at, size_t *length) {
    while (*at && !is_name_start(*at))
        at = c_piece_end(at);
    *length = *at ? (size_t)(c_piece_end(at) - at) : 0;
    return *at ? at : NULL;
}

bool source_uses(const char *source, const char *name) {
    for (size_t length; (source = source_next_name(source, &length)); source += length)
        if (length == strlen(name) && memcmp(source, name, length) == 0)
            return true;
    return false;
}

// One line, with those that a comment or a backslash joins to it.
typedef struct {
    const char *start, *end; // `end` is past the line break
    int number, breaks;
    const char *directive, *rest; // empty unless it begins with '#'
} Line;

static void end_line(Line *line, const char *last) {
    line->end = last + (*last == '\n');
    line->breaks = 0;
    for (const char *at = line->start; at < line->end; at++)
        line->breaks += *at == '\n';
}

static bool next_line(Arena *arena, Line *line) {
    const char *at = line->start = line->end;
    line->number += line->breaks;
    while (*at && *at != '\n')
        at = c_piece_end(at);
    end_line(line, at);
    line->directive = line->rest = "";
    at = line->start + strspn(line->start, " \t");
    if (*at == '#') {
        at += 1 + strspn(at + 1, " \t");
        const size_t length = strspn(at, "abcdefghijklmnopqrstuvwxyz");
        line->directive = arena_copy_part(arena, at, length);
        at += length + strspn(at + length, " \t");
        line->rest = arena_copy_part(arena, at, (size_t)(line->end - at));
    }
    return line->end != line->start;
}

typedef struct Inclusion {
    const char *path, *shown, *identity;
    const struct Inclusion *outer;
    int depth;
    const char *text; // null where it is to be read from `path`
} Inclusion;

static void mark_line(Text *source, int number, const char *shown) {
    text_format(source, "#line %d \"", number);
    for (; *shown; shown++)
        text_format(source, "%c", strchr("\"\\\n", *shown) ? '_' : *shown);
    text_add(source, "\"\n");
}

// The path of the user's file that the line includes, or null.
static const char *find_included(Arena *arena, const Line *line, const char *from, const Strings *folders,
                                 const char **name) {
    if (!folders || !same(line->directive, "include") || (*line->rest != '"' && *line->rest != '<'))
        return NULL;
    *name = arena_copy_part(arena, line->rest + 1, strcspn(line->rest + 1, "\">\n"));
    for (int i = *line->rest == '"' ? -1 : 0; i < folders->count; i++) {
        const char *path = path_join(arena, i < 0 ? path_folder(arena, from) : folders->items[i], *name);
        if (file_exists(path))
            return path;
    }
    return NULL;
}

// Whether all the code stands between `#ifndef NAME`, `#define NAME` and their `#endif`.
static bool has_guard(Arena *arena, const char *text) {
    const char *name = NULL;
    int seen = 0, depth = 0;
    for (Line line = {.end = text}; next_line(arena, &line);) {
        const char *at = c_skip_blank(line.start);
        if (!*at || *at == '\n')
            continue;
        const Strings words = seen < 2 ? strings_split(arena, line.rest, " \t\n") : (Strings){0};
        if (seen < 2 && (!same(line.directive, seen ? "define" : "ifndef") || words.count != 1))
            return false;
        name = seen ? name : words.items[0];
        if ((seen == 1 && !same(name, words.items[0])) || (seen++ && !depth) ||
            (depth == 1 && is_one_of(line.directive, "else elif")))
            return false;
        depth += is_one_of(line.directive, "if ifdef ifndef") - same(line.directive, "endif");
    }
    return seen && !depth;
}

typedef struct {
    Text *source;
    const Strings *folders;
    // Headers with include guards that have certainly been inlined already. Inlining them again could double the text
    // at each level.
    Strings settled;
    Error *error;
    const SourceOverlay *overlay; // or null
} Loader;

static void open_once(Text *source, const char *whole) {
    Digester digester = digester_start();
    digester_add_text(&digester, whole);
    const Digest guard = digester_finish(&digester);
    text_format(source, "#ifndef HONE_ONCE_%.16s\n#define HONE_ONCE_%.16s\n", guard.hex, guard.hex);
}

// Unwraps a file that is one C++ raw string, as CLBlast's kernels are so that a program can include them as text.
static const char *unwrap(char *text) {
    char *open = starts_with(text, "R\"(\n") ? text : strstr(text, "\nR\"(\n");
    size_t length;
    char *close = open && source_next_name(text, &length) == strchr(open, 'R') ? strstr(open, "\n)\"") : NULL;
    if (!close)
        return text;
    memset(strchr(open, 'R'), ' ', strlen("R\"("));
    // A long string comes in several pieces.
    for (; close; close = open ? strstr(open, "\n)\"") : NULL) {
        memset(close + 1, ' ', strlen(")\""));
        if ((open = strstr(close, "\nR\"(\n")))
            memset(open + 1, ' ', strlen("R\"("));
    }
    return text;
}

static bool load(Loader *loader, Inclusion *file) {
    Text *source = loader->source;
    Arena *arena = source->arena;
    char real[PATH_MAX];
    file->identity = realpath(file->path, real) ? arena_copy(arena, real) : file->path;
    if (strings_have(&loader->settled, file->identity))
        return true;
    for (const Inclusion *outer = file->outer; outer; outer = outer->outer)
        if (same(outer->identity, file->identity))
            return true;
    if (file->depth > DEEPEST_INCLUDE || source->length > LARGEST_SOURCE)
        return FAIL(loader->error, STATUS_INPUT, "%s: includes go more than %d deep, or add up to more than %s",
                    file->path, DEEPEST_INCLUDE, spell_bytes(LARGEST_SOURCE).text);
    if (loader->overlay && same(loader->overlay->path, file->identity))
        file->text = arena_copy(arena, loader->overlay->text);
    Line line = {.end = file->text, .number = 1};
    if (!line.end && !file_read_text(arena, file->path, LARGEST_SOURCE, &line.end, loader->error))
        return false;
    const char *whole = line.end = unwrap((char *)line.end);
    const bool guarded = has_guard(arena, whole);
    bool once = false, shifted = false;
    int conditions = -guarded, settled_outside = 0;
    mark_line(source, 1, file->shown);
    while (next_line(arena, &line)) {
        Inclusion inner = {.outer = file, .depth = file->depth + 1};
        const bool ends_branch = is_one_of(line.directive, "else elif endif");
        if (is_one_of(line.directive, "if ifdef ifndef") && conditions++ == 0)
            settled_outside = loader->settled.count;
        // A header that was inlined within a branch counts as settled only in that branch.
        if (ends_branch && conditions > 0)
            loader->settled.count = settled_outside;
        conditions -= same(line.directive, "endif");
        if ((inner.path = find_included(arena, &line, file->path, loader->folders, &inner.shown))) {
            if (!load(loader, &inner))
                return false;
        } else if (same(line.directive, "pragma") && starts_with(line.rest, "once") && !once) {
            open_once(source, whole);
            once = true;
        } else {
            text_add_part(source, line.start, (size_t)(line.end - line.start));
            // A compiler ignores the #line marks in a branch that it skips, so add a mark after the branch.
            if (!shifted || !ends_branch || line.end[-1] != '\n')
                continue;
        }
        mark_line(source, line.number + line.breaks, file->shown);
        shifted = true;
    }
    text_add(source, source->data[source->length - 1] == '\n' ? "" : "\n");
    text_add(source, once ? "#endif\n" : "");
    if (once || guarded)
        strings_add(arena, &loader->settled, file->identity);
    return true;
}

bool source_load_over(Text *source, const char *path, const Strings *folders, const SourceOverlay *overlay,
                      Error *error) {
    return load(&(Loader){source, folders, .error = error, .overlay = overlay},
                &(Inclusion){.path = path, .shown = path_file(path)});
}

bool source_load(Text *source, const char *path, const Strings *folders, Error *error) {
    return source_load_over(source, path, folders, NULL, error);
}

void source_add(Text *source, const char *name, const char *text) {
    Error impossible;
    load(&(Loader){source, .error = &impossible},
         &(Inclusion){.path = name, .shown = name, .text = arena_copy(source->arena, text)});
}

static bool uses_any(const char *text, const Strings *names) {
    for (int i = 0; i < names->count; i++)
        if (source_uses(text, names->items[i]))
            return true;
    return false;
}

// Follows #line marks, to keep `place` at the line's position in its original file.
static void follow_marks(Arena *arena, Line *line, Place *place) {
    const char *quote = strchr(line->rest, '"');
    if (same(line->directive, "line")) {
        line->number = (int)CLAMP(strtol(line->rest, NULL, 10), 0, INT_MAX / 2) - line->breaks;
        place->file = quote ? arena_copy_part(arena, quote + 1, strcspn(quote + 1, "\"")) : place->file;
    }
    place->line = line->number;
}

bool source_redefines(Arena *arena, const char *source, const char *name, const Strings *switches, Place *place) {
    int depth = 0, guarded_from = INT_MAX;
    for (Line line = {.end = source, .number = 1}; next_line(arena, &line);) {
        depth += is_one_of(line.directive, "if ifdef ifndef");
        if (is_one_of(line.directive, "if ifdef ifndef elif") && uses_any(line.rest, switches))
            guarded_from = MIN(guarded_from, depth);
        if (same(line.directive, "endif") && --depth < guarded_from)
            guarded_from = INT_MAX;
        follow_marks(arena, &line, place);
        if (is_one_of(line.directive, "define undef") && depth < guarded_from && starts_with(line.rest, name) &&
            !is_name_part(line.rest[strlen(name)]))
            return true;
    }
    return false;
}

// Python's header is in a triple-quoted string, and a glob before it can look like the start of a C comment. So a line
// that has a triple quote ends at the next line break.
static void end_after_triple_quote(Line *line) {
    for (const char *at = line->start; line->breaks > 1 && at < line->end; at++)
        if (starts_with(at, "\"\"\"") || starts_with(at, "'''"))
            end_line(line, at + strcspn(at, "\n"));
}

bool source_find_header(Arena *arena, const char *source, SourceHeader *header) {
    static const char opening[] = "/* hone";
    Place place = {0};
    for (Line line = {.end = source, .number = 1}; next_line(arena, &line);) {
        end_after_triple_quote(&line);
        follow_marks(arena, &line, &place);
        const char *start = line.start + strspn(line.start, " \t");
        if (!starts_with(start, opening))
            continue;
        const char *text = start + strlen(opening), *end = strstr(text, "*/");
        text += strspn(text, " \t");
        // A comment that merely begins with the word "hone" is not a header.
        const size_t key = strspn(text, "abcdefghijklmnopqrstuvwxyz");
        if (!end || (*text != '\n' && *text != '{' && !(key && text[key] == ':')))
            continue;
        *header = (SourceHeader){start, end + 2, arena_copy_part(arena, text, (size_t)(end - text)), place};
        return true;
    }
    return false;
}
