// Compares an output through its `compare`. Both sides are read from the referee, and worked on in hone itself.
#include "judge/referee.h"
#include "task/compare.h"

#include <math.h>

enum { PIECE = 1 << 20 };

typedef struct {
    const Referee *referee;
    bool of_answers;
} Source;

static void read_all(const Referee *referee, const Spot *spot, Type type, int64_t count, Element *elements,
                     bool as_allowed) {
    const int bytes = type_info(type)->bytes;
    Arena *arena = arena_create();
    char *piece = arena_take(arena, (size_t)(MIN(count, PIECE) * bytes));
    for (int64_t i = 0; i < count; i++) {
        uint64_t bits = 0;
        if (i % PIECE == 0)
            remote_read(referee->stage->post.worker, spot->region, i * bytes, piece, MIN(count - i, PIECE) * bytes);
        memcpy(&bits, piece + i % PIECE * bytes, (size_t)bytes);
        if (as_allowed)
            elements[i].allowed = type_decode(type, bits);
        else
            elements[i].value = type == TYPE_I64 ? (long double)(int64_t)bits : type_decode(type, bits);
    }
    arena_free(arena);
}

static Element *fetch(void *context, Arena *arena, int output) {
    const Source *source = context;
    const Referee *referee = source->referee;
    const Tensor *tensor = &referee->setting->workload->tensors[output];
    const int64_t count = shape_count(&tensor->shape);
    Element *elements = ARENA_NEW(arena, Element, count);
    if (!source->of_answers) {
        read_all(referee, &referee->inbox[output], tensor->type, count, elements, false);
        return elements;
    }
    read_all(referee, &referee->answer[output], answer_type(tensor->type), count, elements, false);
    read_all(referee, &referee->tolerance[output], tolerance_type(tensor->type), count, elements, true);
    return elements;
}

static void compare_elements(const Compared *got, const Compared *wanted, int output, Comparison *comparison,
                             Mismatch *worst) {
    const int64_t count = shape_count(&wanted->shape);
    int64_t undefined = 0;
    long double furthest = -1;
    comparison->zeros_pass[output] = true;
    for (int64_t i = 0; i < count; i++) {
        const Element *answer = &wanted->elements[i];
        undefined += isnan(answer->value) != 0;
        comparison->zeros_pass[output] &= fabsl(answer->value) <= answer->allowed;
        if (isnan(answer->value) || !shape_same(&got->shape, &wanted->shape))
            continue;
        const long double value = got->elements[i].value, gap = fabsl(value - answer->value);
        if (value == answer->value || gap <= answer->allowed || !isfinite(answer->allowed))
            continue;
        const long double excess = isnan(gap) ? INFINITY : gap - answer->allowed;
        if (worst->count++, excess > furthest) {
            *worst = (Mismatch){"", worst->count, i, (double)value, (double)answer->value, answer->allowed};
            furthest = excess;
        }
    }
    if (undefined && comparison->undefined_in < 0) {
        comparison->undefined_in = output;
        comparison->undefined = undefined;
    }
}

bool referee_compare_through(Referee *referee, int output, Comparison *comparison, Error *error) {
    const Workload *workload = referee->setting->workload;
    const Tensor *tensor = &workload->tensors[output];
    Arena *arena = arena_create();
    Compared got, wanted;
    Mismatch worst = {0};
    const bool done = compare_apply(&(CompareSide){arena, workload, fetch, &(Source){referee, false}, error},
                                    tensor->compare, &got) &&
                      compare_apply(&(CompareSide){arena, workload, fetch, &(Source){referee, true}, error},
                                    tensor->compare, &wanted);
    if (done) {
        compare_elements(&got, &wanted, output, comparison, &worst);
        worst.count += !shape_same(&got.shape, &wanted.shape);
    }
    if (done && worst.count && !comparison->worst.count) {
        copy_string(worst.tensor, sizeof worst.tensor, tensor->name);
        comparison->worst = worst;
        comparison->output = output;
        comparison->lengths[0] = shape_count(&got.shape);
        comparison->lengths[1] = shape_count(&wanted.shape);
    }
    arena_free(arena);
    return done;
}
