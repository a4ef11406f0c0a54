#include "jit/debug/dump.hpp"

#include <fcntl.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>

#include <fmt/core.h>

#include "dsl/graph/print.hpp"
#include "jit/cache/file.hpp"
#include "jit/kernel/environment.hpp"
#include "jit/kernel/names.hpp"
#include "jit/llvm/backend/backend.hpp"
#include "runtime/files/atomic_file.hpp"

namespace tilewright::detail {
namespace {

constexpr std::array<const char*, all_stages.size()> endings = {
    "graph.txt", "plan.txt", "loops.txt", "llvm.ll", "llvm_optimised.ll", "assembly.s"};

std::string print_times(const Variant& variant) {
  std::string text;
  double total = 0;
  for (const auto& [name, seconds] : variant.passes) {
    text += fmt::format("{:<12}{:9.3f} ms\n", name, seconds * 1e3);
    total += seconds;
  }
  return text + fmt::format("{:<12}{:9.3f} ms\n", "total", total * 1e3);
}

/// "FOLDER/NAME.N.", with the first N that no other signature, thread or process has taken.
std::string claim_stem(const std::string& folder, const std::string& name) {
  for (int number = 1; make_folders(folder); ++number) {
    std::string stem = fmt::format("{}/{}.{}.", folder, identifier_for(name), number);
    const File claim(
        open((stem + "times.txt").c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
    if (claim.descriptor() >= 0) return stem;
    if (errno != EEXIST) break;
  }
  throw std::runtime_error(fmt::format("cannot write to '{}': {}", folder, std::strerror(errno)));
}

}  // namespace

std::string dump(const Variant& variant, Stage stage) {
  if (stage == Stage::graph) return print(variant.traced);
  if (stage == Stage::plan) return print(variant.plan);
  const auto program = lower(variant.plan.graph, variant.code_options);
  if (stage == Stage::loops) return print(*program);
  return dump_code(*program, variant.code_options.machine, symbol_of(variant.plan.graph), stage);
}

void dump_if_asked(const Variant& variant) {
  const std::string folder(environment("TILEWRIGHT_DUMP"));
  if (folder.empty()) return;
  try {
    const std::string stem = claim_stem(folder, variant.traced.name);
    write_file(stem + "times.txt", print_times(variant));
    for (Stage stage : all_stages)
      write_file(stem + endings[static_cast<int>(stage)], dump(variant, stage));
  } catch (const std::runtime_error& error) {
    std::fprintf(stderr, "tilewright: TILEWRIGHT_DUMP: %s\n", error.what());
  }
}

}  // namespace tilewright::detail
