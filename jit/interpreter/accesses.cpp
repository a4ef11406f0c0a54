#include "jit/interpreter/accesses.hpp"

#include <algorithm>
#include <cmath>

#include "jit/interpreter/arithmetic.hpp"

namespace tilewright::detail::interpreter {
namespace {

using Active = std::vector<std::uint8_t>;

const MemrefTileND& access_of(const Site& site) { return site.graph.accesses[site.node().access]; }

/// Checks every bound, the proven ones too, and clears `active` for elements that are skipped.
void check_bounds(const Site& site, Active& active) {
  const MemrefTileND& access = access_of(site);
  // Skipping comes first, since a skipped element need meet no other bound.
  for (const bool skipping : {true, false}) {
    for (const Bound& bound : access.bounds) {
      if (skipping != (access.skip_out_of_range &&
                       site.graph.indices.mentions(bound.index, AtomKind::address))) {
        continue;
      }
      const std::int64_t size = site.indexing.value(bound.size);
      if (site.indexing.plainly_below(bound.index, site.box, size)) continue;
      const Field indices = site.indexing.field(bound.index, site.box, site.address);
      for (std::size_t at = 0; at < indices.size(); ++at) {
        if (active[at] == 0 || (indices[at] >= 0 && indices[at] < size)) continue;
        if (!skipping) report_bound(site, at, bound, indices[at]);
        active[at] = 0;
      }
    }
  }
}

Field offsets_of(const Site& site) {
  const AccessPattern& pattern = access_of(site).pattern;
  Box steps;
  for (const IndexId step : pattern.steps) steps.push_back(site.indexing.value(step));
  Field offsets = site.indexing.field(pattern.offset, site.box, site.address);
  const Field along_axes = affine_field(site.box, 0, steps);
  const auto address_step = static_cast<Cell>(site.indexing.value(pattern.address_step));
  for (std::size_t at = 0; at < offsets.size(); ++at) {
    const Cell indirect = site.address.empty() ? 0 : address_step * site.address[at];
    offsets[at] = static_cast<std::int64_t>(indirect + offsets[at] + along_axes[at]);
  }
  return offsets;
}

/// The elements that the access touches, once they have passed every check but definedness.
Places locate(const Site& site, Races& races, const std::optional<Value>& mask) {
  Places places{access_of(site).buffer, offsets_of(site), Active(count_of(site.box), 1)};
  for (std::size_t at = 0; mask && at < mask->cells.size(); ++at) {
    places.active[at] = mask->cells[at] != 0 && mask->origin(at) == none ? 1 : 0;
  }
  check_bounds(site, places.active);
  if (const auto race = races.touch(site.id, places.offsets, places.active)) {
    report_race(site, *race);
  }
  return places;
}

/// The block that an access to a block tensor touches, unless it touches nothing.
std::optional<std::int64_t> block_of(const Site& site, const Places& places) {
  if (access_of(site).block == none || std::ranges::count(places.active, 1) == 0) return {};
  return site.indexing.value(access_of(site).block);
}

void require_defined(const Site& site, const Value& value, const Active* active,
                     std::string_view role) {
  for (std::size_t at = 0; at < value.origins.size(); ++at) {
    if (value.origins[at] != none && (active == nullptr || (*active)[at] != 0)) {
      report_undefined(site, at, role, value.origins[at]);
    }
  }
}

/// One element at a time, so that duplicates all count. Returns the old values.
Value update(const Site& site, Memory& memory, const Places& places, const Value& value,
             bool stop_at_nan) {
  const DType type = value.type;
  const DType wide = is_narrow_float(type) ? DType::f32 : type;
  const bool in_hbm = site.graph.buffers[places.buffer].space == Space::hbm;
  Places place{places.buffer, {0}, {1}};
  Value held = filled(type, {1});
  Value old = filled(type, site.box);
  for (std::size_t at = 0; at < places.offsets.size(); ++at) {
    if (places.active[at] == 0) continue;
    place.offsets[0] = places.offsets[at];
    memory.read(place, site.id, held);
    if (in_hbm && held.origin(0) != none)
      report_undefined(site, at, "the old value", held.origin(0));
    old.cells[at] = held.cells[0];
    old.set_origin(at, held.origin(0));
    if (value.origin(at) != none) held.set_origin(0, value.origin(at));
    Cell operand = value.cells[at];
    convert(type, wide, {&operand, 1});
    convert(type, wide, held.cells);
    apply(site.node().fn, wide, held.cells, &operand);
    convert(wide, type, held.cells);
    if (stop_at_nan && first_nan(held)) report_nan(site, at, {});
    memory.write(place, held);
  }
  return old;
}

}  // namespace

Value load(const Site& site, State& state, const std::optional<Value>& mask, Value fill) {
  if (fill.cells.empty()) return fill;
  const Places places = locate(site, state.races, mask);
  const std::optional<std::int64_t> block = block_of(site, places);
  const auto usurper = block ? state.memory.usurper(places.buffer, *block) : std::nullopt;
  if (block && usurper && state.memory.was_written(places.buffer, *block)) {
    report_stale(site, *block, *usurper);
  }
  state.memory.read(places, site.id, fill);
  for (std::size_t at = 0; (usurper || mask) && at < fill.cells.size(); ++at) {
    if (usurper && places.active[at] != 0) fill.set_origin(at, site.id);
    if (mask && mask->origin(at) != none) fill.set_origin(at, mask->origin(at));
  }
  return fill;
}

Value store(const Site& site, State& state, const std::optional<Value>& mask, Value value,
            bool stop_at_nan) {
  if (value.cells.empty()) return value;
  Places places = locate(site, state.races, mask);
  if (site.graph.buffers[places.buffer].space == Space::hbm) {
    if (mask) require_defined(site, *mask, nullptr, "the mask");
    require_defined(site, value, &places.active, "the value");
  } else if (mask && !mask->origins.empty()) {
    // Nobody knows whether an element under an undefined mask is written.
    Active unsure(places.active.size());
    for (std::size_t at = 0; at < unsure.size(); ++at) unsure[at] = mask->origins[at] != none;
    check_bounds(site, unsure);
    for (std::size_t at = 0; at < unsure.size(); ++at) {
      if (unsure[at] == 0) continue;
      places.active[at] = 1;
      value.set_origin(at, mask->origins[at]);
    }
  }
  if (const auto block = block_of(site, places)) state.memory.claim(places.buffer, *block);
  if (site.node().atomic) return update(site, state.memory, places, value, stop_at_nan);
  state.memory.write(places, value);
  return {};
}

Value view(const Site& site, const Value& source) {
  if (count_of(site.box) == 0) return filled(source.type, site.box);
  Active active(count_of(site.box), 1);
  check_bounds(site, active);
  Field positions(active.size());
  for (std::size_t d = 0; d < source.box.size(); ++d) {
    const Field indices = site.indexing.field(access_of(site).indices[d], site.box);
    for (std::size_t at = 0; at < positions.size(); ++at) {
      if (indices[at] < 0 || indices[at] >= source.box[d]) {
        internal_error("a view reads a dead element", site.node().where);
      }
      positions[at] = (positions[at] * source.box[d]) + indices[at];
    }
  }
  return pick(source, site.box, positions);
}

std::optional<std::size_t> first_nan(const Value& value) {
  for (std::size_t at = 0; is_float(value.type) && at < value.cells.size(); ++at) {
    if (value.origin(at) == none && std::isnan(real_of(value.type, value.cells[at]))) return at;
  }
  return std::nullopt;
}

}  // namespace tilewright::detail::interpreter
