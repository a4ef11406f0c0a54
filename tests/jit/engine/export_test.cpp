// Exported kernels, called from C.
#include <fmt/core.h>

#include <tilewright/export.h>

#include "runtime/export/descriptor.hpp"
#include "tests/jit/engine/samples.hpp"
#include "tests/jit/engine/shell.hpp"
#include "tests/support/throws.hpp"

using samples::floats;
using shell::contains;

namespace {

/// Builds "./program" from one of the C programs and the objects in `folder`.
void build(const shell::Folder& folder, const std::string& source) {
  folder.output_of(fmt::format(C_COMPILER
                               " -std=c99 -pedantic -Wall -Wextra -Werror -I. '" SOURCE_FOLDER
                               "/tests/jit/engine/programs/{}' *.o -o program -L'" RUNTIME_FOLDER
                               "' -Wl,-rpath,'" RUNTIME_FOLDER "' -ltilewright_runtime -lm",
                               source));
}

void export_samples(const shell::Folder& folder, tw::Isa isa) {
  folder.output_of(fmt::format("'" SAMPLE "' export . {}", name_of(isa)));
}

}  // namespace

TEST_CASE("a C program runs exported kernels without LLVM") {
  const shell::Folder folder;
  export_samples(folder, GENERATE(tw::Isa::native, tw::Isa::baseline));
  build(folder, "exported.c");
  CHECK(folder.output_of("./program") == "softmax and matmul are right\n");
  CHECK(folder.output_of("TILEWRIGHT_PAGE_BYTES=4096 TILEWRIGHT_SCATTER=1 ./program") ==
        "softmax and matmul are right\n");
  CHECK_FALSE(contains(folder.output_of("ldd program"), "LLVM"));
  CHECK(folder.output_of("nm -g --defined-only softmax.o | cut -d' ' -f3") ==
        "tilewright_softmax\n");

  build(folder, "statuses.c");
  const std::string message = folder.output_of("./program");
  CHECK(
      message.starts_with(fmt::format("samples.hpp:{}: index-out-of-range", samples::lookup_line)));
  CHECK((contains(message, "'table'") && contains(message, "size is 3")));
}

TEST_CASE("each function of an exported object has an unwind table") {
  const shell::Folder folder;
  export_samples(folder, GENERATE(tw::Isa::native, tw::Isa::neon));
  const std::string functions = folder.output_of("readelf -sW softmax.o | grep -c ' FUNC '");
  CHECK(std::stoi(functions) >= 2);
  CHECK(folder.output_of("readelf -wf softmax.o | grep -c ' FDE '") == functions);
}

#if defined(__x86_64__)
TEST_CASE("an object exported with descriptor version 1 still runs") {
  const shell::Folder folder;
  folder.output_of("cp '" SOURCE_FOLDER "'/tests/jit/engine/stored/lookup.* .");
  build(folder, "statuses.c");
  CHECK(contains(folder.output_of("./program"), "'table'"));
  CHECK(contains(folder.output_of("TILEWRIGHT_PAGE_BYTES=4096 TILEWRIGHT_SCATTER=1 ./program"),
                 "'table'"));
}

TEST_CASE("an exported kernel checks the CPU before it uses it") {
  const shell::Folder folder;
  export_samples(folder, tw::Isa::avx512);
  build(folder, "statuses.c");
  const auto result = shell::run(shell::quoted(folder.path() + "/program"));
  CHECK(result.status == (tw::runs_here(tw::Isa::avx512) ? 0 : 3));
  CHECK(contains(result.output, "lacks +avx") == !tw::runs_here(tw::Isa::avx512));
}
#endif

TEST_CASE("the runtime refuses a newer descriptor, and features that it has not heard of") {
  tw::detail::Descriptor descriptor;
  descriptor.version = tw::detail::descriptor_version + 1;
  CHECK(tw::detail::tw_rt_call(&descriptor, nullptr, nullptr) == TW_UNSUPPORTED_VERSION);
  struct {
    tw::detail::Descriptor header;
    char text = '\0';
  } future;
  future.header.features = std::uint64_t{1} << 40;
  CHECK(tw::detail::tw_rt_call(&future.header, nullptr, nullptr) == TW_UNSUPPORTED_CPU);
}

TEST_CASE("any name exports, and the header suits C++ too") {
  const shell::Folder folder;
  const auto compiled = samples::softmax({}, "2d */ exp").compile(floats(2, 2), floats(2, 2));
  CHECK(compiled.export_to(folder.path() + "/new/folder") == "2d____exp");
  folder.write("use.cpp", "#include \"new/folder/2d____exp.h\"\nauto* f = tilewright_2d____exp;\n");
  folder.output_of(CXX_COMPILER " -Wall -Werror -fsyntax-only use.cpp");
}

TEST_CASE("an export that cannot be made says why") {
  const shell::Folder folder;
  folder.write("file", "kept");
  const std::string inside_file = folder.path() + "/file/out";
  const auto matmul = samples::matmul({.engine = tw::Engine::interpreter});
  const auto plain = matmul.compile(floats(2, 2), floats(2, 2), floats(2, 2));
  tw::test::check_throws([&] { plain.export_to(inside_file); }, "bad-file", __LINE__, {"file/out"});
  CHECK(folder.output_of("cat *") == "kept");
}
