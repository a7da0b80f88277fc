// The main memory in block RAM: two banks of two ports, chosen by the top bit of the address.
//
//     first port    the prefetch, or else `read_address`
//     second port   a write, or else the twin
//
// `data` and `twin_data` come 1 + RAM_LATENCY + IS_DOUBLE cycles after their addresses, and
// `prefetched` one more. A double engine's memory spans the chip, so each slice of a word has its
// own copy of the addresses.
module eq_dual_memory #(
    parameter WORD         = 64,
    parameter ADDRESS_BITS = 15,
    parameter RAM_LATENCY  = 3,
    parameter IS_DOUBLE    = 0
) (
    input clk,
    input [ADDRESS_BITS-1:0] read_address,
    output [WORD-1:0] data,
    input [ADDRESS_BITS-1:0] twin_address,
    output [WORD-1:0] twin_data,
    input prefetches,
    input [ADDRESS_BITS-1:0] prefetch_address,
    output reg [WORD-1:0] prefetched,
    input write,
    input [ADDRESS_BITS-1:0] write_address,
    input [WORD-1:0] write_data
);
    localparam BANK = ADDRESS_BITS - 1, SLICE = IS_DOUBLE != 0 ? 8 : WORD;

    reg [WORD-1:0] incoming;
    always @(posedge clk) incoming <= write_data;

    wire [2*WORD-1:0] firsts, seconds;
    genvar i, j;
    generate
        for (i = 0; i < 2; i = i + 1) begin : bank
            wire is_written = write && write_address[BANK] == i;
            wire is_prefetched = prefetches && prefetch_address[BANK] == i;
            reg [BANK-1:0] first_address, second_address;
            reg will_write;
            always @(posedge clk) begin
                will_write <= is_written;
                first_address <=
                    is_prefetched ? prefetch_address[BANK-1:0] : read_address[BANK-1:0];
                second_address <=
                    is_written || IS_DOUBLE == 0 ? write_address[BANK-1:0] : twin_address[BANK-1:0];
            end
            for (j = 0; j < WORD; j = j + SLICE) begin : slice
                wire [BANK-1:0] first_at, second_at;
                wire [SLICE-1:0] written;
                wire writing;
                eq_copy #(2 * BANK + SLICE + 1, IS_DOUBLE) ports (
                    clk, {first_address, second_address, incoming[j+:SLICE], will_write},
                    {first_at, second_at, written, writing}
                );
                (* no_rw_check *) reg [SLICE-1:0] cells[0:(1<<BANK)-1];
                reg [SLICE-1:0] first, second;
                always @(posedge clk) first <= cells[first_at];
                always @(posedge clk)
                    if (writing) cells[second_at] <= written;
                    else second <= cells[second_at];
                eq_delay #(2 * SLICE, RAM_LATENCY - 1) behind (
                    clk, 1'b0, {first, second}, {firsts[WORD*i+j+:SLICE], seconds[WORD*i+j+:SLICE]}
                );
            end
        end
    endgenerate

    wire [2:0] is_upper;
    eq_delay #(3, 1 + RAM_LATENCY + IS_DOUBLE) choice (
        clk, 1'b0, {prefetch_address[BANK], twin_address[BANK], read_address[BANK]}, is_upper
    );
    assign data = is_upper[0] ? firsts[WORD+:WORD] : firsts[0+:WORD];
    assign twin_data = is_upper[1] ? seconds[WORD+:WORD] : seconds[0+:WORD];
    always @(posedge clk) prefetched <= is_upper[2] ? firsts[WORD+:WORD] : firsts[0+:WORD];
endmodule
