// What the functions compile to, on instruction sets that run here or not.
#include <sstream>

#include "dsl/graph/functions.hpp"
#include "tests/jit/math/mapping.hpp"
#include "tests/support/catch.hpp"

namespace tilewright::test {
namespace {

std::string assembly_of(Isa isa, DType type, const std::vector<Fn>& fns) {
  std::vector<Output> outputs;
  std::vector<Argument> arguments(3, Tensor::zeros(type, {100}));
  for (const Fn fn : fns) {
    outputs.push_back(applying(fn, type, type));
    arguments.emplace_back(Tensor::zeros(type, {100}));
  }
  return mapping(type, 3, outputs, {.isa = isa, .engine = Engine::jit})
      .compile_for(arguments)
      .dump(Stage::assembly);
}

/// Counts the calls of C functions, which unlike the runtime's and the kernel's own have no "_".
int calls_library(const std::string& assembly) {
  std::istringstream words(assembly);
  int count = 0;
  for (std::string word; words >> word;) {
    const bool call = word.starts_with("call") || word == "bl";
    if (call && words >> word && word.find_first_of("_.") == std::string::npos) ++count;
  }
  return count;
}

TEST_CASE("no function of floats calls a library, on any instruction set") {
  const auto [isa, narrow, wide] =
      GENERATE(table<Isa, std::string, std::string>({{Isa::baseline, "div", "div"},
                                                     {Isa::avx2, "vpsrlvd", "vdivpd"},
                                                     {Isa::avx512, "vscalefps", "zmm"},
                                                     {Isa::neon, "fmla", ".2d"}}));
  const DType type = GENERATE(DType::f32, DType::f64);
  std::vector<Fn> all;
  for (int i = 0; i <= static_cast<int>(Fn::fma); ++i) {
    const detail::Function& about = detail::about(static_cast<Fn>(i));
    if (about.domain == detail::Domain::floats || about.domain == detail::Domain::numbers)
      all.push_back(about.fn);
  }
  INFO(name_of(isa) << ", " << name_of(type));
  const std::string assembly = assembly_of(isa, type, all);
  CHECK(assembly.find(type == DType::f32 ? narrow : wide) != std::string::npos);
  CHECK(calls_library(assembly) == 0);
  CHECK(calls_library("callq fmod@PLT") == 1);
}

TEST_CASE("narrow integer functions are the CPU's own instructions") {
  using Names = std::vector<std::string>;
  const auto [type, x86, arm] = GENERATE(table<DType, Names, Names>(
      {{DType::u8, {"pavgb", "paddusb", "psubusb"}, {"urhadd", "uqadd", "uqsub", "cnt", "clz"}},
       {DType::i8, {"pavgb", "paddsb", "psubsb"}, {"srhadd", "sqadd", "sqsub", "smull"}},
       {DType::u16, {"pavgw", "paddusw", "psubusw", "pmulhuw"}, {"urhadd", "uqadd", "umull"}},
       {DType::i16, {"pavgw", "paddsw", "psubsw", "pmulhw"}, {"srhadd", "sqadd", "smull"}}}));
  for (const Isa isa : {Isa::baseline, Isa::avx2, Isa::avx512, Isa::neon}) {
    const std::string assembly = assembly_of(
        isa, type,
        {Fn::average, Fn::add_sat, Fn::sub_sat, Fn::mul_high, Fn::popcount, Fn::countl_zero});
    const bool is_arm = isa == Isa::neon || (isa == Isa::baseline && runs_here(Isa::neon));
    for (const std::string& name : is_arm ? arm : x86) {
      INFO(name_of(isa) << ", " << name_of(type) << ", " << name);
      CHECK(assembly.find(name) != std::string::npos);
    }
  }
}

}  // namespace
}  // namespace tilewright::test
