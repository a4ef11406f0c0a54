// The decisions that make one random kernel. Any edit of them still makes a valid kernel, so a
// failure shrinks by editing the decisions, with no knowledge of the language.
#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <optional>
#include <random>
#include <vector>

namespace tilewright::fuzz {

/// A tree, so that removing one statement leaves the decisions of the others in place.
struct Choices {
  std::vector<int> draws;
  std::vector<Choices> parts;
};

/// Makes decisions from a seed, or replays them, and records them. Zero is the simplest outcome of
/// each, and is what a replay gives once it has run out.
class Chooser {
 public:
  explicit Chooser(std::uint64_t seed) : random_(seed), frames_(1) {}
  /// `replay` must outlive this.
  explicit Chooser(const Choices& replay) : frames_{{&replay, {}}} {}

  /// From `low` to `high` inclusive.
  int between(int low, int high);
  bool percent(int chance) { return weighted({100 - chance, chance}) == 1; }
  /// The position of a weight. One of zero is never chosen.
  int weighted(const std::vector<int>& weights);
  template <class T>
  T one_of(const std::vector<T>& options) {
    return options[between(0, static_cast<int>(options.size()) - 1)];
  }
  template <class T>
  T one_of(std::initializer_list<T> options) {
    return one_of(std::vector<T>(options));
  }

  /// Gives the decisions that `make` takes a subtree of their own.
  template <class Make>
  auto part(const Make& make) {
    open();
    auto result = make();
    close();
    return result;
  }
  /// Calls `make` from `low` to `high` times; a replay may have fewer.
  void repeat(int low, int high, const std::function<void()>& make);

  [[nodiscard]] const Choices& record() const { return frames_.front().made; }

 private:
  struct Frame {
    const Choices* replay = nullptr;
    Choices made;
  };

  /// The next recorded draw, or else a random one below `limit`.
  int next(int limit);
  void open();
  void close();

  std::optional<std::mt19937_64> random_;
  std::vector<Frame> frames_;
};

/// Tries one edit after another, until none helps. `improves` says
/// whether a candidate is smaller and still fails, and may tidy it.
Choices shrink(Choices start, const std::function<bool(Choices&)>& improves);

}  // namespace tilewright::fuzz
