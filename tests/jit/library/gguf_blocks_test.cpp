// Each block format against the gguf package, whose answers data/make_blocks.py has stored.
#include <tilewright/gguf.hpp>
#include <tilewright/quantised.hpp>

#include "tests/support/everywhere.hpp"
#include "tests/support/tensors.hpp"

namespace tw = tilewright;

TEST_CASE("each format dequantises exactly as the gguf package does") {
  EVERYWHERE(options);
  const tw::GgufFile file = tw::load_gguf(GGUF_BLOCKS);
  // No vector or tile divides these, and every stored block comes at least once.
  constexpr std::int64_t rows = 19;
  constexpr std::int64_t blocks = 3;
  const auto spread = [&](const std::string& format, const std::string& suffix) {
    const tw::Tensor usual = file.tensors.at(format + ".usual" + suffix);
    const tw::Tensor extreme = file.tensors.at(format + ".extreme" + suffix);
    const tw::Tensor all = tw::Tensor::empty(usual.dtype(), {rows * blocks, usual.shape(1)});
    for (std::int64_t i = 0; i < rows * blocks; ++i) {
      const std::int64_t stored = i % (extreme.shape(0) + usual.shape(0)) - extreme.shape(0);
      all.select(0, i).copy_from(stored < 0 ? extreme.select(0, stored + extreme.shape(0))
                                            : usual.select(0, stored));
    }
    return all.reshape({rows, -1});
  };

  REQUIRE(tw::kernels::block_formats().size() == 8);
  for (const tw::kernels::BlockFormat& format : tw::kernels::block_formats()) {
    INFO(format.name);
    const tw::Tensor y = tw::Tensor::zeros<float>({rows, blocks * format.weights});
    tw::kernels::dequantise(format, options)(spread(format.name, ""), y);
    CHECK(tw::test::difference(y, spread(format.name, ".values")) == "");
  }
}
