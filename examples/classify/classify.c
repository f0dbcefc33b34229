// classify IMAGE... names what each image shows. export.py writes the other files, and stb reads the images
// (libstb-dev on Debian).
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>

#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_RESIZE_IMPLEMENTATION
#include <stb/stb_image.h>
#include <stb/stb_image_resize.h>

#include "classifier.h"

enum { SIDE = 224, CLASSES = 1000, MOST_IMAGES = 64 };
static uint8_t pixels[MOST_IMAGES][SIDE][SIDE][3];
static float probabilities[MOST_IMAGES][CLASSES];
static char labels[CLASSES][256];

// The square in its middle, scaled.
static int read_image(const char *path, void *to) {
    int width, height;
    uint8_t *image = stbi_load(path, &width, &height, NULL, 3);
    if (!image)
        return 0;
    const int side = width < height ? width : height;
    const uint8_t *corner = image + 3 * ((size_t)(height - side) / 2 * width + (width - side) / 2);
    const int done = stbir_resize_uint8(corner, side, side, 3 * width, to, SIDE, SIDE, 0, 3);
    stbi_image_free(image);
    return done;
}

int main(int count, char **words) {
    const int batch = count - 1;
    if (batch < 1 || batch > MOST_IMAGES)
        return fprintf(stderr, "usage: classify IMAGE..., with at most %d\n", MOST_IMAGES), 2;
    for (int i = 0; i < batch; i++)
        if (!read_image(words[1 + i], pixels[i]))
            return fprintf(stderr, "%s: %s\n", words[1 + i], stbi_failure_reason()), 1;
    FILE *list = fopen("labels.txt", "r");
    for (int i = 0; i < CLASSES; i++)
        if (!list || !fgets(labels[i], sizeof labels[i], list))
            return fprintf(stderr, "cannot read labels.txt\n"), 1;

    struct stat facts;
    const int file = open("classifier.weights", O_RDONLY);
    void *weights =
        file < 0 || fstat(file, &facts) ? MAP_FAILED : mmap(NULL, facts.st_size, PROT_READ, MAP_SHARED, file, 0);
    if (weights == MAP_FAILED || classifier_check_weights(weights, facts.st_size))
        return fprintf(stderr, "classifier.weights is missing, or belongs to another export\n"), 1;
    const size_t blocks = classifier_workspace(batch) / CLASSIFIER_ALIGNMENT + 1;
    void *workspace = aligned_alloc(CLASSIFIER_ALIGNMENT, blocks * CLASSIFIER_ALIGNMENT);
    const int status = classifier_run(weights, (const uint8_t *)pixels, *probabilities, batch, workspace);
    if (status)
        return fprintf(stderr, "classifier_run failed with the status %d\n", status), 1;

    for (int i = 0; i < batch; i++) {
        int best = 0;
        for (int j = 1; j < CLASSES; j++)
            best = probabilities[i][j] > probabilities[i][best] ? j : best;
        printf("%s: %.0f%% %s", words[1 + i], 100 * probabilities[i][best], labels[best]);
    }
    return 0;
}
