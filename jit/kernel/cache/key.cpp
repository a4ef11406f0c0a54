#include "jit/kernel/cache/key.hpp"

#include <xxhash.h>

#include <fmt/ranges.h>

#include "dsl/graph/serialise.hpp"

namespace tilewright::detail {

Key hash(std::string_view bytes) {
  const XXH128_hash_t value = XXH3_128bits(bytes.data(), bytes.size());
  return {value.low64, value.high64};
}

std::string hex_of(const Key& key) { return fmt::format("{:016x}{:016x}", key.high, key.low); }

Key key_of(const Graph& graph, const CodeOptions& options) {
  // Taken apart, so that a new field fails to compile here instead of being left out of the key.
  const auto& [machine, threads, count_windows, paged, verifies, row_lengths] = options;
  const auto& [triple, cpu, features, x86, vector_bytes, vector_registers, fma, f16, masked_words,
               masked_bytes, instructions, l1_bytes, l2_bytes, l3_bytes] = machine;
  const auto line = [](const auto&... fields) { return (fmt::format("{} ", fields) + ...) + "\n"; };
  return hash(line(threads, count_windows, paged, triple, cpu, features, x86, vector_bytes,
                   vector_registers, fma, f16, masked_words, masked_bytes, instructions, l1_bytes,
                   l2_bytes, l3_bytes, row_lengths) +
              serialise(graph, false));
}

}  // namespace tilewright::detail
