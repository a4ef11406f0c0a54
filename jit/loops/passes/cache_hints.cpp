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

using Loops = std::map<VarId, For>;

/// Whether the store is aligned for streaming, without the counters that have no say in that.
Integer is_aligned(Program& program, const Store& store, const Loops& loops) {
  const Integer bytes = program.at_lane(store.to.offset, program.constant(0)) *
                        size_of(program[store.to.pointer].type);
  Copier copier(program);
  for (const Atom leaf : program.indices().leaves(bytes)) {
    const auto loop = loops.find(leaf.a);
    const auto scale = program.indices().coefficient(bytes, leaf);
    if (loop != loops.end() && scale &&
        (*scale % streamed_alignment) * (loop->second.step % streamed_alignment) %
                streamed_alignment ==
            0)
      copier.bind(leaf.a, loop->second.begin);
  }
  return is_false(
      mod(program.value_of(store.to.pointer) + copier.index(bytes), streamed_alignment));
}

/// One test serves all the stores, and can leave their loop.
void add_streamed(Builder& builder, std::span<const Statement> stores, const Loops& loops) {
  Program& program = builder.program;
  Integer holds = program.integer(stores[0].as<Store>()->may_stream);
  std::set<IndexId> tested;
  for (const Statement& statement : stores) {
    const Integer aligned = is_aligned(program, *statement.as<Store>(), loops);
    if (tested.insert(aligned).second) holds = both(holds, aligned);
  }
  if (!holds.constant()) holds = program.value_of(builder.from_index("streams", DType::u8, holds));
  const auto add_all = [&](bool streams) {
    for (Statement statement : stores) {
      statement.as<Store>()->may_stream = none;
      statement.as<Store>()->streams = streams;
      builder.add(std::move(statement));
    }
  };
  builder.when({holds}, [&] { add_all(true); }, [&] { add_all(false); });
}

}  // namespace

void place_cache_hints(Program& program) {
  Loops loops;
  for_each_statement(program.body, [&](const Statement& statement) {
    if (const auto* loop = statement.as<For>()) loops[loop->counter] = *loop;
  });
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
                   other.as<Store>()->to.pointer == first->as<Store>()->to.pointer;
          });
          add_streamed(builder, {first, next}, loops);
        } else {
          if (auto* store = first->as<Store>()) store->may_stream = none;
          builder.add(std::move(*first));
        }
      }
    });
  });
}

}  // namespace tilewright::detail::loops
