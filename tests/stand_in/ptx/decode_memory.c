// Decodes the instructions that move data or compute addresses.
#include "ptx/parser.h"

#define STRONG "volatile relaxed acquire release acq_rel mmio"

// Local, parameter and constant addresses are generic from the start. Only shared ones need converting.
enum space take_space(struct parser *parser) {
    if (take(parser, "global const"))
        return SPACE_GLOBAL;
    if (take(parser, "shared shared::cta"))
        return SPACE_SHARED;
    if (take(parser, "shared::cluster")) {
        require_clusters(parser);
        return SPACE_CLUSTER;
    }
    take(parser, "local param param::entry param::func");
    return SPACE_GENERIC;
}

static void take_hints(struct parser *parser) {
    take_all(parser, "nc weak " STRONG " cta cluster gpu sys ca cg cs lu cv wb wt "
                     "L1::evict_normal L1::evict_unchanged L1::evict_first L1::evict_last L1::no_allocate "
                     "L2::evict_normal L2::evict_first L2::evict_last L2::64B L2::128B L2::256B");
}

void parse_cache_policy(struct parser *parser) {
    if (take(parser, "L2::cache_hint"))
        parse_next_source(parser, TYPE_B64);
}

static struct instruction take_access(struct parser *parser, enum opcode opcode) {
    struct instruction instruction = {.opcode = opcode, .variant = take_space(parser), .type = take_type(parser)};
    instruction.count = 1 << (take_choice(parser, "v2 v4") + 1);
    if (instruction.type == TYPE_PREDICATE)
        reject_instruction(parser);
    // Blocks talk through such accesses, so this is where another may get ahead.
    if ((take(parser, STRONG) || opcode == OP_ATOMIC) && instruction.variant <= SPACE_GLOBAL) {
        instruction.flags = FLAG_STRONG;
        emit(parser, (struct instruction){.opcode = OP_PAUSE});
    }
    if (parser->modifier_count)
        take_hints(parser);
    return instruction;
}

static void parse_elements(struct parser *parser, const struct instruction *access, bool are_results, int32_t *slots) {
    if (parse_vector(parser, access->type, are_results, slots) != access->count)
        reject_instruction(parser);
}

static void decode_load(struct parser *parser) {
    struct instruction load = take_access(parser, OP_LOAD);
    parse_elements(parser, &load, true, load.operands);
    parser_expect(parser, ",");
    load.operands[4] = parse_address(parser, &load.offset);
    parse_cache_policy(parser);
    emit(parser, load);
}

static void decode_store(struct parser *parser) {
    struct instruction store = take_access(parser, OP_STORE);
    store.operands[4] = parse_address(parser, &store.offset);
    parser_expect(parser, ",");
    parse_elements(parser, &store, false, store.operands);
    parse_cache_policy(parser);
    emit(parser, store);
    if (store.flags & FLAG_STRONG)
        emit(parser, (struct instruction){.opcode = OP_PAUSE});
}

static void decode_atomic(struct parser *parser, bool has_result) {
    static const uint8_t operations[] = {DO_ADD, DO_MINIMUM,  DO_MAXIMUM,          DO_AND,       DO_OR,
                                         DO_XOR, DO_EXCHANGE, DO_COMPARE_AND_SWAP, DO_INCREMENT, DO_DECREMENT};
    const int choice = take_choice(parser, "add min max and or xor exch cas inc dec");
    if (choice < 0) {
        reject_instruction(parser);
        return;
    }
    take(parser, "noftz");
    struct instruction atomic = take_access(parser, OP_ATOMIC);
    atomic.operation = operations[choice];
    const bool is_strong = atomic.flags & FLAG_STRONG;
    atomic.flags = atomic.type == TYPE_F32 && atomic.variant <= SPACE_GLOBAL ? FLAG_FLUSH : 0;
    int32_t results[4] = {0};
    int32_t values[4] = {0};
    if (has_result) {
        parse_elements(parser, &atomic, true, results);
        parser_expect(parser, ",");
    }
    const int32_t base = parse_address(parser, &atomic.offset);
    atomic.operands[4] = atomic.count == 1 ? base : emit_simple(parser, OP_MOVE, slot_temporary(parser), base, 0);
    parser_expect(parser, ",");
    parse_elements(parser, &atomic, false, values);
    if (atomic.operation == DO_COMPARE_AND_SWAP)
        atomic.operands[2] = parse_next_source(parser, atomic.type);
    parse_cache_policy(parser);
    // Only the first element keeps the vector's count, by which the alignment of the whole is checked.
    for (int i = 0, count = atomic.count; i < count; i++) {
        atomic.operands[0] = results[i];
        atomic.operands[1] = values[i];
        emit(parser, atomic);
        atomic.offset += type_bits(atomic.type) / 8;
        atomic.count = 1;
    }
    if (is_strong)
        emit(parser, (struct instruction){.opcode = OP_PAUSE});
}

static void decode_copy_start(struct parser *parser) {
    const bool has_policy = take(parser, "L2::cache_hint");
    if (!take(parser, "ca cg") || !take(parser, "shared shared::cta") || !take(parser, "global"))
        reject_instruction(parser);
    take_hints(parser);
    struct instruction copy = {.opcode = OP_COPY_START, .variant = SPACE_SHARED};
    copy.operands[4] = parse_address(parser, &copy.offset);
    parser_expect(parser, ",");
    int64_t offset;
    const int32_t base = parse_address(parser, &offset);
    copy.operands[1] = emit_simple(parser, OP_ADD, slot_temporary(parser), base, slot_constant(parser, offset));
    parser_expect(parser, ",");
    const uint32_t size = parser_count(parser);
    if (size != 4 && size != 8 && size != 16)
        reject_instruction(parser);
    copy.count = size;
    copy.operands[2] = slot_constant(parser, size);
    if (parser_accept(parser, ",")) {
        struct symbol symbol;
        const bool is_predicate = symbol_find(parser, parser->token, &symbol) && symbol.is_predicate;
        int32_t extra = parse_source(parser, TYPE_U32);
        if (is_predicate) {
            const int32_t length = slot_temporary(parser);
            emit(parser, (struct instruction){.opcode = OP_SELECT,
                                              .operands = {length, slot_constant(parser, 0), copy.operands[2], extra}});
            extra = length;
        }
        // The last operand is the cache policy, if there is one.
        if (!has_policy || parser_accept(parser, ",")) {
            copy.operands[2] = extra;
            if (has_policy)
                parse_source(parser, TYPE_B64);
        }
    }
    emit(parser, copy);
}

static void decode_copy(struct parser *parser) {
    if (take(parser, "bulk")) {
        decode_bulk_copy(parser);
    } else if (take(parser, "mbarrier")) {
        reject_instruction(parser);
    } else if (take(parser, "commit_group")) {
        emit(parser, (struct instruction){.opcode = OP_COPY_COMMIT});
    } else if (take(parser, "wait_group")) {
        emit_simple(parser, OP_COPY_WAIT, SLOT_DISCARD, slot_constant(parser, parser_count(parser)), SLOT_DISCARD);
    } else if (take(parser, "wait_all")) {
        emit(parser, (struct instruction){.opcode = OP_COPY_COMMIT});
        emit_simple(parser, OP_COPY_WAIT, SLOT_DISCARD, slot_constant(parser, 0), SLOT_DISCARD);
    } else {
        decode_copy_start(parser);
    }
}

static void decode_move(struct parser *parser) {
    const enum type type = take_type(parser);
    struct instruction unpack = {.opcode = OP_UNPACK, .type = type};
    struct instruction pack = {.opcode = OP_PACK, .type = type};
    unpack.count = parse_vector(parser, type, true, unpack.operands);
    parser_expect(parser, ",");
    pack.count = parse_vector(parser, type, false, pack.operands + 1);
    pack.operands[0] = unpack.operands[0];
    unpack.operands[4] = pack.operands[1];
    if (unpack.count == 1 && pack.count == 1)
        emit_simple(parser, OP_MOVE, unpack.operands[0], pack.operands[1], SLOT_DISCARD);
    else if (unpack.count == 1 || pack.count == 1)
        emit(parser, unpack.count == 1 ? pack : unpack);
    else
        reject_instruction(parser);
}

static void decode_address_conversion(struct parser *parser) {
    const bool to_generic = !take(parser, "to");
    const enum space space = take_space(parser);
    const enum type type = take_type(parser);
    const int32_t result = parse_result(parser);
    const int32_t source = parse_next_source(parser, type);
    if (space < SPACE_SHARED) {
        emit_simple(parser, OP_MOVE, result, source, SLOT_DISCARD);
        return;
    }
    emit_simple(parser, OP_AND, result, source, slot_constant(parser, UINT32_MAX));
    if (to_generic)
        emit_simple(parser, OP_OR, result, result, slot_constant(parser, SHARED_WINDOW));
}

static void decode_space_test(struct parser *parser) {
    static const uint64_t windows[] = {GLOBAL_WINDOW, LOCAL_WINDOW,  PARAMETER_WINDOW,
                                       SHARED_WINDOW, SHARED_WINDOW, SHARED_WINDOW};
    static const uint8_t size_bits[] = {48, 32, 32, SHARED_RANK_SHIFT, SHARED_RANK_SHIFT, 32};
    const int space = take_choice(parser, "global local param shared shared::cta shared::cluster");
    if (space < 0) {
        reject_instruction(parser);
        return;
    }
    const int32_t result = parse_result(parser);
    const int32_t address = parse_next_source(parser, TYPE_U64);
    const int32_t mask = slot_constant(parser, UINT64_MAX << size_bits[space]);
    const int32_t window = emit_simple(parser, OP_AND, slot_temporary(parser), address, mask);
    emit(parser, (struct instruction){.opcode = OP_COMPARE,
                                      .type = TYPE_U64,
                                      .variant = IS_EQUAL,
                                      .operands = {result, window, slot_constant(parser, windows[space])}});
}

static void decode_rank_mapping(struct parser *parser) {
    require_clusters(parser);
    take(parser, "shared::cluster");
    const enum type type = take_type(parser);
    const int32_t result = parse_result(parser);
    const int32_t address = parse_next_source(parser, type);
    const int32_t rank = parse_next_source(parser, TYPE_U32);
    const uint64_t field = UINT64_C(0xff) << SHARED_RANK_SHIFT;
    const int32_t block = emit_simple(parser, OP_ADD, slot_temporary(parser), rank, slot_constant(parser, 1));
    emit_simple(parser, OP_SHIFT_LEFT, block, block, slot_constant(parser, SHARED_RANK_SHIFT));
    emit_simple(parser, OP_AND, block, block, slot_constant(parser, field));
    emit_simple(parser, OP_AND, result, address, slot_constant(parser, ~field));
    emit_simple(parser, OP_OR, result, result, block);
}

bool decode_memory(struct parser *parser, struct token name) {
    if (token_is(name, "mov")) {
        decode_move(parser);
    } else if (token_choice(name, "ld ldu") >= 0) {
        decode_load(parser);
    } else if (token_is(name, "st") && !take(parser, "async bulk")) {
        decode_store(parser);
    } else if (token_choice(name, "atom red") >= 0) {
        decode_atomic(parser, token_is(name, "atom"));
    } else if (token_is(name, "cp") && take(parser, "async")) {
        decode_copy(parser);
    } else if (token_is(name, "mbarrier")) {
        decode_mbarrier(parser);
    } else if (token_is(name, "cvta")) {
        decode_address_conversion(parser);
    } else if (token_is(name, "isspacep")) {
        decode_space_test(parser);
    } else if (token_is(name, "mapa")) {
        decode_rank_mapping(parser);
    } else if (token_is(name, "createpolicy")) {
        parser->modifier_count = 0;
        parse_result(parser);
        while (parser_accept(parser, ","))
            parse_source(parser, TYPE_F32);
    } else {
        return false;
    }
    return true;
}
