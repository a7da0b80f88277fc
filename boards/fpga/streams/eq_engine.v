`include "eq_format.vh"

// The engine with three valid/ready streams, for use in a larger design.
//
// After `rst`, which lasts at least 8 cycles, it takes a model's image. Then, again and again, it
// takes one input, computes, and gives the output. eq_core.v explains the parameters.
module eq_engine #(
    parameter LANES        = 16,
    parameter ADDRESS_BITS = 15,
    parameter ROW_BITS     = 8,
    parameter RAM_LATENCY  = 1,
    parameter USES_DSP     = 1,
    parameter RUNS_GRAPHS  = 0,
    parameter IS_DOUBLE    = 0
) (
    input clk,
    input rst,

    input model_valid,
    output model_ready,
    input [7:0] model_data,
    output model_loaded,
    output model_failed,  // the image is damaged, or for an engine with other parameters

    input in_valid,
    output in_ready,
    input [7:0] in_data,

    output out_valid,
    input out_ready,
    output [2*LANES-1:0] out_data,
    output out_last,

    output busy  // the engine is computing
);
    localparam [3:0] LOAD = 0, SEEK_INPUT = 1, INPUT = 2, FILL = 3, SEEK_PROGRAM = 4, START = 5;
    localparam [3:0] RUN = 6, SEEK_OUTPUT = 7, FETCH = 8, WAIT = 9, OFFER = 10;

    wire loader_ready, is_loaded, is_version_2, loader_seeks, loader_puts, fetched;
    wire [2:0] status;
    wire [7:0] loader_byte;
    wire [15:0] entry, input_address, input_bytes, output_address, output_words;
    wire [17:0] unused;
    eq_loader #(LANES, ADDRESS_BITS, ROW_BITS, RUNS_GRAPHS, IS_DOUBLE, 0) loader (
        .clk(clk),
        .restart(rst),
        .valid(model_valid && !rst),
        .data(model_data),
        .ready(loader_ready),
        .is_done(is_loaded),
        .status(status),
        .is_version_2(is_version_2),
        .seek(loader_seeks),
        .address(entry),
        .put(loader_puts),
        .taken(loader_byte),
        .has_identity(unused[5]),
        .index(unused[4:0]),
        .ports({output_words, output_address, input_bytes, input_address})
    );
    assign model_ready  = loader_ready && !rst;
    assign model_loaded = is_loaded && status == `EQ_OK;
    assign model_failed = is_loaded && status != `EQ_OK;

    reg [3:0] state;
    reg [15:0] count;
    reg is_last;
    wire fills = state == FILL && count[$clog2(LANES/4)-1:0] != 1;
    wire puts = (in_valid && in_ready) || fills;
    assign in_ready  = state == INPUT;
    assign out_valid = state == OFFER;
    assign out_last  = is_last;

    always @(posedge clk) begin
        if (state == SEEK_INPUT || state == SEEK_OUTPUT) count <= 1;
        else if (puts || (out_valid && out_ready)) count <= count + 1'b1;
        is_last <= count == output_words;
        case (state)
            LOAD: if (model_loaded) state <= SEEK_INPUT;
            INPUT: if (in_valid && count == input_bytes) state <= FILL;
            FILL: if (!fills) state <= SEEK_PROGRAM;
            RUN: if (!busy) state <= SEEK_OUTPUT;
            WAIT: if (fetched) state <= OFFER;
            OFFER: if (out_ready) state <= is_last ? SEEK_INPUT : FETCH;
            default: state <= state + 1'b1;
        endcase
        if (rst) state <= LOAD;
    end

    wire [15:0] other_address = state == SEEK_OUTPUT ? output_address : entry;
    eq_core #(LANES, ADDRESS_BITS, ROW_BITS, RAM_LATENCY, USES_DSP, RUNS_GRAPHS, IS_DOUBLE) core (
        .clk(clk),
        .rst(rst),
        .is_version_2(is_version_2),
        .seek(loader_seeks || state == SEEK_INPUT || state == SEEK_PROGRAM || state == SEEK_OUTPUT),
        .seek_address(state == SEEK_INPUT ? input_address : other_address),
        .put(loader_puts || puts),
        .put_byte(state == LOAD ? loader_byte : in_data),
        .fetch(state == FETCH),
        .fetched(fetched),
        .word(out_data),
        .start(state == START),
        .one_step(1'b0),
        .busy(busy),
        .wants_page(unused[6]),
        .page(unused[17:7]),
        .is_paging(1'b0)
    );
endmodule
