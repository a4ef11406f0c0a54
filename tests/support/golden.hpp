// Comparing a dump with a stored one.
#pragma once

#include <cstdlib>
#include <fstream>
#include <sstream>
#include <string>

#include "tests/support/catch.hpp"

namespace tilewright::test {

/// The lines that quote the source go too.
inline std::string without_positions(const std::string& dump) {
  std::istringstream lines(dump);
  std::string text;
  for (std::string line; std::getline(lines, line);) {
    const std::size_t start = line.find_first_not_of(' ');
    if (start == std::string::npos || line[start] != ';')
      text += line.substr(0, line.find("  ; ")) + "\n";
  }
  return text;
}

/// Compares `text` with <name>.txt in the suite's GOLDEN_FOLDER. With TILEWRIGHT_UPDATE_GOLDEN set,
/// writes that file first.
inline void check_golden(const std::string& name, const std::string& text) {
  const std::string path = GOLDEN_FOLDER "/" + name + ".txt";
  if (std::getenv("TILEWRIGHT_UPDATE_GOLDEN") != nullptr) std::ofstream(path) << text;
  std::ostringstream golden;
  golden << std::ifstream(path).rdbuf();
  INFO(path);
  CHECK(text == golden.str());
}

}  // namespace tilewright::test
