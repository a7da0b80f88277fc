// A simulated board: eq_system with a flash and a serial cable on its pins.
//
//     board FLASH_FILE SLOT_ADDRESS
//
// Standard input and output carry packets, each two 32-bit words and then its bytes. The first word
// is their number. A packet is sent down the cable, with the second word as the cycles of a bit.
// The answer is what came back until the design was ready and silent again, and its second word is
// the cycles from the first start bit until then.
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
    uint32_t bit_cycles = 4;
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
        elapsed++;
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
    uint32_t answered = 0, elapsed = 0;

    Board(const char *path, uint32_t slot) : flash(path, slot)
    {
        for (uint32_t i = 0; i < RESET_CYCLES; i++) design.cycle(true, true);
        settle();
    }

    void exchange(uint32_t count, uint32_t cycles)
    {
        bit_cycles = cycles;
        answered = elapsed = 0;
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
    if (count != 3) fail("usage: board FLASH_FILE SLOT_ADDRESS");
#ifdef _WIN32
    _setmode(0, _O_BINARY);
    _setmode(1, _O_BINARY);
#endif
    static Board board(arguments[1], uint32_t(std::atol(arguments[2])));
    for (uint32_t words[2]; std::fread(words, sizeof words, 1, stdin) == 1;) {
        board.exchange(words[0], words[1]);
        std::fwrite(&board.answered, sizeof board.answered, 1, stdout);
        std::fwrite(&board.elapsed, sizeof board.elapsed, 1, stdout);
        std::fwrite(board.answer, 1, board.answered, stdout);
        std::fflush(stdout);
    }
    std::_Exit(0);
}
