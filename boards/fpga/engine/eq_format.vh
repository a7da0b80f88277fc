// The engine's image, and the one source of its constants: Python reads this file to write images.
// docs/fpga.md explains the layouts.
`ifndef EQ_FORMAT_VH
`define EQ_FORMAT_VH

`define EQ_IMAGE_MAGIC 32'h1A465145  // "EQF\x1a"
`define EQ_IMAGE_VERSION 32'd2  // the engine reads version 1 too

// Offsets in an image's header. The magic, the version and the engine's geometry come first.
`define EQ_HEADER_VERSION 4
`define EQ_HEADER_FEATURES 11
`define EQ_HEADER_IDENTITY 12
`define EQ_HEADER_PORTS 24
`define EQ_HEADER_BYTES 32

// In version 2, the geometry's last byte has these bits. The first two set the length of a pass.
`define EQ_FEATURE_GRAPHS 1
`define EQ_FEATURE_DOUBLE 2
`define EQ_FEATURE_PAGES 4

// These say why there is no model. The numbers are those of eq_status in edgeq.h.
`define EQ_OK 3'd0
`define EQ_ERR_MAGIC 3'd3
`define EQ_ERR_VERSION 3'd4
`define EQ_ERR_CRC 3'd6
`define EQ_ERR_KERNEL 3'd7

`define EQ_SUM_BITS 24
`define EQ_COLUMN_LANES 8  // lanes that share three comparators
`define EQ_RULE_BITS 73  // three negated thresholds, and whether the pool takes the minimum
`define EQ_SCRIPT_BYTES 1024
`define EQ_JOIN_SUM_BITS 18
`define EQ_JOIN_FACTOR_BITS 16
`define EQ_JOIN_WINDOWS 128  // the windows whose sums a pass can keep for a later one
`define EQ_JOIN_LATENCY 5
`define EQ_PAGE_BITS 8  // weights that stay in the flash start on a page of 2^8 bytes
`define EQ_WEIGHTS_BIT 15  // this bit of a host's address selects the weight memory

// The fields of a pass. Positions count the source's words, or in a wide pass its codes or bytes.
// A pass ends behind the last field that its version and its engine have.
`define EQ_PASS_BITS_VERSION_1 268
`define EQ_PASS_BITS_CHAINS 280
`define EQ_PASS_BITS_GRAPHS 339
`define EQ_PASS_BITS_DOUBLE 439
`define EQ_PASS_BITS `EQ_PASS_BITS_DOUBLE
`define EQ_PASS_X_START 15:0  // it is negative where there is padding
`define EQ_PASS_X_LIMIT 31:16  // the length of a row
`define EQ_PASS_Y_START 47:32
`define EQ_PASS_Y_LIMIT 63:48  // the length of all rows
`define EQ_PASS_Y_POOL_STEP 79:64
`define EQ_PASS_Y_OUTPUT_STEP 95:80
`define EQ_PASS_X_POOL_STEP 107:96
`define EQ_PASS_X_OUTPUT_STEP 119:108
`define EQ_PASS_LAST_X_TAP 128:120  // taps along x run over the channels too
`define EQ_PASS_LAST_Y_TAP 133:129
`define EQ_PASS_LAST_X_POOL 138:134
`define EQ_PASS_LAST_Y_POOL 143:139
`define EQ_PASS_LAST_X_OUTPUT 155:144
`define EQ_PASS_LAST_Y_OUTPUT 165:156
`define EQ_PASS_SOURCE 180:166
`define EQ_PASS_TARGET 195:181
`define EQ_PASS_TARGET_STEP 205:196  // words from a pixel's last to the next pixel's first
`define EQ_PASS_PAD 213:206  // a byte of the padding
`define EQ_PASS_REST 224:214  // idle cycles between two windows
`define EQ_PASS_ROW 233:225  // the pass's first row in the weight memory
`define EQ_PASS_LAST_ROW_WORD 237:234
`define EQ_PASS_LAST_WEIGHT_WORD 251:238  // -1 if the weights are there already
`define EQ_PASS_LAST_FINISH_WORD 260:252  // -1 if the rules or the script are there already
`define EQ_PASS_WIDE 261:261  // 8-bit weights, and one element in each cycle
`define EQ_PASS_BYTES 262:262  // the elements of a wide pass are bytes, and not codes
`define EQ_PASS_WHOLE 263:263  // all windows add to one sum
`define EQ_PASS_CLOSES 264:264  // that sum ends with this pass
`define EQ_PASS_SCORES 265:265  // a script makes scores, in place of rules that make codes
`define EQ_PASS_ENDS_STEP 266:266
`define EQ_PASS_ENDS_RUN 267:267
// Version 2 adds the rest. With zero in all of them, a pass is one of version 1.
`define EQ_PASS_PAGED 268:268  // the weights come from the flash, and not from the program
`define EQ_PASS_PAGE 279:269
// These need RUNS_GRAPHS.
`define EQ_PASS_DIAGONAL 280:280  // a wide pass in which each lane takes its own code of a word
`define EQ_PASS_KEEPS 281:281  // the sums are kept for a later pass, and nothing is written
`define EQ_PASS_JOINS 282:282  // the kept sums take part: see eq_join.v
`define EQ_PASS_LAST_RUN_TAP 291:283  // taps along x come in runs
`define EQ_PASS_X_SKIP 307:292  // the positions between two runs
`define EQ_PASS_Y_SKIP 323:308  // the positions between two rows of the window
`define EQ_PASS_TARGET_SKIP 338:324  // further words between two rows of the output
// These need IS_DOUBLE.
`define EQ_PASS_PAIRED 339:339  // a wide pass that takes two elements in each cycle
`define EQ_PASS_TWINNED 340:340  // the twin computes a second part of the output
`define EQ_PASS_TWIN_X_START 356:341
`define EQ_PASS_TWIN_Y_START 372:357
`define EQ_PASS_TWIN_OFFSET 387:373  // words from each result to the twin's
`define EQ_PASS_PREFETCHED_ROWS 396:388  // the pass's first rows, which it need not load
`define EQ_PASS_PREFETCH_SOURCE 411:397
`define EQ_PASS_PREFETCH_WORDS 425:412
`define EQ_PASS_PREFETCH_ROW 434:426
`define EQ_PASS_PREFETCH_LAST_ROW_WORD 438:435

// A tag travels down the pipeline beside each tap.
`define EQ_TAG_BITS 4
`define EQ_TAG_VALID 0
`define EQ_TAG_ENDS_WINDOW 1
`define EQ_TAG_ENDS_POOL 2
`define EQ_TAG_ENDS_PASS 3

// The bits of a script's byte. eq_scores.v explains them.
`define EQ_OP_A 0
`define EQ_OP_B 1
`define EQ_OP_FRACTION 2
`define EQ_OP_SHIFT 3
`define EQ_OP_COMPARE 4
`define EQ_OP_CLAMP 5
`define EQ_OP_STORE 6
`define EQ_OP_LAST 7

`endif
