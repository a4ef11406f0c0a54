// What lies past the ends of a padded view.
#pragma once

#include <cstdint>
#include <utility>

#include <tilewright/detail/operand.hpp>

namespace tilewright {
namespace detail::lang {
struct Padder;
}

/// How `view.padded` continues a dimension. The examples pad 1 2 3 with two on each side.
class Edge {
 public:
  /// v v 1 2 3 v v, where v is a number, a Scalar or an Index.
  static Edge constant(detail::lang::Operand value) {
    Edge edge(Kind::constant);
    edge.value_ = std::move(value);
    return edge;
  }
  static const Edge nearest;  ///< 1 1 1 2 3 3 3: NumPy's `edge`.
  static const Edge reflect;  ///< 3 2 1 2 3 2 1
  static const Edge wrap;     ///< 2 3 1 2 3 1 2

 private:
  friend struct detail::lang::Padder;
  enum class Kind : std::uint8_t { constant, nearest, reflect, wrap };
  constexpr explicit Edge(Kind kind) noexcept : kind_(kind) {}

  Kind kind_;
  detail::lang::Operand value_;
};

inline const Edge Edge::nearest(Kind::nearest);
inline const Edge Edge::reflect(Kind::reflect);
inline const Edge Edge::wrap(Kind::wrap);

}  // namespace tilewright
