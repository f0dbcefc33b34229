// hone suite score: bundles' scores, combined over devices or set against stored baselines.
#include "base/file.h"
#include "cli/command.h"
#include "suite/check.h"
#include "suite/sheet.h"

enum { MOST_BUNDLES = 64 };

void print_scores(const Options *options, Json *scores, const char *ending) {
    Text text = text_start(options->arena);
    if (options->json) {
        print_json(options->arena, scores);
        return;
    }
    report_scores(&text, scores);
    text_format(&text, "%s%s", *ending ? "\n" : "", ending);
    print_result(text.data);
}

static Bundle *open_checked(const char *folder, Error *error) {
    Bundle *bundle = bundle_open_to_judge(folder, error);
    const Strings problems = bundle ? bundle_check(bundle) : (Strings){0};
    if (!problems.count)
        return bundle;
    error_set(error, STATUS_NO, "%s fails its check: %s", folder, problems.items[0]);
    bundle_free(bundle);
    return NULL;
}

static Json *read_stored(const char *path, Error *error) {
    if (file_exists(path))
        return json_read_file(path, error);
    Bundle *bundle = open_checked(path, error);
    Json *stored = bundle ? sheet_baselines(bundle) : NULL;
    bundle_free(bundle);
    return stored;
}

static Status run(const Options *options, Error *error) {
    Bundle *bundles[MOST_BUNDLES] = {0};
    Json *stored = NULL;
    bool done = !options->against || (stored = read_stored(options->against, error));
    for (int i = 0; done && i < options->operands.count; i++)
        done = (bundles[i] = open_checked(options->operands.items[i], error));
    Json *scores = done ? sheet_combine(bundles, options->operands.count, &options->tasks, stored, error) : NULL;
    if ((done = scores))
        print_scores(options, scores,
                     stored ? "The baselines' times are stored ones, and were not paired with these.\n" : "");
    json_free(scores);
    json_free(stored);
    for (int i = 0; i < options->operands.count; i++)
        bundle_free(bundles[i]);
    return done ? STATUS_OK : error->status;
}

const Command suite_score_command = {"suite score",
                                     "BUNDLE...",
                                     "Combine bundles of several devices, or set them against stored baselines",
                                     "hone suite score h100 a100 --against last-year/baselines.json",
                                     "against task json",
                                     1,
                                     MOST_BUNDLES,
                                     run};
