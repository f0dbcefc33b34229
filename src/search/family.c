#include "search/family.h"

#include <stdlib.h>

enum { FIRST_RANDOM = 8, DRAWS = 64 };
#define RANDOM_SHARE 0.25

static int *find_slot(const Family *family, const Point *point) {
    uint64_t hash = 0;
    for (int i = 0; i < family->space->kernel->parameter_count; i++)
        hash = random_derive(hash, (uint64_t)point->index[i]);
    for (;; hash++) {
        int *slot = &family->table[hash % (uint64_t)family->table_size];
        if (!*slot || memcmp(&family->visited[*slot - 1].point, point, sizeof *point) == 0)
            return slot;
    }
}

bool family_has(const Family *family, const Point *point) {
    return family->count && *find_slot(family, point);
}

int family_visit(Family *family, const Point *point) {
    if (2 * family->count >= family->table_size) {
        family->table_size = MAX(4 * family->count, 64);
        family->table = ARENA_NEW(family->arena, int, family->table_size);
        for (int i = 0; i < family->count; i++)
            *find_slot(family, &family->visited[i].point) = i + 1;
    }
    int *slot = find_slot(family, point);
    if (!*slot) {
        ARENA_PUSH(family->arena, family->visited, family->count)->point = *point;
        *slot = family->count;
    }
    return *slot - 1;
}

void family_score(Family *family, const Point *point, double score) {
    const int at = family_visit(family, point);
    family->visited[at].score = score;
    family->best = MAX(family->best, score);
}

static bool is_new(void *context, const Point *point) {
    return !family_has(context, point);
}

static bool is_open(const Family *family, const Point *point) {
    return !family_has(family, point) && space_allows(family->space, point);
}

// Changes one parameter: to a value beside its own if one is left, and else to any.
static bool find_neighbour(const Family *family, Random *random, const Point *centre, Point *found) {
    const Space *space = family->space;
    for (int reach = 0; reach < 2; reach++) {
        int seen = 0;
        for (int i = 0; i < space->kernel->parameter_count; i++)
            for (int value = 0; value < space->choices[i].count; value++) {
                Point point = *centre;
                point.index[i] = value;
                if ((abs(value - centre->index[i]) > 1) == reach && is_open(family, &point) &&
                    random_below(random, ++seen) == 0)
                    *found = point;
            }
        if (seen)
            return true;
    }
    return false;
}

static bool climb(Family *family, Random *random, Point *point) {
    for (;;) {
        Visited *best = NULL;
        for (Visited *one = family->visited; one < family->visited + family->count; one++)
            if (!one->explored && one->score > (best ? best->score : 0))
                best = one;
        if (!best || find_neighbour(family, random, &best->point, point))
            return best;
        best->explored = true;
    }
}

static bool draw_any(Family *family, Random *random, Point *point) {
    const Space *space = family->space;
    // Plain draws are even; the walk is not, but finds the last point of a space and copes with tight constraints.
    for (int attempt = 0; attempt < DRAWS; attempt++) {
        *point = (Point){0};
        for (int i = 0; i < space->kernel->parameter_count; i++)
            point->index[i] = (int32_t)random_below(random, space->choices[i].count);
        if (is_open(family, point))
            return true;
    }
    return space_find(space, random, is_new, family, point);
}

bool family_propose(Family *family, Random *random, Point *point) {
    const bool wanders = family->count < FIRST_RANDOM ? !family->has_guess : random_unit(random) < RANDOM_SHARE;
    family->exhausted =
        family->exhausted || !((!wanders && climb(family, random, point)) || draw_any(family, random, point));
    if (!family->exhausted)
        family_visit(family, point);
    return !family->exhausted;
}
