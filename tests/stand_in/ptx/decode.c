// Splits an instruction into its name and modifiers, and hands it to the decoder that knows the name.
// A modifier that the decoder leaves makes the instruction unknown, so none is ever ignored by accident.
#include "ptx/parser.h"

#include <string.h>

void reject_instruction(struct parser *parser) {
    parser_fail(parser, "unknown instruction", parser->mnemonic);
}

void require_clusters(struct parser *parser) {
    if (parser->program->target < 90)
        parser_fail(parser, "clusters need sm_90", parser->mnemonic);
}

void require_target(struct parser *parser, int target) {
    if (parser->program->target < target)
        parser_fail(parser, "needs a later target", parser->mnemonic);
}

void ignore_instruction(struct parser *parser) {
    parser->modifier_count = 0;
    while (parser->token.kind != TOKEN_END && !token_is(parser->token, ";"))
        parser_advance(parser);
}

int take_choice(struct parser *parser, const char *choices) {
    for (int i = 0; i < parser->modifier_count; i++) {
        const int choice = token_choice(parser->modifiers[i], choices);
        if (choice >= 0) {
            parser->modifier_count--;
            memmove(&parser->modifiers[i], &parser->modifiers[i + 1],
                    (parser->modifier_count - i) * sizeof(struct token));
            return choice;
        }
    }
    return -1;
}

bool take(struct parser *parser, const char *modifier) {
    return take_choice(parser, modifier) >= 0;
}

int take_required(struct parser *parser, const char *choices) {
    const int choice = take_choice(parser, choices);
    if (choice < 0)
        reject_instruction(parser);
    return choice < 0 ? 0 : choice;
}

void take_all(struct parser *parser, const char *choices) {
    while (take(parser, choices))
        continue;
}

enum type take_type(struct parser *parser) {
    const int type = take_choice(parser, TYPE_NAMES);
    if (type >= 0)
        return type;
    reject_instruction(parser);
    return TYPE_B32;
}

void emit(struct parser *parser, struct instruction instruction) {
    struct function *function = parser->function;
    instruction.line = parser->mnemonic.line;
    instruction.spare_bits = 64 - type_bits(instruction.type);
    instruction.flags |= type_is_signed(instruction.type) ? FLAG_SIGNED : 0;
    function->code = array_grow(function->code, function->code_count, sizeof instruction);
    function->code[function->code_count++] = instruction;
}

int32_t emit_simple(struct parser *parser, enum opcode opcode, int32_t result, int32_t left, int32_t right) {
    emit(parser, (struct instruction){.opcode = opcode, .type = TYPE_B64, .operands = {result, left, right}});
    return result;
}

void emit_jump(struct parser *parser, enum opcode opcode, int32_t operand) {
    parser->jumps = array_grow(parser->jumps, parser->jump_count, sizeof *parser->jumps);
    parser->jumps[parser->jump_count++] =
        (struct label){.name = parser_word(parser), .instruction = parser->function->code_count};
    emit_simple(parser, opcode, SLOT_DISCARD, operand, SLOT_DISCARD);
}

// Gives the name.
static struct token split_mnemonic(struct parser *parser, struct token mnemonic) {
    parser->mnemonic = mnemonic;
    parser->modifier_count = 0;
    struct token name = mnemonic;
    struct token *part = &name;
    name.length = 0;
    for (int i = 0; i < mnemonic.length; i++) {
        if (mnemonic.text[i] != '.' || parser->modifier_count == MAX_MODIFIERS) {
            part->length++;
        } else {
            part = &parser->modifiers[parser->modifier_count++];
            *part = (struct token){.text = mnemonic.text + i + 1};
        }
    }
    return name;
}

void decode_instruction(struct parser *parser, struct token mnemonic) {
    const struct token name = split_mnemonic(parser, mnemonic);
    parser->next_temporary = SLOT_FIRST_TEMPORARY;
    const bool is_known = decode_memory(parser, name) || decode_arithmetic(parser, name) ||
                          decode_control(parser, name) || decode_collective(parser, name) ||
                          decode_matrix(parser, name);
    if (!is_known || parser->modifier_count || !parser_accept(parser, ";"))
        reject_instruction(parser);
}

void decode_guarded_instruction(struct parser *parser) {
    const bool negated = parser_accept(parser, "!");
    const int32_t guard = parse_result(parser);
    const struct token mnemonic = parser_word(parser);
    if (token_choice(mnemonic, "bra bra.uni") >= 0) {
        emit_jump(parser, negated ? OP_JUMP_UNLESS : OP_JUMP_IF, guard);
        parser_expect(parser, ";");
        return;
    }
    const size_t skip = parser->function->code_count;
    emit_simple(parser, negated ? OP_JUMP_IF : OP_JUMP_UNLESS, SLOT_DISCARD, guard, SLOT_DISCARD);
    decode_instruction(parser, mnemonic);
    parser->function->code[skip].offset = (int64_t)(parser->function->code_count - skip);
}
