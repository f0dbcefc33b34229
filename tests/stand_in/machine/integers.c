// Integer and bit operations in any width. The plainest have opcodes of their own and come here only as atomics.
#include "machine/numbers.h"

static uint64_t low_bits(unsigned count) {
    return count >= 64 ? UINT64_MAX : (UINT64_C(1) << count) - 1;
}

static __int128 value_of(const struct instruction *instruction, uint64_t bits) {
    bits = extend_for(instruction, bits);
    return instruction->flags & FLAG_SIGNED ? (__int128)(int64_t)bits : (__int128)bits;
}

static uint64_t add(const struct instruction *instruction, uint64_t left, uint64_t right, int sign, bool *carry) {
    if (instruction->flags & FLAG_SATURATE) {
        const int64_t sum = (int64_t)(int32_t)left + sign * (int64_t)(int32_t)right;
        return sum < INT32_MIN ? INT32_MIN : (sum > INT32_MAX ? INT32_MAX : sum);
    }
    const uint64_t mask = instruction->flags & FLAG_WIDE ? UINT64_MAX : UINT64_MAX >> instruction->spare_bits;
    const bool carried = instruction->flags & FLAG_CARRY_IN && *carry;
    const __int128 sum = (left & mask) + sign * ((__int128)(right & mask) + carried);
    if (instruction->flags & FLAG_CARRY_OUT)
        *carry = sum < 0 || sum > mask;
    return (uint64_t)sum;
}

static uint64_t multiply(const struct instruction *instruction, uint64_t left, uint64_t right) {
    if (instruction->flags & FLAG_24_BITS) {
        const bool is_signed = instruction->flags & FLAG_SIGNED;
        return extend(left, 40, is_signed) * extend(right, 40, is_signed) >> (instruction->flags & FLAG_HIGH ? 16 : 0);
    }
    const unsigned __int128 product = (unsigned __int128)value_of(instruction, left) * value_of(instruction, right);
    return (uint64_t)(instruction->flags & FLAG_HIGH ? product >> type_bits(instruction->type) : product);
}

// Division by zero gives all ones, and traps nothing.
static uint64_t divide(const struct instruction *instruction, uint64_t left, uint64_t right) {
    left = extend_for(instruction, left);
    right = extend_for(instruction, right);
    if (!right)
        return UINT64_MAX;
    uint64_t quotient;
    if (instruction->flags & FLAG_SIGNED)
        quotient = right == UINT64_MAX ? -left : (uint64_t)((int64_t)left / (int64_t)right);
    else
        quotient = left / right;
    return instruction->operation == DO_DIVIDE ? quotient : left - quotient * right;
}

static uint64_t funnel_shift(unsigned flags, uint32_t low, uint32_t high, uint32_t amount) {
    const uint64_t both = (uint64_t)high << 32 | low;
    amount = flags & FLAG_CLAMP && amount >= 32 ? 32 : amount % 32;
    return flags & FLAG_LEFT ? both << amount >> 32 : both >> amount;
}

static uint64_t reverse(uint64_t value, unsigned width) {
    uint64_t result = 0;
    for (unsigned i = 0; i < width; i++)
        result = result << 1 | (value >> i & 1);
    return result;
}

static uint64_t find_bit(const struct instruction *instruction, __int128 value) {
    const uint64_t bits = (uint64_t)(value < 0 ? ~value : value);
    if (!bits)
        return UINT32_MAX;
    const unsigned position = 63 - __builtin_clzll(bits);
    return instruction->flags & FLAG_SHIFT_AMOUNT ? type_bits(instruction->type) - 1 - position : position;
}

static uint64_t extract(const struct instruction *instruction, __int128 value, uint8_t position, uint8_t length) {
    if (!length)
        return 0;
    const uint64_t field = (uint64_t)(value >> (position < 64 ? position : 64));
    return extend(field, length < 64 ? 64 - length : 0, instruction->flags & FLAG_SIGNED);
}

static uint64_t insert(uint64_t field, uint64_t base, uint8_t position, uint8_t length) {
    if (position >= 64)
        return base;
    const uint64_t mask = low_bits(length) << position;
    return (base & ~mask) | (field << position & mask);
}

static uint64_t permute(uint32_t low, uint32_t high, uint32_t selectors) {
    const uint64_t bytes = (uint64_t)high << 32 | low;
    uint64_t result = 0;
    for (int i = 0; i < 4; i++, selectors >>= 4) {
        const uint64_t byte = bytes >> 8 * (selectors & 7) & 0xff;
        result |= (selectors & 8 ? (byte >> 7) * 0xff : byte) << 8 * i;
    }
    return result;
}

static uint64_t look_up(const uint64_t sources[4]) {
    uint64_t result = 0;
    for (int row = 0; row < 8; row++)
        if (sources[3] >> row & 1)
            result |= (row & 4 ? sources[0] : ~sources[0]) & (row & 2 ? sources[1] : ~sources[1]) &
                      (row & 1 ? sources[2] : ~sources[2]);
    return result;
}

static uint64_t dot_product(const struct instruction *instruction, const uint64_t sources[4]) {
    uint64_t sum = sources[2];
    // Four bytes by four; or, where it is wide, two halves by the low or the high two.
    const int bits = instruction->flags & FLAG_WIDE ? 16 : 8, first = instruction->flags & FLAG_HIGH ? 16 : 0;
    for (int i = 0; i < 32 / bits; i++)
        sum += extend(sources[0] >> i * bits, 64 - bits, type_is_signed(instruction->type)) *
               extend(sources[1] >> (first + 8 * i), 56, type_is_signed(instruction->source_type));
    return sum;
}

static uint64_t rectified(const struct instruction *instruction, __int128 value) {
    return instruction->flags & FLAG_RELU && value < 0 ? 0 : (uint64_t)value;
}

uint64_t integer_evaluate(const struct instruction *instruction, const uint64_t sources[4], bool *carry) {
    const __int128 first = value_of(instruction, sources[0]);
    const __int128 second = value_of(instruction, sources[1]);
    const unsigned width = type_bits(instruction->type);
    switch (instruction->operation) {
    case DO_ADD:
        return add(instruction, sources[0], sources[1], 1, carry);
    case DO_SUBTRACT:
        return add(instruction, sources[0], sources[1], -1, carry);
    case DO_MULTIPLY:
        return multiply(instruction, sources[0], sources[1]);
    case DO_MULTIPLY_ADD:
        return add(instruction, multiply(instruction, sources[0], sources[1]), sources[2], 1, carry);
    case DO_DIVIDE:
    case DO_REMAINDER:
        return divide(instruction, sources[0], sources[1]);
    case DO_ABSOLUTE:
        return first < 0 ? -sources[0] : sources[0];
    case DO_NEGATE:
        return -sources[0];
    case DO_MINIMUM:
        return rectified(instruction, first < second ? first : second);
    case DO_MAXIMUM:
        return rectified(instruction, first > second ? first : second);
    case DO_AND:
        return sources[0] & sources[1];
    case DO_OR:
        return sources[0] | sources[1];
    case DO_XOR:
        return sources[0] ^ sources[1];
    case DO_NOT:
        return ~sources[0];
    case DO_LOGICAL_NOT:
        return first == 0;
    case DO_FUNNEL_SHIFT:
        return funnel_shift(instruction->flags, sources[0], sources[1], sources[2]);
    case DO_COUNT_ONES:
        return __builtin_popcountll((uint64_t)first);
    case DO_COUNT_LEADING_ZEROS:
        return first ? (unsigned)__builtin_clzll((uint64_t)first) - instruction->spare_bits : width;
    case DO_REVERSE:
        return reverse(sources[0], width);
    case DO_FIND_BIT:
        return find_bit(instruction, first);
    case DO_EXTRACT:
        return extract(instruction, first, sources[1], sources[2]);
    case DO_INSERT:
        return insert(sources[0], sources[1], sources[2], sources[3]);
    case DO_PERMUTE:
        return permute(sources[0], sources[1], sources[2]);
    case DO_LOOK_UP:
        return look_up(sources);
    case DO_ADD_DIFFERENCE:
        return sources[2] + (uint64_t)(first < second ? second - first : first - second);
    case DO_DOT_PRODUCT:
        return dot_product(instruction, sources);
    case DO_COMPARE_AND_SWAP:
        return first == second ? sources[2] : sources[0];
    case DO_INCREMENT:
        return first >= second ? 0 : sources[0] + 1;
    case DO_DECREMENT:
        return first == 0 || first > second ? sources[1] : sources[0] - 1;
    case DO_EXCHANGE:
    default:
        return sources[1];
    }
}
