// Transposes matrices with whichever of its own loops is fastest here. Start it twice: the second time, the choices
// come from the tunings file, and nothing is timed.
//
//   cc -O2 transpose.c -o transpose $(pkg-config --cflags --libs hone) && ./transpose transpose.tunings
#include <hone.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const hone_candidate candidates[] = {{.name = "plain"}, {.name = "tiles_of_8"}, {.name = "tiles_of_32"}};

static void transpose_tiles(const float *from, float *to, int64_t rows, int64_t columns, int64_t tile) {
    for (int64_t top = 0; top < rows; top += tile)
        for (int64_t left = 0; left < columns; left += tile)
            for (int64_t column = left; column < left + tile; column++)
                for (int64_t row = top; row < top + tile; row++)
                    to[column * rows + row] = from[row * columns + column];
}

static void transpose_with(int32_t candidate, const float *from, float *to, int64_t rows, int64_t columns) {
    if (candidate > 0)
        transpose_tiles(from, to, rows, columns, candidate == 1 ? 8 : 32);
    else
        for (int64_t row = 0; row < rows; row++)
            for (int64_t column = 0; column < columns; column++)
                to[column * rows + row] = from[row * columns + column];
}

// What the trials work on.
typedef struct {
    int64_t rows, columns;
    float *input, *expected, *actual;
    int timed_runs;
} Data;

static hone_status run(void *user, int32_t candidate, hone_purpose purpose) {
    Data *data = user;
    // With NaN in every element, a candidate cannot pass on what an earlier one left.
    if (purpose == HONE_RUN_CHECKED)
        memset(data->actual, 0xff, data->rows * data->columns * sizeof(float));
    data->timed_runs += purpose == HONE_RUN_TIMED;
    transpose_with(candidate, data->input, purpose == HONE_RUN_EXPECTED ? data->expected : data->actual, data->rows,
                   data->columns);
    return HONE_OK;
}

static hone_status compare(void *user, int32_t candidate, double absolute, double relative) {
    const Data *data = user;
    (void)candidate;
    return hone_compare(HONE_F32, data->expected, data->actual, data->rows * data->columns, absolute, relative);
}

// The processor's model, or null where it cannot be told; then nothing is written to the file.
static const char *find_environment(char *line, int capacity) {
    FILE *file = fopen("/proc/cpuinfo", "r");
    const char *found = NULL;
    while (file && !found && fgets(line, capacity, file))
        if (!strncmp(line, "model name", 10) || !strncmp(line, "CPU part", 8))
            found = strtok(strchr(line, ':') + 2, "\n");
    if (file)
        fclose(file);
    return found;
}

static int serve(hone_selector *selector, const char *environment, int64_t rows, int64_t columns) {
    const size_t count = rows * columns;
    float *memory = calloc(3 * count, sizeof *memory);
    if (!memory)
        return 1;
    Data data = {rows, columns, memory, memory + count, memory + 2 * count, 0};
    for (size_t i = 0; i < count; i++)
        data.input[i] = (float)(i * 7919 % 1009) - 504;

    hone_candidate here[] = {candidates[0], candidates[1], candidates[2]};
    here[1].ineligible = rows % 8 || columns % 8;
    here[2].ineligible = rows % 32 || columns % 32;
    const int64_t sizes[] = {rows, columns};
    const hone_problem problem = {.size = sizeof problem,
                                  .operation = "transpose",
                                  .environment = environment,
                                  .context = __VERSION__,
                                  .types = "f32",
                                  .sizes = sizes,
                                  .size_count = 2,
                                  .candidates = here,
                                  .candidate_count = 3,
                                  .candidate_size = sizeof *here,
                                  .reference = "plain"};
    const hone_callbacks callbacks = {.size = sizeof callbacks, .user = &data, .run = run, .compare = compare};
    hone_decision decision;
    if (hone_select(selector, &problem, &callbacks, &decision) != HONE_OK)
        fprintf(stderr, "%s\n", hone_reason());
    if (decision.candidate >= 0) {
        transpose_with(decision.candidate, data.input, data.actual, rows, columns);
        const char *source = decision.source == HONE_FROM_TUNING ? "a tuning"
                             : decision.source == HONE_FROM_FILE ? "the file"
                                                                 : "elsewhere";
        printf("%d x %d: %s from %s, after %d timed runs\n", (int)rows, (int)columns, here[decision.candidate].name,
               source, data.timed_runs);
    }
    free(memory);
    return decision.candidate < 0;
}

int main(int argc, char **argv) {
    if (argc != 2) {
        fprintf(stderr, "usage: %s TUNINGS_FILE\n", argv[0]);
        return 2;
    }
    hone_selector *selector;
    if (hone_selector_create(NULL, argv[1], &selector) != HONE_OK) {
        fprintf(stderr, "%s\n", hone_reason());
        return 1;
    }
    char line[256];
    const char *environment = find_environment(line, sizeof line);
    const int failed = serve(selector, environment, 64, 64) || serve(selector, environment, 200, 1000) ||
                       serve(selector, environment, 1024, 512);
    if (hone_selector_sync(selector) != HONE_OK)
        fprintf(stderr, "%s: %s\n", argv[1], hone_reason());
    hone_selector_free(selector);
    return failed;
}
