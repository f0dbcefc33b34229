// Finds what a kernel leaves to be tuned, and guesses values to try.
#include "draft/draft.h"

#include <ctype.h>
#include <stdlib.h>

static const char *values_around(Arena *arena, const char *value) {
    char *end;
    const long usual = strtol(value, &end, 10);
    if (*end || usual > 1 << 20)
        return arena_format(arena, "[%s]", value);
    if (usual <= 1)
        return usual ? "[1, 2, 4]" : "[0, 1]";
    Text text = text_start(arena);
    for (long one = usual / (usual % 4 == 0 ? 4 : usual % 2 == 0 ? 2 : 1); one <= 4 * usual; one *= 2)
        text_format(&text, "%s%ld", text.length ? ", " : "", one);
    return arena_format(arena, "[%s]", text.data);
}

void tunables_add(Tunables *tunables, const char *name, const char *value, const char *note) {
    Arena *arena = tunables->params.arena;
    if (strings_have(&tunables->names, name))
        return;
    strings_add(arena, &tunables->names, name);
    text_format(&tunables->params, "    %s: %s%s%s\n", name, values_around(arena, value),
                note ? "  # " DRAFT_MARK ": " : "", note ? note : "");
    text_format(&tunables->baseline, "    %s: %s\n", name, value);
}

static const char *first_guess(const char *name) {
    return !strcasestr(name, "block") && !strcasestr(name, "thread") && !strcasestr(name, "group") ? "1"
           : strchr("yYzZ", name[strlen(name) - 1])                                                ? "2"
                                                                                                   : "64";
}

// In capitals, or named as Kernel Tuner's parameters are, and not the language's own.
static bool looks_tunable(const char *name) {
    static const char *const prefixes[] = {"CL_", "CLK_", "FLT_",   "DBL_",  "INT",   "UINT",  "LONG_", "SIZE_MAX",
                                           "M_",  "CUDA", "CUBLAS", "HUGE_", "RAND_", "EXIT_", "_"};
    bool is_upper = strlen(name) > 1 && !is_one_of(name, "NULL NAN INFINITY MAXFLOAT FILE");
    for (const char *at = name; *at; at++)
        is_upper &= !islower((unsigned char)*at);
    for (int i = 0; i < COUNT_OF(prefixes); i++)
        is_upper &= !starts_with(name, prefixes[i]);
    return is_name(name) && (is_upper || starts_with(name, "block_size_") || starts_with(name, "tile_size") ||
                             starts_with(name, "loop_unroll_factor"));
}

// Nothing defines it, declares it, assigns it or calls it.
static bool is_undefined(const Outline *outline, const char *name) {
    for (int at = 0; at < outline->all.count; at++) {
        const CToken *token = &outline->all.items[at];
        if (!same(token->text, name))
            continue;
        const char *before = at ? token[-1].text : "", *after = at + 1 < outline->all.count ? token[1].text : "";
        const bool assigned = same(after, "=") && token[1].at[1] != '=';
        const CToken *defined = token->directive && same(token->directive, "define") && token->position > 1
                                    ? token - token->position + 1
                                    : NULL;
        const bool in_macro_with_arguments = defined && defined->at[strlen(defined->text)] == '(';
        if (token->directive ? in_macro_with_arguments
                             : assigned || is_one_of(after, "( [") ||
                                   (is_name(before) && !is_one_of(before, "return case else")) || same(before, "."))
            return false;
    }
    return !outline_macro(outline, name);
}

static void add_words(Strings *words, const Outline *outline, const char *start, const char *end) {
    for (const CToken *token = outline->all.items; token < outline->all.items + outline->all.count && token->at < end;
         token++)
        if (token->at >= start && is_name(token->text) && !strings_have(words, token->text))
            strings_add(outline->arena, words, token->text);
}

// The names in a function, in those that it calls, and in the macros of all these.
static Strings words_reached(const Outline *outline, const Function *function) {
    Strings words = {0};
    strings_add(outline->arena, &words, function->name);
    for (int i = 0; i < words.count; i++) {
        for (const Function *one = outline->functions; one < outline->functions + outline->function_count; one++)
            if (same(one->name, words.items[i]))
                add_words(&words, outline,
                          outline->code.items[one->group_size.to ? one->group_size.from : one->arguments.from].at,
                          outline->code.items[one->body.to - 1].at);
        const Macro *macro = outline_macro(outline, words.items[i]);
        if (macro)
            add_words(&words, outline, macro->at, macro->at + strcspn(macro->at, "\n"));
    }
    return words;
}

static void add_template(Tunables *tunables, const Outline *outline, const Function *function) {
    const Declarations list = outline_declarations(outline, function->templated);
    for (const Declared *it = list.items; it < list.items + list.count; it++) {
        const bool is_type = is_one_of(it->type_word, "typename class");
        const char *value = it->initial && is_digit(*it->initial) ? it->initial
                            : same(it->type_word, "bool")         ? "0"
                                                                  : first_guess(it->name);
        // A macro of that name would break the template's own declaration.
        const char *name = arena_format(outline->arena, "%s_VALUE", it->name);
        text_format(&tunables->entry, "%s%s", it == list.items ? "<" : ", ", is_type ? "float" : name);
        if (!is_type)
            tunables_add(tunables, name, value, "a parameter of the template; list its values");
    }
    text_add(&tunables->entry, list.count ? ">" : "");
}

Tunables tunables_find(const Outline *outline, const Function *function) {
    Arena *arena = outline->arena;
    Tunables tunables = {text_start(arena), text_start(arena), text_start(arena), text_start(arena), {0}};
    text_add(&tunables.entry, function->name);
    add_template(&tunables, outline, function);
    const Strings reached = words_reached(outline, function);
    for (const Macro *macro = outline->macros; macro < outline->macros + outline->macro_count; macro++)
        if (macro->value && macro->is_default && strings_have(&reached, macro->name) &&
            !is_one_of(macro->name, "PRECISION WARP_SIZE"))
            tunables_add(&tunables, macro->name, macro->value, NULL);
    const char *start = outline->code.items[function->body.from].at,
               *end = outline->code.items[function->body.to - 1].at;
    for (const CToken *token = outline->all.items; token < outline->all.items + outline->all.count; token++) {
        const bool within =
            token->at > start && token->at < end && !(token->directive && is_one_of(token->directive, "ifdef ifndef"));
        if (within && looks_tunable(token->text) && !strings_have(&tunables.names, token->text) &&
            is_undefined(outline, token->text))
            tunables_add(&tunables, token->text, first_guess(token->text),
                         "the source uses this and does not define it");
        if (same(token->text, "kernel_tuner") && !tunables.defines.length)
            text_add(&tunables.defines, "    kernel_tuner: 1\n");
    }
    for (const Macro *macro = outline->macros; macro < outline->macros + outline->macro_count; macro++)
        if (macro->value && !macro->is_default && outline_uses(outline, function->body, macro->name))
            text_format(&tunables.params, "    # %s: %s  # to tune this, put its #define under #ifndef %s\n",
                        macro->name, values_around(arena, macro->value), macro->name);
    return tunables;
}
