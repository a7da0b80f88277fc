"""Lays out the passes and the weights of a plan, and counts its cycles.

Between the tensors of the two banks lie the rows that are prefetched from the lower bank, the
program, and the rows that are prefetched from the upper one.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from edgeq.fpga.banks import Banks
from edgeq.fpga.format import CONSTANTS, pack_pass, pass_words, version_of
from edgeq.fpga.loading import PAGE_BYTES, Loading, paging_cycles
from edgeq.fpga.passes import Block, pass_cycles
from edgeq.hardware.fpga_chips import Engine
from edgeq.network import Tensor
from edgeq.plan.layout import ceil_div

SEGMENT_HEADER_BYTES = 4


@dataclass(frozen=True)
class Program:
    engine: Engine
    banks: Banks
    blocks: dict[Tensor, list[Block]]
    """The blocks of each stage, by its output."""
    loading: Loading

    def _all_blocks(self) -> list[Block]:
        return [block for blocks in self.blocks.values() for block in blocks]

    @cached_property
    def version(self) -> int:
        """The oldest version of the image that can hold it."""
        if self.loading.paged or self.loading.prefetches:
            return 2
        return max(version_of(one.fields) for x in self._all_blocks() for one in x.passes)

    def _copied_words(self, block: Block) -> int:
        return self.loading.copied_rows(block) * len(block.rows[0]) // self.engine.word_bytes

    def step_words(self, version: int) -> list[int]:
        size, fields = self.engine.word_bytes, pass_words(self.engine, version)
        return [
            sum(self._copied_words(block) for block in blocks)
            + sum(fields + len(one.finish) // size for block in blocks for one in block.passes)
            for blocks in self.blocks.values()
        ]

    def step_cycles(self) -> list[int]:
        engine, version, paged = self.engine, self.version, self.loading.paged
        return [
            sum(paging_cycles(x, engine) if x in paged else self._copied_words(x) for x in blocks)
            + sum(pass_cycles(one, engine, version) for block in blocks for one in block.passes)
            for blocks in self.blocks.values()
        ]

    def _pool(self, bank: int) -> bytes:
        return b"".join(x.data for x in self.loading.prefetches.values() if x.bank == bank)

    def _pool_address(self, bank: int) -> int:
        if bank == 0:
            return self.banks.words[0]
        return (
            self.engine.words - self.banks.words[1] - len(self._pool(1)) // self.engine.word_bytes
        )

    @property
    def address(self) -> int:
        return self.banks.words[0] + len(self._pool(0)) // self.engine.word_bytes

    @cached_property
    def words(self) -> int:
        """The words that the plan takes of the main memory."""
        pools = sum(len(x.data) for x in self.loading.prefetches.values())
        passes = sum(self.step_words(self.version))
        return sum(self.banks.words) + pools // self.engine.word_bytes + passes

    def _pages(self) -> tuple[dict[Block, int], list[bytes]]:
        """The page of each block that stays in the flash, and its segment. These come first in the
        image, and each starts with what is left of a page."""
        pages, segments, offset = {}, [], CONSTANTS["HEADER_BYTES"]
        for block in self.loading.paged:
            offset += SEGMENT_HEADER_BYTES
            pages[block] = ceil_div(offset, PAGE_BYTES)
            segments.append(bytes(-offset % PAGE_BYTES) + block.rows.tobytes())
            offset += len(segments[-1])
        return pages, segments

    def paged_segments(self) -> list[bytes]:
        return self._pages()[1]

    def _prefetch_fields(self) -> dict[int, dict[str, int]]:
        size, fields = self.engine.word_bytes, {}
        addresses = [self._pool_address(bank) for bank in (0, 1)]
        for number, prefetch in self.loading.prefetches.items():
            fields[number] = {
                "prefetch_source": addresses[prefetch.bank],
                "prefetch_words": len(prefetch.data) // size,
                "prefetch_row": prefetch.row,
                "prefetch_last_row_word": prefetch.row_bytes // size - 1,
            }
            addresses[prefetch.bank] += len(prefetch.data) // size
        return fields

    def _passes(self) -> bytes:
        engine, loading, addresses = self.engine, self.loading, self.banks.addresses
        size, version, pages = engine.word_bytes, self.version, self._pages()[0]
        prefetches, last_block = self._prefetch_fields(), self._all_blocks()[-1]
        parts: list[bytes] = []
        for target, blocks in self.blocks.items():
            for block in blocks:
                for one in block.passes:
                    ends, weights = block is blocks[-1] and one is block.passes[-1], b""
                    fields = one.fields | prefetches.get(len(parts), {})
                    fields["source"] += addresses[one.source]
                    fields["target"] += addresses[target]
                    fields["row"] += loading.rows[block]
                    if one is block.passes[0]:
                        weights = block.rows[
                            len(block.rows) - loading.copied_rows(block) :
                        ].tobytes()
                        fields["prefetched_rows"] = loading.prefetched_rows.get(block, 0)
                        fields |= {"paged": 1, "page": pages[block]} if block in pages else {}
                    loaded = block.rows.size if fields.get("paged") else len(weights)
                    fields |= {
                        "last_row_word": block.rows.shape[1] // size - 1,
                        "last_weight_word": loaded // size - 1,
                        "ends_step": ends,
                        "ends_run": ends and block is last_block,
                    }
                    parts.append(pack_pass(fields, engine, version) + one.finish + weights)
        return b"".join(parts)

    def contents(self) -> list[tuple[int, bytes]]:
        """What the loader writes, and the address of each part."""
        row_bytes = self.engine.row_words * self.engine.word_bytes
        resident = b"".join(
            np.pad(block.rows, [(0, 0), (0, row_bytes - block.rows.shape[1])]).tobytes()
            for block in self.loading.resident
        )
        return [
            *((self._pool_address(bank), self._pool(bank)) for bank in (0, 1)),
            (self.address, self._passes()),
            (1 << CONSTANTS["WEIGHTS_BIT"], resident),
        ]
