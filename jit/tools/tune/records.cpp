#include "jit/tools/tune/records.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <cstdint>
#include <nlohmann/json.hpp>
#include <system_error>
#include <utility>

#include "jit/kernel/machines.hpp"
#include "jit/tools/measure/text.hpp"
#include "jit/tools/tune/text_file.hpp"
#include "runtime/files/atomic_file.hpp"
#include "runtime/launch/launch.hpp"

namespace tilewright::detail {
namespace {

using Json = nlohmann::ordered_json;

constexpr int version = 1;
constexpr int deepest_nesting = 32;

/// Holds off other writers. The folder is what is locked, since each write replaces the file.
class FolderLock {
 public:
  explicit FolderLock(const std::string& path)
      : descriptor_(::open((path.substr(0, path.rfind('/') + 1) + ".").c_str(),
                           O_RDONLY | O_DIRECTORY | O_CLOEXEC)) {
    // Without a lock a record may be lost to a rival, but the file is still written whole.
    while (::flock(descriptor_, LOCK_EX) != 0 && errno == EINTR) {
    }
  }
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;
  ~FolderLock() {
    if (descriptor_ >= 0) ::close(descriptor_);
  }

 private:
  int descriptor_;
};

[[noreturn]] void refuse(const std::string& path, std::string_view cause, Location where) {
  throw Error("bad-file", fmt::format("tuning file '{}' {}", path, cause), where);
}

Json parse(const std::string& text, const std::string& path, Location where) {
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
    refuse(path, "is in UTF-16; save it as UTF-8", where);
  }
  try {
    return Json::parse(text, [&](int depth, Json::parse_event_t, Json&) {
      if (depth > deepest_nesting) refuse(path, "is nested too deeply", where);
      return true;
    });
  } catch (const Json::exception& error) {
    const std::string_view what = error.what();
    refuse(path, fmt::format("is not JSON:{}", what.substr(what.find(']') + 1)), where);
  }
}

// A misspelt field would otherwise only make its record never match.
void check_record(const Json& record, std::size_t number, const std::string& path, Location where) {
  const auto expect = [&](const char* field, bool (Json::*is_right)() const, const char* kind) {
    if (!record.contains(field) || !(record[field].*is_right)()) {
      refuse(path, fmt::format("needs \"{}\", {}, in record {}", field, kind, number), where);
    }
  };
  for (const char* field : {"kernel", "cpu", "isa", "engine", "target", "arguments"}) {
    expect(field, &Json::is_string, "a string");
  }
  expect("threads", &Json::is_number, "a number");
  for (const char* field : {"fixed", "settings"}) {
    expect(field, &Json::is_object, "an object");
    for (const auto& item : record[field].items()) {
      if (item.value().is_number()) continue;
      refuse(path, fmt::format("needs a number for \"{}\" in record {}", item.key(), number),
             where);
    }
  }
}

Json read_records(const std::string& path, Location where) {
  const TextFile file = read_text_file(path);
  if (file.error && file.error != std::errc::no_such_file_or_directory) {
    refuse(path, "cannot be read: " + file.error.message(), where);
  }
  if (file.text.find_first_not_of(" \t\r\n") == std::string::npos) {
    return {{"version", version}, {"records", Json::array()}};
  }
  Json json = parse(file.text, path, where);
  if (!json.contains("version") || !json["version"].is_number()) {
    refuse(path, "has no \"version\" number, so it is not one that tuning wrote", where);
  }
  if (json["version"] != version) {
    refuse(path,
           fmt::format("has version {}, and this Tilewright knows only {}; upgrade, or name "
                       "another file",
                       json["version"].dump(), version),
           where);
  }
  if (!json["records"].is_array()) refuse(path, "has no \"records\" list", where);
  std::size_t number = 0;
  for (const Json& record : json["records"]) check_record(record, ++number, path, where);
  return json;
}

// A tile size should read 128, and not 128.0.
Json number(double value) {
  const bool whole = value == std::trunc(value) && std::abs(value) < 0x1p53;
  return whole ? Json(static_cast<std::int64_t>(value)) : Json(value);
}

std::string text_of(const Json& json) {
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

Json key_of(const std::vector<Setting>& declared, const Call& call) {
  const Options& options = call.kernel().options();
  Json key;
  key["kernel"] = call.kernel().name();
  key["cpu"] = machine_for(Isa::native).cpu;
  key["isa"] = name_of(options.isa);
  key["engine"] = name_of(options.engine);
  key["threads"] = worker_count(options.threads);
  key["target"] = options.target.name;
  key["arguments"] = arguments_text(call);
  key["fixed"] = Json::object();
  for (const Setting& setting : declared) {
    if (setting.candidates.empty()) key["fixed"][setting.name] = number(setting.value);
  }
  return Json::parse(text_of(key));  // A name that is not UTF-8 must match as it is stored.
}

// The order of an object's fields is an editor's to change.
bool same(const Json& a, const Json& b) {
  if (!a.is_object()) return a == b;
  for (const auto& item : a.items()) {
    if (!b.contains(item.key()) || b[item.key()] != item.value()) return false;
  }
  return a.size() == b.size();
}

Json* find_record(Json& file, const Json& key) {
  for (Json& record : file["records"]) {
    bool matches = true;
    for (const auto& item : key.items())
      matches = matches && same(item.value(), record[item.key()]);
    if (matches) return &record;
  }
  return nullptr;
}

}  // namespace

TuningRecord::TuningRecord(std::string path, std::vector<Setting> declared, Call call,
                           Location where)
    : path_(std::move(path)),
      declared_(std::move(declared)),
      call_(std::move(call)),
      where_(where) {}

std::optional<Settings> TuningRecord::load() const {
  Json file = read_records(path_, where_);
  const Json* record = find_record(file, key_of(declared_, call_));
  if (record == nullptr) return std::nullopt;
  Settings winner(declared_, where_);
  for (const auto& item : (*record)["settings"].items()) {
    const auto setting = std::ranges::find(declared_, item.key(), &Setting::name);
    if (setting == declared_.end() || setting->candidates.empty()) {
      refuse(path_,
             fmt::format("sets \"{}\", which {} does not tune; tune it again", item.key(),
                         call_.kernel().name()),
             where_);
    }
    winner.set(item.key(), item.value().get<double>(), where_);
  }
  return winner;
}

void TuningRecord::check_writable() const {
  read_records(path_, where_);
  const AtomicFile never_committed(path_, where_);
}

void TuningRecord::save(const Settings& winner, double median_seconds) const {
  const FolderLock lock(path_);
  Json file = read_records(path_, where_);
  const Json key = key_of(declared_, call_);
  Json* found = find_record(file, key);
  Json& record = found != nullptr ? *found : file["records"].emplace_back(key);
  record["settings"] = Json::object();
  for (const Setting& setting : declared_) {
    if (setting.candidates.empty()) continue;
    record["settings"][setting.name] = number(winner.real(setting.name));
  }
  record["median_seconds"] = median_seconds;
  write_file(path_, text_of(file), where_);
}

}  // namespace tilewright::detail
