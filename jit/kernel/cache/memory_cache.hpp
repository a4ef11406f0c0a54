// Lets live kernels with equal graphs share their code. It keeps nothing alive.
#pragma once

#include <memory>

#include "jit/kernel/cache/key.hpp"
#include "jit/kernel/code.hpp"

namespace tilewright::detail {

/// Null unless some kernel still holds code for `key`.
std::shared_ptr<const Code> find_in_memory(const Key& key);
/// Links `object`, which `find_in_memory` then finds for as long as the result is held.
std::shared_ptr<const Code> share_in_memory(const Key& key, const Object& object);

}  // namespace tilewright::detail
