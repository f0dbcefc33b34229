// Where the windows and the weights of a convolution or a pooling lie, for every device.

//@ sizes
// Each of GROUPS makes COLUMNS channels of the result from CHANNELS of the source.
#define GROUPS $groups
#define CHANNELS $channels
#define COLUMNS $columns
// The result has LINES of WIDTH pixels. Each reads LINE_TAPS lines of the source. In each of those, tap t of pixel x is
// at (START + x * STRIDE + t * DILATION) / SPACING, if that is whole and not past either end.
#define LINES $lines
#define WIDTH $width
#define SOURCE_LINES $source_lines
#define SOURCE_WIDTH $source_width
#define LINE_TAPS $line_taps
#define TAPS $taps
#define ALL_TAPS (LINE_TAPS * TAPS)
#define START ($start)
#define STRIDE $stride
#define DILATION $dilation
#define SPACING $spacing

// The number of the source's line that a line of the result reads with one of its taps; or -1 for padding.
INLINE i64 source_line($size_parameters, i64 line, int tap) {
    i64 number = 0, weight = 1;
    $axes;
    return number;
}

//@ axis
{
    const i64 at = $start + line % $outputs * $stride + (i64)(tap % $taps) * $dilation;
    if ($padded && (at < 0 || at % $spacing || at / $spacing >= $length))
        return -1;
    number += at / $spacing * weight;
}
//@ next_axis
weight *= $length, line /= $outputs, tap /= $taps;
//@ weights
typedef $element Weight;

// `column` counts through all groups.
INLINE GLOBAL const Weight *weight_at(GLOBAL const Weight *from, i64 column, i64 channel, i64 tap) {
    return from + ($position);
}
