// As much of the Arduino core as the examples use.
#pragma once

#include <stdint.h>
#include <stdio.h>

void setup();
void loop();
inline unsigned long millis() { return 0; }
inline unsigned long micros() { return 0; }
inline void delay(unsigned long) {}

struct Console {
    void begin(unsigned long) {}
    operator bool() { return true; }
    // It waits for a byte, and so keeps a sketch in loop() until its input ends.
    int read() { return getchar(); }
    void write(const uint8_t *data, size_t bytes)
    {
        fwrite(data, 1, bytes, stdout);
        fflush(stdout);
    }
    void print(const char *text) { printf("%s", text); }
    void print(double number) { printf("%g", number); }
    template <typename T> void println(T value)
    {
        print(value);
        print("\n");
    }
};
extern Console Serial;
