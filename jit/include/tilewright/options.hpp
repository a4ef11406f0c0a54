// How a kernel is compiled and run.
#pragma once

#include <cstdint>
#include <string_view>

#include <tilewright/target.hpp>

namespace tilewright {

/// The instruction set to make code for. Any can be compiled and dumped; see `runs_here`.
enum class Isa : std::uint8_t {
  native,    ///< All that this CPU has.
  avx512,    ///< x86-64-v4, and this CPU's dot instructions.
  avx2,      ///< x86-64-v3: AVX2, FMA and F16C.
  baseline,  ///< What every CPU of this architecture has: SSE2, or NEON on Arm.
  neon,      ///< Armv8-A.
};

/// What runs a kernel. The interpreter is slow, and checks more.
enum class Engine : std::uint8_t { jit, interpreter };

/// A form that a kernel passes through on its way to machine code.
enum class Stage : std::uint8_t {
  graph,
  plan,
  loops,
  llvm,
  llvm_optimised,
  assembly,
  schedule,  ///< It comes between `plan` and `loops`.
  remarks,   ///< What `Compiled::remarks` gives, as text.
};

/// The enumerator as it is spelled, such as "avx2".
std::string_view name_of(Isa isa);
/// The enumerator as it is spelled, such as "jit".
std::string_view name_of(Engine engine);
/// The enumerator as it is spelled, such as "llvm_optimised".
std::string_view name_of(Stage stage);

/// Whether this CPU can run code made for `isa`.
bool runs_here(Isa isa);

namespace detail {
// These read the environment. A bad value is reported by the first call of a kernel, since a
// kernel in a static has nowhere to throw to.
Isa default_isa() noexcept;
Engine default_engine() noexcept;
int default_threads() noexcept;
}  // namespace detail

/// A kernel's settings. TILEWRIGHT_ISA, TILEWRIGHT_ENGINE and TILEWRIGHT_THREADS set the defaults.
struct Options {
  Target target = Target::sunda();           ///< The limits that the planner checks.
  Isa isa = detail::default_isa();           ///< `native` by default.
  Engine engine = detail::default_engine();  ///< `jit` by default.
  int threads = detail::default_threads();   ///< Most threads for one call; 0, the default, is all.
  bool stop_at_nan = false;  ///< Makes the interpreter throw "nan-found" at the first NaN.
};

}  // namespace tilewright
