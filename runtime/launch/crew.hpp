// Helpers that stay for a moment after a grid, because another usually follows. Starting and
// joining oneTBB tasks takes microseconds, which is much of a small kernel's time.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <deque>

#include "runtime/launch/cpu.hpp"
#include "runtime/launch/team.hpp"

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
    HelperTask task;

    bool change(Status from, Status to) { return status.compare_exchange_strong(from, to); }
  };

  [[nodiscard]] bool has_vacancy() const;
  /// Starts a task for each vacant post, leads the job, and takes back the tasks that did not
  /// start.
  void recruit_and_lead() noexcept;
  /// Does member 0's part of the open job, closes it, and waits for the helpers that joined.
  void lead() noexcept;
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
