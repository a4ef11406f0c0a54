// What a compiled kernel tells of the compiler's work.
#include <algorithm>
#include <string>
#include <vector>

#include <tilewright/tilewright.hpp>

#include "tests/support/throws.hpp"

namespace tw = tilewright;

namespace {

constexpr int loop_line = __LINE__ + 3;
tw::Compiled copy_by_elements() {
  const auto copy = tw::kernel("copy", [](tw::In<float> x, tw::Out<float> y) {
    tw::serial_for(x.shape(0), [&](tw::Index i) { tw::store(y(i), tw::load(x(i))); });
  });
  return copy.compile(tw::Tensor::zeros<float>({64}), tw::Tensor::zeros<float>({64}));
}

}  // namespace

TEST_CASE("API: remarks") {
  const tw::Compiled compiled = copy_by_elements();
  const std::vector<tw::Remark> remarks = compiled.remarks();
  REQUIRE(remarks.size() == 1);
  CHECK(remarks[0].code == "scalar-loop");
  CHECK(remarks[0].file == __FILE__);
  CHECK(remarks[0].line == loop_line);
  REQUIRE_FALSE(remarks[0].message.empty());
  CHECK(compiled.dump(tw::Stage::remarks).find(remarks[0].message) != std::string::npos);
  CHECK(tw::name_of(tw::Stage::remarks) == "remarks");
}

TEST_CASE("API: the schedule, and dumps after each pass") {
  const tw::Compiled compiled = copy_by_elements();
  CHECK(tw::name_of(tw::Stage::schedule) == "schedule");
  CHECK(compiled.dump(tw::Stage::schedule).find("compiler_test.cpp:") != std::string::npos);
  const std::vector<std::string> passes = tw::pass_names();
  REQUIRE_FALSE(passes.empty());
  for (const std::string& pass : passes) {
    INFO(pass);
    CHECK(std::ranges::count(passes, pass) == 1);
    CHECK(compiled.dump_after(pass).find("compiler_test.cpp:") != std::string::npos);
  }
  CHECK(compiled.dump_after(passes.back()) == compiled.dump(tw::Stage::loops));
  const int line = __LINE__ + 1;
  const auto misspell = [&] { return compiled.dump_after("no such pass"); };
  tw::test::check_throws(misspell, "bad-argument", line, {passes.front()});
}
