// The archive as heat maps: one of compute against memory for each level of parallelism and of SIMD.
#include "archive/archive.h"
#include "report/markup.h"
#include "report/page.h"

#include <math.h>

enum { MEMORY, COMPUTE, PARALLELISM, SIMD };
enum { CELL = 25, PANEL = LEVEL_COUNT * CELL, GAP = 9, LEFT = 34, TOP = 36, BOTTOM = 22 };

typedef struct {
    double shown[CELLS]; // the best speedup in each, at the view's time
    Text steps[CELLS];   // with no data for a cell that stayed empty
    double best;         // of the whole run
} Map;

static double shade_of(const Map *map, double speedup) {
    return speedup > 0 ? 0.2 + 0.75 * speedup / map->best : 0;
}

static const char *label_of(Arena *arena, double speedup) {
    return speedup > 0 ? arena_format(arena, "%.*f", speedup < 9.95, fmin(speedup, 9999)) : "";
}

static Map *read_map(Arena *arena, Json *history, MapView view) {
    Json *candidates = json_get(history, "candidates");
    Map *map = ARENA_NEW(arena, Map, 1);
    double bests[CELLS] = {0};
    for (int i = 0; i < json_count(candidates); i++)
        map->best = fmax(map->best, json_real_at(json_item(candidates, i), "speedup"));
    for (int i = 0, cell; i < json_count(candidates); i++) {
        const double speedup = json_real_at(json_item(candidates, i), "speedup");
        if (!cell_read(json_text_at(json_item(candidates, i), "cell"), &cell))
            continue;
        cell -= view.flat ? cell_level(cell, SIMD) : 0;
        if (!(speedup > bests[cell]))
            continue;
        bests[cell] = speedup;
        map->shown[cell] = !view.at || i < view.at ? speedup : map->shown[cell];
        if (!map->steps[cell].data)
            map->steps[cell] = text_start(arena);
        text_separate(&map->steps[cell], " ");
        text_format(&map->steps[cell], "%d:%.2f:%s", i + 1, shade_of(map, speedup), label_of(arena, speedup));
    }
    return map;
}

static void add_label(Text *text, double x, double y, bool upright, const char *label) {
    MARKUP(text, "map-label", spell_coordinate(x).text, spell_coordinate(y).text, upright ? "0" : "-90", label);
}

static void add_panel(Text *text, int parallelism, int simd, bool flat) {
    const double x = LEFT + parallelism * (PANEL + GAP), y = TOP + simd * (PANEL + GAP);
    MARKUP(text, "map-panel", spell_coordinate(x).text, spell_coordinate(y).text, spell_count(PANEL).text);
    if (!simd)
        add_label(text, x + PANEL / 2.0, 12, true, arena_format(text->arena, "parallelism %d", parallelism));
    if (!parallelism)
        add_label(text, 11, y + PANEL / 2.0, false, flat ? "any simd" : arena_format(text->arena, "simd %d", simd));
    for (int level = 0; level < LEVEL_COUNT; level++) {
        if (!simd)
            add_label(text, x + (level + 0.5) * CELL, TOP - 5, true, spell_count(level).text);
        if (!parallelism)
            add_label(text, LEFT - 8, y + (level + 0.5) * CELL + 4, true, spell_count(level).text);
    }
}

static void add_cell(Text *text, const Map *map, int cell, bool flat) {
    Text title = text_start(text->arena);
    for (Dimension dimension = 0; (int)dimension < DIMENSION_COUNT - flat; dimension++)
        text_format(&title, "%s%s %d: %s", dimension ? "\n" : "", dimension_name(dimension),
                    cell_level(cell, dimension), level_name(dimension, cell_level(cell, dimension)));
    MARKUP(text, "map-cell",
           spell_count(LEFT + cell_level(cell, PARALLELISM) * (PANEL + GAP) + cell_level(cell, COMPUTE) * CELL).text,
           spell_count(TOP + cell_level(cell, SIMD) * (PANEL + GAP) + cell_level(cell, MEMORY) * CELL).text,
           map->steps[cell].data, title.data, arena_format(text->arena, "%.2f", shade_of(map, map->shown[cell])),
           label_of(text->arena, map->shown[cell]), spell_count(CELL - 2).text, spell_coordinate(CELL / 2.0).text);
}

void heat_map_write_svg(Text *text, Json *history, MapView view, bool alone) {
    const Map *map = read_map(text->arena, history, view);
    const int rows = view.flat ? 1 : LEVEL_COUNT;
    const double width = LEFT + LEVEL_COUNT * (PANEL + GAP), height = TOP + rows * (PANEL + GAP) - GAP + BOTTOM;
    MARKUP(text, "map", spell_count(width).text, spell_count(height).text, spell_count(CELL).text,
           spell_count(CELL - 2).text);
    if (alone)
        MARKUP_PLAIN(text, "map-paper");
    for (int panel = 0; panel < rows * LEVEL_COUNT; panel++)
        add_panel(text, panel % LEVEL_COUNT, panel / LEVEL_COUNT, view.flat);
    add_label(text, (LEFT + width) / 2, height - 5, true, "In each map, compute goes across and memory down.");
    for (int cell = 0; cell < CELLS; cell++)
        if (map->steps[cell].data)
            add_cell(text, map, cell, view.flat);
    MARKUP_PLAIN(text, "svg-end");
}

void heat_map_write_text(Text *text, Json *history, MapView view) {
    const Map *map = read_map(text->arena, history, view);
    text_add(
        text,
        "Each cell has its best speedup in screening. In each map, compute goes across and memory down.\n\n        ");
    for (int parallelism = 0; parallelism < LEVEL_COUNT; parallelism++)
        text_format(text, "%*s %d", parallelism ? 21 : 18, "parallelism", parallelism);
    for (int simd = 0; simd < (view.flat ? 1 : LEVEL_COUNT); simd++) {
        text_add(text, "\n");
        for (int memory = 0; memory < LEVEL_COUNT; memory++) {
            text_format(text, "%-8s",
                        memory      ? ""
                        : view.flat ? "any simd"
                                    : arena_format(text->arena, "simd %d", simd));
            for (int column = 0; column < LEVEL_COUNT * LEVEL_COUNT; column++) {
                const double speedup =
                    map->shown[cell_of((int[]){memory, column % LEVEL_COUNT, column / LEVEL_COUNT, simd})];
                text_format(text, "%s%5s", column && column % LEVEL_COUNT == 0 ? "  |" : "",
                            speedup > 0 ? label_of(text->arena, speedup) : ".");
            }
            text_add(text, "\n");
        }
    }
}
