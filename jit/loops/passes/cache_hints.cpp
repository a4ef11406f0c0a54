#include <algorithm>

#include "jit/loops/passes/passes.hpp"
#include "jit/loops/walk.hpp"

namespace tilewright::detail::loops {
namespace {

/// Allocators promise this alignment, and pieces stream as fast as memory takes them.
constexpr int streamed_alignment = 16;

/// The bytes from one address to another, if they are known.
std::optional<std::int64_t> bytes_between(Program& program, Address from, Address to) {
  if (from.pointer != to.pointer) return {};
  return ((program.integer(to.offset) - program.integer(from.offset)) *
          size_of(program[to.pointer].type))
      .constant();
}

void add_prefetches(Builder& builder, const Prefetch& prefetch, std::vector<Address>& issued) {
  Program& program = builder.program;
  const Integer offset = program.integer(prefetch.address.offset);
  const int in_line = cache_line / size_of(program[prefetch.address.pointer].type);
  const Integer first = program.at_lane(offset, program.constant(0));
  const Integer base = prefetch.is_wanted == none
                           ? first
                           : program.value_of(builder.from_index("", DType::i64, first)) *
                                 program.integer(prefetch.is_wanted);
  // The lanes adjoin, but for any clamps at the borders.
  for (int lane = 0; lane < offset.lanes(); lane += in_line) {
    const Address address{prefetch.address.pointer,
                          base + (program.at_lane(offset, program.constant(lane)) - first)};
    const auto covers = [&](const Address& earlier) {
      const auto gap = bytes_between(program, earlier, address);
      return gap >= 0 && gap < cache_line;
    };
    if (std::ranges::any_of(issued, covers)) continue;
    issued.push_back(address);
    builder.add(Prefetch{address, prefetch.for_writing});
  }
}

bool can_stream(const Program& program, const Statement& statement) {
  const auto* store = statement.as<Store>();
  return store != nullptr && store->may_stream != none && store->mask == none &&
         program.is_dense(store->to.offset) &&
         store->lanes * size_of(program[store->to.pointer].type) >= streamed_alignment;
}

/// The stores are aligned alike.
void add_streamed(Builder& builder, std::span<const Statement> stores) {
  Program& program = builder.program;
  const Store& first = *stores[0].as<Store>();
  const Integer bytes = program.at_lane(first.to.offset, program.constant(0)) *
                        size_of(program[first.to.pointer].type);
  const Integer aligned =
      is_false(mod(program.value_of(first.to.pointer) + bytes, streamed_alignment));
  const auto add_all = [&](bool streams) {
    for (Statement statement : stores) {
      statement.as<Store>()->may_stream = none;
      statement.as<Store>()->streams = streams;
      builder.add(std::move(statement));
    }
  };
  builder.when(
      {both(program.integer(first.may_stream), aligned)}, [&] { add_all(true); },
      [&] { add_all(false); });
}

}  // namespace

void place_cache_hints(Program& program) {
  for_each_body(program.body, [&](Body& body) {
    rebuild(program, body, [&](Builder& builder) {
      std::vector<Address> issued;
      for (auto next = body.begin(); next != body.end();) {
        const auto first = next++;
        builder.where = first->where;
        if (const auto* prefetch = first->as<Prefetch>()) {
          add_prefetches(builder, *prefetch, issued);
        } else if (can_stream(program, *first)) {
          next = std::find_if_not(next, body.end(), [&](const Statement& other) {
            return can_stream(program, other) &&
                   bytes_between(program, first->as<Store>()->to, other.as<Store>()->to)
                               .value_or(1) %
                           streamed_alignment ==
                       0;
          });
          add_streamed(builder, {first, next});
        } else {
          if (auto* store = first->as<Store>()) store->may_stream = none;
          builder.add(std::move(*first));
        }
      }
    });
  });
}

}  // namespace tilewright::detail::loops
