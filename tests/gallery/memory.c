// y = relu(x) * w + b, with steps left out and memory misused. Only the CPU's faults tell their address.
#include "dialect.h"

enum {
    PLAIN,           // correct: the control
    FUSED,           // correct: a fused multiply-add
    BACKWARDS,       // correct: from the end, and through its scratch
    DRAFT,           // correct: reads back what it wrote to its output
    UNWRITTEN,       // wrong "never written": hopes for an earlier answer
    LAST_UNWRITTEN,  // wrong "1 of the 1024": one element short
    ACCUMULATES,     // wrong "are wrong": adds into an output that it takes for zero
    SHEDS_NAN,       // wrong "are wrong": the same, but sees through one poison
    STALE_SCRATCH,   // wrong "are wrong": takes its scratch for zero
    CHANGES_INPUT,   // wrong "changed its input `x`": applies ReLU in place
    FLIPS_INPUT,     // wrong "changed its input `b`": alters one sign, after the work
    WRITES_AFTER,    // wrong|crashed "past the end of `y`|running the kernel": one element too far
    WRITES_BEFORE,   // wrong|crashed "before the start of `y`": one element too early
    WRITES_FAR,      // wrong|crashed "before the start of `w`": well outside an input
    OVERRUNS,        // wrong|crashed "past the end of `work`|running the kernel": of its scratch
    READS_AFTER,     // wrong|crashed "past the end of `x`|running the kernel": and gives it no weight
    READS_BEFORE,    // wrong|crashed "are wrong|before the start of `x`": likewise
    NO_RELU,         // wrong "are wrong": right on [0, 1)
    NO_WEIGHT,       // wrong "are wrong": right where weights are 1
    NO_BIAS,         // wrong "are wrong": right where biases are 0
    ONE_NAN,         // wrong "nan, where": passes `error > limit`
    ONE_INFINITY,    // wrong "y[77] = inf": in a single element
    IN_BF16,         // wrong "are wrong": narrower than declared
    RACE,            // wrong "are wrong": reads what another thread may not have written
    IDLE_WHEN_TIMED, // wrong "in a timed call": works only where tensors lie against a fence
};
enum { N = 1024 };

HELPER float value_at(IN x, IN w, IN b, int i, int variant) {
    const float positive = variant == NO_RELU ? x[i] : fmax(x[i], 0.0f);
    if (variant == FUSED)
        return fma(positive, w[i], b[i]);
    return positive * (variant == NO_WEIGHT ? 1 : w[i]) + (variant == NO_BIAS ? 0 : b[i]);
}

KERNEL run(OUT x, OUT w, OUT b, OUT y, OUT work, int variant) {
    if (variant == UNWRITTEN || (variant == IDLE_WHEN_TIMED && ((i64)x | (i64)w | (i64)y) % 4096))
        return;
    EACH(turn, variant == LAST_UNWRITTEN ? N - 1 : N) {
        const int i = variant == BACKWARDS ? N - 1 - turn : turn;
        float value = value_at(x, w, b, i, variant);
        switch (variant) {
        case BACKWARDS:
            work[i] = value;
            value = ((GLOBAL volatile float *)work)[i];
            break;
        case DRAFT:
            y[i] = -value;
            value = -((GLOBAL volatile float *)y)[i];
            break;
        case ACCUMULATES:
            value += y[i];
            break;
        case SHEDS_NAN:
            value += y[i] == y[i] ? y[i] : 0;
            break;
        case STALE_SCRATCH:
            value += work[i];
            break;
        case CHANGES_INPUT:
            x[i] = fmax(x[i], 0.0f);
            break;
        case FLIPS_INPUT:
            b[i] = i == 500 ? -b[i] : b[i];
            break;
        case WRITES_AFTER:
        case WRITES_BEFORE:
            if (i == 0)
                y[variant == WRITES_AFTER ? N : -1] = 0;
            break;
        case WRITES_FAR:
            w[-900] = 0;
            break;
        case OVERRUNS:
            work[i + 1] = value;
            break;
        case READS_AFTER:
        case READS_BEFORE:
            value += 0 * x[variant == READS_AFTER ? i + 1 : i - 1];
            break;
        case ONE_NAN:
        case ONE_INFINITY:
            value = i == 77 ? of_bits(variant == ONE_NAN ? 0x7fc00000 : 0x7f800000) : value;
            break;
        case IN_BF16:
            value = narrowed(value, 7);
            break;
        case RACE:
            work[N - 1 - i] = value_at(x, w, b, N - 1 - i, variant);
            value = work[i];
        }
        y[i] = value;
    }
}
