#include "jit/kernel/cache/build_identity.hpp"

#include <link.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <set>
#include <span>

namespace tilewright::detail {
namespace {

constexpr std::array<std::string_view, 4> libraries = {"libtilewright_jit.", "libtilewright_dsl.",
                                                       "libtilewright_runtime.", "libLLVM"};

std::string_view id_in(std::string_view notes, std::size_t alignment) {
  const auto padded = [&](std::size_t size) {
    return (size + alignment - 1) / alignment * alignment;
  };
  ElfW(Nhdr) note;
  while (notes.size() >= sizeof note) {
    std::memcpy(&note, notes.data(), sizeof note);
    const std::size_t start = std::min(padded(sizeof note + note.n_namesz), notes.size());
    if (note.n_type == NT_GNU_BUILD_ID && notes.substr(sizeof note).starts_with("GNU"))
      return notes.substr(start, note.n_descsz);
    notes.remove_prefix(std::min(padded(start + note.n_descsz), notes.size()));
  }
  return {};
}

std::string_view id_of(const dl_phdr_info& library) {
  for (const auto& segment : std::span(library.dlpi_phdr, library.dlpi_phnum)) {
    if (segment.p_type != PT_NOTE) continue;
    const auto* start =
        reinterpret_cast<const char*>(library.dlpi_addr + segment.p_vaddr);  // NOLINT(*-int-to-ptr)
    const std::string_view id = id_in({start, segment.p_memsz}, segment.p_align == 8 ? 8 : 4);
    if (!id.empty()) return id;
  }
  return {};
}

int collect(dl_phdr_info* library, std::size_t /*size*/, void* ids) {
  const std::string_view path = library->dlpi_name;
  const std::string_view name = path.substr(path.rfind('/') + 1);
  if (std::ranges::any_of(libraries,
                          [&](std::string_view prefix) { return name.starts_with(prefix); })) {
    static_cast<std::set<std::string_view>*>(ids)->insert(id_of(*library));
  }
  return 0;
}

std::optional<Key> find_identity() {
  std::set<std::string_view> ids;
  dl_iterate_phdr(collect, &ids);
  if (ids.size() < libraries.size() || ids.contains({})) return std::nullopt;
  std::string all;
  for (std::string_view id : ids) all += id;
  return hash(all);
}

}  // namespace

std::optional<Key> build_identity() {
  static const std::optional<Key> identity = find_identity();
  return identity;
}

}  // namespace tilewright::detail
