#include "generate/any_size.h"

#include "generate/probes.h"
#include "generate/template.h"
#include "task/source.h"

#include <stdlib.h>

// An extent may meet a constant by chance, or the probes lie on both sides of a generator's threshold.
enum { ATTEMPTS = 3 };

// The same stretch of each probe's source.
typedef struct {
    const Probes *probes;
    const char *at[MOST_PROBES], *end[MOST_PROBES];
} Stretch;

static size_t word_length(const char *at) {
    size_t length = 1;
    while (is_name_part(*at) &&
           (is_name_part(at[length]) ||
            (is_digit(*at) && ((at[length] == '.' && is_digit(at[length + 1])) ||
                               ((at[length] == '-' || at[length] == '+') && at[length - 1] == 'e')))))
        length++;
    return length;
}

static const char *fit_number(const Stretch *stretch, bool in_python) {
    int64_t integers[MOST_PROBES] = {0};
    double reals[MOST_PROBES] = {0};
    bool is_real = false, is_single = false;
    for (int i = 0; i < stretch->probes->count; i++) {
        char *end;
        if (!is_digit(*stretch->at[i]))
            return NULL;
        reals[i] = strtod(stretch->at[i], &end);
        is_single = *end == 'f';
        reals[i] = is_single ? (float)reals[i] : reals[i];
        integers[i] = strtoll(stretch->at[i], &end, 10);
        is_real |= (*end == '.' && is_digit(end[1])) || *end == 'e';
    }
    return is_real ? probes_fit_real(stretch->probes, reals, is_single ? TYPE_F32 : TYPE_F64)
                   : probes_fit_integer(stretch->probes, integers, in_python);
}

static const char *with_formulas(Stretch *stretch, bool is_header) {
    Text text = text_start(stretch->probes->arena);
    const int count = stretch->probes->count;
    bool in_comment = false;
    while (stretch->at[0] < stretch->end[0]) {
        const char *word = stretch->at[0];
        const size_t length = word_length(word);
        bool differs = false;
        for (int i = 1; i < count; i++) {
            if (stretch->at[i] >= stretch->end[i])
                return NULL;
            differs |= word_length(stretch->at[i]) != length || memcmp(stretch->at[i], word, length) != 0;
        }
        in_comment = *word != '\n' && (in_comment || starts_with(word, "//"));
        const char *formula = differs ? fit_number(stretch, is_header || in_comment) : word;
        if (!formula)
            return NULL;
        text_add_part(&text, formula, differs ? strlen(formula) : length);
        for (int i = 0; i < count; i++)
            stretch->at[i] += word_length(stretch->at[i]);
    }
    for (int i = 1; i < count; i++)
        if (stretch->at[i] != stretch->end[i])
            return NULL;
    return text.data;
}

// Where a header's launches and scratch end. What follows is the space, which is the first probe's.
static const char *find_space(const SourceHeader *header) {
    const char *at = header->start;
    while (at < header->end - 2 && !starts_with(at, "\ndefines:") && !starts_with(at, "\nparams:"))
        at++;
    return at;
}

// Adds the sizes to each launch's arguments, and lists the entries.
static void add_launches(Text *text, const char *launches, const Task *task, Strings *entries) {
    for (size_t length; *launches; launches += length) {
        length = strcspn(launches, "\n");
        const char *key = launches + strspn(launches, " -"), *end = launches + length;
        if (starts_with(key, "entry: "))
            strings_add(text->arena, entries,
                        arena_copy_part(text->arena, key + strlen("entry: "), (size_t)(end - key) - strlen("entry: ")));
        const char *rest = starts_with(key, "args: ") ? key + strlen("args: ") : end;
        rest += rest < end && (*rest == '"' || *rest == '\'');
        text_add_part(text, launches, (size_t)(rest - launches));
        for (int i = 0; rest < end && i < task->dynamic_count; i++)
            text_format(text, "%s, ", task->dynamic[i].name);
        length += *end == '\n';
        text_add_part(text, rest, (size_t)(launches + length - rest));
    }
}

static const char *generalize(const Probes *probes, const char *const *sources) {
    Arena *arena = probes->arena;
    const Task *task = probes->task;
    Stretch headers = {.probes = probes}, codes = {.probes = probes};
    for (int i = 0; i < probes->count; i++) {
        SourceHeader header;
        if (!sources[i] || !source_find_header(arena, sources[i], &header))
            return NULL;
        headers.at[i] = sources[i];
        headers.end[i] = find_space(&header);
        codes.at[i] = header.end;
        codes.end[i] = header.end + strlen(header.end);
    }
    const char *space = arena_copy_part(arena, headers.end[0], (size_t)(codes.at[0] - headers.end[0]));
    const char *launches = with_formulas(&headers, true), *code = launches ? with_formulas(&codes, false) : NULL;
    if (!code)
        return NULL;
    Text text = text_start(arena);
    Strings entries = {0}, variables = {0};
    add_launches(&text, launches, task, &entries);
    text_format(&text, "%s\n", space);
    for (const DynamicSize *size = task->dynamic; size < task->dynamic + task->dynamic_count; size++) {
        strings_add(arena, &variables, size_variable(arena, size));
        text_format(&text, "// It serves any %s.\n", dynamic_describe(arena, size));
    }
    if (source_uses(code, "ceil_div"))
        template_add(&text, "plain.c", "ceil_div", NULL);
    code = pass_sizes_on(arena, code + strspn(code, "\n"), &entries, &variables);
    return code ? arena_format(arena, "%s%s", text.data, code) : NULL;
}

const char *generate_for_any_size(Arena *arena, const Generator *generator, const Workload *workload,
                                  const DeviceLimits *limits) {
    const char *source = NULL;
    bool applies = true;
    for (int attempt = 0; attempt < ATTEMPTS && applies && !source; attempt++) {
        Arena *own = arena_create();
        // The plain generator guesses nothing, and at small sizes its f32 constants are exact.
        const Probes *probes = probes_create(own, workload, generator != &plain_generator, attempt);
        const char *sources[MOST_PROBES] = {0};
        for (int i = 0; probes && i < probes->count && (!i || sources[i - 1]); i++)
            sources[i] = generator->generate(own, probes->workloads[i], limits);
        applies = !probes || sources[0];
        source = probes ? generalize(probes, sources) : NULL;
        source = source ? arena_copy(arena, source) : NULL;
        arena_free(own);
    }
    return source;
}
