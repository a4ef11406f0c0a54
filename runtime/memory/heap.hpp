// What host tensors need of the HBM allocator beyond its public face.
#pragma once

#include <cstdint>

#include <tilewright/q7_ptr.hpp>

#include "runtime/memory/host_block.hpp"

namespace tilewright::detail {

/// Large zeros cost nothing until they are touched.
UniqueQ7Ptr allocate_hbm(std::uint64_t bytes, HostBlock::Contents contents, Location where);

/// The `shuffle` that new owned storage is mapped with.
std::uint64_t owned_shuffle() noexcept;

}  // namespace tilewright::detail
