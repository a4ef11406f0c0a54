// Reading a GGUF file, as a user spells it.
#include <filesystem>
#include <string>
#include <vector>

#include <tilewright/gguf.hpp>
#include <tilewright/quantised.hpp>

#include "tests/support/catch.hpp"

namespace tw = tilewright;

TEST_CASE("load_gguf gives tensors, their types and metadata") {
  const std::string path = std::filesystem::path(TEST_DATA) / "model.gguf";
  const tw::GgufFile file = tw::load_gguf(path);
  const auto architecture = file.get<std::string>("general.architecture");
  const tw::Tensor weights = file.tensors.at("q4_0");
  const tw::kernels::BlockFormat& format = tw::kernels::block_format(file.types.at("q4_0"));
  CHECK(architecture == "tiny");
  CHECK(weights.shape() == tw::IntList{3, 2 * format.bytes});

  CHECK(file.bytes("half").shape() == tw::IntList{4});
  CHECK(file.path() == path);
  CHECK(file.get<std::int64_t>("uint8", 1) == 255);
  CHECK(file.get<double>("absent", 0.5) == 0.5);
  CHECK(file.get<bool>("bool"));
  CHECK(file.list<std::string>("words").size() == 2);
  const tw::GgufValue& nested = file.metadata.at("nested");
  CHECK(std::get<tw::GgufValue::List>(nested.value).size() == 2);
  file.release_pages();
  CHECK(weights.to_vector<std::uint8_t>().back() == 107);
}
