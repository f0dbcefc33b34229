// The report of a search.
#include "report/markup.h"
#include "report/page.h"
#include "report/report.h"
#include "suite/score.h"

#include <math.h>

enum { MOST_KERNELS_SHOWN = 8 };

static void add_tiles(Text *page, const Result *result) {
    Arena *arena = page->arena;
    const Score score = score_result(result, 0);
    const Pairing *pairing = result->pairing;
    Json *winner = json_get(result->json, "winner");
    MARKUP_PLAIN(page, "tiles");
    MARKUP(page, "tile", "Speedup", spell_ratio(score.speedup).text,
           result->candidate_stands
               ? arena_format(arena, "%.2f to %.2f, from %d pairs", pairing->low, pairing->high, pairing->count)
               : "nothing beat the baseline");
    MARKUP(page, "tile", result->candidate_stands && !result->promoted ? "Best kernel" : "Winner",
           spell_seconds(score.seconds).text,
           arena_format(arena, "%s, by %s", json_text_at(winner, "name"), json_text_at(winner, "proposer")));
    MARKUP(page, "tile", "Baseline", spell_seconds(score.baseline_seconds).text,
           json_text_at(json_get(result->json, "baseline"), "name"));
    MARKUP(page, "tile", "Of speed of light", spell_percent(score.fraction).text,
           arena_format(arena, "%sthe floor is %s", score.above_sol ? "ABOVE_SOL: " : "",
                        spell_seconds(result->light.seconds).text));
    MARKUP_PLAIN(page, "div-end");
}

static void add_alerts(Text *page, const Result *result) {
    Json *warnings = json_get(result->json, "warnings");
    if (!result->json)
        MARKUP(page, "alert", "This search has not ended, so nothing is certified.");
    else if (result->outcome)
        MARKUP(page, "alert", "No candidate was correct.");
    if (result->scripted)
        MARKUP(page, "alert", "Scripted: this run had canned replies in the place of a model's.");
    if (same(json_text_at(result->json, "reference"), "baseline"))
        MARKUP(page, "alert", "The baseline gave the answers, so nothing independent was checked.");
    for (int i = 0; i < json_count(warnings); i++)
        MARKUP(page, "alert", json_text(json_item(warnings, i), ""));
}

static void add_archive(Text *page, Json *history, MapView view) {
    const int count = json_count(json_get(history, "candidates"));
    MARKUP(page, "card", "The archive", "The best speedup in screening at each level of four kinds of optimization.",
           view.flat ? "" : "tall");
    heat_map_write_svg(page, history, view, false);
    MARKUP(page, "slider", spell_count(count).text, spell_count(view.at ? MIN(view.at, count) : count).text);
    MARKUP_PLAIN(page, "card-end");
}

static void add_kernels(Text *page, Json *history, const char *winner) {
    Json *kernels = json_get(history, "kernels");
    bool *shown = ARENA_NEW(page->arena, bool, json_count(kernels));
    double most = 0;
    MARKUP(page, "card", "Kernels",
           arena_format(page->arena, "%d candidates from %d sources; the best of each, in screening.",
                        json_count(json_get(history, "candidates")), json_count(kernels)),
           "");
    for (int rank = 0; rank < MOST_KERNELS_SHOWN; rank++) {
        int best = -1;
        double speedup = 0;
        for (int i = 0; i < json_count(kernels); i++)
            if (!shown[i] && json_real_at(json_item(kernels, i), "speedup") > speedup)
                speedup = json_real_at(json_item(kernels, best = i), "speedup");
        if (best < 0)
            break;
        const char *name = json_text_at(json_item(kernels, best), "name");
        shown[best] = true;
        most = fmax(most, speedup);
        MARKUP(page, "bar", name, spell_coordinate(100 * speedup / most).text, spell_ratio(speedup).text, "",
               same(name, winner) ? "" : "plain");
    }
    MARKUP_PLAIN(page, "card-end");
}

void page_add_device(Text *page, Json *device) {
    if (!device)
        return;
    MARKUP(page, "fact", "Device",
           arena_format(page->arena, "%s (%s), %s %s", json_text_at(device, "name"),
                        json_text_at(device, "architecture"), spell_count(json_real_at(device, "units")).text,
                        json_flag_at(device, "gpu") ? "units" : "threads"));
    MARKUP(page, "fact", "Driver", json_text_at(device, "driver"));
    MARKUP(page, "fact", "Compiler", json_text_at(device, "compiler"));
}

static void add_environment(Text *page, const Study *study) {
    const Result *result = &study->result;
    Json *winner = json_get(result->json, "winner"), *params = json_get(winner, "params");
    if (!result->json)
        return;
    MARKUP(page, "card", "Environment and method", "", "wide");
    MARKUP_PLAIN(page, "facts");
    page_add_device(page, study->device);
    MARKUP(page, "fact", "hone", study->version);
    MARKUP(page, "fact", "Answers",
           same(json_text_at(result->json, "reference"), "compute") ? "compute, in float64"
                                                                    : json_text_at(result->json, "reference"));
    MARKUP(page, "fact", "Clock", json_text_at(result->json, "clock"));
    if (result->light.seconds > 0)
        MARKUP(page, "fact", "Floor", report_light(page->arena, &result->light));
    if (result->paired)
        MARKUP(page, "fact", "Timing", report_pairs(page->arena, result->pairing));
    if (json_key(params, 0))
        MARKUP(page, "fact", "Parameters", report_members(page->arena, params, " "));
    MARKUP_PLAIN(page, "facts-end");
    MARKUP_PLAIN(page, "card-end");
}

void page_add_study(Text *page, const Study *study, MapView view) {
    const Result *result = &study->result;
    const char *winner = json_text_at(json_get(result->json, "winner"), "name");
    add_alerts(page, result);
    if (result->pairing)
        add_tiles(page, result);
    MARKUP_PLAIN(page, "cards");
    page_add_progress(page, study->history);
    if (result->pairing)
        page_add_roofline(page, result);
    add_archive(page, study->history, view);
    add_kernels(page, study->history, winner);
    page_add_parameters(page, study->history, winner);
    page_add_failures(page, study->history);
    page_add_lineage(page, study->history);
    add_environment(page, study);
    MARKUP_PLAIN(page, "div-end");
}

void page_of_run(Text *page, const Study *studies, int count, MapView view) {
    markup_open_page(page, studies->name);
    MARKUP_PLAIN(page, "no-proof");
    for (const Study *study = studies; study < studies + count; study++) {
        const char *device = json_text_at(study->device, "name");
        MARKUP(page, "title", study->name,
               arena_format(page->arena, "%s%s%s", study->sizes, *study->sizes && *device ? " on " : "", device));
        page_add_study(page, study, view);
    }
    markup_close_page(page);
}
