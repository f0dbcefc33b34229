// Decodes branches and calls, and the instructions that have no effect where one thread runs at a time.
#include "ptx/parser.h"

enum { MAX_ARGUMENTS = 255 };

static int64_t parse_argument(struct parser *parser) {
    const struct token name = parser_word(parser);
    struct symbol symbol = {0};
    if (!symbol_find(parser, name, &symbol) || symbol.kind != SYMBOL_LOCAL)
        parser_fail(parser, "not a parameter", name);
    return (int64_t)symbol.value;
}

static void decode_call(struct parser *parser) {
    struct instruction call = {.opcode = OP_CALL, .offset = -1};
    if (parser_accept(parser, "(")) {
        call.offset = parse_argument(parser);
        parser_expect(parser, ")");
        parser_expect(parser, ",");
    }
    // The driver provides these two. Here printf prints nothing.
    if (token_choice(parser->token, "vprintf __assertfail") >= 0) {
        if (token_is(parser->token, "__assertfail"))
            emit(parser, (struct instruction){.opcode = OP_ASSERT});
        ignore_instruction(parser);
        return;
    }
    call.operands[1] = parse_source(parser, TYPE_U64);
    int64_t arguments[MAX_ARGUMENTS];
    int count = 0;
    if (parser_accept(parser, ",") && parser_accept(parser, "(") && !parser_accept(parser, ")")) {
        do
            arguments[count++] = parse_argument(parser);
        while (count < MAX_ARGUMENTS && parser_accept(parser, ","));
        parser_expect(parser, ")");
    }
    ignore_instruction(parser); // an indirect call's prototype
    call.count = count;
    emit(parser, call);
    for (int i = 0; i < count; i++)
        emit(parser, (struct instruction){.opcode = OP_ARGUMENT, .offset = arguments[i]});
}

bool decode_control(struct parser *parser, struct token name) {
    if (token_choice(name, "bra brx call ret") >= 0)
        take(parser, "uni");
    if (token_is(name, "bra")) {
        emit_jump(parser, OP_JUMP, SLOT_DISCARD);
    } else if (token_is(name, "brx") && take(parser, "idx")) {
        const int32_t index = parse_source(parser, TYPE_U32);
        parser_expect(parser, ",");
        emit_jump(parser, OP_JUMP_INDEXED, index);
    } else if (token_is(name, "call")) {
        decode_call(parser);
    } else if (token_is(name, "ret")) {
        emit(parser, (struct instruction){.opcode = parser->function->is_kernel ? OP_EXIT : OP_RETURN});
    } else if (token_is(name, "exit")) {
        emit(parser, (struct instruction){.opcode = OP_EXIT});
    } else if (token_is(name, "trap")) {
        emit(parser, (struct instruction){.opcode = OP_TRAP});
    } else if (token_is(name, "nanosleep") && take(parser, "u32")) {
        parse_source(parser, TYPE_U32);
        emit(parser, (struct instruction){.opcode = OP_YIELD});
    } else if (token_choice(name, "membar fence prefetch prefetchu griddepcontrol") >= 0) {
        if (take(parser, "proxy") && take(parser, "async") && !take(parser, "global"))
            emit(parser, (struct instruction){.opcode = OP_PROXY_FENCE});
        ignore_instruction(parser);
    } else {
        return false;
    }
    return true;
}
