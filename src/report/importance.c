#include "report/importance.h"

#include "task/kernel.h"

#include <math.h>
#include <stdlib.h>

// Values beyond these are counted with the last.
enum { MOST_VALUES = 256 };

typedef struct {
    const char *name;
    const char *values[MOST_VALUES];
    double sums[MOST_VALUES];
    int counts[MOST_VALUES];
    int value_count;
} Tally;

// Past one NAME=VALUE, whose value may be a string with spaces.
static const char *skip_setting(const char *at) {
    for (char quote = 0; *at && (quote || *at != ' '); at++)
        quote = (char)(*at == quote ? 0 : !quote && strchr("'\"", *at) ? *at : quote);
    return at;
}

static void count_settings(Arena *arena, const char *params, double logarithm, Tally *tallies) {
    for (Tally *tally = tallies; tally < tallies + MOST_PARAMETERS && *params; tally++) {
        const char *end = skip_setting(params), *equals = memchr(params, '=', (size_t)(end - params));
        if (!equals)
            return;
        const char *value = arena_copy_part(arena, equals + 1, (size_t)(end - equals - 1));
        int at = 0;
        while (at < tally->value_count && at < MOST_VALUES - 1 && !same(tally->values[at], value))
            at++;
        tally->name = tally->name ? tally->name : arena_copy_part(arena, params, (size_t)(equals - params));
        tally->value_count = MAX(tally->value_count, at + 1);
        tally->values[at] = value;
        tally->sums[at] += logarithm;
        tally->counts[at]++;
        params = end + strspn(end, " ");
    }
}

// Omega squared, which unlike the plain share of variance does not favour a parameter for having many values.
static Importance weigh(const Tally *tally, int count, double mean, double total) {
    double between = 0, highest = -INFINITY, lowest = INFINITY;
    Importance importance = {.name = tally->name, .best = "", .worst = ""};
    for (int i = 0; i < tally->value_count; i++) {
        const double own = tally->sums[i] / tally->counts[i];
        between += tally->counts[i] * (own - mean) * (own - mean);
        importance.best = own > highest ? tally->values[i] : importance.best;
        importance.worst = own < lowest ? tally->values[i] : importance.worst;
        highest = fmax(highest, own);
        lowest = fmin(lowest, own);
    }
    const double within = (total - between) / MAX(count - tally->value_count, 1);
    importance.share = fmax((between - (tally->value_count - 1) * within) / (total + within), 0);
    importance.gain = exp(highest - lowest);
    return importance;
}

static int compare_shares(const void *a, const void *b) {
    const Importance *first = a, *second = b;
    return first->share != second->share ? (first->share < second->share) - (first->share > second->share)
                                         : strcmp(first->name, second->name);
}

int importance_rank(Arena *arena, Json *candidates, const char *kernel, Importance **ranked) {
    Arena *work = arena_create();
    Tally *tallies = ARENA_NEW(work, Tally, MOST_PARAMETERS);
    double sum = 0, squares = 0;
    int count = 0, found = 0;
    for (int i = 0; i < json_count(candidates); i++) {
        Json *one = json_item(candidates, i);
        const double logarithm = log(json_real_at(one, "speedup"));
        if (!isfinite(logarithm) || !same(json_text_at(one, "kernel"), kernel))
            continue;
        count_settings(arena, json_text_at(one, "params"), logarithm, tallies);
        sum += logarithm;
        squares += logarithm * logarithm;
        count++;
    }
    *ranked = ARENA_NEW(arena, Importance, MOST_PARAMETERS);
    for (int i = 0; i < MOST_PARAMETERS && count >= FEWEST_FOR_IMPORTANCE; i++)
        if (tallies[i].value_count > 1)
            (*ranked)[found++] = weigh(&tallies[i], count, sum / count, squares - sum * sum / count);
    qsort(*ranked, (size_t)found, sizeof **ranked, compare_shares);
    arena_free(work);
    return found;
}
