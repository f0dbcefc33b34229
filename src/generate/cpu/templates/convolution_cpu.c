// A convolution on the CPU, as a product of its windows, which are never laid out. It builds on window_cpu.c.

//@ header
// clang-format off
/* hone
entry: convolution
args: $arguments, _scratch
scratch:
  _scratch: $real[THREADS * ($scratch)]
$preparation;
$defines;
alignment: 1
flags: [-fwrapv, -fno-math-errno, -ffp-contract=fast]
params:
  THREADS: [$threads]
  TILE_ROWS: [$tile_rows]
  TILE_VECTORS: [$tile_vectors]
  BLOCK: [$blocks]
  BAND: [$bands]
  STAGE: [$stage]
  UNROLL: [$unroll]
  INLINE_FINISH: [$inline_finish]
  PREFETCH: [$prefetch]
constraints:
  - (TILE_ROWS + 1) * TILE_VECTORS < $registers
baseline: {$guess}
*/
// clang-format on
// $title: a convolution.
//
// A tile of TILE_ROWS pixels by TILE_VECTORS vectors of channels is summed in registers, tap by tap. Taps in the
// padding are left out. Each of THREADS threads takes BAND runs of pixels at a time. They meet the weights in blocks of
// BLOCK channels, which stay in its second-level cache while the next are requested.
// STAGE: the lines that a band reads are first copied. UNROLL: the channels in a turn of the innermost loop.
// INLINE_FINISH: the work after the sums takes them from the registers.
// PREFETCH: 1 requests the next band's source, and 2 also what the work after its sums reads and writes.

#define LANES $lanes
#define TILE_COLUMNS (TILE_VECTORS * LANES)
#define PREPARED $prepared
$not_banded;

//@ layout
// Of the last tile in a line, which differs between the phases of a transposed convolution.
#define FEWER_ROWS (WIDTH / SPACING % TILE_ROWS)
#define MORE_ROWS (PARTS_OF(WIDTH, SPACING) % TILE_ROWS)
#define PANELS PARTS_OF(COLUMNS, TILE_COLUMNS)
#define LAST_COLUMNS ((COLUMNS - 1) % TILE_COLUMNS + 1)
#define BLOCKS PARTS_OF(DEPTH, BLOCK)
#define STEP_ELEMENTS (ALL_TAPS * TILE_COLUMNS)
// A line is cut into segments. A tile's pixels are SPACING apart, so that they all have the same taps.
#define SEGMENT (PARTS_OF($segment, TILE_ROWS * SPACING) * TILE_ROWS * SPACING)
#define SEGMENTS PARTS_OF(WIDTH, SEGMENT)
#define ITEMS (GROUPS * SEGMENTS * LINES)
#define PLANAR_RESULT $planar_result
#define PLANAR_SOURCE $planar_source
// The copy of a segment's line, and how many of those a thread holds.
#define STAGED_WIDTH (((LESSER(SEGMENT, $most_width) - 1) * STRIDE + (TAPS - 1) * DILATION) / SPACING + 1)
#define STAGED_ELEMENTS $staged_elements
#define SLOTS ($slots)
// From a pixel of the source to the next, and from a channel to the next.
#define PIXEL_STEP (STAGE ? $staged_pixel_step : $pixel_step)
#define CHANNEL_STEP $channel_step
// Whether a tile may leave out its first or last pixel, for a tap where that reads padding. Copies have zeros there.
#define SKIPS_FIRST ($pads_first && (!STAGE || $is_narrow))
#define SKIPS_LAST ($pads_last && (!STAGE || $is_narrow))
#define KEEPS_SUMS (BLOCKS > 1 || PLANAR_RESULT)
// A thread's scratch holds the copies, the sums, and a block of weights; or all of them, so that it packs them once.
#define KEEPS_WEIGHTS $keeps_weights
#define SUMS_START (STAGE * SLOTS * STAGED_ELEMENTS)
#define BLOCK_START (SUMS_START + (KEEPS_SUMS ? BAND : 1) * $most_segment * TILE_COLUMNS)
#define SCRATCH_ELEMENTS (BLOCK_START + (PREPARED ? 0 : KEEPS_WEIGHTS ? PANELS * DEPTH : BLOCK) * STEP_ELEMENTS)
#define NO_LINE INT64_MIN

// Pixels of one line of the result.
typedef struct {
    i64 group, line, x, width;
} Item;

// Of the result: some of its lines; or if it has only one, some of the pixels.
typedef struct {
    i64 first, count;
} Range;

#define WHOLE ((Range){0, LINES})

// Lines that share their source follow one another.
INLINE Item item_of($size_parameters, Range range, i64 number) {
#if BANDED
    // The last tile of a band is moved back, so that it is whole.
    if (LINES == 1 && range.count > 1) {
        const i64 end = number < PARTS_OF(range.count, SEGMENT) ? range.first + range.count : WIDTH;
        return (Item){0, 0, LESSER(range.first + number * SEGMENT, end - SEGMENT), SEGMENT};
    }
#else
    range = WHOLE;
#endif
    const i64 own = GROUPS > 1 ? number % (SEGMENTS * LINES) : number;
    const int by_segments = LINE_TAPS > 1 && SEGMENTS > 1;
    const i64 x = (by_segments ? own / range.count : own % SEGMENTS) * SEGMENT;
    return (Item){GROUPS > 1 ? number / (SEGMENTS * LINES) : 0,
                  range.first + (by_segments ? own % range.count : own / SEGMENTS), x, LESSER(WIDTH - x, SEGMENT)};
}

// The first pixel of the source that the result reads from `x` on.
INLINE i64 first_pixel(i64 x) {
    const i64 at = START + x * STRIDE;
    return at > 0 ? PARTS_OF(at, SPACING) : at / SPACING;
}

//@ stage_pixels
// Copies STAGED_WIDTH pixels of a line from `first` on, with zeros for those past its ends.
static __attribute__((noinline)) void stage($size_parameters, const Tensors *tensors, Operand *restrict to, i64 line,
                                            i64 first, i64 channel) {
    const Tensors t = *tensors;
    for (i64 x = first; x < first + STAGED_WIDTH; x++, to += PIXEL_STEP) {
        if (x < 0 || x >= SOURCE_WIDTH) {
            for (i64 k = 0; k < DEPTH; k += LANES)
                STORE_REALS((Real *)to + k, (Vector){0}, LANES, 0);
            continue;
        }
        for (i64 c = 0; c + LANES <= CHANNELS; c += LANES)
            $store(($staged *)to + c, read_source($sizes, &t, line, x, channel + c, LANES), LANES, 0);
        if (CHANNELS % LANES) {
            const Vector last = read_source($sizes, &t, line, x, channel + CHANNELS / LANES * LANES, CHANNELS % LANES);
            $store(($staged *)to + CHANNELS / LANES * LANES, SELECT(iota_vi32() < CHANNELS % LANES, last, (Vector){0}),
                   LANES, 0);
        }
    }
}

//@ stage_planes
INLINE Vector read_step($size_parameters, const Tensors *t, i64 line, i64 x, i64 channel, i64 k, int count) {
    Vector value = read_source($sizes, t, line, x, channel + k * PER_LANE, count);
#if PER_LANE > 1
    const Vector second =
        2 * k + 1 < CHANNELS ? read_source($sizes, t, line, x, channel + 2 * k + 1, count) : (Vector){0};
    value = (Vector)(encode_vbf16(value) >> 16 | (encode_vbf16(second) & 0xffff0000));
#endif
    return INSIDE(SELECT, value, (Vector){0});
}

// Copies STAGED_WIDTH pixels of a line from `first` on, channel by channel, with zeros for those past its ends.
static __attribute__((noinline)) void stage($size_parameters, const Tensors *tensors, Operand *restrict copy, i64 line,
                                            i64 first, i64 channel) {
    const Tensors t = *tensors;
    const i64 end = first + STAGED_WIDTH, inside = LESSER(end, SOURCE_WIDTH);
    Real *to = (Real *)copy;
    for (i64 k = 0; k < DEPTH; k++, to += CHANNEL_STEP) {
        i64 x = first;
        for (; x < LESSER(end, 0); x += LANES)
            STORE_REALS(to + (x - first), (Vector){0}, LANES, 0);
        for (x = first < 0 ? 0 : first; x + LANES <= inside; x += LANES)
            STORE_REALS(to + (x - first), read_step($sizes, &t, line, x, channel, k, LANES), LANES, 0);
        if (x < inside) {
            STORE_REALS(to + (x - first), read_step($sizes, &t, line, x, channel, k, (int)(inside - x)), LANES, 0);
            x += LANES;
        }
        for (; x < end; x += LANES)
            STORE_REALS(to + (x - first), (Vector){0}, LANES, 0);
    }
}

//@ tiles
// Memory that is requested bit by bit while other work goes on: the next weights, and then what PREFETCH says.
#define STREAMS (PREFETCH > 1 ? 2 + $result_streams : 1 + PREFETCH)
typedef struct {
    uintptr_t at[STREAMS], pace[STREAMS];
} Ahead;

typedef struct {
    const Operand *left, *right;
    const i64 *lines; // where pixel 0 of each line that it reads would lie, from `left`
    i64 line, x, channel, depth;
    Real *sums;
    int is_first, is_last; // of the blocks
    const Shared *shared;
    Ahead ahead;
} Tile;

INLINE void add_step(Sums sum[][TILE_VECTORS], int first, int end, int vectors, const Operand *left,
                     const Operand *right) {
    Operands terms[TILE_VECTORS];
    UNROLLED
    for (int v = 0; v < vectors; v++)
        terms[v] = LOAD_OPERANDS(right + v * LANES, LANES);
    UNROLLED
    for (int r = first; r < end; r++) {
        const Operands factor = SPLAT_OPERAND(left[r * STRIDE * PIXEL_STEP]);
        UNROLLED
        for (int v = 0; v < vectors; v++)
            sum[r][v] = multiply_add(sum[r][v], factor, terms[v]);
    }
}

#define TURN LESSER(DEPTH < 4 ? DEPTH : UNROLL, BLOCK)
// The cache lines of a stream that a turn requests, so that a band's tiles get them all.
#define WEIGHT_REQUESTS \
    (PREPARED && $streams_weights ? PARTS_OF(TURN * TILE_COLUMNS * 5 * TILE_ROWS, 64 * $band_pixels) : 0)
#define RESULT_REQUESTS LESSER(PARTS_OF(TURN *TILE_COLUMNS *TILE_ROWS, 16 * DEPTH * ALL_TAPS), 4)
#define REQUESTS(stream) ((stream) == 0 ? WEIGHT_REQUESTS : (stream) == 1 ? 1 : RESULT_REQUESTS)

// One tap, for the tile's rows from `first` to before `end`.
INLINE void add_tap(Sums sum[][TILE_VECTORS], int first, int end, int vectors, const Operand *left,
                    const Operand *right, i64 depth, Ahead *ahead) {
#pragma GCC unroll 1
    for (i64 turns = depth / TURN; turns > 0; turns--, left += TURN * CHANNEL_STEP, right += TURN * TILE_COLUMNS) {
        UNROLLED
        for (int stream = 0; stream < STREAMS; stream++) {
            const int requests = REQUESTS(stream);
            UNROLLED
            for (int i = 0; i < requests; i++)
                __builtin_prefetch((const void *)(ahead->at[stream] + 64 * i), 0, 2);
            ahead->at[stream] += requests ? ahead->pace[stream] : 0;
        }
        UNROLLED
        for (int i = 0; i < TURN; i++)
            add_step(sum, first, end, vectors, left + i * CHANNEL_STEP, right + i * TILE_COLUMNS);
    }
    if (DEPTH % TURN || (BLOCKS > 1 && BLOCK % TURN)) {
#pragma GCC unroll 1
        for (int i = 0; i < depth % TURN; i++)
            add_step(sum, first, end, vectors, left + i * CHANNEL_STEP, right + i * TILE_COLUMNS);
    }
}

INLINE void add_taps($size_parameters, Sums sum[][TILE_VECTORS], Tile *tile, int rows, int vectors) {
    const i64 depth = DEPTH % BLOCK == 0 ? BLOCK : BLOCKS == 1 ? DEPTH : tile->depth;
    Ahead ahead = tile->ahead;
#pragma GCC unroll 1
    for (int i = 0; i < LINE_TAPS; i++) {
        if (tile->lines[i] == NO_LINE)
            continue;
#pragma GCC unroll 1
        for (int tap = 0; tap < TAPS; tap++) {
            const i64 at = START + tile->x * STRIDE + (i64)tap * DILATION, first = at / SPACING;
            if (at % SPACING)
                continue;
            const Operand *left = tile->left + (tile->lines[i] + first * PIXEL_STEP);
            const Operand *right = tile->right + (i * TAPS + tap) * depth * TILE_COLUMNS;
            // Otherwise GCC would keep what neighbouring taps both read, and run out of registers.
            __asm__("" : "+r"(left));
            if (SKIPS_FIRST && first < 0)
                add_tap(sum, 1, rows, vectors, left, right, depth, &ahead);
            else if (SKIPS_LAST && first + (rows - 1) * STRIDE >= SOURCE_WIDTH)
                add_tap(sum, 0, rows - 1, vectors, left, right, depth, &ahead);
            else
                add_tap(sum, 0, rows, vectors, left, right, depth, &ahead);
        }
    }
    tile->ahead = ahead;
}

#define SUM_AT(tile, r, v) ((Vector *)((tile)->sums + (r) * (KEEPS_SUMS ? SPACING : 1) * TILE_COLUMNS) + (v))

INLINE void multiply($size_parameters, const Tensors *tensors, Tile *tile, int rows, int columns) {
    const int vectors = PARTS_OF(columns, LANES), is_last = BLOCKS == 1 || tile->is_last;
    Sums sum[TILE_ROWS][TILE_VECTORS];
    UNROLLED
    for (int i = 0; i < rows * vectors; i++)
        sum[i / vectors][i % vectors] = (Sums){0};
    add_taps($sizes, sum, tile, rows, vectors);
    if (BLOCKS > 1 && !tile->is_first) {
        UNROLLED
        for (int i = 0; i < rows * vectors; i++)
            sum[i / vectors][i % vectors] += *SUM_AT(tile, i / vectors, i % vectors);
    }
    if (INLINE_FINISH && is_last) {
        const Tensors t = *tensors;
        const i64 line = tile->line, x = tile->x, channel = tile->channel;
        const Shared *shared = tile->shared;
        UNROLLED
        for (int i = 0; i < rows * vectors; i++)
            finish($sizes, &t, line, x + i / vectors * SPACING, channel + i % vectors * LANES,
                   LESSER(columns - i % vectors * LANES, LANES), shared + i % vectors, sum[i / vectors][i % vectors]);
        return;
    }
    UNROLLED
    for (int i = 0; i < rows * vectors; i++)
        *SUM_AT(tile, i / vectors, i % vectors) = sum[i / vectors][i % vectors];
    $deliver_tile;
}

INLINE i64 multiply_rows($size_parameters, const Tensors *t, Tile *tile, int rows, int is_edge) {
    if (LAST_COLUMNS < TILE_COLUMNS && (PANELS == 1 || is_edge))
        multiply($sizes, t, tile, rows, LAST_COLUMNS);
    else
        multiply($sizes, t, tile, rows, TILE_COLUMNS);
    return rows;
}

// Takes as many of the rows as one tile can, and says how many. Not inlined, so that nothing else wants a register.
static __attribute__((noinline)) i64 multiply_tile($size_parameters, const Tensors *t, Tile *tile, i64 rows,
                                                   int is_edge) {
    $last_tiles;
    return multiply_rows($sizes, t, tile, TILE_ROWS, is_edge);
}

//@ deliver_tile
if (is_last)
    deliver($sizes, tensors, tile->shared, tile->sums, (KEEPS_SUMS ? SPACING : 1) * TILE_COLUMNS, tile->line, tile->x,
            SPACING, rows, tile->channel, columns);
//@ deliver_item
if (tile.is_last)
    deliver_planes($sizes, t, sums, TILE_COLUMNS, item->line, item->x, item->width, tile.channel, columns);
//@ fixed_tiles
if (FEWER_ROWS && (rows == FEWER_ROWS || (WIDTH % SPACING == 0 && WIDTH / SPACING < TILE_ROWS)))
    return multiply_rows($sizes, t, tile, FEWER_ROWS, is_edge);
if (MORE_ROWS && MORE_ROWS != FEWER_ROWS && rows == MORE_ROWS)
    return multiply_rows($sizes, t, tile, MORE_ROWS, is_edge);
//@ any_tiles
if (TILE_ROWS > 7 && rows < TILE_ROWS && rows >= 7)
    return multiply_rows($sizes, t, tile, 7, is_edge);
if (TILE_ROWS > 4 && rows < TILE_ROWS && rows >= 4)
    return multiply_rows($sizes, t, tile, 4, is_edge);
if (TILE_ROWS > 2 && rows < TILE_ROWS && rows >= 2)
    return multiply_rows($sizes, t, tile, 2, is_edge);
if (TILE_ROWS > 1 && rows < TILE_ROWS)
    return multiply_rows($sizes, t, tile, 1, is_edge);
//@ prepare
// Lays the constant weights out in the order that they are read: by group, panel and block.
void prepare_weights(const Weight *restrict from, Operand *restrict to) {
    EACH(panel, GROUPS * PANELS) {
        const i64 first = panel % PANELS * TILE_COLUMNS;
        memset(to + panel * DEPTH * STEP_ELEMENTS, 0, sizeof(Operand) * DEPTH * STEP_ELEMENTS);
        for (i64 k = 0; k < DEPTH; k += BLOCK)
            pack_weights(from, to + (panel * DEPTH + k) * STEP_ELEMENTS, panel / PANELS * COLUMNS + first,
                         LESSER(COLUMNS - first, TILE_COLUMNS), k * PER_LANE,
                         LESSER(CHANNELS - k * PER_LANE, BLOCK * PER_LANE));
    }
}

//@ schedule
// Items of one group, and the lines that they read.
typedef struct {
    Item items[BAND];
    i64 lines[BAND][LINE_TAPS];
    i64 count, pixels;
} Band;

// The copies. Each is known by its item's group and segment and by its line, and has the last band that needed it.
typedef struct {
    i64 keys[SLOTS], bands[SLOTS];
    i64 band, taken, next;
} Copies;

INLINE i64 staged_line($size_parameters, const Tensors *t, Copies *copies, Operand *scratch, const Item *item,
                       i64 line) {
    const i64 key = (item->group * SEGMENTS + item->x / SEGMENT) * SOURCE_LINES + line, first = first_pixel(item->x);
    i64 slot = LINE_TAPS > 1 ? 0 : SLOTS;
    while (slot < SLOTS && copies->keys[slot] != key)
        slot++;
    if (slot == SLOTS) {
        do
            slot = copies->next = copies->next + 1 < SLOTS ? copies->next + 1 : 0;
        while (copies->bands[slot] == copies->band);
        copies->keys[slot] = key;
        stage($sizes, t, scratch + slot * STAGED_ELEMENTS, line, first, item->group * CHANNELS);
    }
    copies->taken += copies->bands[slot] != copies->band;
    copies->bands[slot] = copies->band;
    return slot * STAGED_ELEMENTS - first * PIXEL_STEP;
}

// Takes up to `most` items from number `top` on: fewer where a group ends, or where the copies have no more room.
static void start_band($size_parameters, const Tensors *t, Band *band, Copies *copies, Operand *scratch, Range range,
                       i64 top, i64 most) {
    copies->band++;
    copies->taken = band->pixels = 0;
    for (band->count = 0; band->count < most && (!STAGE || copies->taken + LINE_TAPS <= SLOTS); band->count++) {
        const Item item = band->items[band->count] = item_of($sizes, range, top + band->count);
        if (GROUPS > 1 && item.group != band->items->group)
            return;
        band->pixels += item.width;
#pragma GCC unroll 1
        for (int tap = 0; tap < LINE_TAPS; tap++) {
            const i64 line = source_line($sizes, item.line, tap);
            band->lines[band->count][tap] = line < 0 ? NO_LINE
                                            : STAGE  ? staged_line($sizes, t, copies, scratch, &item, line)
                                                     : $in_place;
        }
    }
}

// Requests the memory up to `end` during the turns that a band has in so many steps. Some taps may be left out.
INLINE void request(Ahead *ahead, int stream, const void *from, const void *end, const Band *band, i64 steps) {
    const i64 turns =
        PARTS_OF(band->pixels, TILE_ROWS) * (steps / TURN) * ALL_TAPS / $sparsity * (ALL_TAPS > 1 ? 4 : 5) / 5;
    const i64 bytes = (const char *)end - (const char *)from;
    ahead->at[stream] = (uintptr_t)from;
    ahead->pace[stream] = bytes > 0 ? LESSER(PARTS_OF(bytes, turns > 0 ? turns : 1), 64 * REQUESTS(stream)) : 0;
}

// One block of a panel by one item.
INLINE void run_item($size_parameters, const Tensors *t, Tile *shared, const Item *item, Real *sums, i64 columns) {
    Tile tile = *shared;
    tile.line = item->line;
    for (i64 phase = 0; phase < LESSER(SPACING, item->width); phase++)
        for (i64 at = phase, rows = PARTS_OF(item->width - phase, SPACING); rows > 0;) {
            tile.x = item->x + at;
            tile.sums = sums + (KEEPS_SUMS ? at * TILE_COLUMNS : 0);
            const i64 taken = multiply_tile($sizes, t, &tile, rows, columns < TILE_COLUMNS);
            rows -= taken, at += taken * SPACING;
        }
    $deliver_item;
    shared->ahead = tile.ahead;
}

static void run_band($size_parameters, const Tensors *t, const Band *band, const Share *share, Ahead ahead,
                     const Operand *weights, Operand *scratch, int is_first) {
    const i64 group = band->items->group;
    Shared shared[TILE_VECTORS];
    Tile tile = {.left = STAGE ? scratch : $source, .shared = shared, .ahead = ahead};
    for (i64 panel = share->first; panel < share->end; panel++) {
        const i64 columns = panel < PANELS - 1 ? TILE_COLUMNS : LAST_COLUMNS;
        tile.channel = group * COLUMNS + panel * TILE_COLUMNS;
        for (i64 c = 0; !PLANAR_RESULT && c < columns; c += LANES)
            shared[c / LANES] =
                find_shared($sizes, t, 0, 0, tile.channel + c, COLUMNS % LANES ? LESSER(columns - c, LANES) : LANES);
        for (i64 k = 0; k < DEPTH; k += BLOCK) {
            tile.depth = LESSER(DEPTH - k, BLOCK), tile.is_first = k == 0, tile.is_last = k + BLOCK >= DEPTH;
            if (PREPARED) {
                tile.right = weights + ((group * PANELS + panel) * DEPTH + k) * STEP_ELEMENTS;
                const int wraps = GROUPS == 1 && tile.is_last && panel + 1 == share->end;
                const Operand *next =
                    wraps ? weights + share->first * DEPTH * STEP_ELEMENTS : tile.right + tile.depth * STEP_ELEMENTS;
                request(&tile.ahead, 0, next, next + LESSER(DEPTH, BLOCK) * STEP_ELEMENTS, band, tile.depth);
            } else {
                Operand *packed = scratch + BLOCK_START + (KEEPS_WEIGHTS ? (panel * DEPTH + k) * STEP_ELEMENTS : 0);
                tile.right = packed;
                if (is_first || !KEEPS_WEIGHTS)
                    pack_weights((const Weight *)weights, packed, tile.channel, columns, k * PER_LANE,
                                 LESSER(CHANNELS - k * PER_LANE, BLOCK * PER_LANE));
            }
            Tile block = tile;
            block.left += k * CHANNEL_STEP;
            for (i64 i = 0; i < band->count; i++) {
                block.lines = band->lines[i];
                run_item($sizes, t, &block, band->items + i,
                         (Real *)scratch + SUMS_START + (KEEPS_SUMS ? i * $most_segment * TILE_COLUMNS : 0), columns);
            }
            tile.ahead = block.ahead;
        }
    }
}

// For the `count` items from number `top` on. Of the source, it is the lines that they are the first to read.
INLINE Ahead request_items($size_parameters, const Tensors *t, const Band *band, const Share *share, Range range,
                           i64 top, i64 count) {
    Ahead ahead;
    for (int stream = 0; stream < STREAMS; stream++)
        ahead.at[stream] = (uintptr_t)t, ahead.pace[stream] = 0;
#if PREFETCH
    if (count <= 0)
        return ahead;
    const Item first = item_of($sizes, range, top), last = item_of($sizes, range, top + count - 1);
    const i64 steps = (share->end - share->first) * DEPTH, end = last.x + last.width;
    $request_source;
    for (int i = 0; i + 2 < STREAMS && share->end - share->first == PANELS; i++)
        request(&ahead, 2 + i, result_at($sizes, t, first.line, first.x, 0, i),
                result_at($sizes, t, last.line, end, 0, i), band, steps);
#endif
    return ahead;
}

// The items after its own, up to `end`, are only requested.
static void run_share($size_parameters, const Tensors *t, Range range, Share share, i64 end, const Operand *weights,
                      Operand *scratch) {
    const i64 items = share.bottom - share.top, even = items ? PARTS_OF(items, PARTS_OF(items, BAND)) : 0;
    Band band;
    Copies copies;
    copies.band = 0, copies.next = -1;
    for (i64 slot = 0; STAGE && slot < SLOTS; slot++)
        copies.keys[slot] = copies.bands[slot] = -1;
    for (i64 top = share.top; top < share.bottom && share.first < share.end; top += band.count) {
        start_band($sizes, t, &band, &copies, scratch, range, top, LESSER(even, share.bottom - top));
        const i64 next = top + band.count;
        run_band($sizes, t, &band, &share,
                 request_items($sizes, t, &band, &share, range, next, LESSER(even, end - next)), weights, scratch,
                 top == share.top);
    }
}

void convolution($parameters, const Operand *restrict weights, Operand *restrict scratch) {
    const Tensors tensors = TENSORS;
    TEAM_FOR(THREADS)
    for (i64 part = 0; part < THREADS; part++) {
        const Share share = share_of(part, ITEMS, LESSER(SEGMENT, WIDTH), GROUPS > 1 ? 0 : 16, PANELS, TILE_COLUMNS,
                                     PARTS_OF(16, ALL_TAPS));
        run_share($sizes, &tensors, WHOLE, share, share.bottom, weights, scratch + part * SCRATCH_ELEMENTS);
    }
}

#if BANDED
// On this thread alone, the pixels from `first` to `end`, which are whole lines of an image.
void convolution_band($parameters, const Operand *restrict weights, Operand *restrict scratch, i64 first, i64 end) {
    const Tensors tensors = TENSORS;
    const Range range = LINES == 1 ? (Range){first, end - first} : (Range){first / WIDTH, (end - first) / WIDTH};
    const i64 items = LINES == 1 ? PARTS_OF(range.count, SEGMENT) : range.count * SEGMENTS;
    run_share($sizes, &tensors, range, (Share){0, items, 0, PANELS},
              LINES == 1      ? (WIDTH - first) / SEGMENT
              : SEGMENTS == 1 ? LINES - range.first
                              : items,
              weights, scratch);
}
#endif

//@ request_source
const i64 from = source_line($sizes, first.line, LINE_TAPS - $new_lines),
          to = source_line($sizes, last.line, LINE_TAPS - 1);
if (from >= 0 && to >= 0)
    request(&ahead, 1, source_at($sizes, t, from, first.x *STRIDE / SPACING, 0),
            source_at($sizes, t, to, end *STRIDE / SPACING, 0), band, steps);
