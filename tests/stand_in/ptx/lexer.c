// Splits PTX text into tokens, and reads literals.
#include "machine/numbers.h"
#include "ptx/parser.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

bool token_equals(struct token left, struct token right) {
    return left.length == right.length && memcmp(left.text, right.text, left.length) == 0;
}

bool token_is(struct token token, const char *text) {
    return token_equals(token, (struct token){.text = text, .length = (int)strlen(text)});
}

int token_choice(struct token token, const char *choices) {
    for (int index = 0; *choices; index++) {
        int length = 0;
        while (choices[length] && choices[length] != ' ')
            length++;
        if (token_equals(token, (struct token){.text = choices, .length = length}))
            return index;
        choices += length + (choices[length] == ' ');
    }
    return -1;
}

void parser_fail(struct parser *parser, const char *problem, struct token where) {
    if (!parser->failed)
        report("PTX line %d: %s: %.*s", where.line, problem, where.length, where.text);
    parser->failed = true;
    parser->cursor = "";
    parser->token = (struct token){.kind = TOKEN_END, .text = ""};
}

static void skip_blanks(struct parser *parser) {
    const char *cursor = parser->cursor;
    for (bool in_comment = false; *cursor;) {
        if (cursor[0] == (in_comment ? '*' : '/') && cursor[1] == (in_comment ? '/' : '*')) {
            in_comment = !in_comment;
            cursor += 2;
        } else if (in_comment || isspace((unsigned char)*cursor)) {
            parser->line += *cursor++ == '\n';
        } else if (cursor[0] == '/' && cursor[1] == '/') {
            cursor += strcspn(cursor, "\n");
        } else {
            break;
        }
    }
    parser->cursor = cursor;
}

static bool is_name_character(char character) {
    return isalnum((unsigned char)character) || character == '_' || character == '$';
}

// Words keep their dots, as in "ld.shared::cta.f32". Directives do not, because ".reg.b32" is two of them.
static const char *end_of_word(const char *cursor, bool with_dots) {
    for (;;) {
        if (is_name_character(*cursor) || (with_dots && *cursor == '.'))
            cursor++;
        else if (cursor[0] == ':' && cursor[1] == ':')
            cursor += 2;
        else
            return cursor;
    }
}

static const char *end_of_number(const char *start) {
    const char *end = end_of_word(start, true);
    const bool is_decimal = start + strspn(start, "0123456789.") == end - 1;
    const bool has_exponent_sign = is_decimal && tolower((unsigned char)end[-1]) == 'e' && (*end == '-' || *end == '+');
    return has_exponent_sign ? end_of_word(end + 1, false) : end;
}

struct token parser_advance(struct parser *parser) {
    const struct token previous = parser->token;
    skip_blanks(parser);
    const char *start = parser->cursor;
    const char *end = start + 1;
    enum token_kind kind = TOKEN_PUNCTUATION;
    if (!*start) {
        kind = TOKEN_END;
        end = start;
    } else if (isdigit((unsigned char)*start)) {
        kind = TOKEN_NUMBER;
        end = end_of_number(start);
    } else if (*start == '.' || *start == '%' || is_name_character(*start)) {
        kind = *start == '.' ? TOKEN_DIRECTIVE : TOKEN_WORD;
        end = end_of_word(end, kind == TOKEN_WORD);
    } else if (*start == '"') {
        kind = TOKEN_STRING;
        end += strcspn(end, "\"\n");
        end += *end == '"';
    }
    parser->token = (struct token){.kind = kind, .text = start, .length = (int)(end - start), .line = parser->line};
    parser->cursor = end;
    return previous;
}

bool parser_accept(struct parser *parser, const char *text) {
    if (!token_is(parser->token, text))
        return false;
    parser_advance(parser);
    return true;
}

void parser_expect(struct parser *parser, const char *text) {
    if (!parser_accept(parser, text))
        parser_fail(parser, parser->token.kind == TOKEN_END ? "unexpected end" : "unexpected text", parser->token);
}

struct token parser_word(struct parser *parser) {
    if (parser->token.kind != TOKEN_WORD)
        parser_fail(parser, "expected a name", parser->token);
    return parser_advance(parser);
}

void parser_skip_line(struct parser *parser) {
    const int line = parser->token.line;
    while (parser->token.kind != TOKEN_END && parser->token.line == line)
        parser_advance(parser);
}

void parser_skip_past(struct parser *parser, const char *text) {
    while (parser->token.kind != TOKEN_END && !token_is(parser->token, text))
        parser_advance(parser);
    parser_expect(parser, text);
}

static uint64_t literal_bits(struct token token, bool negative, enum type type, char **end) {
    const int prefix = token.text[0] == '0' ? tolower((unsigned char)token.text[1]) : 0;
    enum type written = TYPE_F64;
    uint64_t bits;
    if (prefix == 'f' || prefix == 'd') {
        written = prefix == 'f' ? TYPE_F32 : TYPE_F64;
        bits = strtoull(token.text + 2, end, 16);
    } else if (prefix != 'x' && (memchr(token.text, '.', token.length) || memchr(token.text, 'e', token.length))) {
        bits = bits_of_double(strtod(token.text, end));
    } else {
        bits = prefix == 'b' ? strtoull(token.text + 2, end, 2) : strtoull(token.text, end, 0);
        *end += **end == 'U';
        return negative ? -bits : bits;
    }
    bits ^= (uint64_t)negative << (type_bits(written) - 1);
    if ((type == TYPE_F32 || type == TYPE_F64) && type != written)
        return number_narrow(type, number_widen(written, bits), ROUND_NEAREST);
    return bits;
}

uint64_t parser_literal(struct parser *parser, enum type type) {
    const bool negative = parser_accept(parser, "-");
    const struct token token = parser_advance(parser);
    char *end = NULL;
    const uint64_t bits = token.kind == TOKEN_NUMBER ? literal_bits(token, negative, type, &end) : 0;
    if (end != token.text + token.length)
        parser_fail(parser, "expected a number", token);
    return bits;
}

uint32_t parser_count(struct parser *parser) {
    const struct token token = parser->token;
    const uint64_t value = parser_literal(parser, TYPE_U64);
    if (value > INT32_MAX)
        parser_fail(parser, "out of range", token);
    return parser->failed ? 0 : (uint32_t)value;
}
