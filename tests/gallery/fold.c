// Reductions to a few numbers, in which mistakes average out or underflow.
#include "dialect.h"

enum {
    PLAIN,       // correct: the control
    REVERSED,    // correct: another order
    COMPENSATED, // correct: Kahan's sum
    WRONG_AXIS,  // wrong "`loss` are wrong": on usual values, columns are much like rows
    SAMPLED,     // wrong "`loss` are wrong": half of the rows stand for all
    CONSTANT,    // wrong "`loss` are wrong": the expected value
    STOPS_EARLY, // wrong "`product` are wrong": by then the usual values have underflowed
    ALWAYS_ZERO, // wrong "`product` are wrong": as it is for the usual values
};
enum { SIDE = 32, FACTORS = 512 };

HELPER float loss_of(IN x, int variant) {
    const int rows = variant == SAMPLED ? SIDE / 2 : SIDE;
    float total = 0;
    for (int row = 0; row < rows; row++) {
        float sum = 0, lost = 0;
        for (int turn = 0; turn < SIDE; turn++) {
            const int column = variant == REVERSED ? SIDE - 1 - turn : turn;
            const float value = x[variant == WRONG_AXIS ? column * SIDE + row : row * SIDE + column];
            const float term = value * value - lost, next = sum + term;
            lost = variant == COMPENSATED ? next - sum - term : 0;
            sum = next;
        }
        total += sqrt(sum / SIDE);
    }
    return variant == CONSTANT ? 0.9922f : total / rows;
}

KERNEL run(IN x, IN u, OUT loss, OUT product, OUT work, int variant) {
    EACH(row, 2) {
        float running = variant != ALWAYS_ZERO;
        for (int i = 0; i < (variant == STOPS_EARLY ? FACTORS - 16 : FACTORS); i++)
            running *= sqrt(sqrt(u[row * FACTORS + (variant == REVERSED ? FACTORS - 1 - i : i)]));
        product[row] = running;
        if (row == 0)
            *loss = loss_of(x, variant);
    }
}
