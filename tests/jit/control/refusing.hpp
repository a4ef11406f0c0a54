// Checks a mistake that is made with one tile.
#pragma once

#include <functional>

#include <tilewright/tilewright.hpp>

#include "tests/support/throws.hpp"

namespace tilewright::test {

/// A function of an error's code and of the mistake, which is given a tile [4, 6] and sets `line`.
inline auto refusing(const int& line, detail::Location caller = std::source_location::current()) {
  return [&line, caller](const char* code, const std::function<void(Tile<float>&)>& mistake) {
    const auto body = [&](InOut<float> x) {
      Tile t = load(x(all, all));
      mistake(t);
      store(x(all, all), t);
    };
    check_throws([&] { kernel("wrong", body)(Tensor::empty<float>({4, 6})); }, code, line, {},
                 caller);
  };
}

}  // namespace tilewright::test
