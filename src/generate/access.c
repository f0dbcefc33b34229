#include "generate/access.h"

#include <stdlib.h>

static bool continues(const Term *low, const Term *high) {
    return low->variable == high->variable && high->divisor == low->divisor * low->extent &&
           high->stride == low->stride * low->extent;
}

bool access_add_term(Access *access, Term term) {
    if (term.extent == 1 || term.stride == 0)
        return true;
    Term *terms = access->terms;
    for (int i = 0; i < access->count; i++) {
        const Term other = terms[i];
        if (!continues(&other, &term) && !continues(&term, &other))
            continue;
        memmove(&terms[i], &terms[i + 1], (size_t)(--access->count - i) * sizeof *terms);
        terms[access->count] = (Term){0};
        const Term low = other.divisor < term.divisor ? other : term;
        return access_add_term(access, (Term){low.variable, low.divisor, other.extent * term.extent, low.stride});
    }
    if (access->count == MOST_TERMS)
        return false;
    int64_t at = access->count++;
    for (; at > 0 && (terms[at - 1].variable > term.variable ||
                      (terms[at - 1].variable == term.variable && terms[at - 1].divisor < term.divisor));
         at--)
        terms[at] = terms[at - 1];
    terms[at] = term;
    return true;
}

bool access_add(Access *access, const Access *more, int64_t factor) {
    access->offset += more->offset * factor;
    for (int i = 0; i < more->count; i++) {
        Term term = more->terms[i];
        term.stride *= factor;
        if (!access_add_term(access, term))
            return false;
    }
    return true;
}

static bool place_term(Term term, const Shape *shape, Access *coordinates) {
    for (int axis = 0; axis < shape->rank; axis++) {
        const int64_t inner = shape_span(shape, axis + 1, (int)shape->rank), size = shape->size[axis];
        if (size == 1 || inner > llabs(term.stride))
            continue;
        const int64_t step = term.stride / inner, fitting = size / llabs(step);
        if (term.stride % inner)
            return false;
        if ((term.extent - 1) * llabs(step) < size)
            return access_add_term(&coordinates[axis], (Term){term.variable, term.divisor, term.extent, step});
        // The low part of the digit fills this axis, and the rest moves outward.
        return fitting > 1 && size % step == 0 && term.extent % fitting == 0 &&
               access_add_term(&coordinates[axis], (Term){term.variable, term.divisor, fitting, step}) &&
               place_term((Term){term.variable, term.divisor * fitting, term.extent / fitting, term.stride * fitting},
                          shape, coordinates);
    }
    return false;
}

bool access_split(const Access *flat, const Shape *shape, Access *coordinates) {
    for (int axis = 0; axis < shape->rank; axis++)
        coordinates[axis] =
            (Access){.offset = flat->offset / shape_span(shape, axis + 1, (int)shape->rank) % shape->size[axis]};
    for (int i = 0; i < flat->count; i++)
        if (!place_term(flat->terms[i], shape, coordinates))
            return false;
    for (int axis = 0; axis < shape->rank; axis++) {
        const Access *coordinate = &coordinates[axis];
        int64_t low = coordinate->offset, high = low;
        for (int i = 0; i < coordinate->count; i++)
            *(coordinate->terms[i].stride < 0 ? &low : &high) +=
                coordinate->terms[i].stride * (coordinate->terms[i].extent - 1);
        if (low < 0 || high >= shape->size[axis])
            return false;
    }
    return true;
}

bool access_through_view(const Access *access, const Node *view, Access *source) {
    const View whole = view_of(view), simple = view_simplified(&whole);
    Access coordinates[MOST_AXES];
    if (!access_split(access, &simple.shape, coordinates))
        return false;
    *source = (Access){.offset = simple.offset};
    for (int axis = 0; axis < simple.shape.rank; axis++)
        if (!access_add(source, &coordinates[axis], simple.stride[axis]))
            return false;
    return true;
}
