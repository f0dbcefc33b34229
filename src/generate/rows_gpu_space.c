#include "generate/rows_gpu.h"

#include <inttypes.h>

enum {
    REGISTER_FILE = 65536, // words, on NVIDIA's multiprocessors
    OTHER_REGISTERS = 16,  // that a thread needs beside the row, at least
    EASY_REGISTERS = 32,   // with which ptxas spilled in none of the usual norms
    MOST_HELD = 128,       // words for a thread; more would spill
};

typedef struct {
    int64_t vectors;
    int held_words, least_block, most_threads, most_cluster;
} Bounds;

typedef struct {
    int threads, block_rows, cluster, hold, min_blocks;
} Guess;

static const char *powers_of_two(Arena *arena, int64_t least, int64_t most) {
    Text text = text_start(arena);
    for (int64_t value = least; value <= MAX(most, least); value *= 2)
        text_format(&text, "%s%" PRId64, value > least ? ", " : "", value);
    return text.data;
}

static int64_t words_for(const Bounds *bounds, const Guess *guess) {
    return ceil_div(bounds->vectors, guess->threads * guess->cluster) * bounds->held_words;
}

// On an H100 the best softmax schedules held 8 to 128 words a thread, and long rows did better in clusters of
// modest blocks than in one large block.
static Guess guess_schedule(const Pipeline *pipeline, const Bounds *bounds, const DeviceLimits *limits) {
    Guess guess = {.threads = 1, .block_rows = 1, .cluster = 1, .min_blocks = 1};
    if (limits->is_host)
        return guess;
    const int64_t wanted = MAX(bounds->vectors / 4, MIN(bounds->vectors, 8));
    while (guess.threads < MIN(MIN(wanted, 256), bounds->most_threads))
        guess.threads *= 2;
    while (words_for(bounds, &guess) > 64 && guess.cluster < MIN(bounds->most_cluster, 8))
        guess.cluster *= 2;
    if (words_for(bounds, &guess) > 64 && bounds->most_threads >= 512)
        guess.threads = 512;
    if (words_for(bounds, &guess) > 64)
        guess.cluster = bounds->most_cluster;
    const int64_t registers = (words_for(bounds, &guess) + OTHER_REGISTERS) * guess.threads;
    guess.hold = bounds->held_words && words_for(bounds, &guess) <= MOST_HELD && registers <= REGISTER_FILE;
    guess.cluster = guess.hold ? guess.cluster : 1;
    while (
        guess.threads * guess.block_rows < bounds->least_block ||
        (guess.threads * guess.block_rows < MIN(128, limits->most_threads) && 2 * guess.block_rows <= pipeline->rows))
        guess.block_rows *= 2;
    // Left alone, ptxas spends registers freely, and too few blocks fit to keep loads in flight during the folds.
    if (guess.hold && limits->language == LANGUAGE_CUDA) {
        const int64_t each = REGISTER_FILE / (guess.threads * guess.block_rows), words = words_for(bounds, &guess);
        guess.min_blocks = (int)CLAMP(each / (words + EASY_REGISTERS), 1, 4);
    }
    return guess;
}

const char *rows_gpu_header(const Pipeline *pipeline, const DeviceLimits *limits, int lanes, int held_words) {
    Arena *arena = pipeline->arena;
    const bool is_cuda = limits->language == LANGUAGE_CUDA, shifts = pipeline->rows > 1 && pipeline->columns % lanes;
    Bounds bounds = {ceil_div(pipeline->columns + (shifts ? lanes - 1 : 0), lanes), held_words, is_cuda ? 32 : 1, 1, 1};
    while (bounds.most_threads < bounds.vectors && 2 * bounds.most_threads <= MIN(limits->most_threads, 1024))
        bounds.most_threads *= 2;
    while (pipeline->reduces && 2 * bounds.most_cluster <= MIN(limits->most_cluster, bounds.vectors / 256))
        bounds.most_cluster *= 2;
    const Guess guess = guess_schedule(pipeline, &bounds, limits);
    const char *vectors = spell_integer(arena, bounds.vectors), *schedule, *constraints, *derived, *parts, *start;
    if (pipeline->reduces) {
        const char *words = arena_format(arena, "ceil_div(%s, THREADS * CLUSTER) * %d", vectors, held_words);
        parts = "CLUSTER";
        schedule = arena_format(arena, "CLUSTER: [%s]\nHOLD: [%s]\nMIN_BLOCKS: [%s]",
                                powers_of_two(arena, 1, bounds.most_cluster), held_words ? "0, 1" : "0",
                                is_cuda ? "1, 2, 3, 4" : "1");
        constraints = arena_format(
            arena,
            "- CLUSTER == 1 or (BLOCK_ROWS == 1 and THREADS >= 128)\n- THREADS * BLOCK_ROWS * MIN_BLOCKS <= 2048\n"
            "- not HOLD or %s <= %d\n- not HOLD or (%s + %d) * THREADS * BLOCK_ROWS * MIN_BLOCKS <= %d",
            words, MOST_HELD, words, OTHER_REGISTERS, REGISTER_FILE);
        derived = "#define PARTS CLUSTER\n#define ITEMS ((VECTORS + THREADS * CLUSTER - 1) / (THREADS * CLUSTER))";
        start =
            arena_format(arena, "CLUSTER: %d, HOLD: %d, MIN_BLOCKS: %d", guess.cluster, guess.hold, guess.min_blocks);
    } else {
        const int64_t most_items = MIN(limits->is_host ? 1024 : 8, bounds.vectors);
        int items = 1;
        while (2 * items <= MIN(limits->is_host ? 1024 : 2, bounds.vectors / guess.threads))
            items *= 2;
        parts = arena_format(arena, "ceil_div(%s, THREADS * ITEMS)", vectors);
        schedule = arena_format(arena, "ITEMS: [%s]", powers_of_two(arena, 1, most_items));
        constraints = arena_format(arena, "- THREADS * ITEMS < 2 * %s", vectors);
        // Holding puts all of a thread's loads ahead of its first store.
        derived = arena_format(arena,
                               "#define PARTS ((VECTORS + THREADS * ITEMS - 1) / (THREADS * ITEMS))\n"
                               "#define CLUSTER 1\n#define HOLD (ITEMS * %d <= 32)\n#define MIN_BLOCKS 1",
                               MAX(held_words, 4));
        start = arena_format(arena, "ITEMS: %d", items);
    }
    // On a GPU, a long row is not left to a few threads.
    const int least_threads = limits->is_host ? 1 : MAX(MIN(guess.threads / 4, 32), 1);
    Text text = text_start(arena);
    TEMPLATE_ADD(
        &text, "rows_gpu.cu", "header", {"arguments", pipeline_arguments(pipeline)},
        {"rows", spell_integer(arena, pipeline->rows)}, {"columns", spell_integer(arena, pipeline->columns)},
        {"lanes", spell_integer(arena, lanes)}, {"vectors", vectors}, {"parts", parts},
        {"cluster", bounds.most_cluster > 1 ? "cluster: CLUSTER" : ""},
        {"threads", powers_of_two(arena, least_threads, bounds.most_threads)},
        {"block_rows", powers_of_two(arena, 1, MIN(MAX(pipeline->rows, bounds.least_block), 256 / least_threads))},
        {"schedule", schedule}, {"constraints", constraints}, {"derived", derived},
        {"least_block", spell_integer(arena, bounds.least_block)},
        {"title", generator_title(arena, pipeline->workload)},
        {"guess", arena_format(arena, "THREADS: %d, BLOCK_ROWS: %d, %s", guess.threads, guess.block_rows, start)},
        {"passes", spell_integer(arena, pipeline->pass_count)},
        {"column_type", pipeline->steps[STEP_COLUMN]->type == TYPE_I32 ? "int" : "long"});
    return text.data;
}
