#include "jit/kernel/debug/perf.hpp"

#include <elf.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstdio>
#include <ctime>
#include <mutex>
#include <vector>

#include <fmt/core.h>

#include "jit/kernel/cache/file.hpp"
#include "jit/kernel/environment.hpp"
#include "jit/llvm/backend/functions.hpp"
#include "runtime/call/cpu.hpp"
#include "runtime/core/immortal.hpp"

namespace tilewright::detail {
namespace {

using std::uint32_t;
using std::uint64_t;

template <class... Fields>
std::string packed(Fields... fields) {
  std::string bytes;
  (bytes.append(reinterpret_cast<const char*>(&fields), sizeof fields), ...);
  return bytes;
}

/// The clock of `perf record -k 1`.
uint64_t timestamp() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (static_cast<uint64_t>(now.tv_sec) * 1'000'000'000) + now.tv_nsec;
}

// These four follow perf's jitdump format, version 1.
std::string file_header() {
  constexpr uint32_t magic = 0x4A695444;
  constexpr uint32_t header_bytes = 40;
  const uint32_t machine = (host_features() & cpu::neon) != 0 ? EM_AARCH64 : EM_X86_64;
  return packed(magic, uint32_t{1}, header_bytes, machine, uint32_t{0}, getpid(), timestamp(),
                uint64_t{0});
}

std::string record(uint32_t kind, const std::string& body) {
  constexpr uint32_t prefix_bytes = 16;
  return packed(kind, static_cast<uint32_t>(prefix_bytes + body.size()), timestamp()) + body;
}

std::string lines_record(const FunctionRecord& function) {
  if (function.lines.empty()) return {};
  std::vector<LineRecord> lines = function.lines;
  lines.push_back({function.address + function.bytes, lines.back().file, lines.back().line});
  std::string body = packed(function.address, uint64_t{lines.size()});
  for (const LineRecord& line : lines)
    body += packed(line.address, line.line, uint32_t{0}) + line.file + '\0';
  return record(2, body);
}

std::string load_record(const FunctionRecord& function, uint64_t number) {
  std::string body =
      packed(getpid(), gettid(), function.address, function.address, function.bytes, number);
  body += function.name + '\0';
  body.append(reinterpret_cast<const char*>(function.address),
              function.bytes);  // NOLINT(*-int-to-ptr)
  return record(0, body);
}

int open_file(const std::string& path, int flags) {
  const int descriptor =
      open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW | flags, 0600);
  if (descriptor < 0) std::perror(("tilewright: TILEWRIGHT_PERF: " + path).c_str());
  return descriptor;
}

std::string dump_path() {
  const std::string_view folder = environment("TMPDIR");
  return fmt::format("{}/jit-{}.dump", folder.empty() ? "/tmp" : folder, getpid());
}

struct Profile {
  std::mutex mutex;
  File map{
      open_file(fmt::format("/tmp/perf-{}.map", getpid()), O_APPEND)};  ///< Other JITs add to it.
  File dump{open_file(dump_path(), O_TRUNC)};
  uint64_t functions = 0;
  std::vector<std::shared_ptr<const Code>> kept;

  Profile() {
    // perf learns the file's name from this mapping.
    const bool announced =
        dump.write(file_header()) &&
        mmap(nullptr, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, dump.descriptor(), 0) != MAP_FAILED;
    if (!announced) std::perror("tilewright: TILEWRIGHT_PERF: source lines will be missing");
  }
};

}  // namespace

void register_with_perf(const Object& object, const std::shared_ptr<const Code>& code) {
  auto& profile = immortal<Profile>();
  const ObjectMap map = map_object(object.bytes, object.symbol,
                                   reinterpret_cast<std::uintptr_t>(code->linked.entry()));
  const std::scoped_lock lock(profile.mutex);
  profile.kept.push_back(code);
  for (const FunctionRecord& function : map.functions) {
    profile.map.write(
        fmt::format("{:x} {:x} {}\n", function.address, function.bytes, function.name));
    profile.dump.write(lines_record(function));
    profile.dump.write(load_record(function, profile.functions++));
  }
}

}  // namespace tilewright::detail
