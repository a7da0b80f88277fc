// A simulated board: eq_system with a flash and a serial cable on its pins.
//
//     board FLASH_FILE SLOT_ADDRESS BIT_CYCLES
//
// Standard input and output carry packets, each a 32-bit length and its bytes. A packet is sent
// down the cable, and the answer is what came back until the design was ready and silent again.
#ifdef _WIN32
#include <fcntl.h>
#include <io.h>
#endif

#include "design.h"
#include "flash.h"

namespace {

enum : uint32_t { MOST_BYTES = 1 << 16, MOST_CYCLES = 0xFFFFFFFF };
enum : uint32_t { RESET_CYCLES = 16, QUIET_BITS = 12 };

class Board {
    Design design;
    Flash flash;
    const uint32_t bit_cycles;
    uint32_t quiet = 0, heard = 0;  // cycles since the design last worked, and since a start bit
    uint8_t bits = 0;
    bool cipo = true;

    void listen(bool tx)
    {
        if (!heard && tx) return;
        const uint32_t bit = heard / bit_cycles;
        if (heard++ % bit_cycles != bit_cycles / 2) return;
        if (bit < 9) {
            bits = uint8_t(bits >> 1 | tx << 7);
            return;
        }
        if (!tx) fail("a byte from the design has no stop bit");
        if (answered < MOST_BYTES) answer[answered++] = bits;
        heard = 0;
    }

    void cycle(bool rx)
    {
        const Outputs pins = design.cycle(rx, cipo);
        cipo = flash.pins(pins.flash_cs_n, pins.flash_sck, pins.flash_copi);
        listen(pins.tx);
        quiet = pins.ready && rx && !heard ? quiet + 1 : 0;
    }

    void settle()
    {
        quiet = 0;
        for (uint32_t cycles = 0; quiet < QUIET_BITS * bit_cycles; cycles++) {
            if (cycles == MOST_CYCLES) fail("the design never became ready");
            cycle(true);
        }
    }

  public:
    uint8_t answer[MOST_BYTES];
    uint32_t answered = 0;

    Board(const char *path, uint32_t slot, uint32_t cycles) : flash(path, slot), bit_cycles(cycles)
    {
        for (uint32_t i = 0; i < RESET_CYCLES; i++) design.cycle(true, true);
        settle();
    }

    void exchange(uint32_t count)
    {
        answered = 0;
        while (count--) {
            const uint32_t frame = uint32_t(std::getchar() & 0xFF) << 1 | 1 << 9;
            for (uint32_t i = 0; i < 10 * bit_cycles; i++) cycle(frame >> i / bit_cycles & 1);
        }
        settle();
    }
};

}  // namespace

int main(int count, char **arguments)
{
    if (count != 4) fail("usage: board FLASH_FILE SLOT_ADDRESS BIT_CYCLES");
#ifdef _WIN32
    _setmode(0, _O_BINARY);
    _setmode(1, _O_BINARY);
#endif
    const long slot = std::atol(arguments[2]), bit_cycles = std::atol(arguments[3]);
    static Board board(arguments[1], uint32_t(slot), uint32_t(bit_cycles));
    for (uint32_t length; std::fread(&length, sizeof length, 1, stdin) == 1;) {
        board.exchange(length);
        std::fwrite(&board.answered, sizeof board.answered, 1, stdout);
        std::fwrite(board.answer, 1, board.answered, stdout);
        std::fflush(stdout);
    }
    std::_Exit(0);
}
