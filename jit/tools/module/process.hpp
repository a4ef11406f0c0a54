// Running another program, with no shell.
#pragma once

#include <string>
#include <vector>

#include <tilewright/error.hpp>

namespace tilewright::detail {

/// The file that the command `name` runs, by the rules of PATH. Empty if there is none.
std::string find_program(const std::string& name);

struct Finished {
  bool succeeded = false;
  std::string output;  ///< Both of its streams, in English.
};

/// Runs `words` to its end, with `scratch` as the folder for its temporary files. Throws
/// "compile-error" if it cannot start, or a signal ends it.
Finished run_program(std::vector<std::string> words, const std::string& scratch, Location where);

}  // namespace tilewright::detail
