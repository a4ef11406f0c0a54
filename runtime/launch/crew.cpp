#include "runtime/launch/crew.hpp"

#include <exception>

namespace tilewright::detail {
namespace {

using namespace std::chrono_literals;

/// How long a helper waits for the next job.
constexpr auto lingering = 50us;
/// After this a helper goes back to oneTBB between two jobs, so that other tasks get their turn.
constexpr auto shift = 5ms;

constexpr std::uint64_t open_bit = std::uint64_t{1} << 23;
constexpr std::uint64_t number_step = open_bit << 1;

constexpr std::uint64_t number_of(std::uint64_t board) { return board & ~(number_step - 1); }
constexpr std::uint64_t helpers_in(std::uint64_t board) { return board & (open_bit - 1); }

constexpr bool offers_job(std::uint64_t board, std::uint64_t last) {
  return (board & open_bit) != 0 && number_of(board) != last;
}

}  // namespace

void Crew::run(int members, Job job, void* state) noexcept {
  job_ = job;
  state_ = state;
  members_ = members;
  board_.store(board_.load(std::memory_order_relaxed) + number_step + open_bit);
  if (has_vacancy()) {
    try {
      with_helper_tasks([](void* self) { static_cast<Crew*>(self)->recruit_and_lead(); }, this);
      return;
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
      // Out of memory: those who are there share the work.
    }
  }
  lead();
}

bool Crew::has_vacancy() const {
  int vacant = members_ - 1;
  for (const Post& post : posts_) {
    if (post.member < members_ && post.status.load() == Post::filled) --vacant;
  }
  return vacant > 0;
}

void Crew::recruit_and_lead() noexcept {
  try {
    while (std::ssize(posts_) < members_ - 1) {
      Post& post = posts_.emplace_back();
      post.crew = this;
      post.member = static_cast<int>(posts_.size());
    }
    for (Post& post : posts_) {
      if (post.member < members_ && post.change(Post::vacant, Post::advertised)) {
        post.task.start(
            [](void* own) { static_cast<Post*>(own)->crew->serve(*static_cast<Post*>(own)); },
            &post);
      }
    }
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
    // Out of memory or threads: those who are there share the work.
  }
  lead();
  // A task that is left in an arena which no worker visits would keep that arena, and so oneTBB,
  // from ever shutting down. With its post vacant again, it ends as soon as it is run.
  for (Post& post : posts_) {
    if (post.change(Post::advertised, Post::vacant)) post.task.finish();
  }
}

void Crew::lead() noexcept {
  job_(state_, 0);
  board_.fetch_sub(open_bit, std::memory_order_relaxed);
  for (Backoff backoff; helpers_in(board_.load(std::memory_order_acquire)) != 0;) backoff.wait();
}

void Crew::serve(Post& post) {
  if (!post.change(Post::advertised, Post::filled)) return;
  const Clock::time_point end_of_shift = Clock::now() + shift;
  // One that comes between jobs may be the caller's own thread, so it does not stay.
  Clock::time_point leave;
  std::uint64_t last = 0;
  for (Backoff backoff;; backoff.wait()) {
    if (try_to_help(post.member, last)) {
      leave = std::min(Clock::now() + lingering, end_of_shift);
      backoff = {};
    }
    if (Clock::now() > leave && try_to_leave(post, last)) return;
  }
}

/// The caller may have opened a job and found the post still filled. It then counts on this helper.
bool Crew::try_to_leave(Post& post, std::uint64_t last) {
  post.status.store(Post::vacant);
  return !offers_job(board_.load(), last) || !post.change(Post::vacant, Post::filled);
}

bool Crew::try_to_help(int member, std::uint64_t& last) {
  std::uint64_t board = board_.load(std::memory_order_relaxed);
  do {
    if (!offers_job(board, last)) return false;
  } while (!board_.compare_exchange_weak(board, board + 1, std::memory_order_acquire,
                                         std::memory_order_relaxed));
  last = number_of(board);
  const bool is_wanted = member < members_;
  if (is_wanted) job_(state_, member);
  board_.fetch_sub(1, std::memory_order_release);
  return is_wanted;
}

}  // namespace tilewright::detail
