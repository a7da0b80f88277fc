"""Decides how each block's weights reach the weight memory.

The first rows hold resident blocks, which the loader writes once. The others are staging rows. A
block is copied into them from the program, before its first pass; or on a double engine during the
walks of earlier passes; or from the flash, if the main memory has no room for it.
"""

from dataclasses import dataclass, field, replace

from edgeq.fpga.banks import Banks
from edgeq.fpga.format import CONSTANTS
from edgeq.fpga.passes import Block, walk_cycles
from edgeq.hardware.fpga_chips import Engine

PAGE_BYTES = 1 << CONSTANTS["PAGE_BITS"]
_LARGEST_SEGMENT = (1 << 16) - PAGE_BYTES
_PREFETCH_DELAY = 2
_FLASH_SETUP_BYTES, _PAGING_LATENCY = 28, 5


@dataclass(frozen=True)
class Prefetch:
    """Rows that follow each other in the weight memory, and that one walk copies there."""

    bank: int
    row: int
    row_bytes: int
    data: bytes


@dataclass(frozen=True)
class Loading:
    rows: dict[Block, int]
    """The first row of each block."""
    resident: list[Block]
    prefetches: dict[int, Prefetch] = field(default_factory=dict)
    """The prefetches, by the number of their pass."""
    prefetched_rows: dict[Block, int] = field(default_factory=dict)
    paged: list[Block] = field(default_factory=list)

    def copied_rows(self, block: Block) -> int:
        """The rows at a block's end that lie in the program."""
        if block in self.resident or block in self.paged:
            return 0
        return len(block.rows) - self.prefetched_rows.get(block, 0)


def staged(blocks: list[Block], staging: int, engine: Engine) -> Loading:
    """Without a prefetch, the blocks with the most to load in a row are the first to stay. With
    one the earliest are, as the least runs before them, and the rest take turns in the staging."""
    rows, used = {}, 0
    for block in blocks if engine.is_double else sorted(blocks, key=lambda x: -x.rows.shape[1]):
        if used + len(block.rows) <= engine.rows - staging:
            rows[block] = used
            used += len(block.rows)
    resident, row = list(rows), used
    for block in blocks:
        if block not in rows:
            if not engine.is_double:
                row = engine.rows - len(block.rows)
            # A row's number wraps around, so without residents no row is ever left out.
            elif used and row + len(block.rows) > engine.rows:
                row = used
            rows[block] = row % engine.rows
            row = rows[block] + len(block.rows)
    return Loading(rows, resident)


def with_prefetches(loading: Loading, blocks: list[Block], banks: Banks, engine: Engine) -> Loading:
    """Each walk copies the next rows that are free, from the bank that it does not read."""
    passes = [one for block in blocks for one in block.passes]
    # For each row to load: its block, its index there, and the passes that may prefetch it.
    queue: list[tuple[Block, int, range]] = []
    free_from, number = [0] * engine.rows, 0
    for block in blocks:
        for index in range(loading.copied_rows(block)):
            row = (loading.rows[block] + index) % engine.rows
            queue.append((block, index, range(free_from[row], number)))
            free_from[row] = number + len(block.passes)
        number += len(block.passes)

    prefetches, prefetched_rows = {}, {}
    rooms, head = [engine.words // 2 - words for words in banks.words], 0
    for number, one in enumerate(passes):
        while head < len(queue) and queue[head][2].stop <= number:
            head += 1
        bank, rows, first = 1 - banks.of[one.source], list[bytes](), 0
        room = min(walk_cycles(one, engine) - _PREFETCH_DELAY, rooms[bank]) * engine.word_bytes
        for block, index, allowed in queue[head : head + engine.rows]:
            data, row = block.rows[index].tobytes(), (loading.rows[block] + index) % engine.rows
            first = first if rows else row
            follows = not rows or (len(rows[0]), (first + len(rows)) % engine.rows) == (
                len(data),
                row,
            )
            if number not in allowed or not follows or len(data) * (len(rows) + 1) > room:
                break
            rows.append(data)
            prefetched_rows[block] = index + 1
        if rows:
            prefetches[number] = Prefetch(bank, first, len(rows[0]), b"".join(rows))
            rooms[bank] -= len(rows) * len(rows[0]) // engine.word_bytes
            head += len(rows)
    return replace(loading, prefetches=prefetches, prefetched_rows=prefetched_rows)


def blocks_to_page(loading: Loading, blocks: list[Block], lacking: int) -> list[Block]:
    """Blocks with `lacking` bytes and few more, as each byte costs the same; or else all."""
    waiting = [x for x in blocks if loading.copied_rows(x) and x.rows.size <= _LARGEST_SEGMENT]
    waiting.sort(key=lambda block: block.rows.size)
    paged = []
    while lacking > 0 and waiting:
        block = next((x for x in waiting if x.rows.size >= lacking), waiting[-1])
        waiting.remove(block)
        paged.append(block)
        lacking -= block.rows.size
    return paged


def paging_cycles(block: Block, engine: Engine) -> int:
    """The cycles in which eq_flash.v wakes the flash, reads a block and a byte, and lets go."""
    byte = 16 * engine.spi_half_cycles
    return (block.rows.size + 1) * (byte + 4) + _FLASH_SETUP_BYTES * (byte + 2) + _PAGING_LATENCY
