// The language's functions: their tables, and what their implementations share.
#ifndef HONE_TASK_LANGUAGE_FUNCTION_H
#define HONE_TASK_LANGUAGE_FUNCTION_H

#include "task/language/value.h"

enum { MOST_FUNCTION_PARAMETERS = 8 };

// As the caller wrote them. A method's receiver comes first.
typedef struct {
    Value *values;
    const char **keywords; // null for an argument without a name
    int count;
    bool method;
    const char **variables; // null; or for each, null or the variable that it is
} Arguments;

// A call of a tensor function, with its arguments in the order of its signature.
typedef struct {
    Evaluator *evaluator;
    Graph *graph;
    int variant;
    const Node *input; // the parameter of that name, which is never null
    Value values[MOST_FUNCTION_PARAMETERS];
    const char *names[MOST_FUNCTION_PARAMETERS], *variables[MOST_FUNCTION_PARAMETERS];
} Call;

// A function is written in C, or as a formula in the language itself.
//
// A signature is Python's. A parameter named `input` must be a tensor; one that ends in `_` collects the
// remaining unnamed arguments as a list; a tensor given for `dtype` stands for its type. A formula that assigns to a
// parameter named `running_...` changes the caller's variable.
typedef struct {
    const char *names; // separated by spaces
    const char *signature;
    Value (*call)(Call *call);
    const char *formula; // statements; the result is `out`
    int variant;
    // It works in f32 at least and rounds once to the type of `input`, or to `dtype`, as PyTorch's own kernel does.
    bool wide;
    // With `wide`: the type is that which `input` has together with this many parameters after it.
    int companions;
    bool is_method; // it is called only as one; a later function of that name serves other calls
} Function;

// Each ends with an entry of zeros.
extern const Function elementwise_functions[], reduction_functions[], shape_functions[], formula_functions[],
    convolution_functions[], pooling_functions[], interpolate_functions[], einsum_functions[], scatter_functions[],
    primitive_functions[];

Value function_call(Evaluator *evaluator, const char *name, const Arguments *arguments);

// Python's own functions on numbers and lists. False where there is none of that name.
bool builtin_call(Evaluator *evaluator, const char *name, const Arguments *arguments, Value *result);
void builtin_suggest(Suggestion *suggestion);

// These read the argument at `at`. On a wrong one they record the problem in the graph and return something
// harmless, so that the call fails when it makes its result.
const Node *call_tensor(Call *call, int at);
int64_t call_integer(Call *call, int at);
Size call_size(Call *call, int at);
bool call_flag(Call *call, int at);
// An axis of a tensor of that rank, from either end.
int call_axis(Call *call, int at, int64_t rank);
// One axis of `input` or a list of them; None and () are all.
Axes call_axes(Call *call, int at);
// One integer, or a list of them.
Shape call_sizes(Call *call, int at);
// A type, or `otherwise` for None.
Type call_type(Call *call, int at, Type otherwise);
Value call_result(Call *call, const Node *node);

static inline bool call_has(const Call *call, int at) {
    return call->values[at].kind > VALUE_NONE;
}

#endif
