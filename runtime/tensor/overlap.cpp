// Two strided views share a byte when a bounded linear equation has a solution. Large strides pin
// their indices down to a value or two, so for real layouts a search ends at once.
#include "runtime/tensor/overlap.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "runtime/memory/page_table.hpp"
#include "runtime/tensor/storage.hpp"

namespace tilewright::detail {
namespace {

/// The sums of step * i, for i from 0 to `most`, over some terms.
class Sums {
 public:
  void add(std::int64_t step, std::int64_t most) {
    if (step == 0 || most == 0) return;
    std::size_t at = 0;
    while (at < count_ && terms_[at].step > step) ++at;
    if (at < count_ && terms_[at].step == step) {
      terms_[at].most += most;
      return;
    }
    for (std::size_t i = count_++; i > at; --i) terms_[i] = terms_[i - 1];
    terms_[at] = {step, most};
  }

  void add_dims(const Tensor& tensor) {
    for (std::size_t dim = 0; dim < tensor.shape().size(); ++dim) {
      add(std::abs(tensor.strides()[dim]) * size_of(tensor.dtype()), tensor.shape()[dim] - 1);
    }
  }

  /// Whether some sum lies in [low, high]; also true if the search gives up.
  bool may_reach(std::int64_t low, std::int64_t high, std::size_t first = 0) {
    std::int64_t total = 0;
    std::int64_t divisor = 0;
    for (std::size_t i = first; i < count_; ++i) {
      total += terms_[i].step * terms_[i].most;
      divisor = std::gcd(divisor, terms_[i].step);
    }
    if (high < 0 || low > total) return false;
    if (low <= 0 || high >= total) return true;
    if (high - (high % divisor) < low) return false;

    const auto [step, most] = terms_[first];
    const std::int64_t needed = std::max<std::int64_t>(low - (total - (step * most)), 0);
    for (std::int64_t i = (needed + step - 1) / step; i <= std::min(most, high / step); ++i) {
      if (--budget_ < 0 || may_reach(low - (i * step), high - (i * step), first + 1)) return true;
    }
    return false;
  }

 private:
  struct Term {
    std::int64_t step;
    std::int64_t most;
  };

  std::array<Term, 2 * IntList::capacity> terms_{};  ///< Largest step first.
  std::size_t count_ = 0;
  int budget_ = 4096;
};

/// Bytes [begin, end), in HBM or in the host.
struct Span {
  std::uint64_t begin;
  std::uint64_t end;

  [[nodiscard]] bool meets(const Span& other) const {
    return begin < other.end && other.begin < end;
  }
};

Span span_at(const Tensor& tensor, std::uint64_t first) {
  const std::int64_t element = size_of(tensor.dtype());
  Span span = {first, first + static_cast<std::uint64_t>(element)};
  for (std::size_t dim = 0; dim < tensor.shape().size(); ++dim) {
    const std::int64_t distance = (tensor.shape()[dim] - 1) * tensor.strides()[dim] * element;
    (distance < 0 ? span.begin : span.end) += static_cast<std::uint64_t>(distance);
  }
  return span;
}

std::uint64_t number(const std::byte* host) { return reinterpret_cast<std::uintptr_t>(host); }

/// The first elements are at `a_first` and `b_first` of one flat address space.
bool flat_overlap(const Tensor& a, std::uint64_t a_first, const Tensor& b, std::uint64_t b_first) {
  const Span a_span = span_at(a, a_first);
  const Span b_span = span_at(b, b_first);
  if (!a_span.meets(b_span)) return false;
  // Counting up through `a` and down through `b`, the two must cover the distance between them.
  Sums sums;
  sums.add_dims(a);
  sums.add_dims(b);
  const auto distance = static_cast<std::int64_t>(b_span.end - 1 - a_span.begin);
  return sums.may_reach(distance - (size_of(a.dtype()) - 1) - (size_of(b.dtype()) - 1), distance);
}

/// Whether `test` holds for any run of host memory between the tensor's lowest and highest byte.
template <class Test>
bool any_piece(const Tensor& tensor, const Test& test) {
  if (const std::byte* host = host_address(tensor)) return test(span_at(tensor, number(host)));
  const Span span = span_at(tensor, TensorInternals::address(tensor));
  for (std::uint64_t at = span.begin; at < span.end;) {
    const HbmPage page = find_page(at);
    const std::uint64_t stop = std::min(span.end, page.base + page.bytes);
    const std::uint64_t host = number(page.host) + (at - page.base);
    if (test(Span{host, host + (stop - at)})) return true;
    at = stop;
  }
  return false;
}

/// Whether equal HBM offsets from the first elements of two equal layouts are equal host bytes.
bool same_pieces(const Tensor& a, const Tensor& b) {
  const std::uint64_t shift = TensorInternals::address(b) - TensorInternals::address(a);
  const Span span = span_at(a, TensorInternals::address(a));
  for (std::uint64_t at = span.begin; at < span.end;) {
    const HbmPage in_a = find_page(at);
    const HbmPage in_b = find_page(at + shift);
    if (in_a.host + (at - in_a.base) != in_b.host + (at + shift - in_b.base)) return false;
    at = std::min(in_a.base + in_a.bytes, in_b.base + in_b.bytes - shift);
  }
  return true;
}

/// Whether two storages are known to share no byte, as those of most calls are.
bool lie_apart(const TensorStorage& a, const TensorStorage& b) {
  if (!a.borrowed && !b.borrowed) return &a != &b;
  const auto run = [](const TensorStorage& storage) {
    return Span{number(storage.host), number(storage.host) + storage.host_bytes};
  };
  return a.host != nullptr && b.host != nullptr && !run(a).meets(run(b));
}

[[gnu::noinline]] bool elements_overlap(const Tensor& a, const Tensor& b) {
  const TensorStorage* a_storage = TensorInternals::storage(a);
  const TensorStorage* b_storage = TensorInternals::storage(b);
  if (a.size() == 0 || b.size() == 0) return false;
  if (a_storage == b_storage) {
    return flat_overlap(a, TensorInternals::address(a), b, TensorInternals::address(b));
  }
  if (a_storage->host != nullptr && b_storage->host != nullptr) {
    return flat_overlap(a, number(host_address(a)), b, number(host_address(b)));
  }
  // An owned storage in pieces never shows its host memory, so nothing can have borrowed it.
  const auto hidden = [](const TensorStorage* storage) {
    return !storage->borrowed && !storage->host;
  };
  if (hidden(a_storage) || hidden(b_storage)) return false;
  return any_piece(a, [&](const Span& one) {
    return any_piece(b, [&](const Span& other) { return one.meets(other); });
  });
}

}  // namespace

bool overlaps(const Tensor& a, const Tensor& b) noexcept {
  const TensorStorage* a_storage = TensorInternals::storage(a);
  const TensorStorage* b_storage = TensorInternals::storage(b);
  return a_storage != nullptr && b_storage != nullptr && !lie_apart(*a_storage, *b_storage) &&
         elements_overlap(a, b);
}

bool same_view(const Tensor& a, const Tensor& b) noexcept {
  if (a.dtype() != b.dtype() || a.shape() != b.shape()) return false;
  if (a.size() == 0) return true;
  for (std::size_t dim = 0; dim < a.shape().size(); ++dim) {
    if (a.shape()[dim] > 1 && a.strides()[dim] != b.strides()[dim]) return false;
  }
  if (TensorInternals::address(a) == TensorInternals::address(b)) return true;
  const std::byte* a_host = host_address(a);
  const std::byte* b_host = host_address(b);
  return a_host != nullptr && b_host != nullptr ? a_host == b_host : same_pieces(a, b);
}

bool overlaps_itself(const Tensor& tensor) noexcept {
  if (tensor.is_dense()) return false;
  // Two indices of one element first differ in some dimension, by 1 or more; in each later one they
  // differ by anything from -most to most.
  const std::size_t rank = tensor.shape().size();
  const auto step = [&](std::size_t dim) { return std::abs(tensor.strides()[dim]); };
  const auto most = [&](std::size_t dim) { return tensor.shape()[dim] - 1; };
  for (std::size_t dim = 0; dim < rank; ++dim) {
    if (most(dim) == 0) continue;
    Sums sums;
    sums.add(step(dim), most(dim) - 1);
    std::int64_t target = -step(dim);
    for (std::size_t later = dim + 1; later < rank; ++later) {
      sums.add(step(later), 2 * most(later));
      target += step(later) * most(later);
    }
    if (sums.may_reach(target, target)) return true;
  }
  return false;
}

}  // namespace tilewright::detail
