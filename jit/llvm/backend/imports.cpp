#include "jit/llvm/backend/imports.hpp"

#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <span>

namespace tilewright::detail {
namespace {

struct Redirection {
  std::uintptr_t inside;
  std::string_view name;
  const void* replacement;
};

/// A loaded ELF library.
class Library {
 public:
  explicit Library(const dl_phdr_info& info)
      : base_(info.dlpi_addr), segments_(info.dlpi_phdr, info.dlpi_phnum) {}

  [[nodiscard]] bool holds(std::uintptr_t address) const {
    return std::ranges::any_of(segments_, [&](const Elf64_Phdr& segment) {
      return segment.p_type == PT_LOAD && address - (base_ + segment.p_vaddr) < segment.p_memsz;
    });
  }

  /// Each relocation that names a function fills in a slot, through which the library calls it.
  void redirect(std::string_view name, const void* replacement) const {
    const auto* symbols = table<Elf64_Sym>(DT_SYMTAB);
    const auto* names = table<char>(DT_STRTAB);
    const auto relocations = [&](Elf64_Sxword start, Elf64_Sxword bytes) {
      return std::span(table<Elf64_Rela>(start), dynamic(bytes) / sizeof(Elf64_Rela));
    };
    // A library that was built with -fno-plt has only the second table, which is far longer.
    for (const auto list : {relocations(DT_JMPREL, DT_PLTRELSZ), relocations(DT_RELA, DT_RELASZ)}) {
      const auto found = std::ranges::find_if(list, [&](const Elf64_Rela& relocation) {
        return name == names + symbols[ELF64_R_SYM(relocation.r_info)].st_name;
      });
      if (found != list.end()) return write(base_ + found->r_offset, replacement);
    }
  }

 private:
  [[nodiscard]] const Elf64_Phdr* segment(Elf64_Word type) const {
    const auto found = std::ranges::find(segments_, type, &Elf64_Phdr::p_type);
    return found == segments_.end() ? nullptr : &*found;
  }

  /// An entry of the dynamic section, or 0.
  [[nodiscard]] std::uintptr_t dynamic(Elf64_Sxword tag) const {
    const Elf64_Phdr* section = segment(PT_DYNAMIC);
    if (section == nullptr) return 0;
    const auto* entry = reinterpret_cast<const Elf64_Dyn*>(base_ + section->p_vaddr);
    while (entry->d_tag != DT_NULL && entry->d_tag != tag) ++entry;
    return entry->d_un.d_val;
  }

  /// Loaders differ in whether they have added the base to these addresses.
  template <class T>
  [[nodiscard]] const T* table(Elf64_Sxword tag) const {
    const std::uintptr_t address = dynamic(tag);
    return reinterpret_cast<const T*>(holds(address) ? address : base_ + address);
  }

  /// The loader has made the whole pages of one segment read-only since it filled them in.
  void write(std::uintptr_t slot, const void* value) const {
    const auto page_bytes = static_cast<std::uintptr_t>(sysconf(_SC_PAGESIZE));
    const std::uintptr_t page_start = slot / page_bytes * page_bytes;
    const Elf64_Phdr* sealed = segment(PT_GNU_RELRO);
    const bool is_sealed = sealed != nullptr && slot >= base_ + sealed->p_vaddr &&
                           page_start + page_bytes <= base_ + sealed->p_vaddr + sealed->p_memsz;
    auto* page = reinterpret_cast<void*>(page_start);
    if (is_sealed && mprotect(page, page_bytes, PROT_READ | PROT_WRITE) != 0) return;
    *reinterpret_cast<const void**>(slot) = value;
    if (is_sealed) mprotect(page, page_bytes, PROT_READ);
  }

  std::uintptr_t base_;
  std::span<const Elf64_Phdr> segments_;
};

int visit(dl_phdr_info* info, std::size_t /*size*/, void* wanted) {
  const auto& [inside, name, replacement] = *static_cast<const Redirection*>(wanted);
  const Library library(*info);
  if (!library.holds(inside)) return 0;
  library.redirect(name, replacement);
  return 1;
}

}  // namespace

void redirect_import(const void* inside, std::string_view name, const void* replacement) noexcept {
  Redirection wanted{reinterpret_cast<std::uintptr_t>(inside), name, replacement};
  dl_iterate_phdr(visit, &wanted);
}

}  // namespace tilewright::detail
