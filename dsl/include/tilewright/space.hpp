// Where a tensor or tile lives.
#pragma once

#include <cstdint>

namespace tilewright {

/// A memory space. The planner places an `internal` tensor.
enum class Space : std::uint8_t { sbuf, psum, hbm, internal };

inline constexpr Space sbuf = Space::sbuf;          ///< The partitioned scratchpad.
inline constexpr Space psum = Space::psum;          ///< The banks where matmuls accumulate.
inline constexpr Space hbm = Space::hbm;            ///< Device memory.
inline constexpr Space internal = Space::internal;  ///< Wherever the planner finds room.

}  // namespace tilewright
