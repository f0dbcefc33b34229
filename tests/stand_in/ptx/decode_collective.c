// Decodes the instructions at which threads meet: warp exchanges, block barriers and cluster barriers.
#include "ptx/parser.h"

// "result[|predicate], sources..., mask"
static void decode_exchange(struct parser *parser, enum collective kind, int source_count, int variant) {
    take_required(parser, "sync");
    struct instruction instruction = {
        .opcode = OP_COLLECTIVE, .operation = kind, .type = take_type(parser), .variant = variant};
    if (type_is_float(instruction.type))
        reject_instruction(parser);
    instruction.operands[0] = parse_result(parser);
    if (parser_accept(parser, "|"))
        instruction.operands[4] = parse_result(parser);
    for (int i = 1; i <= source_count; i++)
        instruction.operands[i] = parse_next_source(parser, instruction.type);
    instruction.operands[5] = parse_next_source(parser, TYPE_B32);
    emit(parser, instruction);
}

static void decode_election(struct parser *parser) {
    require_target(parser, 90);
    take_required(parser, "sync");
    struct instruction election = {
        .opcode = OP_COLLECTIVE, .operation = WARP_ELECT, .operands = {parse_result(parser)}};
    parser_expect(parser, "|");
    election.operands[4] = parse_result(parser);
    election.operands[5] = parse_next_source(parser, TYPE_B32);
    emit(parser, election);
}

static void decode_block_barrier(struct parser *parser) {
    struct instruction instruction = {.opcode = OP_COLLECTIVE};
    take(parser, "cta");
    const bool reduces = take(parser, "red");
    if (reduces) {
        instruction.operation = BARRIER_COUNT + take_required(parser, "popc and or");
        take_type(parser);
        instruction.operands[0] = parse_result(parser);
        parser_expect(parser, ",");
    } else {
        instruction.operation = BARRIER_SYNC + take_required(parser, "sync arrive");
    }
    instruction.operands[1] = parse_source(parser, TYPE_U32);
    instruction.operands[2] = slot_constant(parser, 0);
    if (reduces)
        instruction.operands[3] = parse_next_source(parser, TYPE_U32);
    if (parser_accept(parser, ",")) {
        // The optional thread count comes before a reduction's predicate.
        if (reduces)
            instruction.operands[2] = instruction.operands[3];
        instruction.operands[reduces ? 3 : 2] = parse_source(parser, TYPE_U32);
    }
    instruction.operands[5] = slot_constant(parser, UINT32_MAX);
    emit(parser, instruction);
}

static void decode_barrier(struct parser *parser) {
    take(parser, "aligned");
    if (take(parser, "cluster")) {
        require_clusters(parser);
        take(parser, "release acquire relaxed");
        emit(parser, (struct instruction){.opcode = OP_CLUSTER_ARRIVE + take_required(parser, "arrive wait")});
    } else if (take(parser, "warp")) {
        take_required(parser, "sync");
        const int32_t mask = parse_source(parser, TYPE_B32);
        emit(parser, (struct instruction){.opcode = OP_COLLECTIVE, .operation = WARP_SYNC, .operands = {[5] = mask}});
    } else {
        decode_block_barrier(parser);
    }
}

bool decode_collective(struct parser *parser, struct token name) {
    static const uint8_t reductions[] = {DO_ADD, DO_MINIMUM, DO_MAXIMUM, DO_AND, DO_OR, DO_XOR};
    if (token_choice(name, "bar barrier") >= 0) {
        decode_barrier(parser);
    } else if (token_is(name, "shfl")) {
        decode_exchange(parser, SHUFFLE_UP + take_required(parser, "up down bfly idx"), 3, 0);
    } else if (token_is(name, "vote")) {
        decode_exchange(parser, VOTE_ALL + take_required(parser, "all any uni ballot"), 1, 0);
    } else if (token_is(name, "match")) {
        decode_exchange(parser, MATCH_ANY + take_required(parser, "any all"), 1, 0);
    } else if (token_is(name, "redux")) {
        decode_exchange(parser, WARP_REDUCE, 1, reductions[take_required(parser, "add min max and or xor")]);
    } else if (token_is(name, "elect")) {
        decode_election(parser);
    } else if (token_is(name, "activemask") && take(parser, "b32")) {
        // Each lane runs alone, which the hardware is free to do as well.
        const int32_t result = parse_result(parser);
        emit(parser,
             (struct instruction){.opcode = OP_SPECIAL, .operation = SPECIAL_LANES_EQUAL, .operands = {result}});
    } else {
        return false;
    }
    return true;
}
