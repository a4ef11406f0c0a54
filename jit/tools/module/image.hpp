// What can be told from a module's bytes, before any of its code runs.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include <tilewright/error.hpp>

namespace tilewright::detail {

/// Whether the bytes start as those of a built module do, and not as source.
bool is_binary(std::string_view bytes);
/// Throws "bad-file", naming `label`, unless this is a whole module for this version of Tilewright
/// and this kind of CPU.
void check_image(std::string_view image, const std::string& label, Location where);

/// A module's table of the functions that make its statics.
struct Initialisers {
  std::uint64_t offset = 0;  ///< From where the module is loaded.
  std::uint64_t bytes = 0;
};
/// Hides the table of a checked image from the loader, since no exception can pass through that.
Initialisers take_initialisers(std::string& image);

}  // namespace tilewright::detail
