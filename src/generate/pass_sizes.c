// Hands the dynamic sizes down from a generated kernel's entries to the functions that use them.
#include "generate/any_size.h"
#include "task/c_tokens.h"

typedef struct {
    const char *owner; // the macro or function whose definition it is part of, or null
    bool is_macro;     // the owner
    bool is_head;      // it is the owner's name
} Standing;

// The names that need the sizes. Functions are kept apart, since a variable may have a function's name.
typedef struct {
    Strings words, functions;
} Needy;

static Standing *find_owners(Arena *arena, const CTokens *tokens) {
    Standing *standings = ARENA_NEW(arena, Standing, tokens->count + 1);
    const char *function = NULL;
    int depth = 0, called = 0, previous = 0;
    for (int i = 0; i < tokens->count; i++) {
        const CToken *token = &tokens->items[i];
        if (token->directive && same(token->directive, "define") && token->position)
            standings[i] = (Standing){token[1 - token->position].text, true, token->position == 1};
        else
            standings[i].owner = function;
        if (token->directive)
            continue;
        if (!depth && *token->text == '(')
            called = previous;
        if (!depth && *token->text == '{' && *tokens->items[previous].text == ')') {
            function = tokens->items[called].text;
            standings[called] = (Standing){function, false, true};
        }
        depth += (strchr("([{", *token->text) != NULL) - (strchr(")]}", *token->text) != NULL);
        function = depth ? function : NULL;
        previous = i;
    }
    return standings;
}

static bool is_call(const CTokens *tokens, int at) {
    return at + 1 < tokens->count && *tokens->items[at + 1].text == '(';
}

// `#define deliver finish`
static bool is_alias(const CTokens *tokens, const Standing *standings, int at) {
    return standings[at].is_macro && tokens->items[at].position == 2 &&
           (!standings[at + 1].is_macro || standings[at + 1].is_head);
}

static bool spread(Arena *arena, const CTokens *tokens, const Standing *standings, Needy *needy) {
    bool grew = false;
    for (int i = 0; i < tokens->count; i++) {
        const Standing *standing = &standings[i];
        const char *text = tokens->items[i].text;
        if (!standing->owner || standing->is_head || !is_name_start(*text))
            continue;
        const bool aliased = is_alias(tokens, standings, i) && strings_have(&needy->functions, text);
        Strings *list = standing->is_macro && !aliased ? &needy->words : &needy->functions;
        if ((aliased || strings_have(&needy->words, text) ||
             (is_call(tokens, i) && strings_have(&needy->functions, text))) &&
            !strings_have(list, standing->owner)) {
            strings_add(arena, list, standing->owner);
            grew = true;
        }
    }
    return grew;
}

const char *pass_sizes_on(Arena *arena, const char *code, const Strings *entries, const Strings *variables) {
    const CTokens tokens = c_tokens(arena, code);
    const Standing *standings = find_owners(arena, &tokens);
    Needy needy = {0};
    for (int i = 0; i < variables->count; i++)
        strings_add(arena, &needy.words, variables->items[i]);
    for (int i = 0; i < entries->count; i++)
        strings_add(arena, &needy.functions, entries->items[i]);
    while (spread(arena, &tokens, standings, &needy))
        continue;
    Text text = text_start(arena);
    for (int i = 0; i < tokens.count; i++) {
        const CToken *token = &tokens.items[i];
        if (token->directive && is_one_of(token->directive, "if elif") && strings_have(&needy.words, token->text))
            return NULL;
        if (!is_call(&tokens, i) || !strings_have(&needy.functions, token->text))
            continue;
        text_add_part(&text, code, (size_t)(token[1].at + 1 - code));
        code = token[1].at + 1;
        for (int size = 0; size < variables->count; size++)
            text_format(&text, standings[i].is_head ? "const i64 %s, " : "%s, ", variables->items[size]);
    }
    text_add(&text, code);
    return text.data;
}
