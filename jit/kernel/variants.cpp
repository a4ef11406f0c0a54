#include "jit/kernel/variants.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace tilewright::detail {
namespace {

/// Trying this many costs about what hashing does.
constexpr std::size_t few = 4;

/// The high bits of the result depend on every bit of both.
std::uint64_t mix(std::uint64_t key, std::uint64_t word) {
  constexpr std::uint64_t golden_ratio = 0x9E37'79B9'7F4A'7C15;
  return (std::rotl(key, 29) ^ word) * golden_ratio;
}

/// Covers what every variant must have just as the call does.
std::uint64_t key_of_ranks(std::span<const Passed> arguments) {
  std::uint64_t key = 0;
  for (const Passed& argument : arguments) {
    const Tensor* tensor = argument.tensor;
    if (tensor == nullptr) continue;
    key = mix(key, (argument.same_as << 8) | (tensor->rank() << 1) | (tensor->is_packed() ? 1 : 0));
  }
  return key;
}

std::uint64_t with_sizes(std::uint64_t key, std::span<const Expectation> form,
                         std::span<const Passed> arguments) {
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const Tensor* tensor = arguments[i].tensor;
    if (tensor == nullptr) continue;
    // Keys may collide, so the form may be that of other ranks.
    const unsigned fixed = form[i].fixed_sizes & ((1U << tensor->rank()) - 1);
    for (unsigned rest = fixed; rest != 0; rest &= rest - 1) {
      key = mix(key, tensor->shape()[std::countr_zero(rest)]);
    }
  }
  return key;
}

std::uint64_t with_strides(std::uint64_t key, std::span<const Passed> arguments) {
  for (const Passed& argument : arguments) {
    const Tensor* tensor = argument.tensor;
    if (tensor == nullptr) continue;
    key = mix(key, (TensorInternals::unit_strides(*tensor) << 1) | (tensor->is_dense() ? 1 : 0));
  }
  return key;
}

}  // namespace

void Variants::Table::insert(Entry& entry) {
  std::atomic<const Entry*>& head = heads_[entry.key >> (64 - bits)];
  entry.next = head.load(std::memory_order_relaxed);
  head.store(&entry, std::memory_order_release);
}

template <class Visit>
const Variants::Link* Variants::Table::find(std::uint64_t key, const Visit& visit) const {
  for (const Entry* entry = heads_[key >> (64 - bits)].load(std::memory_order_acquire);
       entry != nullptr; entry = entry->next) {
    if (entry->key != key) continue;
    if (const Link* found = visit(*entry->link)) return found;
  }
  return nullptr;
}

Variants::Index::Index() {
  static std::atomic<std::uint64_t> last = 0;
  serial = ++last;
}

void Variants::Index::insert(Link& link) {
  by_strides.insert(link.by_strides);
  by_sizes.insert(link.by_sizes);
  const auto of_same_form = [&](const Link& other) {
    const auto fixed = &Expectation::fixed_sizes;
    return std::ranges::equal(link.signature, other.signature, {}, fixed, fixed) ? &other : nullptr;
  };
  if (forms.find(link.form.key, of_same_form) == nullptr) forms.insert(link.form);
}

// Most calls are like the last, and hashing would add half to the time of a tiny launch. Each
// thread has its own note of that, or threads with different shapes would fight over a cache line.
const Variants::Link* Variants::Index::find(std::span<const Passed> arguments) const {
  struct Recent {
    std::uint64_t serial;
    const Link* link;
  };
  constinit thread_local std::array<Recent, 16> recents{};
  Recent& recent = recents[serial % recents.size()];
  if (recent.serial == serial && serves(recent.link->signature, arguments)) return recent.link;
  const Link* link = search(arguments);
  if (link != nullptr) recent = {serial, link};
  return link;
}

const Variants::Link* Variants::Index::search(std::span<const Passed> arguments) const {
  const auto serving = [&](const Link& link) {
    return serves(link.signature, arguments) ? &link : nullptr;
  };
  const std::uint64_t ranks = key_of_ranks(arguments);
  return forms.find(ranks, [&](const Link& form) {
    const std::uint64_t sizes = with_sizes(ranks, form.signature, arguments);
    const Link* found = by_strides.find(with_strides(sizes, arguments), serving);
    return found != nullptr ? found : by_sizes.find(sizes, serving);
  });
}

const std::shared_ptr<const Variant>* Variants::find(std::span<const Passed> arguments) const {
  const Link* link = newest_.load(std::memory_order_acquire);
  if (const Index* index = index_.load(std::memory_order_acquire)) {
    link = index->find(arguments);
  } else {
    while (link != nullptr && !serves(link->signature, arguments)) link = link->older;
  }
  return link == nullptr ? nullptr : &link->variant;
}

const std::shared_ptr<const Variant>& Variants::add(std::shared_ptr<const Variant> variant,
                                                    std::span<const Passed> arguments) {
  if (links_.size() == few && !owned_index_) {
    owned_index_ = std::make_unique<Index>();
    for (Link& link : links_) owned_index_->insert(link);
    index_.store(owned_index_.get(), std::memory_order_release);
  }
  const std::uint64_t ranks = key_of_ranks(arguments);
  const std::uint64_t sizes = with_sizes(ranks, variant->signature, arguments);
  std::pmr::vector<Expectation> signature(variant->signature.begin(), variant->signature.end(),
                                          &memory_);
  links_.push_back({std::move(variant), std::move(signature), newest_.load()});
  Link& link = links_.back();
  link.form = {ranks, &link};
  link.by_sizes = {sizes, &link};
  link.by_strides = {with_strides(sizes, arguments), &link};
  if (owned_index_) owned_index_->insert(link);
  newest_.store(&link, std::memory_order_release);
  ++size_;
  return link.variant;
}

}  // namespace tilewright::detail
