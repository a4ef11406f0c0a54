#include "tests/jit/fuzz/choices.hpp"

#include <algorithm>
#include <numeric>

namespace tilewright::fuzz {
namespace {

using Path = std::vector<std::size_t>;

Choices* find(Choices& root, const Path& path) {
  Choices* node = &root;
  for (const std::size_t step : path) {
    if (step >= node->parts.size()) return nullptr;
    node = &node->parts[step];
  }
  return node;
}

/// Simpler forms of one node, the boldest first.
std::vector<Choices> edits_of(const Choices& node) {
  std::vector<Choices> edits(1);
  for (std::size_t at = node.parts.size(); at-- > 0;) {
    Choices& edit = edits.emplace_back(node);
    edit.parts.erase(edit.parts.begin() + static_cast<std::ptrdiff_t>(at));
  }
  for (const Choices& part : node.parts) {
    edits.push_back(part);
    edits.insert(edits.end(), part.parts.begin(), part.parts.end());
  }
  for (std::size_t at = 0; at < node.draws.size(); ++at) {
    const int draw = node.draws[at];
    for (const int lower : {0, draw / 2, draw - 1}) {
      if (lower >= 0 && lower < draw) edits.emplace_back(node).draws[at] = lower;
    }
  }
  return edits;
}

bool shrink_at(Choices& root, Path& path, const std::function<bool(Choices&)>& improves) {
  bool changed = false;
  for (std::size_t edit = 0; const Choices* node = find(root, path);) {
    std::vector<Choices> edits = edits_of(*node);
    Choices candidate;
    for (; edit < edits.size(); ++edit) {
      candidate = root;
      *find(candidate, path) = std::move(edits[edit]);
      if (improves(candidate)) break;
    }
    if (edit >= edits.size()) break;
    root = std::move(candidate);
    changed = true;
  }
  for (path.push_back(0); find(root, path) != nullptr; ++path.back()) {
    changed |= shrink_at(root, path, improves);
  }
  path.pop_back();
  return changed;
}

}  // namespace

int Chooser::next(int limit) {
  if (random_) return static_cast<int>((*random_)() % static_cast<std::uint64_t>(limit));
  const Frame& frame = frames_.back();
  const std::size_t at = frame.made.draws.size();
  return frame.replay != nullptr && at < frame.replay->draws.size() ? frame.replay->draws[at] : 0;
}

int Chooser::between(int low, int high) {
  const int span = std::max(high - low, 0);
  return low + frames_.back().made.draws.emplace_back(std::min(next(span + 1), span));
}

int Chooser::weighted(const std::vector<int>& weights) {
  int draw = next(std::accumulate(weights.begin(), weights.end(), 0));
  int chosen = 0;
  if (random_) {
    while (draw >= weights[chosen]) draw -= weights[chosen++];
  } else if (draw < std::ssize(weights) && weights[draw] > 0) {
    chosen = draw;
  } else {
    while (weights[chosen] == 0) ++chosen;
  }
  return frames_.back().made.draws.emplace_back(chosen);
}

void Chooser::open() {
  const Frame& frame = frames_.back();
  const std::size_t at = frame.made.parts.size();
  const bool recorded = frame.replay != nullptr && at < frame.replay->parts.size();
  frames_.push_back({recorded ? &frame.replay->parts[at] : nullptr, {}});
}

void Chooser::close() {
  Choices made = std::move(frames_.back().made);
  frames_.pop_back();
  frames_.back().made.parts.push_back(std::move(made));
}

void Chooser::repeat(int low, int high, const std::function<void()>& make) {
  open();
  const Choices* replay = frames_.back().replay;
  const int recorded = replay == nullptr ? 0 : static_cast<int>(replay->parts.size());
  const int count = random_ ? low + next(high - low + 1) : std::min(recorded, high);
  for (int item = 0; item < count; ++item) {
    open();
    make();
    close();
  }
  close();
}

Choices shrink(Choices start, const std::function<bool(Choices&)>& improves) {
  Path path;
  while (shrink_at(start, path, improves)) {
  }
  return start;
}

}  // namespace tilewright::fuzz
