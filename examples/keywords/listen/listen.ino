// Prints the words that it hears, on a board with Arduino's PDM library and a microphone, such as
// the Nano 33 BLE Sense. It needs the library of `edgeq export --format arduino --name words`.
#include <PDM.h>
#include <words.h>
#include <words_stream.h>

// The microphone's driver stops unless its interrupt takes each block. So the blocks wait here, for
// up to a quarter of a second, while the network runs.
const uint32_t RING = 4096;
static int16_t ring[RING];
static volatile uint32_t written, taken;
static volatile bool has_overflowed;
static words_stream stream;

static void take_block()
{
    while (PDM.available()) {
        int16_t block[64];
        const uint32_t count = PDM.read(block, sizeof block) / sizeof *block, first = written;
        if (first + count - taken > RING) {
            has_overflowed = true;
            continue;
        }
        for (uint32_t i = 0; i < count; i++) {
            ring[(first + i) % RING] = block[i];
        }
        written = first + count;
    }
}

void setup()
{
    Serial.begin(115200);
    while (!Serial) {
    }
    PDM.onReceive(take_block);
    if (words_stream_reset(&stream) != 0 || !PDM.begin(1, WORDS_STREAM_RATE)) {
        Serial.println("The model or the microphone did not start.");
    }
}

void loop()
{
    while (taken != written) {
        const uint32_t first = taken % RING, waiting = written - taken;
        const uint32_t count = waiting < RING - first ? waiting : RING - first;
        const long done = words_stream_push(&stream, ring + first, count);
        taken = taken + (done < 0 ? count : done);
        if (done < 0 || has_overflowed) {
            Serial.println("Some sound was lost.");
            has_overflowed = false;
            words_stream_reset(&stream);
        }
        eq_event event;
        while (words_stream_event(&stream, &event)) {
            Serial.println(words_stream_labels[event.label]);
        }
    }
}
