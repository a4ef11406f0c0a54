#include "runtime/files/gguf.hpp"

#include "tests/runtime/fuzz/parse.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  return tilewright::test::fuzz_parser(data, size, [](const tilewright::detail::FileBytes& file) {
    for (const auto& [name, read] : parse_gguf(file).tensors) static_cast<void>(read().clone());
  });
}
