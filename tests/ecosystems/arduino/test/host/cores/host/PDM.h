// A microphone that hears the 16-bit samples on standard input. It calls loop() after each block.
#pragma once

#include <string.h>

#include "Arduino.h"

static struct {
    uint8_t block[512];
    size_t next, end;
    void (*on_block)();

    void onReceive(void (*function)()) { on_block = function; }
    int available() { return end - next; }
    int read(void *buffer, size_t bytes)
    {
        bytes = bytes < end - next ? bytes : end - next;
        memcpy(buffer, block + next, bytes);
        next += bytes;
        return bytes;
    }
    int begin(int channels, int rate)
    {
        while ((end = fread(block, 1, sizeof block, stdin))) {
            next = 0;
            on_block();
            loop();
        }
        return channels == 1 && rate == 16000;
    }
} PDM;
