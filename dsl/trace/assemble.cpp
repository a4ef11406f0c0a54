#include "dsl/trace/assemble.hpp"

#include "dsl/trace/access.hpp"
#include "dsl/trace/values.hpp"

namespace tilewright::detail::lang {

Piece in_place(Trace& trace, InstTile value, const Dims& dims) {
  return {value, dims, coordinates(trace, dims)};
}

InstTile assemble(Trace& trace, const Dims& dims, const std::vector<Piece>& pieces) {
  check_size(trace, dims);
  const DType type = trace.type_of(pieces[0].value);
  Buffer buffer;
  buffer.type = type;
  buffer.space = Space::internal;
  buffer.dims = dims;
  buffer.scope = trace.block();
  buffer.where = trace.where;
  const View whole = root_of(trace, trace.add(std::move(buffer)));
  Node declare = make_node(Op::declare, type, {});
  declare.payload = payload::Buffer{whole.buffer};
  trace.add(std::move(declare));
  for (const Piece& piece : pieces) {
    View place = whole;
    remap(trace, place, axes_of(piece.dims), piece.indices);
    Node store = make_node(Op::store, type, piece.dims, {piece.value});
    store.access = trace.add(access_of(place, piece.dims));
    trace.add(std::move(store));
  }
  Node load = make_node(Op::load, type, dims);
  load.access = trace.add(access_of(whole, dims));
  return trace.add(std::move(load));
}

}  // namespace tilewright::detail::lang
