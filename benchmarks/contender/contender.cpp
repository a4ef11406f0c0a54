// The C functions of a contender's library. Each returns null, or an error's message.
#include "contender.hpp"

#include <chrono>
#include <exception>

namespace {

bench::Task& current_task() {
  static bench::Task task;
  return task;
}

template <class Action>
const char* guarded(Action action) {
  static std::string message;
  try {
    action();
    return nullptr;
  } catch (const std::exception& error) {
    message = error.what();
    return message.c_str();
  }
}

double time_runs(const bench::Task& task, std::int64_t count) {
  const auto begin = std::chrono::steady_clock::now();
  for (std::int64_t i = 0; i < count; ++i) task.run();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - begin).count();
}

}  // namespace

extern "C" {

const char* bench_start(int threads, const char** version) {
  static std::string text;
  return guarded([&] {
    text = bench::start(threads);
    *version = text.c_str();
  });
}

/// The last array is the output.
const char* bench_prepare(const char* operation, const char* variant, const bench::Array* arrays,
                          int count, bool* supported) {
  return guarded([&] {
    current_task() =
        bench::prepare({operation, variant, {arrays, arrays + count - 1}, arrays[count - 1]});
    *supported = static_cast<bool>(current_task().run);
  });
}

const char* bench_run(std::int64_t count, double* seconds) {
  return guarded([&] {
    const bench::Task& task = current_task();
    *seconds = task.before ? 0 : time_runs(task, count);
    for (std::int64_t i = 0; task.before && i < count; ++i) {
      task.before();
      *seconds += time_runs(task, 1);
    }
  });
}

const char* bench_finish() {
  return guarded([] {
    if (current_task().finish) current_task().finish();
  });
}

const char* bench_release() {
  return guarded([] { current_task() = {}; });
}
}
