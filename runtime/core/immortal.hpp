// Process-wide state that is never destroyed.
#pragma once

namespace tilewright::detail {

/// The one T. It outlives every static, since a tensor or kernel in one is freed during exit.
template <class T>
T& immortal() {
  static T& value = *new T;
  return value;
}

}  // namespace tilewright::detail
