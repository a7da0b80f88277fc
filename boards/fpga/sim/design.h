// The pins of eq_system, under either simulator.
#pragma once

struct Outputs {
    bool tx, ready, flash_cs_n, flash_sck, flash_copi;
};

#ifdef EQ_CXXRTL
// These are all that CXXRTL needs of the C++ library, which would take minutes to build.
#define _LIBCPP_VERBOSE_ABORT(...) __builtin_trap()
#include <cstdlib>
void *operator new(std::size_t size) { return std::malloc(size); }
void *operator new[](std::size_t size) { return std::malloc(size); }
void operator delete(void *memory, std::size_t) noexcept { std::free(memory); }
void operator delete[](void *memory) noexcept { std::free(memory); }

// CXXRTL has its operations inlined before their loops are unrolled, and Clang then takes many
// minutes over one huge function. With a harmless attribute in that place, it unrolls them first.
#define __always_inline__ __nothrow__
#include "eq_system.h"

class Design {
    cxxrtl_design::p_eq__system top;

  public:
    Outputs cycle(bool rx, bool flash_cipo)
    {
        top.p_has__clock.set(true);
        top.p_rx.set(rx);
        top.p_flash__cipo.set(flash_cipo);
        top.p_clk.set(false);
        top.step();
        top.p_clk.set(true);
        top.step();
        return {top.p_tx.get<bool>(), top.p_ready.get<bool>(), top.p_flash__cs__n.get<bool>(),
                top.p_flash__sck.get<bool>(), top.p_flash__copi.get<bool>()};
    }
};
#else
#include "Veq_system.h"

class Design {
    struct NoisyContext : VerilatedContext {
        NoisyContext()
        {
            randReset(2);
            randSeed(1);
        }
    } context;
    Veq_system top{&context};

  public:
    Outputs cycle(bool rx, bool flash_cipo)
    {
        top.has_clock = 1;
        top.rx = rx;
        top.flash_cipo = flash_cipo;
        top.clk = 0;
        top.eval();
        top.clk = 1;
        top.eval();
        return {top.tx != 0, top.ready != 0, top.flash_cs_n != 0, top.flash_sck != 0,
                top.flash_copi != 0};
    }
};
#endif
