// What makes a dump readable: the quoted source, the names and the order.
#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <sstream>

#include "jit/kernel/inspect.hpp"
#include "tests/jit/engine/samples.hpp"
#include "tests/jit/engine/shell.hpp"
#include "tests/support/catch.hpp"

using samples::floats;
using shell::contains;

namespace {

using Lines = std::vector<std::string>;

Lines lines_of(const std::string& text) {
  Lines lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) lines.push_back(line);
  return lines;
}

std::string trimmed(const std::string& line) {
  return line.substr(std::min(line.find_first_not_of(" \t"), line.size()));
}

/// Its one statement claims to be on line 2 of "elsewhere.txt".
void doubles(tw::In<float> x, tw::Out<float> y);

/// Makes a folder the current one until the end of the scope.
class Visit {
 public:
  explicit Visit(const shell::Folder& folder) { std::filesystem::current_path(folder.path()); }
  Visit(const Visit&) = delete;
  Visit& operator=(const Visit&) = delete;
  ~Visit() { std::filesystem::current_path(before_); }

 private:
  std::filesystem::path before_ = std::filesystem::current_path();
};

tw::Compiled compile_doubles(tw::Isa isa) {
  const auto body = [](tw::In<float> x, tw::Out<float> y) { doubles(x, y); };
  return tw::kernel("doubles", body, {.isa = isa}).compile(floats(4, 64), floats(4, 64));
}

/// The three kernels that a newcomer reads first, each with an instruction of its arithmetic.
std::vector<std::pair<tw::Compiled, std::string>> first_kernels() {
  const tw::Options options = {.isa = tw::Isa::avx2, .threads = 1};
  const auto add = [](tw::In<float> a, tw::In<float> b, tw::Out<float> sum) {
    tw::parallel_for(tw::tiles(a.shape(0), 4096), [&](tw::Slice part) {
      tw::store(sum(part), tw::load(a(part)) + tw::load(b(part)));
    });
  };
  const auto vector = [] { return tw::Tensor::zeros<float>({100'000}); };
  return {{tw::kernel("add", add, options).compile(vector(), vector(), vector()), " = fadd <"},
          {samples::softmax(options).compile(floats(300, 77), floats(300, 77)), "@llvm.fma"},
          {samples::matmul(options).compile(floats(256, 256), floats(256, 256), floats(256, 256)),
           "@llvm.fma"}};
}

}  // namespace

TEST_CASE("each run of lines from one statement is under a quote of it") {
  const tw::Isa isa = GENERATE(tw::Isa::avx2, tw::Isa::neon);
  const tw::Compiled compiled =
      samples::softmax({.isa = isa}).compile(floats(300, 77), floats(300, 77));
  const Lines source = lines_of(shell::output_of("cat " + shell::quoted(samples::here.file)));
  const auto check_quotes = [&](const std::string& dump, const std::string& comment) {
    std::string quote;
    int quotes = 0;
    int wrong = 0;
    for (const std::string& line : lines_of(dump)) {
      const std::string mark = "  ; samples.hpp:";
      if (trimmed(line).starts_with(comment + " samples.hpp:")) {
        wrong += trimmed(line) == quote ? 1 : 0;
        quote = trimmed(line);
        ++quotes;
      } else if (contains(line, mark) && !line.starts_with("kernel ")) {
        const int number = std::stoi(line.substr(line.rfind(':') + 1));
        const std::string wanted =
            fmt::format("{} samples.hpp:{}: {}", comment, number, trimmed(source.at(number - 1)));
        wrong += quote == wanted ? 0 : 1;
      }
    }
    INFO(dump);
    CHECK(quotes >= 4);
    CHECK(wrong == 0);
  };
  using enum tw::Stage;
  for (const tw::Stage stage : {schedule, loops, llvm, llvm_optimised})
    check_quotes(compiled.dump(stage), ";");
  check_quotes(compiled.dump(assembly), isa == tw::Isa::neon ? "//" : "#");
  for (const std::string& pass : tw::pass_names()) check_quotes(compiled.dump_after(pass), ";");
}

TEST_CASE("a source that is missing, short, huge or no regular file gives no quote") {
  const shell::Folder folder;
  const Visit visit(folder);
  const tw::Compiled compiled = compile_doubles(tw::Isa::avx2);
  const std::string make =
      GENERATE("true", "echo one >elsewhere.txt", "mkdir elsewhere.txt", "mkfifo elsewhere.txt",
               "ln -s /dev/zero elsewhere.txt",
               "printf 'one\\ntwo\\n' >elsewhere.txt && truncate -s 17M elsewhere.txt");
  INFO(make);
  folder.output_of(make);
  const std::string dump = compiled.dump(tw::Stage::loops);
  CHECK(contains(dump, "  ; elsewhere.txt:2\n"));
  CHECK_FALSE(contains(dump, "elsewhere.txt:2: "));
}

TEST_CASE("any source text stays one comment line that LLVM's tools accept") {
  const shell::Folder folder;
  const Visit visit(folder);
  const tw::Isa isa = GENERATE(tw::Isa::avx2, tw::Isa::neon);
  const tw::Compiled compiled = compile_doubles(isa);
  const auto [text, quote] = GENERATE(table<std::string, std::string>(
      {{"\t a\tb /* \" ; c\r", "a b /* \" ; c"},
       {std::string("a\rjunk\0\x1b[2J \\", 13), R"(a\x0djunk\x00\x1b[2J)"},
       {"caf\xc3\xa9 \xe9 \xe2\x80\xa8", "caf\xc3\xa9 \\xe9 \\xe2\\x80\\xa8"},
       {std::string(159, 'x') + "\xc3\xa9" + std::string(9000, 'y'),
        std::string(159, 'x') + "\xc3\xa9..."}}));
  folder.write("elsewhere.txt", "one\n" + text + "\nthree\n");
  for (const tw::Stage stage : {tw::Stage::llvm, tw::Stage::assembly}) {
    const std::string dump = compiled.dump(stage);
    CHECK(contains(dump, " elsewhere.txt:2: " + quote + "\n"));
    folder.write(std::string(name_of(stage)), dump);
  }
  folder.output_of("'" LLVM_TOOLS "/opt' -passes=verify -disable-output llvm");
  folder.output_of(fmt::format("'" LLVM_TOOLS "/llvm-mc' -triple={} -o again assembly",
                               tw::detail::machine_of(compiled).triple));
}

TEST_CASE("LLVM's values and blocks have names, and the work comes first") {
  const tw::Stage stage = GENERATE(tw::Stage::llvm, tw::Stage::llvm_optimised);
  for (const auto& [compiled, arithmetic] : first_kernels()) {
    INFO(compiled.name() << " " << name_of(stage));
    const Lines lines = lines_of(compiled.dump(stage));
    const auto count = [&](const auto& holds) { return std::ranges::count_if(lines, holds); };
    const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
    const auto values = count([](const auto& line) { return line.starts_with("  %"); });
    const auto numbered =
        count([&](const auto& line) { return line.starts_with("  %") && is_digit(line[3]); });
    CHECK(numbered * 20 < values);
    CHECK(count([&](const auto& line) { return !line.empty() && is_digit(line[0]); }) == 0);
    const std::string& wanted = arithmetic;
    const auto first =
        std::ranges::find_if(lines, [&](const auto& line) { return contains(line, wanted); });
    // A product's panel is packed, and its addresses are worked out, before it multiplies.
    const int latest = compiled.name() == "add" ? 80 : compiled.name() == "softmax" ? 300 : 350;
    CHECK(first - lines.begin() < latest);
  }
}

TEST_CASE("blocks that report faults or search the windows come last in their function") {
  int cold_blocks = 0;
  for (const auto& [compiled, arithmetic] : first_kernels()) {
    bool after_cold = false;
    for (const std::string& line : lines_of(compiled.dump(tw::Stage::llvm))) {
      if (line.starts_with("define ")) after_cold = false;
      if (line.empty() || line[0] == ' ' || !contains(line, "; preds = ")) continue;
      const bool is_cold = line.starts_with("out.of.bounds") || line.starts_with("paged") ||
                           (line.starts_with("window.") && !line.starts_with("window.done")) ||
                           line.starts_with("failed");
      INFO(compiled.name() << " " << line);
      CHECK((is_cold || !after_cold));
      after_cold = after_cold || is_cold;
      cold_blocks += is_cold ? 1 : 0;
    }
  }
  CHECK(cold_blocks >= 9);
}

TEST_CASE("the hot loop is the one with the arithmetic") {
  for (const auto& [compiled, arithmetic] : first_kernels()) {
    INFO(compiled.name());
    const tw::detail::HotLoop hot =
        tw::detail::hot_loop_of(compiled).value_or(tw::detail::HotLoop{-1, {}});
    const std::string text = compiled.dump(tw::Stage::llvm);
    const std::size_t start = text.find(fmt::format(".loop{}:", hot.number));
    REQUIRE(start != std::string::npos);
    CHECK(contains(text.substr(start, text.find("\n\n", start) - start), arithmetic));
    if (compiled.name() == "softmax") CHECK(hot.where.line == samples::exp_line);
  }
}

namespace {
#line 1 "elsewhere.txt"
void doubles(tw::In<float> x, tw::Out<float> y) {
  tw::store(y(tw::all, tw::all), tw::load(x(tw::all, tw::all)) * 2);
}
}  // namespace
