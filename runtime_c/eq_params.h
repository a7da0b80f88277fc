/* The tensor layouts, the kernels and their parameters. Python reads its constants and structs from
 * this file, and docs/image.md explains the order of weights. */
#ifndef EQ_PARAMS_H
#define EQ_PARAMS_H

#include <stdint.h>

/* Limits that keep every index and coordinate inside 31 bits. */
enum {
    EQ_MAX_DIM = 0x100000,
    EQ_MAX_ELEMENTS = 0x4000000,
    EQ_MAX_STRIDE = 1024,
    EQ_MAX_INPUTS = 4,        /* the inputs of a step in version 1, or of a kernel with views */
    EQ_MAX_OPERANDS = 0xFFFF, /* the inputs of any other step */
    EQ_MAX_LEVELS = 255
};

/* Every tensor is [y][x][channel], with no gaps. */
enum {
    EQ_QWORD_CODES = 16,
    EQ_LAYOUT_PACKED = 0, /* 2-bit codes, from bit 0 of a qword up */
    EQ_LAYOUT_BYTES = 1,  /* uint8_t codes */
    EQ_LAYOUT_WORDS = 2,  /* int32_t values */
    EQ_LAYOUT_FLOATS = 3, /* float32 values */
    EQ_LAYOUT_BITS = 4,    /* version 2: 1-bit codes, from bit 0 of a qword up */
    EQ_LAYOUT_NIBBLES = 5, /* version 2: 4-bit codes, likewise */
    EQ_LAYOUT_HALVES = 6   /* version 2: uint16_t codes */
};

enum {
    EQ_KERNEL_INPUT = 0,
    EQ_KERNEL_OUTPUT = 1,
    EQ_KERNEL_CONV_TABLE = 2,
    EQ_KERNEL_CONV_DIRECT = 3,
    EQ_KERNEL_DENSE_SLICED = 4,
    EQ_KERNEL_DENSE_DIRECT = 5,
    EQ_KERNEL_POOL_PACKED = 6,
    EQ_KERNEL_POOL_DIRECT = 7,
    EQ_KERNEL_THRESHOLD = 8,
    EQ_KERNEL_AFFINE = 9,
    EQ_KERNEL_POOL_SUM = 10,
    EQ_KERNEL_GATHER = 11,
    EQ_KERNEL_CONV_FLOAT = 12,
    EQ_KERNEL_POOL_FLOAT = 13,
    EQ_KERNEL_MAP_FLOAT = 14,
    EQ_KERNEL_LOOKUP = 15,
    EQ_KERNEL_MEAN = 16,
    EQ_KERNEL_DEPTHWISE_PACKED = 17,
    EQ_KERNEL_DEPTHWISE_DIRECT = 18,
    EQ_KERNEL_CONV_LANES = 19,
    EQ_KERNEL_COPY = 20,
    EQ_KERNEL_LOOP = 21,
    EQ_KERNEL_CONV_CHAINED = 22,
    EQ_KERNEL_CONV_MONO = 23,
    EQ_KERNEL_ADD = 24,
    EQ_KERNEL_AVERAGE = 25,
    EQ_KERNEL_MOVE = 26,
    EQ_KERNEL_INPUT_ROWS = 27,
    EQ_KERNEL_CONSTANT = 28,
    EQ_KERNEL_PAIRWISE = 29,
    EQ_KERNEL_PAIRWISE_FLOAT = 30,
    EQ_KERNEL_RESAMPLE = 31,
    EQ_KERNEL_RESAMPLE_FLOAT = 32,
    EQ_KERNEL_CURVE_FLOAT = 33,
    EQ_KERNEL_LOOKUP_SHARED = 34,
    EQ_KERNEL_SOFTMAX_FLOAT = 35,
    EQ_KERNEL_DENSE_NARROW = 36,
    EQ_KERNEL_CONV_SUBSETS = 37,
    EQ_KERNEL_CONV_WIDE_LANES = 38,
    EQ_KERNEL_SPECTROGRAM = 39,
    EQ_KERNEL_CONV_SLICED = 40,
    EQ_KERNEL_COUNT,
    EQ_KERNELS_IN_VERSION_1 = 20 /* an image with any later kernel has version 2 */
};

/* What becomes of a sum before it is stored. One record for each channel follows the parameters. */
enum {
    EQ_FINISH_SUMS = 0,       /* nothing, and no records */
    EQ_FINISH_THRESHOLDS = 1, /* count those reached, of a record of `levels` ascending int32_t */
    EQ_FINISH_AFFINE = 2,     /* a record is an eq_affine, then an int32_t multiplier per input */
    /* Three thresholds and a PACKED output, where a sum less a threshold cannot overflow. For the
     * table kernel's 1-bit weights, each is two 16-bit lanes of 0x8000 + threshold. */
    EQ_FINISH_CODES = 3,
    EQ_MAX_FUSED_POOL = 16
};

enum {
    EQ_ROUND_HALF_EVEN = 0,
    EQ_ROUND_HALF_UP = 1,   /* ties away from zero */
    EQ_ROUND_HALF_DOWN = 2, /* ties toward zero */
    EQ_ROUND_FLOOR = 3,
    EQ_ROUND_CEIL = 4,
    EQ_ROUND_UP = 5,  /* away from zero */
    EQ_ROUND_DOWN = 6 /* toward zero */
};

typedef struct {
    uint32_t kind;
    uint32_t levels;
    uint32_t rounding;
    int32_t offset;
    uint32_t pool_height; /* the rows of PACKED codes whose maximum is one output; or 1 */
    uint32_t pool_width;
} eq_finish;

/* clamp(round((bias + sum of multiplier x input) / 2^shift), low, high) + eq_finish.offset */
typedef struct {
    uint32_t bias[2]; /* an int64_t, low word first */
    uint32_t shift;
    uint32_t guard; /* the sum is first rounded, half up, to a multiple of 2^guard */
    int32_t low;
    int32_t high;
} eq_affine;

typedef struct {
    uint32_t height;
    uint32_t width;
    uint32_t stride_y;
    uint32_t stride_x;
    uint32_t pad_top;
    uint32_t pad_left;
    uint32_t dilation_y; /* pooling has none */
    uint32_t dilation_x;
} eq_window;

typedef struct {
    uint32_t bytes;    /* an element's size: 1, 2, or 4 for a float */
    int32_t low;       /* the input integer that becomes code 0 */
    uint32_t max_code;
} eq_input_params;

/* The part of the caller's input that the input_rows kernel takes, counted in elements. */
typedef struct {
    eq_input_params input;
    uint32_t first;
    uint32_t advance; /* at each repeat of a loop */
} eq_input_rows_params;

typedef struct {
    uint32_t offset; /* in the caller's output */
} eq_output_params;

enum {
    EQ_MAX_STRIP = 64,       /* output pixels side by side in one lane of the table kernel */
    EQ_MAX_RUN_QWORDS = 4,   /* qwords of weights between two widenings of its byte lanes */
    EQ_MAX_RUN_FIELDS = 24,  /* the look-ups of those qwords */
    EQ_UNIT_ENTRIES = 128,   /* entries in the tables of 16 channels */
    EQ_TILE_PIXELS = 3,      /* pixels that the direct convolution multiplies together */
    EQ_MAX_PACKED_TAPS = 42, /* taps in a packed depthwise window */
    EQ_SLICED_CHUNK = 240,   /* inputs that each dense kernel takes at a time */
    EQ_DIRECT_CHUNK = 128
};

/* The integer kernels with weights: the parameters are followed by finish records.
 *
 * The table and sliced kernels take 2-bit weights as two sign planes: a weight is 2 x its upper bit
 * + its lower bit + its channel's lowest weight. Those, an int8_t each, follow the other
 * weights. */

/* After this struct's records come a uint32_t for each plane, which is that plane's input column
 * counted from the strip's first window, and then the eq_table_runs. kernels/conv_table.h explains
 * the words. */
typedef struct {
    eq_window window;       /* the window as the kernel walks the map */
    uint32_t is_transposed; /* 1 if the kernel's rows are the tensors' columns */
    uint32_t pad_code;
    uint32_t weight_bits; /* 1 or 2 */
    uint32_t strip;       /* a tile's width */
    uint32_t bands;       /* tiles down the map */
    uint32_t planes;      /* an even number */
    uint32_t live;        /* units whose tables are held together */
    uint32_t runs;
    eq_finish finish;
} eq_conv_table_params;

typedef struct {
    uint32_t units; /* the next so many replace the live ones first; 0 keeps them */
    uint16_t qwords;
    uint16_t idle_pairs; /* pairs of fields at its start that are all 0, and may be skipped */
    uint16_t fields[EQ_MAX_RUN_FIELDS]; /* the word of the live tables that a field of 0 selects */
} eq_table_run;

typedef struct {
    eq_window window;
    uint32_t pad_code;
    uint32_t groups;
    uint32_t tiles;       /* tiles of output pixels whose input is gathered together */
    uint32_t pairs;       /* pairs of output channels whose weights are widened together */
    uint32_t weight_bits; /* 1 for signs; or 2, 4, 8 or 16 for signed integers */
    eq_finish finish;
} eq_conv_direct_params;

enum {
    EQ_TILE_LINKS = 3, /* links that the chained convolution multiplies together */
    EQ_MAX_LINKS = 8,
    EQ_MAX_CHAINS = 256
};

/* kernels/conv_chained.h explains the words. */
typedef struct {
    eq_window window;
    uint32_t pad_code;
    uint32_t strip;       /* output pixels whose input is gathered together */
    uint32_t chains;      /* chains whose links are made together */
    uint32_t links;       /* the links of a chain, which has one more output channel */
    uint32_t spacing;     /* the bits between a link's two weights, up to 15 */
    uint32_t weight_bits; /* as for the direct convolution */
    eq_finish finish;
} eq_conv_chained_params;

enum {
    EQ_MAX_SUBSET_BITS = 3,
    EQ_MAX_SUBSET_RUN = 16 /* the most that `live` times the window's width may be */
};

/* After the records come a uint32_t for each plane, as for the table kernel, and one for each
 * kernel column, which is the number of its first plane. kernels/conv_subsets.h explains the
 * words. */
typedef struct {
    eq_window window;
    uint32_t pad_code;
    uint32_t is_wide;     /* 1 if codes take 16-bit lanes */
    uint32_t weight_bits; /* 1 for signs; or 2 or 3 bits above each channel's lowest weight */
    uint32_t strip;       /* a multiple of 2, or of 4 if codes are wide */
    uint32_t bands;
    uint32_t planes;
    uint32_t live;
    uint32_t headroom; /* any sum can be shifted left so far, and still fit an int32_t */
    eq_finish finish;
} eq_conv_subsets_params;

/* The window is 3 x 3, with no stride. The finish is EQ_FINISH_CODES, and has no records. */
typedef struct {
    uint32_t pad_top;
    uint32_t pad_left;
    uint32_t pad_code;
    uint32_t max_code; /* 1 to 3 */
    uint32_t is_sign;  /* 1 if codes under 2 become 0, before any over max_code become that */
    eq_finish finish;
} eq_conv_mono_params;

enum { EQ_MONO_SHIFT = 44 };

/* The code is floor((sum + bias) x multiplier / 2^EQ_MONO_SHIFT), kept from 0 to 3. */
typedef struct {
    int16_t weights[10]; /* the upper two rows by column; then columns 0, 1, 1 and 2 of the last */
    int32_t bias;
    int32_t multiplier;
} eq_mono_channel;

typedef struct {
    eq_window window;
    uint32_t pad_code;
    uint32_t rows;        /* output rows whose input is gathered together */
    uint32_t weight_bits; /* 1 for the packed kernel, and as above for the direct one */
    eq_finish finish;
} eq_depthwise_params;

typedef struct {
    uint32_t weight_bits;
    eq_finish finish;
} eq_dense_params;

/* Pixel i of the output takes `inputs` elements, from element i x `stride` on. */
typedef struct {
    uint32_t inputs, stride;
    eq_dense_params dense;
} eq_conv_sliced_params;

enum {
    EQ_BLOCK_CHANNELS = 32, /* outputs whose weights lie together; the last block is padded */
    EQ_SHUFFLE_TABLE_BYTES = 4096
};

/* kernels/conv_lanes.h explains the words, and a block's weights. The kernel for wide lanes takes
 * this too. */
typedef struct {
    eq_window window;
    uint32_t pad_code;
    uint32_t is_dense;    /* 1 if the whole input is one pixel */
    uint32_t weight_bits; /* 1 or 16; for wide lanes, 1 or 8 */
    uint32_t rows;        /* output rows in a band */
    eq_finish finish;
} eq_conv_lanes_params;

/* The weights are [output channel][ky][kx][input channel of the group]. */
typedef struct {
    eq_window window;
    uint32_t groups;
    uint32_t weight_bits; /* 16 or 32 */
} eq_conv_float_params;

/* A uint32_t factor follows for each output row and for each output column, unless all are 1. */
typedef struct {
    eq_window window;
    int32_t zero; /* the value that is taken from each integer */
} eq_pool_sum_params;

enum { EQ_GATHER_INPUT_SHIFT = 28 };

/* An int32_t fill follows for each channel, and the int32_t places of the output's elements: one
 * for each, or if separable one for each row, column and channel, which add up. A place is an
 * element's index plus its input's number, shifted. A negative one stands for the fill. */
typedef struct {
    uint32_t is_separable;
} eq_gather_params;

/* The functions of the map_float kernel, and from HARD_SWISH on those that curve_float adds. */
enum {
    EQ_FUNCTION_ADD = 0,
    EQ_FUNCTION_MUL = 1,
    EQ_FUNCTION_DIV = 2,
    EQ_FUNCTION_MAX = 3,
    EQ_FUNCTION_MIN = 4,
    EQ_FUNCTION_LEAKY = 5,   /* multiplies negative values */
    EQ_FUNCTION_SIGMOID = 6, /* this and the rest apply where the operand is not zero */
    EQ_FUNCTION_TANH = 7,
    EQ_FUNCTION_HARD_SWISH = 8,
    EQ_FUNCTION_SILU = 9,
    EQ_FUNCTION_GELU = 10,
    EQ_FUNCTION_GELU_TANH = 11,
    EQ_FUNCTION_MISH = 12,
    EQ_FUNCTION_ELU = 13,
    EQ_FUNCTION_SOFTPLUS = 14,
    EQ_FUNCTION_ERF = 15,
    EQ_FUNCTION_EXP = 16,
    EQ_FUNCTION_SQUARE = 17
};

/* Each function's kind follows, and for each channel a float gain for each input and a float
 * operand for each function. An output of WORDS gets the result's floor. */
typedef struct {
    uint32_t functions;
} eq_map_float_params;

/* The records follow. Each input is first shifted left, so that all have about one range. */
typedef struct {
    uint32_t input_shifts[EQ_MAX_INPUTS];
    eq_finish finish;
} eq_affine_params;

enum {
    EQ_FRACTION_BITS = 14, /* the bits of an estimate below the point */
    EQ_ESTIMATE_MARGIN = 8, /* an estimate is too high by less than twice so many of its units */
    EQ_BYTE_LIFT = 23,      /* the lifts of a second input that is BYTES, and PACKED */
    EQ_PACKED_LIFT = 29
};

/* bias + the upper words of multiplier x lifted input. kernels/add.h explains its use. */
typedef struct {
    int32_t bias;
    int32_t multipliers[2];
} eq_estimate;

/* After the records of `exact` come as many eq_estimates, and then the convolution's parameters. */
typedef struct {
    uint32_t convolution; /* the kernel whose results are the first input, or 0 */
    uint32_t is_uniform;  /* 1 if one record and one estimate serve all channels */
    uint32_t lifts[2];    /* each input is shifted left by its own, for the estimate */
    uint32_t low;         /* the least code and the greatest */
    uint32_t high;
    eq_affine_params exact;
} eq_add_params;

/* The finish records follow, then the table, padded to a word, and then factors as for pool_sum. */
typedef struct {
    eq_pool_sum_params sum;
    uint32_t table_bytes; /* 0, or the size of a table of outputs, with a finish of SUMS */
    int32_t table_low;    /* the sum of the table's first entry */
    eq_finish finish;
} eq_average_params;

enum { EQ_MOVE_LEVELS = 5 };

typedef struct {
    uint32_t count;
    int32_t from_step; /* in elements, from one repeat to the next */
    int32_t to_step;
} eq_move_level;

/* A run of neighbouring elements of one input, repeated by nested loops, the innermost first. */
typedef struct {
    uint32_t from;
    uint32_t to;
    uint32_t length;
    eq_move_level levels[EQ_MOVE_LEVELS];
} eq_move;

/* An eq_move follows for each input. */
typedef struct {
    uint32_t is_filled; /* 1 if each word of the output is first set to `fill` */
    uint32_t fill;
} eq_move_params;

/* A channel's result is (its sum of value - low) x 2^shift / pixels, rounded half up. */
typedef struct {
    int32_t low;
    uint32_t shift;
} eq_mean_params;

enum { EQ_PAIR_PRODUCT = 0, EQ_PAIR_MAX = 1, EQ_PAIR_MIN = 2 };

/* The records follow. */
typedef struct {
    uint32_t kind;
    int32_t zeros[2]; /* what a product first takes from each input */
    eq_finish finish;
} eq_pairwise_params;

typedef struct {
    uint32_t kind;
} eq_pairwise_float_params;

/* The resampling kernels' weights are the taps of each output row, and then of each column. */
typedef struct {
    uint32_t place; /* an input row or column */
    int32_t weight; /* or a float's bits */
} eq_tap;

typedef struct {
    uint32_t rows; /* the taps of one output row */
    uint32_t columns;
} eq_tap_counts;

/* The records follow. */
typedef struct {
    eq_tap_counts taps;
    eq_finish finish;
} eq_resample_params;

enum { EQ_NORMALIZE_NONE = 0, EQ_NORMALIZE_PEAK = 1, EQ_NORMALIZE_MAX = 2 };
enum { EQ_MIN_FFT = 32, EQ_MAX_FFT = 4096, EQ_MAX_BANDS = 128 };

/* Two neighbouring samples of a frame, which the FFT takes as one complex number. */
typedef struct {
    uint32_t offset; /* in the frame's bytes */
    uint32_t taper;  /* an int16_t factor for each */
} eq_fft_point;

/* The bins that one mel band weighs. */
typedef struct {
    uint16_t first;
    uint16_t pairs;
} eq_mel_band;

/* The records follow, and then an eq_mel_band for each band. */
typedef struct {
    uint32_t window; /* the samples of a frame */
    uint32_t hop;
    uint32_t fft;
    uint32_t bands;
    uint32_t has_basis; /* 1 if the output's channels are sums over the bands */
    uint32_t is_power;
    uint32_t normalize;
    uint32_t samples; /* those among which the peak is sought */
    uint32_t floor; /* each band is raised by level x floor / 2^floor_shift, and by 1 at least */
    uint32_t floor_shift;
    eq_finish finish;
} eq_spectrogram_params;

/* The loop kernel's parameters are one or more of these, each followed by its eq_steps. */
typedef struct {
    uint32_t repeats;
    uint32_t step_count;
} eq_loop;

/* The lookup kernel takes 256 bytes for each channel: the output for each input code.
 * Max-pooling takes an eq_window, then a bit for each channel: set for a minimum, not a maximum.
 * The threshold kernel takes an eq_finish, its records, then a bit for each channel: set to negate
 * the input first. */

#endif
