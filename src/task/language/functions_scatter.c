// Functions that change a part of a tensor, and those that sort.
#include "task/graph/scatter.h"
#include "task/language/function.h"

static Value call_positions(Call *call) {
    return call_result(call, scatter_positions(call->graph, call->input));
}

static Value call_scatter(Call *call) {
    const Node *positions = call_tensor(call, 1), *values = value_node(call->graph, call->values[2]);
    if (!positions || positions->type != TYPE_I64)
        return call_result(call, graph_fail(call->graph, "the positions must be i64"));
    const int axis = call_has(call, 3) && positions->shape.rank ? call_axis(call, 3, positions->shape.rank) : -1;
    return call_result(call, scatter_into(call->graph, call->input, positions,
                                          tensor_expand(call->graph, values, &positions->shape),
                                          call_flag(call, 4) ? FOLD_SUM : FOLD_LAST, axis));
}

static Value call_order(Call *call) {
    const Node *x = tensor_wrap(call->graph, call->input);
    if (!x || !x->shape.rank)
        return call_result(call, graph_fail(call->graph, "the input needs an axis"));
    Node draft = {.op = OP_SORT,
                  .type = TYPE_I64,
                  .fold = call_flag(call, 3) ? FOLD_ARGMAX : FOLD_ARGMIN,
                  .axis = call_axis(call, 1, x->shape.rank),
                  .from = {x},
                  .integer = call_flag(call, 4) ? STABLE_SORT : 0,
                  .shape = x->shape};
    const Size count = draft.shape.size[draft.axis] = call_size(call, 2);
    if (!size_at_most(size_of(0), count) || !size_at_most(count, x->shape.size[draft.axis]))
        return call_result(call, graph_fail(call->graph, "`k` must lie between 0 and the length of the axis"));
    return call_result(call, graph_add(call->graph, &draft));
}

static Value call_named_pair(Call *call) {
    Value *pair = ARENA_NEW(call->evaluator->arena, Value, 2);
    memcpy(pair, call->values, 2 * sizeof *pair);
    Value result = value_list(call->evaluator, pair, 2);
    result.named = result.kind == VALUE_LIST;
    return result;
}

#define PICKED "at = gather(_positions(input), dim, index);"
#define SELECTED "at = index_select(_positions(input), dim, index);"
#define SAME_SHAPE(name) \
    "_ = _require(" name ".shape == at.shape, '`" name "` must have the shape of what it replaces');"
// As in `gather`, the index may be smaller than the source.
#define FITTED_SOURCE "src = _corner(src, index);"

static Value call_corner(Call *call) {
    const Node *x = value_node(call->graph, call->values[0]), *index = call_tensor(call, 1);
    for (int axis = 0; x && index && axis < x->shape.rank; axis++) {
        if (x->shape.rank != index->shape.rank || !size_at_most(index->shape.size[axis], x->shape.size[axis]))
            return call_result(call, graph_fail(call->graph, "`src` needs the axes of the index, and none shorter"));
        x = tensor_slice(call->graph, x, axis, size_of(0), index->shape.size[axis], size_of(1));
    }
    return call_result(call, x);
}

const Function scatter_functions[] = {
    {"_positions", "input", .call = call_positions},
    {"_scatter", "input, positions, values, dim=None, add=False", .call = call_scatter},
    {"_corner", "src, index", .call = call_corner},
    {"scatter", "input, dim, index, src=None, value=None, reduce=None",
     .formula = "_ = _require(reduce in (None, 'add'), '`reduce` can only be add'); src = value if src == None else "
                "src;" PICKED FITTED_SOURCE "out = _scatter(input, at, src, dim, reduce == 'add')"},
    {"scatter_add", "input, dim, index, src",
     .formula = PICKED FITTED_SOURCE "out = _scatter(input, at, src, dim, True)"},
    {"index_copy", "input, dim, index, source",
     .formula = SELECTED SAME_SHAPE("source") "out = _scatter(input, at, source, dim)"},
    {"index_add", "input, dim, index, source, alpha=1",
     .formula = SELECTED SAME_SHAPE(
         "source") "out = _scatter(input, at, source if _is(alpha, 1) else source * alpha, dim, True)"},

    {"_order", "input, dim, count, descending, stable", .call = call_order},
    {"_named_pair", "values, indices", .call = call_named_pair},
    {"argsort", "input, dim=-1, descending=False, stable=False",
     .formula = "out = _order(input, dim, _extent(input, dim), descending, stable)"},
    {"sort", "input, dim=-1, descending=False, stable=False",
     .formula = "at = argsort(input, dim, descending, stable); out = _named_pair(gather(input, dim, at), at)"},
    {"topk", "input, k, dim=-1, largest=True, sorted=True",
     .formula = "at = _order(input, dim, k, largest, False); out = _named_pair(gather(input, dim, at), at)"},
    {0},
};
