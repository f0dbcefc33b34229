// generate COUNT TOKEN... continues the tokens by COUNT more, each the likeliest. export.py writes the other files.
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "decoder.h"
#include "sizes.h"

static float keys[LAYERS][CACHED], values[LAYERS][CACHED], logits[VOCABULARY];
static const unsigned char *texts[VOCABULARY];

static const unsigned char *map(const char *path, size_t *bytes) {
    struct stat facts;
    const int file = open(path, O_RDONLY);
    void *data =
        file < 0 || fstat(file, &facts) ? MAP_FAILED : mmap(NULL, facts.st_size, PROT_READ, MAP_SHARED, file, 0);
    if (data == MAP_FAILED) {
        perror(path);
        exit(1);
    }
    *bytes = facts.st_size;
    return data;
}

int main(int count, char **words) {
    if (count < 3)
        return fprintf(stderr, "usage: generate COUNT TOKEN...\n"), 2;
    size_t bytes;
    texts[0] = map("vocabulary.bin", &bytes);
    for (int i = 1; i < VOCABULARY; i++)
        texts[i] = texts[i - 1] + 1 + *texts[i - 1];
    const void *weights = map("decoder.weights", &bytes);
    if (decoder_check_weights(weights, bytes))
        return fprintf(stderr, "decoder.weights belongs to another export\n"), 1;
    void *workspace = aligned_alloc(DECODER_ALIGNMENT,
                                    decoder_workspace() / DECODER_ALIGNMENT * DECODER_ALIGNMENT + DECODER_ALIGNMENT);

    const int64_t given = count - 2, end = given - 1 + atoi(words[1]);
    int64_t token = 0;
    for (int64_t position = 0; position < end && position < CAPACITY; position++) {
        token = position < given ? atoi(words[2 + position]) : token;
        const int status =
            decoder_run(weights, &token, &position, EACH_LAYER(keys), EACH_LAYER(values), logits, workspace);
        if (status)
            return fprintf(stderr, "decoder_run failed with the status %d\n", status), 1;
        if (position + 1 < given)
            continue;
        float best = logits[token = 0];
        for (int i = 1; i < VOCABULARY; i++)
            if (logits[i] > best)
                best = logits[token = i];
        fwrite(texts[token] + 1, 1, *texts[token], stdout);
        fflush(stdout);
    }
    return putchar('\n') == EOF;
}
