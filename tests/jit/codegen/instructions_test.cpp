// What the inner loops are made of. Code for any CPU is read; where it runs here, so is its result.
#include <algorithm>
#include <sstream>

#include "tests/jit/codegen/samples.hpp"
#include "tests/support/catch.hpp"

namespace tilewright::test {
namespace {

namespace cpu = detail::cpu;
using Lines = std::vector<std::string>;

/// The instructions of each loop that is a single block.
std::vector<Lines> inner_loops(const std::string& assembly) {
  std::vector<Lines> loops;
  std::string label = "none";
  Lines body;
  std::istringstream text(assembly);
  for (std::string line; std::getline(text, line);) {
    if (line.starts_with("\t# ") || line.starts_with("\t// ")) continue;  // It quotes the source.
    if (line.starts_with(".LBB")) {
      label = line.substr(0, line.find(':'));
      body.clear();
      continue;
    }
    line = line.substr(0, line.find(';')) + " ";
    body.push_back(line);
    if (line.find(label + " ") != std::string::npos) loops.push_back(body);
  }
  return loops;
}

std::ptrdiff_t count(const Lines& lines, const std::string& first, const std::string& second = "") {
  return std::ranges::count_if(lines, [&](const std::string& line) {
    return line.find(first) != std::string::npos && line.find(second) != std::string::npos;
  });
}

/// The loop with the most of an instruction.
Lines hottest(const AnyKernel& kernel, const std::vector<Argument>& arguments,
              const std::string& instruction) {
  const std::vector<Lines> loops = inner_loops(kernel.compile_for(arguments).dump(Stage::assembly));
  REQUIRE(!loops.empty());
  return std::ranges::max(loops, {}, [&](const Lines& loop) { return count(loop, instruction); });
}

void check_matmul(const AnyKernel& plain, DType type, DType sum, detail::CpuFeatures features,
                  const std::string& instruction, const std::string& registers, int accumulators) {
  INFO(instruction << " on " << registers);
  const AnyKernel kernel = on_cpu(plain, features);
  const Tensor a = random_integers(type, {60, 256}, 1);
  const Tensor b = random_integers(type, {256, 128}, 2);
  const Tensor c = Tensor::zeros<float>({60, 128}).cast(sum);
  const Lines loop = hottest(kernel, {a, b, c}, instruction);
  CHECK(count(loop, instruction, registers) >= accumulators);
  CHECK(count(loop, instruction, registers) == count(loop, instruction));
  CHECK(count(loop, "call") + count(loop, "\tbl\t") == 0);
  CHECK(count(loop, "(%rsp") + count(loop, "[sp") == 0);
  if (!host_has(features)) return;
  kernel.call({a, b, c});
  CHECK(difference(c, product_of(a, b)) == "");
}

std::ptrdiff_t lines_of(const AnyKernel& kernel, const std::vector<Argument>& arguments) {
  return std::ranges::count(kernel.compile_for(arguments).dump(Stage::llvm_optimised), '\n');
}

}  // namespace

TEST_CASE("Matmul's inner loop is full-width FMAs, with no call and no spill") {
  check_matmul(plain_matmul(), DType::f32, DType::f32, with_avx2, "vfmadd", "%ymm", 12);
  check_matmul(plain_matmul(), DType::f32, DType::f32, with_avx512, "vfmadd", "%zmm", 24);
  check_matmul(plain_matmul(), DType::f32, DType::f32, cpu::neon, "fmla", ".4s", 24);
}

TEST_CASE("Narrow matmuls use the dot instructions") {
  const AnyKernel bytes = plain_matmul<std::int8_t, std::int8_t, std::int32_t>();
  check_matmul(bytes, DType::i8, DType::i32, with_avx512 | cpu::avx512_vnni, "vpdpbusd", "%zmm",
               24);
  check_matmul(bytes, DType::i8, DType::i32, with_avx2 | cpu::avx_vnni, "vpdpbusd", "%ymm", 12);
  check_matmul(bytes, DType::i8, DType::i32, cpu::neon | cpu::neon_dot, "sdot", ".4s", 24);
  check_matmul(bytes, DType::i8, DType::i32, with_avx2, "vpmaddwd", "%ymm", 12);
  check_matmul(plain_matmul<bf16>(), DType::bf16, DType::f32, with_avx512 | cpu::avx512_bf16,
               "vdpbf16ps", "%zmm", 24);
}

TEST_CASE("A scaled product of nibbles uses the byte instructions, and decodes in registers") {
  const auto body = [](In<std::int8_t> a, In<std::uint8_t> b, In<float> scales, Out<float> c) {
    const Tile bytes = load(b.reshape({64, 8, 16})());
    const Tile nibbles = reshape(concat({bytes & 15, bytes >> 4}, 2), {64, 256});
    store(c(),
          scaled_matmul(load(a()), full<float>({1, 1}, 1), transpose(nibbles), load(scales())));
  };
  const auto [features, instruction] = GENERATE(
      table<detail::CpuFeatures, std::string>({{with_avx2, "vpmaddubsw"},
                                               {with_avx512 | cpu::avx512_vnni, "vpdpbusd"},
                                               {cpu::neon | cpu::neon_dot, "sdot"}}));
  const Lines loop =
      hottest(on_cpu(kernel("nibbles", body, {.target = Target::cpu()}), features),
              {Tensor::empty<std::int8_t>({1, 256}),
               pack(Tensor::zeros<std::uint8_t>({64, 128}), {.axis = 1, .block = 16}),
               Tensor::empty<float>({8, 64}), Tensor::empty<float>({1, 64})},
              instruction);
  CHECK(count(loop, instruction) >= 8);
  CHECK(count(loop, "and") >= 4);
  CHECK(count(loop, "call") + count(loop, "\tbl\t") + count(loop, "gather") == 0);
}

TEST_CASE("Softmax's exponential is inline, on full-width registers") {
  const Tensor x = random_tensor(DType::f32, {200, 1000}, 1);
  const Tensor y = Tensor::zeros<float>({200, 1000});
  const auto [features, instruction, registers] = GENERATE(
      table<detail::CpuFeatures, std::string, std::string>({{with_avx2, "vfmadd", "%ymm"},
                                                            {with_avx512, "vfmadd", "%zmm"},
                                                            {cpu::neon, "fmla", ".4s"}}));
  const Lines loop = hottest(on_cpu(plain_softmax(), features), {x, y}, instruction);
  CHECK(count(loop, instruction, registers) >= 16);
  CHECK(count(loop, "call") + count(loop, "\tbl\t") == 0);
}

TEST_CASE("Translation is inlined, and stands in no loop that touches vectors") {
  const Tensor x = random_tensor(DType::f32, {300, 300}, 1);
  const Tensor y = Tensor::zeros<float>({300, 300});
  const std::vector<Compiled> compiled = {on_cpu(plain_softmax(), with_avx2).compile_for({x, y}),
                                          on_cpu(plain_matmul(), with_avx2).compile_for({x, x, y})};
  for (const Compiled& code : compiled) {
    CHECK(code.dump(Stage::llvm).find("window.test") != std::string::npos);
    int vector_loops = 0;
    for (const Lines& loop : inner_loops(code.dump(Stage::assembly))) {
      if (count(loop, "%ymm") == 0) continue;
      ++vector_loops;
      // One block with one branch, its own, has no room for a window's test.
      CHECK(count(loop, "\tj") == 1);
      CHECK(count(loop, "call") == 0);
    }
    CHECK(vector_loops >= 3);
  }
}

TEST_CASE("Code does not grow with the tile") {
  const Options options = {.target = Target::cpu(), .threads = 1};
  const auto softmax_lines = [&](std::int64_t height, std::int64_t width) {
    return lines_of(plain_softmax(options, height),
                    {Tensor::empty<float>({512, width}), Tensor::empty<float>({512, width})});
  };
  CHECK(softmax_lines(128, 4096) <= softmax_lines(8, 256) + 10);
  const auto matmul_lines = [&](std::int64_t size) {
    const Tensor a = Tensor::empty<float>({size, size});
    return lines_of(plain_matmul(options, {128, 128, size}),
                    {a, a, Tensor::empty<float>({size, size})});
  };
  CHECK(matmul_lines(960) <= matmul_lines(384) * 11 / 10);
}

TEST_CASE("A large output streams past the caches") {
  const auto twice = kernel("twice", [](In<float> x, Out<float> y) {
    parallel_for(tiles(x.extent(0), 128),
                 [&](Slice rows) { store(y(rows, all), load(x(rows, all)) * 2); });
  });
  // Rows of an odd length are aligned only now and then, so both kinds of store are used.
  std::vector<float> values(4100 * 1025UL);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = static_cast<float>(i % 1009);
  const Tensor x = borrow(values.data(), {4100, 1025});
  const Tensor y = Tensor::zeros<float>({4100, 1025});
  CHECK(on_cpu(twice, with_avx2).compile_for({x, y}).dump(Stage::assembly).find("vmovnt") !=
        std::string::npos);
  twice(x, y);
  for (float& value : values) value *= 2;
  CHECK(std::ranges::equal(y.to_vector<float>(), values));
}

}  // namespace tilewright::test
