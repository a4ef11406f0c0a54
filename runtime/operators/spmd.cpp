#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>

#include <tilewright/spmd.hpp>

#include "runtime/launch/cpu.hpp"
#include "runtime/launch/launch.hpp"
#include "runtime/launch/team.hpp"
#include "runtime/memory/host_block.hpp"
#include "runtime/memory/translator.hpp"
#include "runtime/operators/tcm_pool.hpp"

namespace tilewright {
namespace detail {
namespace {

constexpr int max_cores = 1024;

/// Makes this thread a fresh core until the end of the scope.
class CoreScope {
 public:
  CoreScope(const HostBlock& sbuf, const HostBlock& scratch)
      : outer_translator_(exchange_thread_translator(&translator_)),
        outer_tcm_(exchange_thread_tcm(nullptr)) {
    translator_.reset(table_, {sbuf.data(), sbuf.size()}, {scratch.data(), scratch.size()});
  }
  CoreScope(const CoreScope&) = delete;
  CoreScope& operator=(const CoreScope&) = delete;
  ~CoreScope() {
    exchange_thread_tcm(std::move(outer_tcm_));
    exchange_thread_translator(outer_translator_);
  }

  [[nodiscard]] const TranslationContext& table() const { return table_; }
  [[nodiscard]] const WindowCounts& counts() const { return translator_.counts(); }

 private:
  TranslationContext table_;
  Translator translator_;
  Translator* outer_translator_;
  std::shared_ptr<TcmPool> outer_tcm_;
  DefaultFloatMode mode_;
};

HostBlock pinned_block(Location where) {
  try {
    return HostBlock(pinned_window_bytes);
  } catch (const std::bad_alloc&) {
    throw_out_of_memory(pinned_window_bytes, where);
  }
}

class SpmdLaunch {
 public:
  SpmdLaunch(int cores, const std::function<void(const Core&)>& op, Location where)
      : cores_(cores), op_(op), where_(where), scratch_(pinned_block(where)) {}

  WindowCounts run() {
    const auto job = [](void* self, int /*member*/) { static_cast<SpmdLaunch*>(self)->work(); };
    run_team(within_affinity(worker_count(cores_)), job, this);
    if (error_) std::rethrow_exception(error_);
    return counts_;
  }

 private:
  void work() noexcept {
    try {
      const HostBlock sbuf = pinned_block(where_);
      for (int id = next_++; id < cores_; id = next_++) run_core(id, sbuf);
    } catch (...) {
      next_ = cores_;
      const std::scoped_lock lock(mutex_);
      if (!error_) error_ = std::current_exception();
    }
  }

  void run_core(int id, const HostBlock& sbuf) {
    const CoreScope core(sbuf, scratch_);
    op_({id, cores_, &core.table()});
    const std::scoped_lock lock(mutex_);
    counts_.hits += core.counts().hits;
    counts_.misses += core.counts().misses;
  }

  int cores_;
  const std::function<void(const Core&)>& op_;
  Location where_;
  HostBlock scratch_;
  std::atomic<int> next_ = 0;
  std::mutex mutex_;
  std::exception_ptr error_;
  WindowCounts counts_;
};

}  // namespace
}  // namespace detail

WindowCounts launch_spmd(int cores, const std::function<void(const Core&)>& op,
                         std::source_location where) {
  if (cores < 1 || cores > detail::max_cores) {
    throw Error(cores < 1 ? "bad-argument" : "limit-exceeded",
                fmt::format("a launch has 1 to {} cores, not {}", detail::max_cores, cores), where);
  }
  if (!op) throw Error("bad-argument", "the operator is empty", where);
  return detail::SpmdLaunch(cores, op, where).run();
}

}  // namespace tilewright
