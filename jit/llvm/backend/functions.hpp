// What an object says about its own functions, for debuggers and profilers.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace tilewright::detail {

/// Code from `address` on stems from this statement.
struct LineRecord {
  std::uint64_t address = 0;
  std::string file;
  int line = 0;
};

struct FunctionRecord {
  std::string name;
  std::uint64_t address = 0;
  std::uint64_t bytes = 0;
  std::vector<LineRecord> lines;
};

struct ObjectMap {
  std::uint64_t text_address = 0;
  std::uint64_t text_section = 0;  ///< The number of the one section that holds code.
  std::vector<FunctionRecord> functions;
};

/// The addresses are those in a loaded copy of `object` that has `symbol` at `address`.
ObjectMap map_object(const std::string& object, const std::string& symbol, std::uint64_t address);

}  // namespace tilewright::detail
