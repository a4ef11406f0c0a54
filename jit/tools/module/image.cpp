#include "jit/tools/module/image.hpp"

#include <elf.h>
#include <fmt/core.h>

#include <cstdint>
#include <cstring>
#include <utility>

#include <tilewright/module.hpp>

#include "runtime/files/file_bytes.hpp"

namespace tilewright::detail {
namespace {

constexpr std::string_view own_stamp = TILEWRIGHT_DETAIL_STAMP;
constexpr std::string_view stamp_start = own_stamp.substr(0, own_stamp.find('/') + 1);
static_assert(own_stamp.ends_with(" " TILEWRIGHT_PROJECT_VERSION),
              "give the stamp in module.hpp the project's version");

#ifdef __aarch64__
constexpr int own_machine = EM_AARCH64;
#else
constexpr int own_machine = EM_X86_64;
#endif

bool holds(std::string_view image, std::uint64_t offset, std::uint64_t bytes) {
  return offset <= image.size() && bytes <= image.size() - offset;
}

template <class T>
T read_at(std::string_view image, std::uint64_t offset) {
  T value;
  std::memcpy(&value, image.data() + offset, sizeof value);
  return value;
}

Elf64_Phdr segment_of(std::string_view image, const Elf64_Ehdr& header, std::size_t number) {
  return read_at<Elf64_Phdr>(image, header.e_phoff + (number * sizeof(Elf64_Phdr)));
}

/// The loader maps a file without asking its size, and faults on a page that is missing.
bool is_whole(std::string_view image, const Elf64_Ehdr& header) {
  if (!holds(image, header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr)) ||
      !holds(image, header.e_phoff, header.e_phnum * sizeof(Elf64_Phdr))) {
    return false;
  }
  for (std::size_t i = 0; i < header.e_phnum; ++i) {
    const Elf64_Phdr segment = segment_of(image, header, i);
    if (!holds(image, segment.p_offset, segment.p_filesz)) return false;
  }
  return true;
}

/// A stamp ends in the version, after its format.
std::string version_in(std::string_view stamp) {
  const std::size_t space = stamp.find(' ');
  const std::string_view format = stamp.substr(0, space).substr(stamp_start.size());
  return fmt::format("{} (module format {})", in_quotes(stamp.substr(space + 1), 40),
                     in_quotes(format, 10));
}

std::string fault_of(std::string_view image) {
  if (!is_binary(image)) return "is not a module";
  if (image.size() < sizeof(Elf64_Ehdr)) return "is cut short";
  const auto header = read_at<Elf64_Ehdr>(image, 0);
  if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_machine != own_machine)
    return "was built for another kind of CPU. Build it again here";
  if (header.e_type != ET_DYN)
    return "is not a shared library. Build it with tilewright_add_module(), or give the source";
  if (!is_whole(image, header)) return "is cut short";
  std::size_t at = image.find(stamp_start);
  if (at == std::string_view::npos)
    return "exports no kernel. Add TILEWRIGHT_EXPORT(name); after each one";
  for (; at != std::string_view::npos; at = image.find(stamp_start, at + 1)) {
    const std::string_view stamp = image.substr(at, image.find('\0', at) - at);
    if (stamp == own_stamp) continue;
    return fmt::format("was built for Tilewright {}, and this is {}. Build it again",
                       version_in(stamp), version_in(own_stamp));
  }
  return "";
}

}  // namespace

bool is_binary(std::string_view bytes) { return bytes.starts_with(ELFMAG); }

void check_image(std::string_view image, const std::string& label, Location where) {
  const std::string fault = fault_of(image);
  if (!fault.empty()) throw Error("bad-file", fmt::format("'{}' {}", label, fault), where);
}

Initialisers take_initialisers(std::string& image) {
  const auto header = read_at<Elf64_Ehdr>(image, 0);
  Initialisers found;
  for (std::size_t i = 0; i < header.e_phnum; ++i) {
    const Elf64_Phdr segment = segment_of(image, header, i);
    if (segment.p_type != PT_DYNAMIC) continue;
    for (std::size_t k = 0; k < segment.p_filesz / sizeof(Elf64_Dyn); ++k) {
      const std::uint64_t at = segment.p_offset + (k * sizeof(Elf64_Dyn));
      auto entry = read_at<Elf64_Dyn>(image, at);
      if (entry.d_tag == DT_INIT_ARRAY) found.offset = entry.d_un.d_ptr;
      if (entry.d_tag != DT_INIT_ARRAYSZ) continue;
      found.bytes = std::exchange(entry.d_un.d_val, 0);
      std::memcpy(image.data() + at, &entry, sizeof entry);
    }
  }
  return found;
}

}  // namespace tilewright::detail
