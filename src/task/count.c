// Parameters that no open constraint joins are counted apart and multiplied. Within such a group one parameter takes
// each of its values in turn, which may split the rest again; and a group's count is remembered for the values that
// its constraints read outside it.
#include "task/count.h"

// A few seconds, and 20 MB.
enum { MOST_CHECKS = 60000000, MOST_REMEMBERED_WORDS = 1 << 20, SAMPLES = 2000000 };

typedef struct {
    const Space *space;
    ParameterSet varying;
    Point point;
    int64_t checks;
    PointSet remembered; // the group's parameters as -1, those that it reads as they are, and the rest as -2
    long double *counts;
} Counter;

static ParameterSet bit(int parameter) {
    return (ParameterSet)1 << parameter;
}

static int check_count(const Counter *counter) {
    return counter->space->kernel->constraint_count + 1;
}

// Of the constraints that involve the group, all that they read.
static ParameterSet reach_of(const Counter *counter, ParameterSet group) {
    ParameterSet reach = group;
    for (int check = 0; check < check_count(counter); check++)
        reach |= counter->space->reads[check] & group ? counter->space->reads[check] : 0;
    return reach;
}

// One from the constraint that is nearest to being decided, and of those the one in most constraints.
static int choose_parameter(const Counter *counter, ParameterSet group) {
    int best = 0, best_merit = INT32_MIN;
    for (ParameterSet rest = group; rest; rest &= rest - 1) {
        const int parameter = __builtin_ctzll(rest);
        int nearest = MOST_PARAMETERS, uses = 0;
        for (int check = 0; check < check_count(counter); check++)
            if (counter->space->reads[check] & bit(parameter)) {
                nearest = MIN(nearest, __builtin_popcountll(counter->space->reads[check] & group));
                uses++;
            }
        const int merit = MIN(uses, 1023) - 1024 * nearest;
        best = merit > best_merit ? parameter : best;
        best_merit = MAX(merit, best_merit);
    }
    return best;
}

static long double count_open(Counter *counter, ParameterSet open, ParameterSet path);

// `path` has the parameters that were given values on the way here.
static long double count_group(Counter *counter, ParameterSet group, ParameterSet path) {
    const Space *space = counter->space;
    const ParameterSet reach = reach_of(counter, group);
    // If it reads all that was chosen, this case cannot come again.
    const bool recurs = path & ~reach;
    Point key = {0};
    for (int i = 0; recurs && i < space->kernel->parameter_count; i++)
        key.index[i] = group & bit(i) ? -1 : reach & bit(i) ? counter->point.index[i] : -2;
    const int known = recurs ? point_set_find(&counter->remembered, &key) : -1;
    if (known >= 0 && counter->counts)
        return counter->counts[known];
    const int parameter = choose_parameter(counter, group);
    long double total = 0;
    for (int value = 0; value < space->choices[parameter].count && counter->checks < MOST_CHECKS; value++) {
        counter->point.index[parameter] = value;
        bool holds = true;
        for (int check = 0; holds && check < check_count(counter); check++)
            holds = (space->reads[check] & group) != bit(parameter) || space_passes(space, check, &counter->point);
        counter->checks += check_count(counter);
        total += holds ? count_open(counter, group & ~bit(parameter), path | bit(parameter)) : 0;
    }
    int count = counter->remembered.count;
    if (recurs && count * (counter->remembered.width + 8) < MOST_REMEMBERED_WORDS) {
        point_set_add(&counter->remembered, &key);
        *ARENA_PUSH(counter->remembered.arena, counter->counts, count) = total;
    }
    return total;
}

static long double count_open(Counter *counter, ParameterSet open, ParameterSet path) {
    long double product = 1;
    while (open && product > 0) {
        ParameterSet group = open & -open;
        for (ParameterSet wider; (wider = reach_of(counter, group) & open) != group;)
            group = wider;
        product *= count_group(counter, group, path);
        open &= ~group;
    }
    return product;
}

static long double valid_share(const Space *space) {
    Random random = {1};
    int valid = 0;
    for (int i = 0; i < SAMPLES; i++) {
        const Point point = space_draw(space, &random);
        valid += space_allows(space, &point);
    }
    return (long double)valid / SAMPLES;
}

SpaceCount space_count(const Space *space) {
    Counter counter = {space, .remembered = {arena_create(), space->kernel->parameter_count, .count = 0}};
    SpaceCount count = {1, 1, true};
    for (int i = 0; i < space->kernel->parameter_count; i++) {
        count.cartesian *= space->choices[i].count;
        counter.varying |= space->choices[i].count > 1 ? bit(i) : 0;
    }
    // A space has a valid point, so the constraints that nothing can change hold.
    count.valid = space->listed ? space->listed->count : count_open(&counter, counter.varying, 0);
    count.exact = counter.checks < MOST_CHECKS;
    if (!count.exact)
        count.valid = count.cartesian * valid_share(space);
    arena_free(counter.remembered.arena);
    return count;
}
