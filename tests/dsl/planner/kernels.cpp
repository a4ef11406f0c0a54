#include "tests/dsl/planner/kernels.hpp"

namespace tilewright::test {

Compiled planned(const IntList& shape, const Body& body, const Target& target) {
  return kernel("sample", body, interpreted(target))
      .compile(Tensor::empty<float>(shape), Tensor::empty<float>(shape));
}

bool has_checks(const Compiled& compiled) {
  return compiled.dump(Stage::plan).find(", checks ") != std::string::npos;
}

std::string code_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    UNSCOPED_INFO(error.what());
    return error.code();
  }
  return "";
}

}  // namespace tilewright::test
