// One kernel's space, what is known of its points, and which point to try next.
#ifndef HONE_SEARCH_FAMILY_H
#define HONE_SEARCH_FAMILY_H

#include "store/attempts.h"
#include "task/space.h"

typedef struct {
    Point point;
    double score;  // 0 for a failure, and while it is being judged
    bool explored; // all its neighbours have been proposed
} Visited;

typedef struct {
    Arena *arena;
    Space *space;
    bool has_guess; // its start is meant to be good, so the search stays near it at first
    bool exhausted;
    double best;
    Visited *visited;
    int count;
    int *table, table_size; // positions in `visited`, from 1
    int number;             // in the search, from 0
    Attempt *attempt;       // that it came of; null for the user's kernel and the generators
    Digest hash;            // of its source; empty until it is needed
} Family;

// Marks the point as taken, and returns its position in `visited`.
int family_visit(Family *family, const Point *point);
bool family_has(const Family *family, const Point *point);
void family_score(Family *family, const Point *point, double score);
// A valid point that was not taken before: mostly a neighbour of the best so far, and sometimes any. False once
// there is none.
bool family_propose(Family *family, Random *random, Point *point);

#endif
