/* The serial protocol, and the one source of its constants: Python reads this file too.
 *
 * A frame is an eq_frame_header, a payload, and the CRC-32 of both, between two END bytes and
 * escaped as in SLIP (RFC 1055). Words are little-endian. docs/protocol.md has the rules. */
#ifndef EQ_PROTOCOL_H
#define EQ_PROTOCOL_H

#include <stdint.h>

enum {
    EQ_PROTOCOL_VERSION = 1, /* the version of frames, which a longer reply does not change */
    EQ_BAUD = 115200,
    EQ_MAX_DATA = 256, /* the most bytes in one READ, WRITE or PROGRAM */
    EQ_PROGRAM_ALIGN = 8, /* the write size of a board whose hello has no extension */
    EQ_BOARD_NAME_BYTES = 24
};

enum {
    EQ_SLIP_END = 0xC0,
    EQ_SLIP_ESC = 0xDB,
    EQ_SLIP_ESC_END = 0xDC,
    EQ_SLIP_ESC_ESC = 0xDD
};

typedef struct {
    uint8_t version;
    uint8_t command;  /* a reply repeats it, with EQ_REPLY added */
    uint8_t sequence; /* a reply repeats it */
    uint8_t status;   /* a reply's is an eq_status, or an EQ_AGENT_ error */
} eq_frame_header;

/* Work memory is the arena, one buffer for both the input and the output, and the model's state.
 * The slot is the flash that holds the model's image. */
enum {
    EQ_CMD_HELLO = 1,   /* -> eq_hello, eq_hello_extension, the kernel list */
    EQ_CMD_WRITE = 2,   /* offset in work memory, data -> */
    EQ_CMD_READ = 3,    /* offset in work memory, count -> data */
    EQ_CMD_RUN = 4,     /* -> eq_cost */
    EQ_CMD_STEP = 5,    /* step number -> eq_cost */
    EQ_CMD_ERASE = 6,   /* offset of a sector in the slot -> offset of the next one */
    EQ_CMD_PROGRAM = 7, /* offset in the slot, data; both multiples of the write size -> */
    EQ_CMD_OPEN = 8,    /* -> ; checks the slot afresh, and the next hello tells the result */
    EQ_CMD_SHAPE = 9,   /* height, width -> ; selects an input shape, until the next hello */
    EQ_CMD_RESET = 10,  /* -> ; gives the model its initial state, as a hello does too */
    EQ_REPLY = 0x80
};

enum {
    EQ_AGENT_VERSION = 64,   /* the request has another protocol version */
    EQ_AGENT_REQUEST = 65,   /* an unknown command, or arguments out of range */
    EQ_AGENT_RESTARTED = 66, /* no hello since the board started, so earlier writes are lost */
    EQ_AGENT_FLASH = 67      /* erasing or programming failed */
};

typedef struct {
    uint32_t cycles;     /* the timer's ticks, which are cycles unless the hello says otherwise */
    uint32_t peak_stack; /* the most bytes since the start, with the agent's own; 0 if unknown */
} eq_cost;

enum {
    EQ_TIMER_CYCCNT = 0,
    EQ_TIMER_SYSTICK = 1,
    EQ_TIMER_OTHER = 2, /* a clock of the platform under the portable agent */
    EQ_TIMER_WALL = 3   /* the same, where the core's rate is unknown: clock_hz is then 10^9 */
};

typedef struct {
    uint32_t runtime_version;
    uint32_t image_version; /* the oldest version of the image that the runtime reads */
    uint32_t kernels;       /* bit N is set if the runtime has kernel N, for N below 32 */
    uint32_t clock_hz; /* the clock reached, which may be below the one asked for */
    uint32_t timer;
    uint32_t cpu_id;        /* the CPUID register; an emulated core has 0 as its implementer */
    uint32_t code_crc;      /* the CRC of the firmware without its model; 0 if unknown */
    uint32_t stores_models; /* 1 if the agent takes ERASE and PROGRAM */
    uint32_t model_room; /* the slot's size in bytes */
    uint32_t work_room;  /* the work memory's size in bytes */
    uint32_t model_status; /* an eq_status; unless it is EQ_OK, the next two fields are zero */
    uint32_t model_hash[2];
    uint32_t image_crc;
    uint8_t board[EQ_BOARD_NAME_BYTES]; /* the board's name, padded with zeros */
} eq_hello;

/* Version 2 of the hello adds this, and then the kernel list, which takes the rest of the reply:
 * bit N % 8 of its byte N / 8 is set if the runtime has kernel N. */
typedef struct {
    uint32_t bytes; /* this struct's size. A host skips the fields that it does not know */
    uint32_t newest_image_version;
    uint32_t write_bytes; /* the flash's write size, which divides EQ_MAX_DATA; 0 without a slot */
    uint32_t timer_hz;    /* the rate of the timer's ticks */
} eq_hello_extension;

/* Version 3 of the hello adds this to the extension, and counts it in that struct's size. The board
 * answers each request at the rate at which it came. */
typedef struct {
    uint32_t fast_baud; /* 0 if there is only EQ_BAUD */
} eq_hello_link;

#endif
