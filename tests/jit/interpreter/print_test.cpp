#include <unistd.h>

#include <cstdio>

#include <tilewright/kernel.hpp>
#include <tilewright/language.hpp>

#include "tests/support/everywhere.hpp"
#include "tests/support/tensors.hpp"

namespace tw = tilewright;
using namespace tilewright::test;

namespace {

std::string output_of(const std::function<void()>& action) {
  std::fflush(stdout);
  std::FILE* file = std::tmpfile();
  const int saved = dup(STDOUT_FILENO);
  REQUIRE((file != nullptr && saved >= 0));
  dup2(fileno(file), STDOUT_FILENO);
  const auto restore = [&] {
    std::fflush(stdout);
    dup2(saved, STDOUT_FILENO);
    close(saved);
  };
  try {
    action();
  } catch (const tw::Error& error) {
    std::fputs(error.what(), stdout);
  }
  restore();
  std::string text(4096, '\0');
  text.resize(std::max<ssize_t>(pread(fileno(file), text.data(), text.size(), 0), 0));
  std::fclose(file);
  return text;
}

}  // namespace

TEST_CASE("print shows the live elements of each iteration, alike on every engine") {
  EVERYWHERE(options);
  const auto body = [](tw::In<float> x) {
    tw::serial_for(tw::tiles(x.shape(0), 2),
                   [&](tw::Slice rows) { tw::print("doubled", tw::load(x(rows, tw::all)) * 2); });
  };
  const tw::Tensor x = tensor_of(tw::DType::f32, {3, 2}, {1, 2, 3, 4, 5, 0.25});
  CHECK(output_of([&] { tw::kernel("show", body, options)(x); }) ==
        "doubled: f32[2, 2]\n[[2, 4],\n [6, 8]]\n"
        "doubled: f32[1, 2]\n[[10, 0.5]]\n");
}
