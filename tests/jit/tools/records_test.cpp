#include <unistd.h>

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include <tilewright/tilewright.hpp>

#include "jit/kernel/machines.hpp"
#include "jit/tools/tune/records.hpp"
#include "jit/tools/tune/text_file.hpp"
#include "runtime/files/atomic_file.hpp"
#include "tests/jit/tools/tuning.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/throws.hpp"

namespace tw = tilewright;
using tw::test::check_throws;
using tw::test::make_scale;

namespace {

std::string replaced(std::string text, const std::string& from, const std::string& to) {
  for (auto at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

/// The stored file, as if this CPU had written it.
std::string version_1() {
  return replaced(tw::detail::read_text_file(TOOLS_TEST_DIR "/tuning-version-1.json").text,
                  "znver3", tw::detail::machine_for(tw::Isa::native).cpu);
}

tw::CallFactory scale_of(std::int64_t height, tw::Isa isa = tw::Isa::baseline) {
  return [=](const tw::Settings& settings) {
    const tw::Options options = {.isa = isa, .engine = tw::Engine::jit, .threads = 1};
    const auto factor = static_cast<float>(settings.real("factor"));
    return tw::Call(make_scale(settings.integer("rows"), factor, options),
                    {tw::Tensor::zeros<float>({height, 9}), tw::Tensor::zeros<float>({height, 9})});
  };
}

struct TuningFile {
  std::string folder = std::filesystem::temp_directory_path() / "tilewright-tuning-XXXXXX";
  std::string path = ::mkdtemp(folder.data()) + std::string("/tuning.json");
  std::vector<tw::Setting> declared = {{"rows", 8, {8, 16}}, {"factor", 2.5}};
  tw::TuneOptions options = {.file = path, .max_seconds = 0.001, .progress = nullptr};

  ~TuningFile() { std::filesystem::remove_all(folder); }
  void write(const std::string& text) const { tw::detail::write_file(path, text); }
  [[nodiscard]] std::string read() const { return tw::detail::read_text_file(path).text; }
  [[nodiscard]] std::string winner(const tw::CallFactory& make) const {
    return to_string(tw::load_tuned(declared, make, path).value_or(tw::Settings()));
  }
};

}  // namespace

TEST_CASE_METHOD(TuningFile, "a program tunes once, and then uses the stored winner") {
  const tw::Tensor x = tw::Tensor::from_vector<float>({1, 2}, {2, 1});
  const tw::Tensor y = tw::Tensor::zeros<float>({2, 1});
  const auto program = [&] {
    const std::vector<tw::Setting> settings = {{"rows", 128, {32, 128}}};
    const auto make = [&](const tw::Settings& chosen) {
      return tw::Call(make_scale(chosen.integer("rows"), 2), {x, y});
    };
    std::optional<tw::Settings> best = tw::load_tuned(settings, make, path);
    if (!best) best = tw::autotune(settings, make, {.file = path}).best;
    const tw::Call fastest = make(*best);
    fastest();
  };
  program();
  const std::int64_t before = tw::total_compilations();
  program();
  CHECK(tw::total_compilations() == before + 1);
  CHECK(y.to_vector<float>() == std::vector<float>{2, 4});
}

TEST_CASE_METHOD(TuningFile, "a version 1 file is read however an editor saved it") {
  const std::string text = version_1();
  for (const std::string& saved :
       {text, replaced(text, "\n", "\r\n"), "\xEF\xBB\xBF" + text, replaced(text, "\n", ""),
        replaced(text, ": 24", ": 24.0"),
        replaced(text, "\"threads\": 1", R"("threads": 1.0, "remark": "mine")")}) {
    INFO(saved);
    write(saved);
    CHECK(winner(scale_of(70)) == "rows=24 factor=2.5");
  }
}

TEST_CASE_METHOD(TuningFile, "a winner serves only its own CPU, options, shapes and settings") {
  CHECK(winner(scale_of(70)) == "");
  write(version_1());
  CHECK(winner(scale_of(71)) == "");
  CHECK(winner(scale_of(70, tw::Isa::native)) == "");
  write(replaced(version_1(), R"("cpu": ")", R"("cpu": "not )"));
  CHECK(winner(scale_of(70)) == "");
  write(replaced(version_1(), "2.5", "3"));
  CHECK(winner(scale_of(70)) == "");
}

TEST_CASE_METHOD(TuningFile, "saving replaces one record and keeps all else") {
  write("\xEF\xBB\xBF" +
        replaced(version_1(), "\"threads\"", "\"remark\": \"mine\",\r\n\"threads\""));
  const tw::Settings added = tw::autotune(declared, scale_of(71), options).best;
  CHECK(winner(scale_of(70)) == "rows=24 factor=2.5");
  const tw::Settings changed = tw::autotune(declared, scale_of(70), options).best;
  CHECK(winner(scale_of(70)) == to_string(changed));
  CHECK(winner(scale_of(71)) == to_string(added));
  CHECK(read().find("\"mine\"") != std::string::npos);
  CHECK(read().find("f32[70") < read().find("f32[71"));
  CHECK(read().rfind("f32[70") < read().find("f32[71"));
  CHECK(std::distance(std::filesystem::directory_iterator(folder), {}) == 1);
}

TEST_CASE_METHOD(TuningFile, "writers at once lose no record") {
  const tw::Settings defaults(declared);
  {
    std::vector<std::jthread> writers;
    for (int height = 1; height <= 8; ++height) {
      writers.emplace_back([&, height] {
        tw::detail::TuningRecord(path, declared, scale_of(height)(defaults), {}).save(defaults, 1);
      });
    }
  }
  for (int height = 1; height <= 8; ++height)
    CHECK(winner(scale_of(height)) == "rows=8 factor=2.5");
}

TEST_CASE_METHOD(TuningFile, "a file that is not understood is refused, and never overwritten") {
  using Case = std::pair<std::string, std::string>;
  const Case bad =
      GENERATE(Case{replaced(version_1(), "\"version\": 1", "\"version\": 2"), "version 2"},
               Case{version_1().substr(0, 100), "is not JSON"}, Case{"[1, 2]", "no \"version\""},
               Case{R"({"version": 1})", "no \"records\""},
               Case{R"({"version": 1, "records": [7]})", "record 1"},
               Case{replaced(version_1(), "\"cpu\"", "\"CPU\""), "\"cpu\""},
               Case{replaced(version_1(), ": 24", ": \"24\""), "number for \"rows\""},
               Case{"\xFF\xFE{", "UTF-16"}, Case{std::string(100'000, '['), "nested"});
  write(bad.first);
  const tw::CallFactory make = scale_of(70);
  const std::string& cause = bad.second;
  const std::int64_t before = tw::total_compilations();
  check_throws([&] { tw::load_tuned(declared, make, path); }, "bad-file", __LINE__, {path, cause});
  check_throws([&] { tw::autotune(declared, make, options); }, "bad-file", __LINE__, {cause});
  CHECK(tw::total_compilations() == before);
  CHECK(read() == bad.first);
}

TEST_CASE_METHOD(TuningFile, "a winner with a setting that is not tuned is refused") {
  write(replaced(version_1(), "\"rows\"", "\"row\""));
  const tw::CallFactory make = scale_of(70);
  check_throws([&] { tw::load_tuned(declared, make, path); }, "bad-file", __LINE__, {"\"row\""});
}
