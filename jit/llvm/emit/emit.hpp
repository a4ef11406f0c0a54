// From loops to LLVM IR.
#pragma once

#include <string>

namespace llvm {
class Module;
}

namespace tilewright::detail::loops {

class Program;

/// Defines `symbol` as an Entry (runtime/launch/abi.hpp) in a module that already has its triple
/// and data layout. Every other function is internal, and named `symbol` plus a suffix. Values are
/// SSA from the start. With `line_tables`, instructions carry the user's file and line.
void emit(const Program& program, llvm::Module& module, const std::string& symbol,
          bool line_tables);

}  // namespace tilewright::detail::loops
