// Reads weights from the flash during a run, for as long as the core wants them. It has begun one
// more byte by the time that the core has enough, and that one is dropped.
module eq_pager (
    input clk,
    input rst,
    input wants_page,
    output reg is_paging,
    output reg start,
    output reg send,
    output reg stop,
    input ready,
    input is_idle,
    input has_byte,
    output puts
);
    reg wants, is_open;
    wire acts = is_open && ready && !send;
    assign puts = has_byte && wants;
    always @(posedge clk) begin
        wants <= wants_page && !rst;
        start <= wants_page && !wants && !rst;
        {send, stop} <= {acts && wants, acts && !wants};
        is_open <= !rst && (start || (is_open && !(acts && !wants)));
        is_paging <= !is_idle;
    end
endmodule
