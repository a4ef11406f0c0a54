// The language's templates, for element types that are chosen at run time.
#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include <tilewright/language.hpp>

namespace tilewright::fuzz {

/// What every tile, expression, number and Index converts to.
using Operand = detail::lang::Operand;
// Where T makes no difference to what is traced, float stands in for it.
using AnyExpression = Expression<float>;
using AnyRef = MemrefTile<float>;
using AnyView = TensorView<float, MemrefTile>;

/// A Tile<T> that can be assigned to.
class AnyTile {
 public:
  virtual ~AnyTile() = default;
  [[nodiscard]] virtual Operand read() const = 0;
  virtual void assign(const Operand& value) = 0;
  virtual void add(const Operand& value) = 0;
  /// `other` has the same T.
  virtual void exchange_with(AnyTile& other) = 0;
  virtual AnyView view() = 0;
};

// `name` is spelled as in the language, and `type` is that of the operands.
Operand unary(std::string_view name, DType type, const Operand& a);
Operand binary(std::string_view name, DType type, const Operand& a, const Operand& b);
Operand ternary(std::string_view name, DType type, const Operand& a, const Operand& b,
                const Operand& c);
Operand along(std::string_view name, DType type, const Operand& a, const std::vector<int>& axes);
Operand where_as(DType type, const Operand& condition, const Operand& a, const Operand& b);
Operand scan_as(DType type, const Operand& a, const Operand& b, const Operand& initial, int axis);
Operand cast_as(DType from, DType to, const Operand& a);
Operand full_as(DType type, const TileShape& shape, const Operand& value, Space space);
Operand constant_as(DType type, const TileShape& shape, const std::vector<int>& values);
std::shared_ptr<AnyTile> tile_as(DType type, const Operand& value);
AnyView allocate_as(DType type, const TileShape& shape, Space space, const TensorOptions& options);

/// The type as C++ spells it.
std::string_view spelled(DType type);

}  // namespace tilewright::fuzz
