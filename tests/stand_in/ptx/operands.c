// Resolves names, and turns operands into slots.
#include "ptx/parser.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

void symbol_add(struct parser *parser, struct symbol symbol) {
    parser->symbols = array_grow(parser->symbols, parser->symbol_count, sizeof symbol);
    parser->symbols[parser->symbol_count++] = symbol;
}

static bool find_in_range(const struct symbol *range, struct token name, struct symbol *found) {
    const int stem = range->name.length;
    if (name.length <= stem || !isdigit((unsigned char)name.text[stem]) ||
        memcmp(name.text, range->name.text, stem) != 0)
        return false;
    char *end;
    const uint64_t index = strtoull(name.text + stem, &end, 10);
    *found = *range;
    found->value += index;
    return end == name.text + name.length && index < range->range;
}

bool symbol_find(const struct parser *parser, struct token name, struct symbol *found) {
    for (size_t i = parser->symbol_count; i-- > 0;) {
        const struct symbol *symbol = &parser->symbols[i];
        if (symbol->range) {
            if (find_in_range(symbol, name, found))
                return true;
        } else if (token_equals(symbol->name, name)) {
            *found = *symbol;
            return true;
        }
    }
    return false;
}

int32_t slot_constant(struct parser *parser, uint64_t value) {
    struct function *function = parser->function;
    size_t index = 0;
    while (index < function->constant_count && function->constants[index] != value)
        index++;
    if (index == function->constant_count) {
        function->constants = array_grow(function->constants, index, sizeof value);
        function->constants[function->constant_count++] = value;
    }
    return -1 - (int32_t)index;
}

int32_t slot_temporary(struct parser *parser) {
    if (parser->next_temporary < SLOT_FIRST_REGISTER)
        return parser->next_temporary++;
    parser_fail(parser, "too many computed operands", parser->mnemonic);
    return SLOT_DISCARD;
}

int32_t parse_result(struct parser *parser) {
    const struct token name = parser_word(parser);
    struct symbol symbol;
    if (symbol_find(parser, name, &symbol) && symbol.kind == SYMBOL_REGISTER)
        return (int32_t)symbol.value;
    if (!token_is(name, "_"))
        parser_fail(parser, "not a register", name);
    return SLOT_DISCARD;
}

static int32_t special_register(struct parser *parser, struct token name) {
    if (token_is(name, "WARP_SZ"))
        return slot_constant(parser, 32);
    struct token stem = name;
    int axis = -1;
    if (name.length > 2) {
        axis = token_choice((struct token){.text = name.text + name.length - 2, .length = 2}, ".x .y .z");
        stem.length -= axis < 0 ? 0 : 2;
    }
    const int special = token_choice(stem, SPECIAL_NAMES);
    if (special < 0 || (special < SPECIAL_RANK) != (axis >= 0))
        parser_fail(parser, "unknown name", name);
    if (special >= SPECIAL_CLUSTER && special <= SPECIAL_CLUSTER_BLOCKS)
        require_clusters(parser);
    const int32_t slot = slot_temporary(parser);
    emit(parser, (struct instruction){.opcode = OP_SPECIAL, .operation = special, .operands = {slot}, .offset = axis});
    return slot;
}

// The value of a name or literal is what the returned slot holds, plus `offset`.
static int32_t parse_base(struct parser *parser, enum type type, int64_t *offset) {
    *offset = 0;
    if (parser->token.kind != TOKEN_WORD)
        return slot_constant(parser, parser_literal(parser, type));
    const struct token name = parser_advance(parser);
    struct symbol symbol;
    if (!symbol_find(parser, name, &symbol))
        return special_register(parser, name);
    if (symbol.kind == SYMBOL_REGISTER)
        return (int32_t)symbol.value;
    if (symbol.kind == SYMBOL_ADDRESS)
        return slot_constant(parser, symbol.value);
    if (symbol.kind == SYMBOL_LOCAL) {
        *offset = (int64_t)symbol.value;
        return SLOT_FRAME;
    }
    const int32_t slot = slot_temporary(parser);
    emit(parser,
         (struct instruction){.opcode = OP_SHARED_ADDRESS, .operands = {slot}, .offset = (int64_t)symbol.value});
    return slot;
}

int64_t parse_displacement(struct parser *parser) {
    uint64_t sum = 0;
    while (parser_accept(parser, "+") || token_is(parser->token, "-"))
        sum += parser_literal(parser, TYPE_S64);
    return (int64_t)sum;
}

int32_t parse_source(struct parser *parser, enum type type) {
    const bool negated = parser_accept(parser, "!");
    int64_t offset;
    const int32_t base = parse_base(parser, type, &offset);
    offset += parse_displacement(parser);
    if (negated)
        return emit_simple(parser, OP_XOR, slot_temporary(parser), base, slot_constant(parser, 1));
    if (offset)
        return emit_simple(parser, OP_ADD, slot_temporary(parser), base, slot_constant(parser, offset));
    return base;
}

int32_t parse_next_source(struct parser *parser, enum type type) {
    parser_expect(parser, ",");
    return parse_source(parser, type);
}

int parse_vector(struct parser *parser, enum type type, bool are_results, int32_t *slots) {
    const bool in_braces = parser_accept(parser, "{");
    int count = 0;
    do
        slots[count++] = are_results ? parse_result(parser) : parse_source(parser, type);
    while (in_braces && count < 4 && parser_accept(parser, ","));
    if (in_braces)
        parser_expect(parser, "}");
    return count;
}

void parse_list(struct parser *parser, enum type type, bool are_results, int count) {
    struct function *function = parser->function;
    for (int i = 0; i < count; i++) {
        parser_expect(parser, i ? "," : "{");
        const int32_t slot = are_results ? parse_result(parser) : parse_source(parser, type);
        function->listed = array_grow(function->listed, function->listed_count, sizeof slot);
        function->listed[function->listed_count++] = slot;
    }
    parser_expect(parser, "}");
}

int32_t parse_address(struct parser *parser, int64_t *offset) {
    parser_expect(parser, "[");
    const int32_t base = parse_base(parser, TYPE_U64, offset);
    *offset += parse_displacement(parser);
    parser_expect(parser, "]");
    return base;
}
