// A 25-series SPI flash, of which only the model's slot exists, in a file. Whatever a real chip
// would ignore, or a design must never do, stops the simulation.
#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>

[[noreturn]] inline void fail(const char *cause)
{
    std::fprintf(stderr, "%s\n", cause);
    std::exit(1);
}

class Flash {
    enum : uint8_t { PROGRAM = 0x02, READ = 0x03, STATUS = 0x05, ENABLE = 0x06 };
    enum : uint8_t { WAKE = 0xAB, ERASE = 0xD8 };
    enum : uint32_t { PAGE = 256, BLOCK = 65536, BUSY_POLLS = 3 };

    std::FILE *file;
    uint32_t slot, size, bits = 0, address = 0, busy = 0;
    uint8_t command = 0, incoming = 0, outgoing = 0;
    bool is_asleep = true;  // an iCE40 leaves the flash asleep
    bool may_write = false, was_high = false, cipo = true;

    void seek(uint32_t to)
    {
        if (to - slot >= size) fail("the design left the model's slot of the flash");
        std::fseek(file, long(to - slot), SEEK_SET);
    }

    void begin()
    {
        command = incoming;
        if (is_asleep && command != WAKE) fail("the flash was used before it was woken");
        if (busy && command != STATUS) fail("the flash was used while it was busy");
        if ((command == PROGRAM || command == ERASE) && !may_write) fail("writing was not enabled");
    }

    void take_byte(uint32_t index)
    {
        if (index == 0) begin();
        else if (index < 4) address = (address << 8 | incoming) & 0xFFFFFF;
        if (command == STATUS) {
            outgoing = busy ? 3 : 0;
            busy -= busy && index;
        } else if (command == READ && index >= 3) {
            if (index == 3) seek(address);
            outgoing = uint8_t(std::fgetc(file));
        } else if (command == PROGRAM && index > 3) {
            const uint32_t at = address / PAGE * PAGE + (address + index - 4) % PAGE;
            seek(at);
            const int kept = std::fgetc(file) & incoming;
            seek(at);
            std::fputc(kept, file);
        }
    }

    void finish()
    {
        if (bits % 8) fail("a command to the flash ended within a byte");
        is_asleep = false;
        may_write |= command == ENABLE && bits == 8;
        if (command == ERASE && bits == 32) {
            seek(address / BLOCK * BLOCK);
            for (uint32_t i = 0; i < BLOCK; i++) std::fputc(0xFF, file);
        }
        if (command == ERASE || command == PROGRAM) {
            may_write = false;
            busy = BUSY_POLLS;
            std::fflush(file);
        }
        bits = 0;
    }

  public:
    Flash(const char *path, uint32_t start) : file(std::fopen(path, "r+b")), slot(start)
    {
        if (!file) fail("the flash's file cannot be opened");
        std::fseek(file, 0, SEEK_END);
        size = uint32_t(std::ftell(file));
    }

    // Gives the level of the chip's output.
    bool pins(bool cs_n, bool sck, bool copi)
    {
        if (cs_n) {
            if (bits) finish();
        } else if (sck && !was_high) {
            incoming = uint8_t(incoming << 1 | copi);
            if (++bits % 8 == 0) take_byte(bits / 8 - 1);
        } else if (!sck && was_high) {
            cipo = outgoing >> (7 - bits % 8) & 1;
        }
        was_high = sck;
        return cipo;
    }
};
