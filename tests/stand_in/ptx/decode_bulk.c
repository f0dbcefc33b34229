// Decodes bulk copies, and the barriers in memory that they report to.
#include "ptx/parser.h"

void decode_mbarrier(struct parser *parser) {
    struct instruction step = {.opcode = OP_MBARRIER};
    const int choice = take_required(parser, "init inval expect_tx arrive test_wait try_wait");
    step.operation = choice < MBARRIER_TEST ? choice : MBARRIER_TEST;
    const bool counts_bytes = step.operation == MBARRIER_EXPECT || take(parser, "expect_tx");
    require_target(parser, counts_bytes || choice > MBARRIER_TEST ? 90 : 80);
    step.variant = take_space(parser);
    take_required(parser, "b64");
    take_all(parser, "release acquire relaxed cta cluster");
    // An arrival's token is its phase's parity, so both ways to wait are one.
    if (step.operation == MBARRIER_TEST)
        take(parser, "parity");
    if (step.operation >= MBARRIER_ARRIVE) {
        step.operands[0] = parse_result(parser);
        parser_expect(parser, ",");
    }
    step.operands[4] = parse_address(parser, &step.offset);
    step.operands[1] = slot_constant(parser, 1);
    step.operands[2] = slot_constant(parser, 0);
    if (step.operation == MBARRIER_ARRIVE && !counts_bytes ? token_is(parser->token, ",")
                                                           : step.operation != MBARRIER_INVALIDATE)
        step.operands[counts_bytes ? 2 : 1] = parse_next_source(parser, TYPE_U32);
    if (choice > MBARRIER_TEST && parser_accept(parser, ","))
        parse_source(parser, TYPE_U32); // how long to try
    emit(parser, step);
}

// "[address]", or "[map, {coordinates}]".
static void parse_global_side(struct parser *parser, struct instruction *copy) {
    parser_expect(parser, "[");
    copy->operands[1] = parse_source(parser, TYPE_U64);
    copy->offset = (int64_t)parser->function->listed_count;
    if (copy->count) {
        parser_expect(parser, ",");
        parse_list(parser, TYPE_S32, false, copy->count);
    }
    parser_expect(parser, "]");
}

static int32_t parse_shared_side(struct parser *parser) {
    parser_expect(parser, "[");
    const int32_t address = parse_source(parser, TYPE_U32);
    parser_expect(parser, "]");
    return address;
}

static void decode_transfer(struct parser *parser) {
    struct instruction copy = {.count = take(parser, "tensor") ? 1 + take_required(parser, "1d 2d 3d 4d 5d") : 0};
    take(parser, "tile");
    const int target = take_required(parser, "global shared::cta shared::cluster");
    copy.variant = target == 2 ? SPACE_CLUSTER : SPACE_SHARED;
    copy.opcode = target ? OP_BULK_LOAD : OP_BULK_STORE;
    take_required(parser, target ? "global" : "shared::cta");
    take_required(parser, target ? "mbarrier::complete_tx::bytes" : "bulk_group");
    for (int side = 0; side < 2; side++) {
        if (side)
            parser_expect(parser, ",");
        if (side == (copy.opcode == OP_BULK_LOAD))
            parse_global_side(parser, &copy);
        else
            copy.operands[4] = parse_shared_side(parser);
    }
    if (!copy.count)
        copy.operands[5] = parse_next_source(parser, TYPE_U32);
    if (copy.opcode == OP_BULK_LOAD) {
        parser_expect(parser, ",");
        copy.operands[2] = parse_shared_side(parser);
    }
    if (copy.variant == SPACE_CLUSTER && take(parser, "multicast::cluster")) {
        copy.flags = FLAG_MULTICAST;
        copy.operands[3] = parse_next_source(parser, TYPE_B16);
    }
    parse_cache_policy(parser);
    emit(parser, copy);
}

void decode_bulk_copy(struct parser *parser) {
    require_target(parser, 90);
    if (take(parser, "prefetch")) {
        ignore_instruction(parser);
    } else if (take(parser, "commit_group")) {
        emit(parser, (struct instruction){.opcode = OP_BULK_COMMIT});
    } else if (take(parser, "wait_group")) {
        take(parser, "read");
        emit_simple(parser, OP_BULK_WAIT, SLOT_DISCARD, slot_constant(parser, parser_count(parser)), SLOT_DISCARD);
    } else {
        decode_transfer(parser);
    }
}
