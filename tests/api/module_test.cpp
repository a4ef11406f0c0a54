// Kernel files and modules, as a user spells them.
#include <string>
#include <vector>

#include <tilewright/tilewright.hpp>

#include "tests/support/throws.hpp"

namespace tw = tilewright;

namespace {

// A program may link a kernel file, where an export does nothing.
const auto linked = tw::kernel("linked", [](tw::Out<float> y) { tw::store(y(tw::all), 1.0F); });
TILEWRIGHT_EXPORT(linked);

}  // namespace

TEST_CASE("a program loads a built module") {
  const tw::Module module = tw::load_module(SOFTMAX_MODULE);
  CHECK(module.names() == std::vector<std::string>{"softmax"});
  const tw::Tensor y = tw::Tensor::empty<float>({1, 4});
  module.at("softmax").call({tw::Tensor::zeros<float>({1, 4}), y});
  CHECK(y.to_vector<float>() == std::vector<float>(4, 0.25F));

  using tw::test::check_throws;
  check_throws([&] { (void)module.at("linked"); }, "bad-argument", __LINE__, {"'softmax'"});
  check_throws([] { tw::load_module("absent.cpp"); }, "bad-file", __LINE__, {"absent.cpp"});
}
