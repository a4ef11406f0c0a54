// Dumps, instruction sets, gdb and perf.
#include <fmt/core.h>

#include "jit/kernel/inspect.hpp"
#include "jit/kernel/machines.hpp"
#include "jit/kernel/names.hpp"
#include "jit/llvm/backend/listing.hpp"
#include "tests/jit/engine/samples.hpp"
#include "tests/jit/engine/shell.hpp"
#include "tests/support/catch.hpp"

namespace cpu = tw::detail::cpu;
using samples::floats;
using shell::contains;

namespace {

const char* const sample = "TILEWRIGHT_ENGINE=jit '" SAMPLE "'";

std::string exp_position() { return fmt::format("samples.hpp:{}", samples::exp_line); }

std::string softmax_assembly(const tw::detail::Machine& machine) {
  const auto kernel =
      tw::detail::with_machine(samples::softmax({.engine = tw::Engine::interpreter}), machine);
  return kernel.compile_for({floats(8, 256), floats(8, 256)}).dump(tw::Stage::assembly);
}

/// Whether `command` works here. If not, the test says that it checked nothing.
bool available(const std::string& command) {
  const bool works = shell::run(command).status == 0;
  if (!works) WARN("skipped, since this fails here: " << command);
  return works;
}

}  // namespace

TEST_CASE("every stage has the user's names and lines, for every instruction set") {
  const tw::Isa isa = GENERATE(tw::Isa::avx512, tw::Isa::avx2, tw::Isa::baseline, tw::Isa::neon);
  const auto softmax = samples::softmax({.isa = isa});
  const tw::Tensor x = floats(300, 77);
  const tw::Tensor y = floats(300, 77);
  const tw::Compiled compiled = softmax.compile(x, y);
  const shell::Folder folder;
  for (const tw::Stage stage : tw::detail::all_stages) {
    if (stage == tw::Stage::remarks) continue;
    INFO(name_of(isa) << " " << name_of(stage));
    const std::string text = compiled.dump(stage);
    CHECK(contains(text, "softmax"));
    CHECK(contains(text, "  ; " + exp_position() + "\n"));
    if (stage != tw::Stage::assembly)
      CHECK((contains(text, "scores") && contains(text, "weights")));
    folder.write(std::string(name_of(stage)), text);
  }
  folder.output_of("'" LLVM_TOOLS "/opt' -passes=verify -disable-output llvm");
  folder.output_of("'" LLVM_TOOLS "/opt' -passes=verify -disable-output llvm_optimised");
  const tw::detail::Machine& machine = tw::detail::machine_of(compiled);
  folder.output_of(
      fmt::format("'" LLVM_TOOLS "/llvm-mc' -triple={} -o again assembly", machine.triple));
}

TEST_CASE("vectors are as wide as the instruction set allows, whatever it is tuned for") {
  using tw::detail::features_for, tw::detail::machine_with;
  const auto everything = cpu::sse2 | cpu::sse4 | cpu::avx2 | cpu::avx512 | cpu::avx_vnni |
                          cpu::avx512_vnni | cpu::avx512_bf16;
  const auto dots = cpu::avx512_vnni | cpu::avx512_bf16;
  const auto native = machine_with(features_for(tw::Isa::native, everything), "sapphirerapids");
  CHECK((native.vector_bytes == 64 && (native.instructions & dots) == dots && native.masked_bytes));
  CHECK(contains(softmax_assembly(native), "%zmm"));

  const auto held = machine_with(features_for(tw::Isa::avx2, everything), "sapphirerapids");
  CHECK((held.vector_registers == 16 && (held.instructions & dots) == 0 && !held.masked_bytes));
  const std::string avx2 = softmax_assembly(held);
  CHECK((contains(avx2, "%ymm") && !contains(avx2, "%zmm") && !contains(avx2, "%k1")));

  const auto baseline = machine_with(features_for(tw::Isa::baseline, everything), "sapphirerapids");
  CHECK_FALSE(contains(softmax_assembly(baseline), "\tv"));
  CHECK(contains(softmax_assembly(tw::detail::machine_for(tw::Isa::neon)), ".4s"));
}

TEST_CASE("the instruction sets that run are those that Linux lists") {
  const auto listed = [](const std::string& flag) {
    return shell::run("grep -qw " + flag + " /proc/cpuinfo").status == 0;
  };
  CHECK(tw::runs_here(tw::Isa::avx2) == listed("avx2"));
  CHECK(tw::runs_here(tw::Isa::avx512) == listed("avx512bw"));
  CHECK(tw::runs_here(tw::Isa::neon) == listed("asimd"));
  CHECK((tw::runs_here(tw::Isa::native) && tw::runs_here(tw::Isa::baseline)));
}

TEST_CASE("a listing keeps odd file names, and loses the debugging data") {
  const std::string assembly =
      "\t.file\t1 \"/a b\" \"caf\\303\\251 \\\"2\\\".cpp\"\n\t.loc\t1 7 "
      "0\n\tnop\n.Ltmp0:\n\t.loc\t1 0 0\n\tret\n\t.section\t.debug_info\n\t.long 1\n";
  CHECK(tw::detail::tidy_listing(assembly, "#") == "\tnop  #  ; café \"2\".cpp:7\n\tret\n");
}

TEST_CASE("a listing has its constants after its code") {
  const std::string constants = "\t.section\t.rodata.cst4\n.LCPI0_0:\n\t.long 1\n";
  const std::string code = "\t.text\n\tret\n";
  CHECK(tw::detail::tidy_listing(constants + code, "#") == code + constants);
}

TEST_CASE("a compiled kernel has its times and warnings, and outlives the kernel") {
  const auto body = [](tw::Out<float> y) {
    tw::store(y(tw::all), tw::full<float>({1, 46'000}, 1));
  };
  const int line = __LINE__ - 2;
  const auto compiled =
      tw::kernel("wide", body, {.engine = tw::Engine::jit}).compile(floats(1, 46'000));
  REQUIRE(compiled.warnings().size() == 1);
  CHECK(compiled.warnings()[0].code == "sbuf-reserved");
  CHECK(compiled.warnings()[0].line == line);
  std::string names;
  for (const tw::PassTime& pass : compiled.passes()) names += pass.name + ",";
  CHECK(names == "trace,plan,look up,lower,set up LLVM,emit,optimise,codegen,link,");
  CHECK(compiled.compile_seconds() > compiled.passes()[0].seconds);
  CHECK(contains(compiled.dump(tw::Stage::llvm), "@kernel_wide("));
}

TEST_CASE("TILEWRIGHT_DUMP writes every stage of any program") {
  const shell::Folder folder;
  folder.output_of(fmt::format("export TILEWRIGHT_DUMP=new/dumps; {0} && {0}", sample));
  CHECK(folder.output_of("ls new/dumps | wc -l") == "18\n");
  CHECK(folder.output_of("grep -l " + exp_position() + " new/dumps/softmax.2.* | wc -l") == "7\n");
  CHECK(contains(folder.output_of("cat new/dumps/softmax.1.times.txt"), "codegen"));
  const std::string output =
      folder.output_of(fmt::format("touch file; TILEWRIGHT_DUMP=file {}", sample));
  CHECK(contains(output, "tilewright: TILEWRIGHT_DUMP: cannot write to 'file'"));
}

TEST_CASE("a kernel's name stays text in files and symbols") {
  const shell::Folder folder;
  const shell::Variable dumps("TILEWRIGHT_DUMP", folder.path());
  const tw::Tensor y = floats(2, 4);
  samples::softmax({}, "../a \"b\"\n")(floats(2, 4), y);
  CHECK(samples::all_are(y, 0.25F));
  folder.output_of("'" LLVM_TOOLS "/opt' -passes=verify -disable-output ___a__b__.1.llvm.ll");
}

TEST_CASE("gdb stops at a kernel's source line, and names the kernel") {
  if (!available("gdb -nx -batch -ex run /bin/true | grep 'exited normally'")) return;
  const std::string output = shell::output_of(fmt::format(
      "TILEWRIGHT_GDB=1 TILEWRIGHT_ENGINE=jit TILEWRIGHT_THREADS=1 gdb -nx -batch -ex 'set "
      "breakpoint pending on' -ex 'break {}' -ex run -ex backtrace -ex delete -ex continue '" SAMPLE
      "'",
      exp_position()));
  INFO(output);
  const std::size_t start = output.find("\n#0 ");
  REQUIRE(start != std::string::npos);
  const std::string frame = output.substr(start, output.find('\n', start + 1) - start);
  CHECK((contains(frame, "kernel_softmax") && contains(frame, exp_position())));
  CHECK(contains(output, " in main ("));
  CHECK(contains(output, "exited normally"));
}

TEST_CASE("perf shows a kernel by name and by source line") {
  const shell::Folder folder;
  if (!available("perf record -N -e cpu-clock:u -o " + shell::quoted(folder.path() + "/probe") +
                 " true"))
    return;
  const shell::Variable home("HOME", folder.path());
  folder.output_of(
      "TILEWRIGHT_PERF=1 TILEWRIGHT_ENGINE=jit TMPDIR=\"$PWD\" perf record -N -k 1 -e cpu-clock:u "
      "-F 199 -o plain '" SAMPLE "' spin");
  CHECK(contains(folder.output_of("perf report -i plain --stdio --sort symbol"), "kernel_softmax"));
  folder.output_of("pid=$(ls jit-*.dump | tr -cd 0-9) && rm /tmp/perf-$pid.map");
  folder.output_of("perf inject --jit -i plain -o lines");
  CHECK(contains(
      folder.output_of(
          "perf report -i lines --stdio --sort srcline --dsos \"$(echo jitted-*.so | tr ' ' ,)\""),
      exp_position()));
}

TEST_CASE("the library exports nothing of LLVM's") {
  const std::string others =
      shell::output_of("nm -D --defined-only --extern-only --without-symbol-versions '" JIT_LIBRARY
                       "' | awk '$2 != \"A\" && $3 !~ /^_Z[A-Z]+10tilewright/ { print $3 }'");
  CHECK(others == "__jit_debug_descriptor\n__jit_debug_register_code\n");
}

TEST_CASE("another LLVM in the process does no harm") {
  const std::string find =
      "for l in /usr/lib/llvm-*/lib/libLLVM-*.so; do [ -e $l -a ${l%/lib/*}/bin != '" LLVM_TOOLS
      "' ] && printf $l && exit; done; false";
  if (!available(find)) return;
  CHECK(shell::output_of(fmt::format("ASAN_OPTIONS=verify_asan_link_order=0 LD_PRELOAD={} {}",
                                     shell::output_of(find), sample)) == "compiler\n");
}
