#include <cmath>
#include <cstdint>
#include <limits>
#include <string>
#include <vector>

#include <tilewright/registry.hpp>
#include <tilewright/tilewright.hpp>

#include "tests/jit/tools/tuning.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/tensors.hpp"
#include "tests/support/throws.hpp"

namespace tw = tilewright;
using tw::test::check_throws;
using tw::test::difference;
using tw::test::make_scale;
using tw::test::quick_tuning;
using tw::test::random_tensor;
using tw::test::tensor_of;

namespace {

constexpr int copy_line = __LINE__ + 7;

/// Right only where `rows` divides the height: it forgets the last, short tile.
tw::Call forgetful_copy(const tw::Settings& settings, const tw::Tensor& from,
                        const tw::Tensor& to) {
  const auto body = [rows = settings.integer("rows")](tw::In<float> x, tw::Out<float> y) {
    tw::parallel_for(tw::tiles(x.shape(0) / rows * rows, rows),
                     [&](tw::Slice part) { tw::store(y(part), tw::load(x(part))); });
  };
  return {tw::kernel("forgetful", body), {from, to}};
}

std::vector<tw::Verdict> verdicts_of(const tw::TuneResult& result) {
  std::vector<tw::Verdict> verdicts;
  verdicts.reserve(result.trials.size());
  for (const tw::Trial& trial : result.trials) verdicts.push_back(trial.verdict);
  return verdicts;
}

}  // namespace

TEST_CASE("tuning tries each combination once, skips the refused, and finds the least work") {
  const tw::Tensor x = random_tensor(tw::DType::f32, {200, 64}, 1);
  const tw::Tensor total = random_tensor(tw::DType::f32, {200, 64}, 2);
  const tw::Tensor before = total.clone();
  const auto make = [&](const tw::Settings& settings) {
    const auto body = [settings](tw::In<float> in, tw::InOut<float> out) {
      tw::parallel_for(tw::tiles(in.shape(0), settings.integer("rows")), [&](tw::Slice rows) {
        tw::Tile t = tw::load(in(rows, tw::all));
        tw::serial_for(settings.integer("waste"), [&](tw::Index) { t = t + 0.0F * tw::sin(t); });
        tw::store(out(rows, tw::all), tw::load(out(rows, tw::all)) + t);
      });
    };
    return tw::Call(tw::kernel("accumulate", body), {x, total});
  };
  std::string shown;
  tw::TuneOptions options = quick_tuning();
  options.progress = [&](const tw::Trial& trial, std::size_t done, std::size_t count) {
    shown += std::to_string(done) + '/' + std::to_string(count) + ' ' + to_string(trial.settings);
    shown += trial.reason.find("partition-limit") != std::string::npos ? " no, " : ", ";
  };
  const tw::TuneResult result =
      tw::autotune({{"rows", 256, {64, 256}}, {"waste", 500, {500, 0}}}, make, options);
  CHECK(shown ==
        "1/4 rows=256 waste=500 no, 2/4 rows=64 waste=500, 3/4 rows=64 waste=0, "
        "4/4 rows=256 waste=0 no, ");
  CHECK(to_string(result.best) == "rows=64 waste=0");
  CHECK(difference(total, before) == "");
}

TEST_CASE("a candidate cannot pass on an answer that is already in its output") {
  const tw::Tensor x = random_tensor(tw::DType::f32, {24, 5}, 1);
  const tw::Tensor y = x.clone();
  const auto make = [&](const tw::Settings& settings) { return forgetful_copy(settings, x, y); };
  tw::TuneOptions options = quick_tuning();
  if (GENERATE(false, true)) options.expected = {y};
  const tw::TuneResult result = tw::autotune({{"rows", 8, {16, 12}}}, make, options);
  using enum tw::Verdict;
  CHECK(verdicts_of(result) == std::vector{timed, wrong, timed});
  CHECK(result.trials[1].reason.find("nan at [16, 0]") != std::string::npos);
  CHECK(result.best.integer("rows") != 16);
  CHECK(difference(y, x) == "");
}

TEST_CASE("tuning with no good candidate says why") {
  const tw::Tensor x = random_tensor(tw::DType::f32, {300, 5}, 1);
  const tw::Tensor y = tw::Tensor::zeros<float>({300, 5});
  const auto make = [&](const tw::Settings& settings) { return forgetful_copy(settings, x, y); };
  tw::TuneOptions options = quick_tuning();
  options.expected = {x};
  const std::vector<tw::Setting> sevens = {{"rows", 7}};
  check_throws([&] { tw::autotune(sevens, make, options); }, "bad-argument", __LINE__, {"rows=7"});
  const std::vector<tw::Setting> tall = {{"rows", 150, {300}}};
  check_throws([&] { tw::autotune(tall, make, options); }, "partition-limit", copy_line, {"150"});

  const std::vector<double> many(101, 1);
  const std::vector<tw::Setting> vast = {{"rows", 1, many}, {"columns", 1, many}};
  check_throws([&] { tw::autotune(vast, make); }, "limit-exceeded", __LINE__, {"10000"});
}

TEST_CASE("settings refuse what they cannot mean") {
  tw::Settings settings({{"rows", 2.5}, {"causal", 1}});
  CHECK(settings.real("rows") == 2.5);
  CHECK(settings.flag("causal"));
  check_throws([&] { (void)settings.integer("rows"); }, "bad-argument", __LINE__, {"whole"});
  check_throws([&] { (void)settings.flag("rows"); }, "bad-argument", __LINE__, {"0 or 1"});
  check_throws([&] { settings.set("row", 1); }, "bad-argument", __LINE__, {"rows=2.5 causal=1"});
  check_throws([&] { settings.set("rows", NAN); }, "bad-argument", __LINE__, {"finite"});
  check_throws([] { (void)tw::Settings({{"a", 1}, {"a", 2}}); }, "bad-argument", __LINE__);
}

TEST_CASE("a mismatch is found by value, shape or count") {
  const double inf = std::numeric_limits<double>::infinity();
  const auto floats = [](double last) { return tensor_of(tw::DType::f32, {2, 1}, {NAN, last}); };
  const auto mismatch = [](const tw::Tensor& actual, const tw::Tensor& expected) {
    return tw::find_mismatch({actual}, {expected}, 0.01).value_or("");
  };
  CHECK(mismatch(floats(101), floats(100)) == "");
  CHECK(mismatch(floats(102), floats(100)) == "output 0 has 102 at [1, 0], and should have 100");
  CHECK(mismatch(floats(inf), floats(inf)) == "");
  CHECK(mismatch(floats(1), floats(inf)) != "");
  CHECK(mismatch(floats(NAN), floats(1)) != "");
  CHECK(mismatch(floats(1), floats(1).reshape({2})) != "");
  CHECK(tw::find_mismatch({}, {floats(1)}, 0).has_value());

  const auto large = [](std::int64_t low) {
    return tw::Tensor::from_vector<std::int64_t>({(std::int64_t{1} << 60) + low}, {1});
  };
  CHECK(mismatch(large(1), large(1)) == "");
  CHECK(mismatch(large(0), large(1)) != "");
}

TEST_CASE("a registry refuses an entry that the commands could not use") {
  tw::Registry registry;
  tw::KernelEntry entry = {.name = "scale", .inputs = {{"x", {3, 4}}}};
  check_throws([&] { registry.add(entry); }, "bad-argument", __LINE__, {"`make`"});
  entry.make = [](const tw::Request& request) {
    return tw::Call(make_scale(8, 2), {request.inputs[0], request.inputs[0].clone()});
  };
  registry.add(entry);
  check_throws([&] { registry.add(entry); }, "bad-argument", __LINE__, {"twice"});
  check_throws([&] { (void)registry.at("sale"); }, "bad-argument", __LINE__, {"has scale"});
  entry.name = "other";
  entry.inputs.insert(entry.inputs.begin(), {.name = "first", .optional = true});
  check_throws([&] { registry.add(entry); }, "bad-argument", __LINE__, {"optional"});
}
