// The runtime works by itself, and brings no LLVM into the process.
#include <fstream>
#include <string>
#include <vector>

#include <tilewright/runtime.hpp>

namespace tw = tilewright;

int main() {
  std::vector<int> values = {1, 2, 3, 4, 5, 6};
  const std::vector<int> transposed = tw::borrow(values, {2, 3}).permute({1, 0}).to_vector<int>();
  if (transposed != std::vector<int>{1, 4, 2, 5, 3, 6}) return 1;

  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    if (line.find("libLLVM") != std::string::npos) return 2;
  }
}
