// Finding or making a tensor for an access, such that parallel iterations never conflict.
#include <algorithm>
#include <numeric>

#include "tests/jit/fuzz/generator.hpp"

namespace tilewright::fuzz {
namespace {

/// The first axis of `shape` that the slice of `range` gives directly.
int axis_of(const Shape& shape, int range, Purpose purpose) {
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    if (shape[axis].range == range && axis != purpose.indirect) return axis;
  }
  return none;
}

/// Whether writing to `store` needs a new pin for `range`.
bool lacks_pin(const Store& store, const Range& range) {
  const bool private_to_it = store.recipe == none && store.id > range.id;
  return range.parallel && !private_to_it &&
         std::ranges::count(store.pins, range.id, &Pin::range) == 0;
}

/// How many values the iteration's number can take.
std::int64_t numbers(const Range& range) {
  return range.capacity == 0 ? std::max<std::int64_t>(range.end, 1)
                             : (range.end / range.capacity) + 1;
}

}  // namespace

std::int64_t Generator::reach(const Axis& axis) {
  return axis.range == none ? axis.capacity : running(axis.range)->end;
}

Store& Generator::new_argument(DType type, const std::vector<std::int64_t>& dims, bool writes) {
  const int number = static_cast<int>(recipes_.size());
  Store& store = stores_.emplace_back();
  store.id = next_id_++;
  store.type = type;
  store.dims = dims;
  store.pins.resize(dims.size());
  store.recipe = number;
  store.view = {fmt::format("x{}", number),
                [number](Names&) { return AnyView(detail::lang::tensor_parameter({number})); }};
  Recipe& recipe = recipes_.emplace_back();
  recipe.name = store.view.text;
  recipe.type = {detail::ParameterKind::in, type};

  // The argument may have another shape, and be seen through a view.
  std::vector<std::int64_t> actual = dims;
  const int rank = static_cast<int>(dims.size());
  const bool may = rank >= 2 && channels_ == 0 && std::ranges::count(dims, 0) == 0 && exotic(2);
  const int form = may ? choose_.between(1, writes ? 1 : 5) : 0;
  const int dim = form == 0 ? 0 : choose_.between(0, rank - 2);
  if (form == 1) {
    actual[dim] *= actual[dim + 1];
    actual.erase(actual.begin() + dim + 1);
    if (choose_.percent(30)) actual = {dims.rbegin(), dims.rend()};
    store.view = code<AnyView>(
        fmt::format("{{}}.reshape({{{{{}}}}})", commas(dims)),
        [dims](const AnyView& v) { return v.reshape(dims); }, store.view);
  } else if (form == 2 && rank == 2 && dims[1] % 2 == 0) {
    // Each row is a window two lines high, as a convolution has them.
    actual = {dims[0] + 1, dims[1] / 2};
    store.view = code<AnyView>(
        fmt::format("{{}}.windows(0, 2).permute({{{{0, 2, 1}}}}).reshape({{{{{}}}}})",
                    commas(dims)),
        [dims](const AnyView& v) { return v.windows(0, 2).permute({0, 2, 1}).reshape(dims); },
        store.view);
  } else if (form == 2) {
    const std::int64_t step = choose_.between(1, 3);
    actual[dim] = ((dims[dim] - 1) * step) + dims.back();
    actual.pop_back();
    store.view = code<AnyView>(
        fmt::format("{{}}.windows({}, {}, {})", dim, dims.back(), step),
        [dim, step, size = dims.back()](const AnyView& v) { return v.windows(dim, size, step); },
        store.view);
  } else if (form == 3) {
    actual[dim + choose_.between(0, 1)] = 1;
    store.view = code<AnyView>(
        fmt::format("{{}}.broadcast_to({{{{{}}}}})", commas(dims)),
        [dims](const AnyView& v) { return v.broadcast_to(dims); }, store.view);
  } else if (form > 3) {
    pad_some(store.view, type, actual);
  }
  store.plain = form == 0;
  store.writable = form < 2;
  for (const std::int64_t size : actual) recipe.cuts.push_back({size});
  return store;
}

void Generator::add_channels(Store& store, int count) {
  std::vector<Cut>& cuts = recipes_[store.recipe].cuts;
  // They are a last dimension of their own, or every count-th element of the one that there is.
  const bool merged = choose_.percent(40);
  const std::int64_t length = merged ? cuts.back().size : 0;
  if (merged) cuts.pop_back();
  std::string leading;
  for (std::size_t dim = 0; dim < cuts.size(); ++dim) leading += "tw::all, ";
  for (int channel = 0; channel < count; ++channel) {
    const auto apply = [=, rank = cuts.size()](const AnyView& v) {
      std::vector<Subscript> entries(rank, all);
      entries.push_back(merged ? Subscript(slice(channel, length, count))
                               : Subscript(Index(channel)));
      return v.slice(entries);
    };
    const std::string last = merged ? fmt::format("tw::slice({}, {}, {})", channel, length, count)
                                    : std::to_string(channel);
    store.channels.push_back(
        code<AnyView>(fmt::format("{{}}.slice({}{})", leading, last), apply, store.view));
  }
  cuts.push_back({merged ? length * count : count});
  if (choose_.percent(25)) std::ranges::reverse(store.channels);
  store.plain = false;
}

Store& Generator::argument_for(DType type, const Shape& shape, Purpose purpose, Binding& binding) {
  std::vector<std::int64_t> dims;
  for (const Range& range : ranges_) {
    const bool needed = purpose.writes && !purpose.atomic && range.parallel;
    const bool wanted = range.capacity == 0 && dims.size() < 2 && choose_.percent(60);
    if (axis_of(shape, range.id, purpose) == none && (needed || wanted))
      dims.push_back(numbers(range));
  }
  if (dims.empty() && exotic(3)) dims.push_back(choose_.between(1, 3));
  const std::size_t leading = dims.size();
  binding.clear();
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    const bool spare = shape[axis] == Axis{} && purpose.indirect == none && choose_.percent(50);
    binding.push_back(spare ? none : static_cast<int>(dims.size()));
    if (spare) continue;
    std::int64_t size =
        axis == purpose.indirect ? some_size(room(shape, axis)) : reach(shape[axis]);
    if (exotic() || churning_) size += choose_.percent(30) ? size : choose_.between(1, 5);
    dims.push_back(size);
  }
  if (dims.size() >= leading + 2 && exotic(2)) {
    const int dim = choose_.between(static_cast<int>(leading), static_cast<int>(dims.size()) - 2);
    std::swap(dims[dim], dims.back());
    std::iter_swap(std::ranges::find(binding, dim),
                   std::ranges::find(binding, std::ssize(dims) - 1));
  }
  Store& store = new_argument(type, dims, purpose.writes);
  const bool may_interleave =
      channels_ > 0 && !dims.empty() && dims.size() < 7 && std::ranges::count(dims, 0) == 0;
  if (may_interleave && (purpose.writes || choose_.percent(60))) add_channels(store, channels_);
  return store;
}

std::optional<Binding> Generator::bind(const Store& store, const Shape& shape, Purpose purpose) {
  if (!store.visible || running(store.busy_in) || (purpose.writes && !store.writable)) return {};
  if (store.on_chip && (purpose.indirect == 0 || store.dims.size() < shape.size())) return {};
  for (const Range& range : ranges_) {
    if (!purpose.writes || !lacks_pin(store, range)) continue;
    if (store.last_use > range.id || axis_of(shape, range.id, purpose) == none) return {};
  }
  Binding binding(shape.size(), none);
  std::vector<bool> taken(store.dims.size());
  for (int dim = 0; dim < std::ssize(store.dims); ++dim) {
    const Pin& pin = store.pins[dim];
    taken[dim] = running(pin.range) != nullptr;
    if (!taken[dim] || !pin.sliced) continue;
    const int axis = axis_of(shape, pin.range, purpose);
    if (axis == none) return {};
    binding[axis] = dim;
  }
  const bool backwards = !store.on_chip && exotic();
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    const std::int64_t needed =
        axis == purpose.indirect ? 1 : std::max<std::int64_t>(reach(shape[axis]), 1);
    for (int n = 0; n < std::ssize(store.dims) && binding[axis] == none; ++n) {
      const int dim = backwards ? static_cast<int>(store.dims.size()) - 1 - n : n;
      if (taken[dim] || store.dims[dim] < needed) continue;
      taken[dim] = true;
      binding[axis] = dim;
    }
    const bool spare = shape[axis] == Axis{} && purpose.indirect == none && !store.on_chip;
    if (binding[axis] == none && !spare) return {};
  }
  if ((store.on_chip && binding[0] != 0) || std::ranges::count(store.dims, 0) > 0) return {};
  return binding;
}

void Generator::pin(Store& store, const Shape& shape, const Binding& binding, Purpose purpose) {
  for (const Range& range : ranges_) {
    if (!lacks_pin(store, range)) continue;
    if (const int axis = axis_of(shape, range.id, purpose); axis != none) {
      store.pins[binding[axis]] = placement(store, binding[axis], shape[axis]);
      continue;
    }
    // `argument_for` has put a dimension of this size in front.
    for (int dim = 0; dim < std::ssize(store.dims); ++dim) {
      if (running(store.pins[dim].range) || store.dims[dim] != numbers(range)) continue;
      store.pins[dim] = {range.id};
      break;
    }
  }
}

std::pair<Store*, Binding> Generator::some_store(DType type, const Shape& shape, Purpose purpose) {
  std::vector<std::pair<Store*, Binding>> fitting;
  std::vector<int> weights = {6};
  const int favoured = churning_ ? 40 : 8;
  choose_.part([&] {
    for (Store& store : stores_) {
      if (store.type != type || purpose.atomic) continue;
      if (std::optional<Binding> binding = bind(store, shape, purpose)) {
        fitting.emplace_back(&store, *binding);
        const bool has_next_channel =
            channels_ > 0 && !store.channels.empty() && store.written == purpose.writes;
        const int usual = std::ranges::count(focus_, store.id) > 0 ? favoured : 1;
        weights.push_back(has_next_channel ? (purpose.writes ? 200 : 30) : usual);
      }
    }
    return 0;
  });
  const int chosen = choose_.weighted(weights);
  std::pair<Store*, Binding> found;
  if (chosen == 0) {
    found.first = choose_.part([&] { return &argument_for(type, shape, purpose, found.second); });
  } else {
    found = fitting[chosen - 1];
  }
  if (purpose.writes && !purpose.atomic) pin(*found.first, shape, found.second, purpose);
  found.first->last_use = next_id_++;
  return found;
}

}  // namespace tilewright::fuzz
