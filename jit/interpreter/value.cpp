#include "jit/interpreter/value.hpp"

#include <algorithm>

namespace tilewright::detail::interpreter {

void Value::set_origin(std::size_t at, NodeId load) {
  if (origins.empty()) {
    if (load == none) return;
    origins.assign(cells.size(), none);
  }
  origins[at] = load;
}

std::size_t count_of(const Box& box) {
  std::size_t count = 1;
  for (const std::int64_t length : box) count *= static_cast<std::size_t>(length);
  return count;
}

Value filled(DType type, const Box& box, Cell cell) {
  return {type, box, std::vector<Cell>(count_of(box), cell), {}};
}

Box dense_steps(const Box& box) {
  Box steps(box.size(), 1);
  for (std::size_t d = box.size(); d-- > 1;) steps[d - 1] = steps[d] * box[d];
  return steps;
}

Field affine_field(const Box& box, std::int64_t base, const Box& steps) {
  Field field(count_of(box));
  if (field.empty()) return field;
  field[0] = base;
  // Each axis repeats, shifted, what the axes after it have filled.
  std::size_t done = 1;
  for (std::size_t d = box.size(); d-- > 0;) {
    const std::size_t end = done * static_cast<std::size_t>(box[d]);
    for (std::size_t at = done; at < end; ++at) {
      field[at] = static_cast<std::int64_t>(static_cast<Cell>(field[at - done]) + steps[d]);
    }
    done = end;
  }
  return field;
}

Box coordinates(const Box& box, std::size_t at) {
  Box result(box.size());
  auto rest = static_cast<std::int64_t>(at);
  for (std::size_t d = box.size(); d-- > 0;) {
    result[d] = rest % box[d];
    rest /= box[d];
  }
  return result;
}

std::string spell(const Box& coordinates) {
  std::string text = "[";
  for (const std::int64_t coordinate : coordinates) {
    if (text.size() > 1) text += ", ";
    text += std::to_string(coordinate);
  }
  return text + "]";
}

Value pick(const Value& source, const Box& box, const Field& positions) {
  Value result = filled(source.type, box);
  for (std::size_t at = 0; at < positions.size(); ++at) {
    result.cells[at] = source.cells[positions[at]];
  }
  if (source.origins.empty()) return result;
  for (std::size_t at = 0; at < positions.size(); ++at) {
    result.set_origin(at, source.origins[positions[at]]);
  }
  return result;
}

Value permuted(const Value& source, const std::vector<std::size_t>& order) {
  const Box source_steps = dense_steps(source.box);
  Box box;
  Box steps;
  for (const std::size_t axis : order) {
    box.push_back(source.box[axis]);
    steps.push_back(source_steps[axis]);
  }
  return pick(source, box, affine_field(box, 0, steps));
}

Value spread(const Value& source, const Dims& dims, const Box& box) {
  if (source.box == box) return source;
  if (dims.size() != box.size()) internal_error("an operand's rank differs from its user's");
  if (count_of(box) == 0) return filled(source.type, box);
  Box steps = dense_steps(source.box);
  for (std::size_t d = 0; d < box.size(); ++d) {
    const bool broadcasts = dims[d].capacity == 1;
    if (source.box[d] < (broadcasts ? 1 : box[d])) {
      internal_error("a live element is made from a dead one");
    }
    if (broadcasts) steps[d] = 0;
  }
  if (source.cells.size() == 1 && source.origins.empty()) {
    return filled(source.type, box, source.cells[0]);
  }
  return pick(source, box, affine_field(box, 0, steps));
}

}  // namespace tilewright::detail::interpreter
