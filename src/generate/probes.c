#include "generate/probes.h"

#include "generate/scalar.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum {
    LEAST_PRIME = 37,
    LEAST_PROBE = 67, // above the sizes at which generators treat an axis as thin
    SPACING = 256,    // neighbours differ by a part in so many, which shows in the digits of an f32
};

typedef __int128 Wide;

static bool is_prime(int64_t value) {
    for (int64_t divisor = 2; divisor * divisor <= value; divisor++)
        if (value % divisor == 0)
            return false;
    return value > 1;
}

static int64_t common_divisor(int64_t a, int64_t b) {
    return b ? common_divisor(b, a % b) : a;
}

// Equal extents would make equal nodes, and so another graph.
static bool is_fresh(const Workload *workload, const int64_t *taken, int count, int64_t prime) {
    for (int i = 0; i < workload->tensor_count; i++)
        if (shape_count(&workload->tensors[i].shape) % prime == 0)
            return false;
    for (int i = 0; i < count; i++)
        if (taken[i] == prime)
            return false;
    return is_prime(prime);
}

// Downward from the timed value where there is room, so that tiles are counted as they are there.
static void choose_primes(const Workload *workload, int at, int64_t unit, bool near, int attempt, int64_t *primes) {
    const DynamicSize *size = &workload->task->dynamic[at];
    const int64_t least = MAX(LEAST_PRIME, ceil_div(LEAST_PROBE, unit)), step = MAX(size->step / unit, 1);
    int64_t value = near ? workload_sizing(workload).of[at] / unit : size->first / unit % step;
    int direction = -1;
    if (value < least)
        value += round_up(least - value, step);
    for (int found = -attempt * (PROBE_VALUES + 1); found <= PROBE_VALUES;) {
        const int count = at * (PROBE_VALUES + 1) + MAX(found, 0);
        direction = value < least ? 1 : direction;
        const bool fits = value >= least && is_fresh(workload, primes, count, value);
        if (fits && found++ >= 0)
            primes[count] = value;
        value += direction * (fits ? round_up(value / SPACING + 1, step) : step);
    }
}

static int grid_stride(int size) {
    return size ? PROBE_VALUES * grid_stride(size - 1) : 1;
}

// The value of a size, in its units, that a place in the grid has after it is moved to `digit`.
static int64_t node_of(const Probes *probes, int size, int digit) {
    return probes->sizings[digit * grid_stride(size)].of[size] / MAX(probes->units[size], 1);
}

static int digit_of(int index, int size) {
    return index / grid_stride(size) % PROBE_VALUES;
}

static double evaluate_at(const Probes *probes, const Wide *terms, const Sizing *sizing) {
    long double sum = 0;
    for (int index = 0; index < probes->count - 1; index++) {
        long double term = (long double)terms[index];
        for (int size = 0; size < probes->task->dynamic_count; size++) {
            const int64_t value = sizing->of[size] / probes->units[size];
            for (int power = 0; power < digit_of(index, size); power++)
                term *= (long double)value;
        }
        sum += term;
    }
    return (double)sum;
}

// Divided differences, one size after another. An index's digits become the powers of its term.
static bool fit_terms(const Probes *probes, const int64_t *values, Wide *terms) {
    for (int index = 0; index < probes->count - 1; index++)
        terms[index] = values[index];
    for (int size = 0; size < probes->task->dynamic_count; size++) {
        const int stride = grid_stride(size);
        const Wide x0 = node_of(probes, size, 0), x1 = node_of(probes, size, 1), x2 = node_of(probes, size, 2);
        for (int index = 0; index < probes->count - 1; index++) {
            if (digit_of(index, size))
                continue;
            Wide *a = &terms[index], *b = a + stride, *c = b + stride;
            if (x0 == x1 || x1 == x2 || x0 == x2)
                return false;
            const Wide low = (*b - *a) / (x1 - x0), high = (*c - *b) / (x2 - x1), square = (high - low) / (x2 - x0);
            if ((*b - *a) % (x1 - x0) || (*c - *b) % (x2 - x1) || (high - low) % (x2 - x0))
                return false;
            *a += square * x0 * x1 - low * x0;
            *b = low - square * (x0 + x1);
            *c = square;
            if (fabs((double)*a) + fabs((double)*b) + fabs((double)*c) > 0x1p62)
                return false;
        }
    }
    return evaluate_at(probes, terms, &probes->sizings[probes->count - 1]) == (double)values[probes->count - 1];
}

const char *size_variable(Arena *arena, const DynamicSize *size) {
    return arena_format(arena, "%s_size", size->name);
}

static void add_term(const Probes *probes, int index, int64_t factor, bool in_header, Text *sum) {
    Arena *arena = probes->arena;
    Text product = text_start(arena);
    for (int size = 0; size < probes->task->dynamic_count; size++) {
        const DynamicSize *dynamic = &probes->task->dynamic[size];
        const char *name = in_header ? dynamic->name : size_variable(arena, dynamic);
        for (int power = 0; power < digit_of(index, size); power++) {
            const int64_t unit = probes->units[size];
            text_separate(&product, " * ");
            text_add(&product, factor % unit
                                   ? arena_format(arena, "(%s %s %" PRId64 ")", name, in_header ? "//" : "/", unit)
                                   : name);
            factor /= factor % unit ? 1 : unit;
        }
    }
    if (llabs(factor) != 1 || !product.length)
        text_format(&product, "%s%lld", product.length ? " * " : "", llabs(factor));
    text_format(sum, "%s%s", sum->length ? (factor < 0 ? " - " : " + ") : (factor < 0 ? "-" : ""), product.data);
}

const char *probes_fit_integer(const Probes *probes, const int64_t *values, bool in_header) {
    Wide terms[MOST_PROBES] = {0};
    if (!fit_terms(probes, values, terms))
        return NULL;
    Text sum = text_start(probes->arena);
    for (int index = probes->count - 2; index >= 0; index--)
        if (terms[index])
            add_term(probes, index, (int64_t)terms[index], in_header, &sum);
    return is_name(sum.data) ? sum.data : arena_format(probes->arena, "(%s)", sum.length ? sum.data : "0");
}

// A constant times whole and half powers of the sizes, as in 1 / sqrt(n).
static const char *fit_powers(const Probes *probes, const double *values, Type type) {
    Arena *arena = probes->arena;
    const char *name = type_name(type);
    Text factors = text_start(arena);
    double constants[MOST_PROBES];
    memcpy(constants, values, (size_t)probes->count * sizeof *values);
    for (int size = 0; size < probes->task->dynamic_count; size++) {
        const double halves = nearbyint(2 * log(values[grid_stride(size)] / values[0]) /
                                        log((double)node_of(probes, size, 1) / (double)node_of(probes, size, 0)));
        if (!(fabs(halves) <= 4))
            return NULL;
        for (int i = 0; i < probes->count; i++)
            constants[i] /= pow((double)probes->sizings[i].of[size], halves / 2);
        const char *variable = size_variable(arena, &probes->task->dynamic[size]);
        for (int left = abs((int)halves); left > 0; left -= 2)
            text_format(&factors, " %c (%s)%s", halves < 0 ? '/' : '*', name,
                        left > 1 ? variable : arena_format(arena, "sqrt((%s)%s)", name, variable));
    }
    const double slack = type == TYPE_F32 ? 0x1p-22 : 0x1p-50, whole = nearbyint(constants[0]);
    const double constant = fabs(whole / constants[0] - 1) <= slack ? whole : constants[0];
    for (int i = 0; i < probes->count; i++)
        if (!(fabs(constants[i] / constant - 1) <= slack))
            return NULL;
    return arena_format(arena, "(%s%s)", spell_constant(arena, type, constant, 0), factors.data);
}

const char *probes_fit_real(const Probes *probes, const double *values, Type type) {
    int64_t integers[MOST_PROBES] = {0};
    bool whole = true;
    for (int i = 0; i < probes->count; i++) {
        whole = whole && values[i] == nearbyint(values[i]) && values[i] < (type == TYPE_F32 ? 0x1p24 : 0x1p53);
        integers[i] = whole ? (int64_t)values[i] : 0;
    }
    const char *formula = whole ? probes_fit_integer(probes, integers, false) : NULL;
    return formula ? arena_format(probes->arena, "((%s)%s)", type_name(type), formula)
                   : fit_powers(probes, values, type);
}

static void add_varying(Arena *arena, Workload *workload, Varying more) {
    for (int i = 0; i < workload->varying_count; i++)
        if (workload->varying[i].value == more.value)
            return;
    Varying *at = ARENA_PUSH(arena, workload->varying, workload->varying_count);
    for (; at > workload->varying && at[-1].value < more.value; at--)
        *at = at[-1];
    *at = more;
}

static bool note_extent(const Probes *probes, const int64_t *extents) {
    Wide terms[MOST_PROBES] = {0};
    Sizing greatest = {0};
    if (!memcmp(extents, extents + 1, (size_t)(probes->count - 1) * sizeof *extents))
        return true;
    if (!fit_terms(probes, extents, terms))
        return false;
    // What a size takes away from an extent is left out, so this bounds it over all the ranges.
    for (int index = 1; index < probes->count - 1; index++)
        terms[index] = MAX(terms[index], 0);
    for (int size = 0; size < probes->task->dynamic_count; size++)
        greatest.of[size] = probes->task->dynamic[size].last;
    for (int i = 0; i < probes->count; i++)
        if (extents[i] > 1)
            add_varying(probes->arena, probes->workloads[i],
                        (Varying){extents[i], evaluate_at(probes, terms, &greatest)});
    return true;
}

static bool note_extents(const Probes *probes) {
    const Graph *first = probes->workloads[0]->graph;
    for (int id = 0; id < first->count; id++)
        for (int axis = 0; axis < first->nodes[id]->shape.rank; axis++) {
            int64_t extents[MOST_PROBES] = {0};
            for (int i = 0; i < probes->count; i++) {
                const Graph *graph = probes->workloads[i]->graph;
                if (graph->count != first->count || graph->nodes[id]->shape.rank != first->nodes[id]->shape.rank)
                    return false;
                extents[i] = graph->nodes[id]->shape.size[axis];
            }
            if (!note_extent(probes, extents))
                return false;
        }
    return true;
}

const Probes *probes_create(Arena *arena, const Workload *workload, bool near, int attempt) {
    const Task *task = workload->task;
    Probes *probes = ARENA_NEW(arena, Probes, 1);
    int64_t primes[MOST_DYNAMIC * (PROBE_VALUES + 1)] = {0};
    *probes = (Probes){arena, task, .count = grid_stride(task->dynamic_count) + 1};
    for (int size = 0; size < task->dynamic_count; size++) {
        probes->units[size] = MAX(common_divisor(task->dynamic[size].first, task->dynamic[size].step), 1);
        choose_primes(workload, size, probes->units[size], near, attempt, primes);
    }
    for (int i = 0; i < probes->count; i++) {
        Error ignored;
        for (int size = 0; size < task->dynamic_count; size++)
            probes->sizings[i].of[size] =
                probes->units[size] *
                primes[size * (PROBE_VALUES + 1) + (i == probes->count - 1 ? PROBE_VALUES : digit_of(i, size))];
        if (!(probes->workloads[i] = workload_resized(arena, workload, &probes->sizings[i], &ignored)))
            return NULL;
        probes->workloads[i]->label = workload->label;
    }
    return note_extents(probes) ? probes : NULL;
}

bool count_varies(const Workload *workload, int64_t count) {
    for (int i = 0; count && i < workload->varying_count; i++)
        if (count % workload->varying[i].value == 0)
            return true;
    return false;
}

int64_t count_most(const Workload *workload, int64_t count) {
    double factor = 1;
    for (const Varying *extent = workload->varying; extent < workload->varying + workload->varying_count; extent++)
        for (; count && count % extent->value == 0; count /= extent->value)
            factor *= fmax(extent->most, 1);
    return (int64_t)fmin((double)count * factor, (double)MOST_ELEMENTS);
}

const char *count_parts_of(Arena *arena, const Workload *workload, int64_t count, int64_t each) {
    return count_varies(workload, count) ? arena_format(arena, "ceil_div(%" PRId64 ", %" PRId64 ")", count, each)
                                         : spell_integer(arena, ceil_div(count, each));
}
