/* A USB serial port (CDC-ACM) on the chip's own controller, served by polling. Registers are those
 * of pico-sdk's regs/usb.h and structs/usb_dpram.h; requests are those of USB 2.0's chapter 9 and
 * of the CDC PSTN class. While a model runs, the controller makes the host wait.
 *
 * As with the Pico SDK, setting the port to 1,200 baud restarts the chip in its boot ROM. */
#include "eq_protocol.h"
#include "rp2.h"

#define USB(offset) REGISTER(0x50110000 + (offset))
#define USB_ADDRESS USB(0x00)
#define USB_MAIN_CTRL USB(0x40)
#define USB_SIE_CTRL USB(0x4C)
#define USB_SIE_STATUS USB(0x50)
#define USB_BUFF_STATUS USB(0x58)
#define USB_EP_STALL_ARM USB(0x68)
#define USB_MUXING USB(0x74)
#define USB_PWR USB(0x78)
#define USB_INTE USB(0x90)

#define DPRAM_BYTES(offset) ((volatile uint8_t *)(DPRAM + (offset)))
#define ENDPOINT_CONTROL(pipe) REGISTER(DPRAM + 4 * (pipe))
#define BUFFER_CONTROL(pipe) REGISTER(DPRAM + 0x80 + 4 * (pipe))
#define ENDPOINT_ON(type) (1u << 31 | 1u << 29 | (uint32_t)(type) << 26)

/* A pipe is one direction of an endpoint: twice its number, plus 1 for OUT. */
enum { CONTROL_IN, CONTROL_OUT, NOTIFY_IN, DATA_IN = 4, DATA_OUT };

enum {
    DPRAM = 0x50100000, CONTROL_BUFFER = 0x100, NOTIFY_BUFFER = 0x180, IN_BUFFER = 0x1C0,
    OUT_BUFFER = 0x200, PACKET_BYTES = 64,
    SENT_BYTES = 48, /* a short packet ends the host's read, so no empty one has to follow */
    BULK = 2, INTERRUPT = 3,
    BUFFER_LENGTH = 0x3FF, BUFFER_AVAILABLE = 1 << 10, BUFFER_STALL = 1 << 11,
    BUFFER_DATA1 = 1 << 13, BUFFER_FULL = 1 << 15,
    SIE_SETUP = 1 << 17, SIE_BUS_RESET = 1 << 19, SIE_PULL_UP = 1 << 16, SIE_EP0_EVENTS = 1 << 29,
    ON_BUFFER = 1 << 4, ON_BUS_RESET = 1 << 12, ON_SETUP = 1 << 16,
    TO_OWN_PINS = 1 << 0 | 1 << 3, ASSUME_VBUS = 1 << 2 | 1 << 3,
    BOOT_ROM_BAUD = 1200, HOST_WAIT = 10 * SHORT_WAIT
};

/* Each request has its type in the low byte, and its number in the high one. */
enum {
    GET_STATUS = 0x0080, GET_ENDPOINT_STATUS = 0x0082,
    CLEAR_HALT = 0x0102, SET_ADDRESS = 0x0500, GET_DESCRIPTOR = 0x0680,
    GET_CONFIGURATION = 0x0880, SET_CONFIGURATION = 0x0900,
    SET_LINE_CODING = 0x2021, GET_LINE_CODING = 0x21A1, SET_LINE_STATE = 0x2221,
    RECIPIENT = 0x1F
};

/* Each descriptor fits one packet. The ids are those of the Pico SDK's serial port. */
static const uint8_t device[] = {
    18, 1, 0x10, 0x01, 2, 0, 0, PACKET_BYTES, 0x8A, 0x2E, USB_PRODUCT, 0, 0, 1, 0, 1, 0, 1};
static const uint8_t configuration[] = {
    9, 2, 62, 0, 2, 1, 0, 0x80, 50,        /* two interfaces, 100 mA from the bus */
    9, 4, 0, 0, 1, 2, 2, 0, 0,             /* interface 0 controls, and takes no AT commands */
    5, 0x24, 0, 0x10, 0x01,                /* CDC 1.10 */
    4, 0x24, 2, 2,                         /* it has the requests for line coding and state */
    5, 0x24, 6, 0, 1,                      /* it belongs with interface 1 */
    7, 5, 0x81, INTERRUPT, 8, 0, 255,      /* nothing is ever sent here */
    9, 4, 1, 0, 2, 10, 0, 0, 0,            /* interface 1 carries the data */
    7, 5, 0x02, BULK, PACKET_BYTES, 0, 0,
    7, 5, 0x82, BULK, PACKET_BYTES, 0, 0};
static const uint8_t languages[] = {4, 3, 0x09, 0x04};
static const uint8_t product[] = {12, 3, 'e', 0, 'd', 0, 'g', 0, 'e', 0, 'q', 0};
static const uint8_t zeros[2];

static struct {
    uint32_t baud;
    uint16_t request, value; /* those of the control transfer that is under way */
    uint8_t configuration;
    uint8_t next_is_data1;   /* one bit for each pipe */
    uint8_t received, taken; /* the bytes in OUT_BUFFER, and how many of them have been read */
    uint8_t unsent;          /* the bytes in IN_BUFFER */
    bool is_sending, is_unheard;
} usb;

/* Hands a buffer to the controller. Its clock is slower, so it must see the rest of the word some
 * cycles before the bit that hands it over. */
static void offer(uint32_t pipe, uint32_t bytes)
{
    const bool is_data1 = pipe <= CONTROL_OUT || usb.next_is_data1 >> pipe & 1;
    const uint32_t control = bytes | (is_data1 ? BUFFER_DATA1 : 0) | (pipe % 2 ? 0 : BUFFER_FULL);
    usb.next_is_data1 ^= (uint8_t)(1u << pipe);
    BUFFER_CONTROL(pipe) = control;
    for (volatile uint32_t wait = 0; wait < 3; wait++) {
    }
    BUFFER_CONTROL(pipe) = control | BUFFER_AVAILABLE;
}

/* Empties a pipe, whose next packet is then DATA0. */
static void restart_pipe(uint32_t pipe)
{
    BUFFER_CONTROL(pipe) = 0;
    USB_BUFF_STATUS = 1u << pipe;
    usb.next_is_data1 &= (uint8_t)~(1u << pipe);
    if (pipe == DATA_IN) {
        usb.unsent = 0;
        usb.is_sending = false;
    } else if (pipe == DATA_OUT) {
        usb.received = usb.taken = 0;
        if (usb.configuration) {
            offer(DATA_OUT, PACKET_BYTES);
        }
    }
}

static void configure(uint8_t number)
{
    usb.configuration = number;
    restart_pipe(DATA_IN);
    restart_pipe(DATA_OUT);
}

static uint32_t setup_field(uint32_t offset)
{
    return DPRAM_BYTES(offset)[0] | (uint32_t)DPRAM_BYTES(offset)[1] << 8;
}

/* Sends no more than the host asked for, and takes its empty acknowledgement. */
static void answer(const uint8_t *data, uint32_t bytes)
{
    bytes = bytes < setup_field(6) ? bytes : setup_field(6);
    for (uint32_t i = 0; i < bytes; i++) {
        DPRAM_BYTES(CONTROL_BUFFER)[i] = data[i];
    }
    offer(CONTROL_IN, bytes);
    offer(CONTROL_OUT, 0);
}

static void refuse(void)
{
    USB_EP_STALL_ARM = 3;
    BUFFER_CONTROL(CONTROL_IN) = BUFFER_STALL;
    BUFFER_CONTROL(CONTROL_OUT) = BUFFER_STALL;
}

static void describe(uint32_t type_and_index)
{
    if (type_and_index == 0x100) {
        answer(device, sizeof device);
    } else if (type_and_index == 0x200) {
        answer(configuration, sizeof configuration);
    } else if (type_and_index == 0x300) {
        answer(languages, sizeof languages);
    } else if (type_and_index == 0x301) {
        answer(product, sizeof product);
    } else {
        refuse();
    }
}

static void on_setup(void)
{
    const uint32_t request = setup_field(0), endpoint = setup_field(4);
    usb.request = (uint16_t)request;
    usb.value = (uint16_t)setup_field(2);
    restart_pipe(CONTROL_IN);
    restart_pipe(CONTROL_OUT);
    if (request == GET_DESCRIPTOR) {
        describe(usb.value);
    } else if (request >= GET_STATUS && request <= GET_ENDPOINT_STATUS) {
        answer(zeros, sizeof zeros);
    } else if (request == GET_CONFIGURATION) {
        answer(&usb.configuration, 1);
    } else if (request == GET_LINE_CODING) {
        const uint32_t coding[2] = {usb.baud, 8u << 16}; /* one stop bit, no parity, 8 data bits */
        answer((const uint8_t *)coding, 7);
    } else if (request == SET_LINE_CODING) {
        offer(CONTROL_OUT, PACKET_BYTES);
    } else if (request == SET_CONFIGURATION && usb.value <= 1) {
        configure((uint8_t)usb.value);
        offer(CONTROL_IN, 0);
    } else if (request == CLEAR_HALT) {
        if (endpoint % 0x80 == DATA_IN / 2) {
            restart_pipe(endpoint & 0x80 ? DATA_IN : DATA_OUT);
        }
        offer(CONTROL_IN, 0);
    } else if (request == SET_ADDRESS || (request | RECIPIENT) == (SET_LINE_STATE | RECIPIENT)) {
        offer(CONTROL_IN, 0);
    } else {
        refuse();
    }
}

/* A new address, and the restart, must wait until the host has the acknowledgement. */
static void on_buffers(uint32_t done)
{
    USB_BUFF_STATUS = done;
    if (done >> CONTROL_OUT & 1 && usb.request == SET_LINE_CODING) {
        usb.baud = REGISTER(DPRAM + CONTROL_BUFFER);
        offer(CONTROL_IN, 0);
    }
    if (done >> CONTROL_IN & 1 && usb.request == SET_ADDRESS) {
        USB_ADDRESS = usb.value;
    }
    if (done >> CONTROL_IN & 1 && usb.request == SET_LINE_CODING && usb.baud == BOOT_ROM_BAUD) {
        chip_enter_boot_rom();
    }
    if (done >> DATA_IN & 1) {
        usb.is_sending = usb.is_unheard = false;
    }
    if (done >> DATA_OUT & 1) {
        usb.taken = 0;
        usb.received = (uint8_t)(BUFFER_CONTROL(DATA_OUT) & BUFFER_LENGTH);
        if (!usb.received) {
            offer(DATA_OUT, PACKET_BYTES);
        }
    }
}

/* The status is read first, so that all that came before a new request is handled before it. */
static void serve(void)
{
    const uint32_t events = USB_SIE_STATUS & (SIE_SETUP | SIE_BUS_RESET), done = USB_BUFF_STATUS;
    if (done) {
        on_buffers(done);
    }
    if (events) {
        USB_SIE_STATUS = events;
    }
    if (events & SIE_BUS_RESET) {
        USB_ADDRESS = 0;
        configure(0);
    }
    if (events & SIE_SETUP) {
        on_setup();
    }
}

static void flush(void)
{
    if (usb.unsent) {
        offer(DATA_IN, usb.unsent);
        usb.unsent = 0;
        usb.is_sending = true;
    }
}

void usb_start(void)
{
    for (uint32_t offset = 0; offset < CONTROL_BUFFER; offset += 4) {
        REGISTER(DPRAM + offset) = 0;
    }
    ENDPOINT_CONTROL(NOTIFY_IN) = ENDPOINT_ON(INTERRUPT) | NOTIFY_BUFFER;
    ENDPOINT_CONTROL(DATA_IN) = ENDPOINT_ON(BULK) | IN_BUFFER;
    ENDPOINT_CONTROL(DATA_OUT) = ENDPOINT_ON(BULK) | OUT_BUFFER;
    usb.baud = EQ_BAUD;
    USB_MUXING = TO_OWN_PINS;
    USB_PWR = ASSUME_VBUS;
    USB_MAIN_CTRL = 1; /* a device; on the RP2350 this also ends the isolation of the pins */
    USB_INTE = ON_BUFFER | ON_BUS_RESET | ON_SETUP;
    USB_SIE_CTRL = SIE_EP0_EVENTS | SIE_PULL_UP;
    core_wake_on(USB_IRQ);
}

int usb_receive(void)
{
    flush();
    serve();
    if (usb.taken == usb.received) {
        return -1;
    }
    const uint8_t byte = DPRAM_BYTES(OUT_BUFFER)[usb.taken++];
    if (usb.taken == usb.received) {
        offer(DATA_OUT, PACKET_BYTES);
    }
    return byte;
}

/* Once the host has stopped reading, bytes are dropped at once, as on a UART, until it reads again. */
void usb_send(uint8_t byte)
{
    for (uint32_t tries = usb.is_unheard ? 1 : HOST_WAIT; usb.is_sending && tries; tries--) {
        serve();
    }
    usb.is_unheard = usb.is_sending;
    if (usb.configuration && !usb.is_sending) {
        DPRAM_BYTES(IN_BUFFER)[usb.unsent++] = byte;
        if (usb.unsent == SENT_BYTES) {
            flush();
        }
    }
}
