// What the rest of the JIT asks of LLVM. Nothing here needs LLVM's headers.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <tilewright/dtype.hpp>
#include <tilewright/options.hpp>

#include "jit/llvm/backend/stopwatch.hpp"
#include "jit/machine/machine.hpp"

namespace tilewright::detail {

namespace loops {
class Program;
}

/// LLVM's name for this processor.
std::string host_cpu_name();

/// A position-independent ELF object that defines `symbol` as an Entry.
std::string compile_object(const loops::Program& program, const Machine& machine,
                           const std::string& symbol, bool line_tables, Stopwatch& stopwatch);

/// What starts a comment in the machine's assembly.
inline const char* assembly_comment(const Machine& machine) { return machine.x86 ? "#" : "//"; }

/// The `llvm`, `llvm_optimised` or `assembly` dump.
std::string dump_code(const loops::Program& program, const Machine& machine,
                      const std::string& symbol, Stage stage);

/// A C function that hands its arguments and a descriptor to `tw_rt_call`.
struct CFunction {
  std::string name;
  std::vector<std::optional<DType>> parameters;  ///< A scalar's type; nothing for a pointer.
  std::string descriptor;                        ///< See runtime/export/descriptor.hpp.
};

/// An object whose one global symbol is `function`, which any CPU of the architecture can enter.
std::string export_object(const loops::Program& program, const Machine& machine,
                          const std::string& symbol, const CFunction& function);

}  // namespace tilewright::detail
