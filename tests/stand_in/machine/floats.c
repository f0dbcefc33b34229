// Floating-point operations in any format and rounding mode, computed in double precision and rounded once more.
// The approximate operations come out correctly rounded or nearly so, which is better than on a device.
#include "machine/numbers.h"

#include <fenv.h>

// For the narrow formats, whose products a double holds exactly. An inexact sum is moved to its odd neighbour, so
// that the second rounding cannot mistake it for a tie or for an exact value.
static double sum_rounded_to_odd(double left, double right) {
    const double sum = left + right;
    const double right_part = sum - left;
    const double error = (left - (sum - right_part)) + (right - right_part);
    const uint64_t bits = bits_of_double(sum);
    if (!isfinite(sum) || error == 0 || bits & 1)
        return sum;
    return double_of_bits((error > 0) == (sum > 0) ? bits + 1 : bits - 1);
}

static double compute(enum operation operation, double first, double second, double third) {
    switch (operation) {
    case DO_ADD:
        return first + second;
    case DO_SUBTRACT:
        return first - second;
    case DO_MULTIPLY:
        return first * second;
    case DO_MULTIPLY_ADD:
        return fma(first, second, third);
    case DO_DIVIDE:
        return first / second;
    case DO_ABSOLUTE:
        return fabs(first);
    case DO_NEGATE:
        return -first;
    case DO_MINIMUM:
        return -maximum_of(-first, -second);
    case DO_MAXIMUM:
        return maximum_of(first, second);
    case DO_RECIPROCAL:
        return 1 / first;
    case DO_ROOT:
        return sqrt(first);
    case DO_RECIPROCAL_ROOT:
        return 1 / sqrt(first);
    case DO_SINE:
        return sin(first);
    case DO_COSINE:
        return cos(first);
    case DO_LOG2:
        return log2(first);
    case DO_EXP2:
        return exp2(first);
    default:
        return tanh(first);
    }
}

// Two roundings in one direction equal one. The volatiles keep the work between the changes of mode.
static double compute_directed(enum operation operation, enum rounding rounding, double first, double second,
                               double third) {
    static const int modes[] = {FE_TONEAREST, FE_TOWARDZERO, FE_DOWNWARD, FE_UPWARD, FE_TONEAREST};
    const volatile double sources[] = {first, second, third};
    fesetround(modes[rounding]);
    const volatile double result = compute(operation, sources[0], sources[1], sources[2]);
    fesetround(FE_TONEAREST);
    return result;
}

static enum number_class classify(enum type type, uint64_t bits) {
    const double value = number_widen(type, bits);
    if (!isfinite(value))
        return isnan(value) ? IS_NAN : IS_INFINITE;
    return number_is_subnormal(type, bits) ? IS_SUBNORMAL : IS_NORMAL_OR_ZERO;
}

static uint64_t evaluate_scalar(const struct instruction *instruction, enum type type, enum rounding rounding,
                                const uint64_t sources[3]) {
    const enum operation operation = instruction->operation;
    const unsigned flags = instruction->flags;
    if (operation == DO_CLASSIFY)
        return (classify(type, sources[0]) & instruction->variant) != 0;
    if (operation == DO_COPY_SIGN) {
        const uint64_t sign = UINT64_C(1) << (type_bits(type) - 1);
        return (sources[0] & sign) | (sources[1] & ~sign);
    }
    const double first = number_read(type, flags, sources[0]);
    const double second = number_read(type, flags, sources[1]);
    const double third = operation == DO_MULTIPLY_ADD ? number_read(type, flags, sources[2]) : 0;
    double result;
    if (flags & FLAG_KEEP_NAN && isunordered(first, second))
        result = NAN;
    else if (operation == DO_DIVIDE && flags & FLAG_APPROXIMATE && fabs(second) > 0x1p126)
        result = first * copysign(0, second); // the device multiplies by a reciprocal that has been flushed
    else if (operation == DO_MULTIPLY_ADD && type != TYPE_F64 && (rounding != ROUND_DOWN || first * second != -third))
        result = sum_rounded_to_odd(first * second, third); // only the sign of a zero sum needs the host's mode
    else if (rounding != ROUND_NEAREST)
        result = compute_directed(operation, rounding, first, second, third);
    else
        result = compute(operation, first, second, third);
    return number_write(type, flags, result, rounding);
}

uint64_t float_evaluate(const struct instruction *instruction, enum rounding rounding, const uint64_t sources[3]) {
    if (!type_is_pair(instruction->type))
        return evaluate_scalar(instruction, instruction->type, rounding, sources);
    const enum type half = type_of_half(instruction->type);
    const uint64_t upper[] = {sources[0] >> 16, sources[1] >> 16, sources[2] >> 16};
    return evaluate_scalar(instruction, half, rounding, upper) << 16 |
           evaluate_scalar(instruction, half, rounding, sources);
}

bool float_compare(const struct instruction *instruction, uint64_t left, uint64_t right) {
    const enum type type = instruction->type;
    return relation_of(number_read(type, instruction->flags, left), number_read(type, instruction->flags, right)) &
           instruction->variant;
}
