#include "jit/kernel/debug/dump.hpp"

#include <fcntl.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>

#include <fmt/format.h>

#include "dsl/graph/print.hpp"
#include "jit/kernel/cache/file.hpp"
#include "jit/kernel/debug/source.hpp"
#include "jit/kernel/environment.hpp"
#include "jit/kernel/names.hpp"
#include "jit/llvm/backend/backend.hpp"
#include "runtime/files/atomic_file.hpp"

namespace tilewright::detail {
namespace {

std::string file_ending(Stage stage) {
  const bool is_llvm = stage == Stage::llvm || stage == Stage::llvm_optimised;
  return fmt::format("{}.{}", name_of(stage),
                     is_llvm                    ? "ll"
                     : stage == Stage::assembly ? "s"
                                                : "txt");
}

std::string print(const std::vector<Remark>& remarks) {
  std::string text;
  for (const auto& [code, message, where] : remarks)
    text += fmt::format("{}: {}{}\n", code, one_line(message), print_position(where));
  return text;
}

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

std::string text_after(const Variant& variant, std::string_view pass) {
  std::string result;
  loops_of(variant, [&](std::string_view name, const auto& text) {
    if (name == pass) result = text();
  });
  return result;
}

}  // namespace

std::string bare_dump(const Variant& variant, Stage stage) {
  if (stage == Stage::graph) return detail::print(variant.traced);
  if (stage == Stage::plan) return print(variant.plan);
  if (stage == Stage::schedule) return text_after(variant, last_schedule_pass);
  const loops::Program program = loops_of(variant);
  if (stage == Stage::remarks) return print(program.remarks);
  if (stage == Stage::loops) return print(program);
  return dump_code(program, variant.code_options.machine, symbol_of(variant.plan.graph), stage);
}

std::string dump(const Variant& variant, Stage stage) {
  std::string text = bare_dump(variant, stage);
  if (stage == Stage::graph || stage == Stage::plan || stage == Stage::remarks) return text;
  return quote_source(
      text, variant.plan.graph,
      stage == Stage::assembly ? assembly_comment(variant.code_options.machine) : ";");
}

std::string dump_after(const Variant& variant, std::string_view pass, Location where) {
  const std::vector<std::string_view> names = all_passes();
  const auto chosen =
      std::ranges::find_if(names, [&](std::string_view name) { return spells(pass, name); });
  if (chosen == names.end()) {
    throw Error("bad-argument",
                fmt::format("there is no pass '{}'. The passes are {}", one_line(pass),
                            fmt::join(names, ", ")),
                where);
  }
  return quote_source(text_after(variant, *chosen), variant.plan.graph, ";");
}

void dump_if_asked(const Variant& variant) {
  const std::string folder(environment("TILEWRIGHT_DUMP"));
  if (folder.empty()) return;
  try {
    const std::string stem = claim_stem(folder, variant.traced.name);
    write_file(stem + "times.txt", print_times(variant));
    for (Stage stage : all_stages) write_file(stem + file_ending(stage), dump(variant, stage));
  } catch (const std::runtime_error& error) {
    std::fprintf(stderr, "tilewright: TILEWRIGHT_DUMP: %s\n", error.what());
  }
}

}  // namespace tilewright::detail
