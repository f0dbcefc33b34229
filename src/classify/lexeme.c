// Splits C, C++ and Python into lexemes.
#include "classify/lexeme.h"

bool reading_spend(Reading *reading, int64_t work) {
    reading->work += work;
    reading->overflowed |= reading->work > MOST_WORK;
    return reading->work <= MOST_WORK;
}

bool reading_descend(Reading *reading) {
    reading->overflowed |= reading->depth >= DEEPEST_NESTING;
    if (reading->depth >= DEEPEST_NESTING || !reading_spend(reading, 1))
        return false;
    reading->depth++;
    return true;
}

Word *reading_word(Reading *reading, const char *text, size_t length) {
    uint32_t hash = 0;
    for (size_t i = 0; i < length; i++)
        hash = (hash ^ (unsigned char)text[i]) * 16777619u;
    Word **bucket = &reading->words[(hash >> 11) % WORD_BUCKETS], *word = *bucket;
    int64_t passed = 0;
    for (; word && (strncmp(word->text, text, length) != 0 || word->text[length]); word = word->next)
        passed++;
    reading_spend(reading, (passed + 1) * (int64_t)(length + 8) / 64);
    if (word)
        return word;
    word = ARENA_NEW(reading->arena, Word, 1);
    *word = (Word){.text = arena_copy_part(reading->arena, text, length), .next = *bucket};
    return *bucket = word;
}

void lexemes_add(Reading *reading, Lexemes *lexemes, Lexeme lexeme) {
    if (reading_spend(reading, lexemes->count < MOST_LEXEMES ? 1 : MOST_WORK))
        *ARENA_PUSH(reading->arena, lexemes->items, lexemes->count) = lexeme;
}

typedef struct {
    Reading *reading;
    bool is_python;
    const char *at, *line;
    Lexeme next;
    Lexemes lexemes;
    int brackets, indents[DEEPEST_NESTING], indent_count;
} Lexer;

static void move_to(Lexer *lexer, const char *end) {
    for (; lexer->at < end; lexer->at++)
        if (*lexer->at == '\n') {
            lexer->next.place.line++;
            lexer->line = lexer->at + 1;
        }
}

static const char *past(const char *at, const char *closing) {
    const char *end = strstr(at, closing);
    return end ? end + strlen(closing) : at + strlen(at);
}

// Past the blank or the comment that starts here, or `at` itself.
static const char *skip_blank(const Lexer *lexer, const char *at) {
    if (*at == '\\' && at[1 + (at[1] == '\r')] == '\n')
        return past(at, "\n");
    if (lexer->is_python ? *at == '#' : at[0] == '/' && at[1] == '/') {
        while (*at && (*at != '\n' || (!lexer->is_python && at[-1] == '\\')))
            at++;
        return at;
    }
    if (!lexer->is_python && at[0] == '/' && at[1] == '*')
        return past(at + 2, "*/");
    return at + (*at && (unsigned char)*at <= ' ');
}

static void emit(Lexer *lexer, LexemeKind kind, const char *text, size_t length) {
    lexer->next.kind = kind;
    lexer->next.word = reading_word(lexer->reading, text, kind == LEXEME_STRING ? length : MIN(length, LONGEST_NAME));
    lexemes_add(lexer->reading, &lexer->lexemes, lexer->next);
    lexer->next.starts_line = lexer->next.follows_space = false;
}

static void end_python_line(Lexer *lexer, int indent) {
    const bool deeper = indent > (lexer->indent_count ? lexer->indents[lexer->indent_count - 1] : 0);
    if (deeper && lexer->indent_count < DEEPEST_NESTING) {
        lexer->indents[lexer->indent_count++] = indent;
        emit(lexer, LEXEME_MARK, "{", 1);
        return;
    }
    emit(lexer, LEXEME_MARK, ";", 1);
    for (; lexer->indent_count && indent < lexer->indents[lexer->indent_count - 1]; lexer->indent_count--)
        emit(lexer, LEXEME_MARK, "}", 1);
}

static const char *read_string(Lexer *lexer, const char *at, bool is_raw) {
    char closing[20] = {*at};
    const char *start = at + 1;
    if (is_raw) {
        size_t length = 0;
        for (closing[0] = ')'; length < 16 && *start && *start != '('; start++)
            closing[++length] = *start;
        closing[length + 1] = '"';
        start += *start == '(';
    } else if (lexer->is_python && at[1] == *at && at[2] == *at) {
        closing[1] = closing[2] = *at;
        start = at + 3;
    }
    const char *end = start;
    while (*end && !starts_with(end, closing) && (closing[1] || *end != '\n'))
        end += 1 + (!is_raw && *end == '\\' && end[1]);
    emit(lexer, LEXEME_STRING, start, (size_t)(end - start));
    return starts_with(end, closing) ? end + strlen(closing) : end;
}

static size_t mark_length(const Lexer *lexer, const char *at) {
    static const char marks[][4] = {"<<<", ">>>", "<<=", ">>=", "...", "//=", "->", "++", "--", "<<",
                                    ">>",  "<=",  ">=",  "==",  "!=",  "&&",  "||", "+=", "-=", "*=",
                                    "/=",  "%=",  "&=",  "|=",  "^=",  "::",  "##", "//"};
    if (lexer->is_python && at[0] == '*' && at[1] == '*')
        return 2;
    for (int i = 0; i < COUNT_OF(marks); i++)
        if (*marks[i] == *at && starts_with(at, marks[i]))
            return strlen(marks[i]);
    return 1;
}

static const char *read_lexeme(Lexer *lexer, const char *at) {
    const char *end = at;
    if (is_digit(*at) || (*at == '.' && is_digit(at[1]))) {
        while (is_name_part(*end) || *end == '.' || (*end == '\'' && is_name_part(end[1])) ||
               ((*end == '+' || *end == '-') && strchr("eEpP", end[-1])))
            end++;
        emit(lexer, LEXEME_NUMBER, at, (size_t)(end - at));
        return end;
    }
    while (is_name_part(*end) || (unsigned char)*end > 127)
        end++;
    if ((*end == '"' || *end == '\'') && end - at <= (lexer->is_python ? 2 : *at == 'R'))
        return read_string(lexer, end, !lexer->is_python && end > at);
    const bool is_word = end > at;
    end += is_word ? 0 : mark_length(lexer, at);
    lexer->brackets += (strchr("([{", *at) != NULL) - (lexer->brackets && strchr(")]}", *at));
    emit(lexer, is_word ? LEXEME_NAME : LEXEME_MARK, at, (size_t)(end - at));
    return end;
}

Lexemes lexemes_read(Reading *reading, const char *text, Place start) {
    Lexer lexer = {reading, reading->dialect == DIALECT_TRITON,    text,
                   text,    {.starts_line = true, .place = start}, .brackets = 0};
    reading_spend(reading, (int64_t)strlen(text) / 64);
    while (*lexer.at && reading_spend(reading, 0)) {
        const char *end = skip_blank(&lexer, lexer.at);
        if (end != lexer.at) {
            lexer.next.starts_line |= *lexer.at == '\n';
            lexer.next.follows_space = true;
        } else {
            if (lexer.is_python && lexer.next.starts_line && !lexer.brackets && lexer.lexemes.count)
                end_python_line(&lexer, (int)(lexer.at - lexer.line));
            end = read_lexeme(&lexer, lexer.at);
        }
        move_to(&lexer, end);
    }
    if (lexer.is_python)
        end_python_line(&lexer, 0);
    return lexer.lexemes;
}
