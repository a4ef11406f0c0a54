// Helpers that stay for a moment after a grid, because another usually follows. Starting and
// joining oneTBB tasks takes microseconds, which is much of a small kernel's time.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <deque>

#include "runtime/launch/cpu.hpp"

namespace tilewright::detail {

/// Serves one caller at a time. Its helpers outlast each call, so it must never be destroyed.
class Crew {
 public:
  using Job = void (*)(void* state, int member);

  /// Calls `job(state, 0)`, and meanwhile lets helpers call it at most once for each other member
  /// below `members`. Waits for those that began. None may ever come, so member 0 has to be able
  /// to do all of the work. `job` must not throw.
  void run(int members, Job job, void* state) noexcept;

 private:
  using Clock = std::chrono::steady_clock;

  /// The place of one member, which a oneTBB task fills.
  struct alignas(cache_line_pair) Post {
    enum Status : std::uint8_t { vacant, advertised, filled };

    Crew* crew = nullptr;
    int member = 0;
    std::atomic<Status> status = vacant;
    Clock::time_point advertised_at;
    Clock::duration patience{};  ///< How long after that to advertise again.
  };

  void staff(int members);
  void advertise(Post& post);
  void serve(Post& post);
  bool try_to_leave(Post& post, std::uint64_t last);
  /// Joins the open job, unless its number is `last`. Returns whether it had work for `member`.
  bool try_to_help(int member, std::uint64_t& last);

  std::deque<Post> posts_;
  /// From the top: the job's number, a bit that is set while helpers may join, and how many have.
  alignas(cache_line_pair) std::atomic<std::uint64_t> board_ = 0;
  Job job_ = nullptr;
  void* state_ = nullptr;
  int members_ = 0;
};

}  // namespace tilewright::detail
