// What the runtime learns of the CPU, and of how much of it may be used.
#include <iterator>
#include <set>

#include "runtime/call/cpu.hpp"
#include "runtime/launch/cpu_quota.hpp"
#include "tests/runtime/files.hpp"

namespace tilewright::test {
namespace {

#if defined(__x86_64__)
namespace cpu = detail::cpu;

TEST_CASE("the CPU's features are those that Linux lists") {
  std::ifstream file("/proc/cpuinfo");
  const std::set<std::string> words(std::istream_iterator<std::string>(file), {});
  const auto agrees = [&](detail::CpuFeatures feature, const std::set<std::string>& flags) {
    return ((detail::host_features() & feature) != 0) == std::ranges::includes(words, flags);
  };
  CHECK(agrees(cpu::sse4, {"ssse3", "sse4_1", "sse4_2", "popcnt"}));
  CHECK(agrees(cpu::avx2, {"avx2", "fma", "f16c", "bmi1", "bmi2"}));
  CHECK(agrees(cpu::avx512, {"avx512f", "avx512cd", "avx512vl", "avx512dq", "avx512bw"}));
  CHECK(agrees(cpu::avx512_vnni, {"avx512_vnni"}));
  CHECK(agrees(cpu::avx512_vbmi, {"avx512vbmi"}));
}

TEST_CASE("a feature needs all of its instructions, and a system that saves its registers") {
  constexpr detail::CpuFeatures sse4 = cpu::sse2 | cpu::sse4;
  constexpr detail::CpuFeatures avx2 = sse4 | cpu::avx2 | cpu::avx_vnni;
  constexpr detail::CpuFeatures avx512 =
      avx2 | cpu::avx512 | cpu::avx512_vnni | cpu::avx512_bf16 | cpu::avx512_vbmi;
  using Words = detail::CpuidWords;
  const auto without = [](std::uint32_t Words::* word, int bit) {
    Words words = {~0U, ~0U, ~0U, ~0U, ~0U};
    words.*word &= ~(1U << bit);
    return detail::features_in(words);
  };
  for (const int bit : {0, 9, 19, 20, 23}) CHECK(without(&Words::leaf1_ecx, bit) == cpu::sse2);
  for (const int bit : {12, 28, 29}) CHECK(without(&Words::leaf1_ecx, bit) == sse4);
  for (const int bit : {3, 5, 8}) CHECK(without(&Words::leaf7_ebx, bit) == sse4);
  for (const int bit : {1, 2}) CHECK(without(&Words::saved_registers, bit) == sse4);
  for (const int bit : {16, 17, 28, 30, 31}) CHECK(without(&Words::leaf7_ebx, bit) == avx2);
  for (const int bit : {5, 6, 7}) CHECK(without(&Words::saved_registers, bit) == avx2);
  CHECK(without(&Words::leaf7_ecx, 1) == (avx512 & ~cpu::avx512_vbmi));
  CHECK(without(&Words::leaf7_ecx, 11) == (avx512 & ~cpu::avx512_vnni));
  CHECK(without(&Words::leaf7_1_eax, 4) == (avx512 & ~cpu::avx_vnni));
  CHECK(without(&Words::leaf7_1_eax, 5) == (avx512 & ~cpu::avx512_bf16));
}
#endif

/// A process's folder in /proc and the cgroup files that it leads to.
struct MockCgroups : Folder {
  void put(const std::string& name, const std::string& text) const {
    fs::create_directories(fs::path(path(name)).parent_path());
    std::ofstream(path(name)) << text << '\n';
  }
  void mount(const std::string& group, const std::string& place, const std::string& kind) const {
    std::ofstream(path("mountinfo"), std::ios::app)
        << "37 36 0:33 " << group << ' ' << path(place) << " rw shared:9 - " << kind << '\n';
  }
  [[nodiscard]] int quota() const { return detail::read_cpu_quota(path("")).value_or(0); }
};

TEST_CASE("the quota is the tightest of a version 2 cgroup and those above it") {
  const MockCgroups mock;
  CHECK(mock.quota() == 0);
  mock.put("cgroup", "0::/pod:a/job");
  mock.mount("/", "disk", "ext4 /dev/vda rw");
  mock.mount("/", "the\\040groups", "cgroup2 cgroup2 rw,nsdelegate");
  mock.put("the groups/other/cpu.max", "100000 100000");
  mock.put("the groups/pod:a/job/cpu.max", "max 100000");
  CHECK(mock.quota() == 0);
  mock.put("the groups/pod:a/cpu.max", "400000 50000");
  CHECK(mock.quota() == 8);
  mock.put("the groups/pod:a/job/cpu.max", "250000 100000");
  CHECK(mock.quota() == 3);
  for (const char* nonsense : {"", "5", "100 0", "-5 100", "many 100", "99999999999999999999 1"}) {
    mock.put("the groups/pod:a/job/cpu.max", nonsense);
    CHECK(mock.quota() == 8);
  }
  mock.put("the groups/cpu.max", "1000 100000");
  CHECK(mock.quota() == 1);
  mock.put("cgroup", "0::/");
  CHECK(mock.quota() == 1);
  mock.put("cgroup", "0::/../outside");
  CHECK(mock.quota() == 0);
}

TEST_CASE("a version 1 quota is found where a container mounts only its own group") {
  const MockCgroups mock;
  mock.put("cgroup", "5:cpuset:/elsewhere\n4:cpu,cpuacct:/docker/ab/job\n0::/");
  mock.mount("/", "unified", "cgroup2 cgroup2 rw");
  mock.mount("/", "cpuset", "cgroup cgroup rw,cpuset");
  mock.mount("/docker/a", "neighbour", "cgroup cgroup rw,cpu,cpuacct");
  mock.mount("/docker/ab", "cpu", "cgroup cgroup rw,cpu,cpuacct");
  const auto limit = [&](const std::string& group, const std::string& microseconds) {
    mock.put(group + "/cpu.cfs_quota_us", microseconds);
    mock.put(group + "/cpu.cfs_period_us", "100000");
  };
  limit("cpuset", "100000");
  limit("neighbour", "100000");
  limit("cpu/job", "-1");
  CHECK(mock.quota() == 0);
  limit("cpu", "400000");
  CHECK(mock.quota() == 4);
  limit("cpu/job", "200000");
  CHECK(mock.quota() == 2);
}

}  // namespace
}  // namespace tilewright::test
