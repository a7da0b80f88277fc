/* As much of Zephyr, ESP-IDF and the Pico SDK as the agent's examples use, on standard input and
 * output. The tests make each of their headers include this one. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static inline uint8_t next_byte(void)
{
    fflush(stdout);
    const int byte = getchar();
    if (byte == EOF) {
        exit(0);
    }
    return (uint8_t)byte;
}

struct device;
#define DEVICE_DT_GET(node) NULL
#define uart_poll_out(port, byte) ((void)(port), putchar(byte))
#define uart_poll_in(port, byte) ((void)(port), *(byte) = next_byte(), 0)
#define k_cycle_get_32() ((uint32_t)clock())
#define sys_clock_hw_cycles_per_sec() CLOCKS_PER_SEC
#define k_yield() ((void)0)

typedef struct {
    uint32_t tx_buffer_size, rx_buffer_size;
} usb_serial_jtag_driver_config_t;
#define CONFIG_ESP_DEFAULT_CPU_FREQ_MHZ 160
#define ESP_ERROR_CHECK(status) ((void)(status))
#define usb_serial_jtag_driver_install(config) ((config)->rx_buffer_size)
#define usb_serial_jtag_write_bytes(data, bytes, wait) fwrite(data, 1, bytes, stdout)
#define usb_serial_jtag_read_bytes(data, bytes, wait) (*(data) = next_byte(), 1)
#define esp_timer_get_time() clock()

#define stdio_init_all() ((void)0)
#define stdio_set_translate_crlf(driver, enabled) ((void)(enabled))
#define clock_get_hz(clock) 125000000
#define getchar_timeout_us(time) next_byte()
static inline uint32_t time_us_32(void) { return (uint32_t)clock(); }
