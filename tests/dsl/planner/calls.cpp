// The mistakes that show in a call, or on the host.
#include <unistd.h>
#include <filesystem>
#include <sstream>
#include <utility>

#include <tilewright/files.hpp>

#include "tests/dsl/planner/kernels.hpp"

namespace tilewright::test {
namespace {

void copy_all(X x, Y y) { store(y(all), load(x(all))); }

TEST_CASE("index-out-of-range") {
  EVERYWHERE(options);
  // One address is a single run-time offset, which takes another path.
  const int count = GENERATE(1, 3);
  int line = 0;
  const auto body = [&](X table, const In<int>& ids, Y y) {
    const Tile id = load(ids(all, new_axis));
    line = next_line();
    const Tile rows = load(table.named("table")(id, all));
    store(y(all, all), rows);
  };
  const auto embed = kernel("embed", body, options);
  const Tensor table = tensor_of(DType::f32, {5, 1}, {10, 11, 12, 13, 14});
  const Tensor y = Tensor::zeros<float>({count, 1});
  const auto look_up = [&](int id) {
    embed(table, Tensor::from_vector(std::vector(count, id), {count}), y);
  };
  check_throws([&] { look_up(5); }, "index-out-of-range", line, {"'embed'", "'table'", "index 5"});
  check_throws([&] { look_up(-1); }, "index-out-of-range", line, {"index -1", "5"});
  look_up(4);
  CHECK(difference(y, std::vector<double>(count, 14)) == "");
}

TEST_CASE("arguments that do not suit their parameters") {
  const auto copy = kernel("copy", copy_all, interpreted());
  const Tensor x = Tensor::zeros<float>({4});
  int line = 0;
  const auto call = [&](const std::vector<Argument>& arguments) {
    line = next_line();
    copy.call(arguments);
  };
  std::vector<float> values(4);
  check_throws([&] { call({x.cast<double>(), x}); }, "dtype-mismatch", line,
               {"argument 0", "f64", "f32"});
  check_throws([&] { call({x, borrow(std::as_const(values))}); }, "bad-destination", line,
               {"argument 1", "read-only"});
  check_throws([&] { call({x, borrow(values.data(), {4}, {0})}); }, "bad-destination", line,
               {"[4]", "[0]"});
  check_throws([&] { call({x}); }, "bad-argument", line, {"takes 2", "given 1"});
  CHECK_NOTHROW(call({x, borrow(values)}));
}

TEST_CASE("a number that its Scalar cannot hold") {
  const auto body = [](Y y, const Scalar<std::int8_t>& n) { store(y(all), n); };
  const auto fill = kernel("fill", body, interpreted());
  const Tensor y = Tensor::zeros<float>({1});
  const int line = next_line();
  const auto call = [&](int number) { fill(y, number); };
  check_throws([&] { call(128); }, "bad-argument", line, {"argument 1", "128", "i8"});
  call(127);
  CHECK(difference(y, {127}) == "");
}

TEST_CASE("unmapped-address") {
  const SmallPages device;
  Tensor tensor = Tensor::zeros<float>({4096});
  const Q7Ptr inside = tensor.q7_data_ptr().advanced<float>(2048);
  const int line = next_line();
  const auto read = [&] { return inside.at<float>(0); };
  CHECK(read() == 0);
  tensor = Tensor();
  std::ostringstream address;
  address << std::hex << inside.hbm_addr;
  check_throws(read, "unmapped-address", line, {address.str()});
}

TEST_CASE("out-of-memory") {
  const int line = next_line();
  const auto make = [](int bits) { return Tensor::empty<std::uint8_t>({std::int64_t{1} << bits}); };
  check_throws([&] { make(58); }, "out-of-memory", line, {"288230376151711744"});
  CHECK(make(20).size() == 1 << 20);
}

TEST_CASE("bad-file") {
  const std::string name = "tilewright-short-" + std::to_string(getpid()) + ".npy";
  const std::string path = std::filesystem::temp_directory_path() / name;
  save_npy(path, Tensor::zeros<float>({100}));
  const int line = next_line();
  const auto load_it = [&] { return load_npy(path).size(); };
  CHECK(load_it() == 100);
  std::filesystem::resize_file(path, std::filesystem::file_size(path) - 1);
  check_throws(load_it, "bad-file", line, {name, "400", "399"});
  std::filesystem::remove(path);
}

}  // namespace
}  // namespace tilewright::test
