// Walks a kernel once from its entry, through every call, as if running it on values of which only the origin is
// known. Constants decide branches; the way that data moves and combines leaves signs.
#ifndef HONE_CLASSIFY_WALK_H
#define HONE_CLASSIFY_WALK_H

#include "classify/tree.h"
#include "classify/vocabulary.h"

enum { DEEPEST_LOOP = 16, REMEMBERED_PRODUCTS = 32 };

typedef uint16_t LoopSet;  // a bit for each open loop, by depth
typedef uint32_t ArraySet; // a bit for each array in global memory

typedef struct Slot Slot;

enum {
    BY_THREAD = 1,
    BY_LANE = 2, // one more in each next thread
    BY_GRID = 4,
    BY_SWEEP = 8,  // from a counter with which a group's threads cross a range together
    BY_PLANE = 16, // a block of Triton's with two axes
    FROM_TILE = 32,
    FROM_NEIGHBOUR = 64,
    OF_SUBGROUP = 128,
    OF_ALL_GROUPS = 256,
    BY_STRIP = 512, // as `strip * 32 + i`, where `i` counts to 32 and a third loop lies between
};

enum { DID_ARITHMETIC = 1, DID_EXTREME = 2, DID_CURVE = 4, DID_ROOT = 8, DID_FOLD = 16 };

typedef enum { WIDTH_SCALAR, WIDTH_PACK, WIDTH_VECTOR } Width;

// Where a value is, or has a term that is, a product of data.
typedef struct {
    uint64_t factors[2]; // their identities; 0 with no product
    LoopSet reused;      // loops in which just one factor changes
    bool of_two_arrays;
} Factors;

// What is known of a value.
typedef struct {
    bool known;
    int64_t number;
    int64_t scale;     // the constant that it was just multiplied by
    uint64_t identity; // equal where the same steps made two values
    Slot *target;      // that it points into
    int rank;          // of the arrays that it points to, plus one; or 0
    const Tree *lambda;
    Width width; // of itself, or of what it points to
    unsigned origin, steps;
    LoopSet loops;    // on which it depends
    LoopSet strides;  // those in which it moves by more than one
    LoopSet fresh;    // those in which it is newly read from global memory
    uint64_t carried; // a bit for each variable, in each open loop, whose value from the last turn went into it
    ArraySet elements, totals; // the arrays whose single elements went into it, and those folded
    ArraySet again;            // elements that were read after their array had been folded
    Factors product;
} Trace;

typedef enum { HOME_VARIABLE, HOME_ARRAY, HOME_SHARED, HOME_GLOBAL } Home;

// A variable, or memory.
struct Slot {
    Home home;
    Trace value; // in memory, of all that was stored
    Word *word;
    Slot *hidden, *earlier; // the variable that had its name, and the one declared before it
    Slot *referent;         // of a reference
    Width width;
    bool is_real;
    int rank, depth, call; // `depth`: of loops, where it was declared
    uint64_t carries;      // its bits
    LoopSet changes;       // the open loops that may assign to it
    ArraySet bit;
    int written_in, written_at; // the serial numbers of a loop, and of a moment
    int last_reader, readers;   // the loops that have read a held row
};

typedef struct {
    int serial;
    Trace step;
    bool is_strided, is_tile, is_whole; // `is_whole`: it begins at the start of its range
    uint64_t carries, folded, rescaled, stored;
    Place rescaled_at, stored_at;
    ArraySet totalled[2]; // plainly, and as squares
    int64_t bound;        // where it is a constant
    Slot **changed;
    int changed_count;
} Loop;

typedef enum { LEFT_NOTHING, LEFT_LOOP, LEFT_FUNCTION } Left;

typedef struct {
    Slot *slot;
    Trace before;
} Change;

typedef struct Alternative {
    int from, to; // the moments of a branch that excludes the present one
    const struct Alternative *outer;
} Alternative;

typedef struct {
    Reading *reading;
    Place place; // of what is being walked
    unsigned signs;
    Place sign_places[SIGN_COUNT];
    bool on_device;
    int launches;
    Word *undecided; // a name with no value, on which a branch depended
    Word *undeclared;

    Slot *latest;
    int call, serial, array_count, carry_count, teams;
    Loop loops[DEEPEST_LOOP];
    int depth;
    ArraySet folded;
    Factors products[REMEMBERED_PRODUCTS]; // accumulated in the innermost loop
    int product_count;

    Left left;
    Trace result, guard; // `guard`: the data that the open branches depend on
    bool has_result;
    int branches;
    Change *changes; // within them
    int change_count, change_capacity;
    const Alternative *alternative;
} Walker;

// walk.c: statements.
Trace walk(Walker *walker, const Tree *tree);
void walk_note(Walker *walker, Sign sign);
void walk_note_all(Walker *walker, unsigned signs);
Slot *walk_declare(Walker *walker, Word *word, const Declared *type, Trace value);
// Ends the variables that were declared after `latest`.
void walk_forget(Walker *walker, const Slot *latest);
// A type with its aliases followed. `target` is new memory where the type makes some.
Trace walk_type(Walker *walker, const Declared *type, unsigned *traits);

// walk_loop.c
void walk_loop(Walker *walker, const Tree *loop);
// Walks what may not run, and so only adds to what variables may hold.
Trace walk_perhaps(Walker *walker, const Tree *tree);

// walk_expression.c
// A value, or else its address.
typedef struct {
    Trace trace;
    bool is_address, is_part; // `is_part`: of a variable, which keeps the rest
} Operand;
Operand walk_operand(Walker *walker, const Tree *tree);
Trace operand_value(Walker *walker, Operand operand);
void operand_assign(Walker *walker, Operand operand, Trace value);
Trace walk_expression(Walker *walker, const Tree *tree);

// walk_call.c
Trace walk_call(Walker *walker, const Tree *call);
void walk_assembly(Walker *walker, const Tree *assembly);
// Its pointers get arrays of their own. In Triton, `input` gives arguments their values.
void walk_entry(Walker *walker, Tree *function, const ClassifyInput *input);

// trace.c: arithmetic.
Trace trace_number(int64_t number);
Trace trace_unknown(Walker *walker);
bool trace_is_data(const Trace *trace);
// Made from both.
Trace trace_mix(Trace a, Trace b);
// Either of them.
Trace trace_join(Trace a, Trace b);
Trace trace_fold(Trace trace);
Trace trace_apply(Walker *walker, Act act, Trace a, Trace b);

// traffic.c: loads and stores.
Slot *memory_create(Walker *walker, Home home);
Trace traffic_load(Walker *walker, Trace address);
void traffic_store(Walker *walker, Trace address, bool is_part, Trace value);

#endif
