#include "jit/kernel/cache/disk_cache.hpp"

#include <array>
#include <cstring>

#include "jit/kernel/cache/build_identity.hpp"
#include "jit/kernel/environment.hpp"

namespace tilewright::detail {
namespace {

/// The start of an entry. The symbol and the object follow.
struct Header {
  Key checksum;  ///< Of all the bytes after it.
  std::array<char, 8> format = {'t', 'w', 'c', 'o', 'd', 'e', '/', '1'};
  Key key;
  Key build;
  Footprint footprint;
  std::uint64_t symbol_bytes = 0;
};
static_assert(std::has_unique_object_representations_v<Header>);

/// Two builds that share a folder must not overwrite each other's entries.
std::string entry_name(const Key& key, const Key& build) {
  return hex_of({key.low ^ build.low, key.high ^ build.high});
}

Key checksum_of(std::string_view entry) { return hash(entry.substr(sizeof(Key))); }

std::string encode(const Key& key, const Key& build, const Object& object) {
  const Header header{.checksum = {},
                      .key = key,
                      .build = build,
                      .footprint = object.footprint,
                      .symbol_bytes = object.symbol.size()};
  std::string entry(reinterpret_cast<const char*>(&header), sizeof header);
  entry.append(object.symbol).append(object.bytes);
  const Key checksum = checksum_of(entry);
  std::memcpy(entry.data(), &checksum, sizeof checksum);
  return entry;
}

std::optional<Object> decode(const Key& key, const Key& build, const std::string& entry) {
  Header header;
  if (entry.size() < sizeof header) return std::nullopt;
  std::memcpy(&header, entry.data(), sizeof header);
  const bool sound = header.checksum == checksum_of(entry) && header.format == Header().format &&
                     header.key == key && header.build == build &&
                     header.symbol_bytes <= entry.size() - sizeof header;
  if (!sound) return std::nullopt;
  return Object{entry.substr(sizeof header, header.symbol_bytes), header.footprint,
                entry.substr(sizeof header + header.symbol_bytes)};
}

}  // namespace

std::optional<CacheFolder> chosen_cache_folder() {
  constexpr int default_megabytes = 256;
  const std::int64_t cap =
      std::int64_t{environment_number("TILEWRIGHT_CACHE_MB").value_or(default_megabytes)} << 20;
  const bool off = !environment("TILEWRIGHT_CACHE").empty() && !is_switched_on("TILEWRIGHT_CACHE");
  if (off || cap == 0) return std::nullopt;
  // The XDG rules say to pass over a relative path.
  const std::string base(environment("XDG_CACHE_HOME"));
  if (base.starts_with('/')) return CacheFolder(base + "/tilewright", cap);
  const std::string home(environment("HOME"));
  if (home.starts_with('/')) return CacheFolder(home + "/.cache/tilewright", cap);
  return std::nullopt;
}

std::optional<Object> read_from_disk(const Key& key) {
  const auto folder = chosen_cache_folder();
  const auto build = build_identity();
  if (!folder || !build) return std::nullopt;
  return decode(key, *build, folder->read(entry_name(key, *build)));
}

bool write_to_disk(const Key& key, const Object& object) {
  const auto folder = chosen_cache_folder();
  const auto build = build_identity();
  if (!folder || !build) return false;
  folder->write(entry_name(key, *build), encode(key, *build, object));
  return true;
}

}  // namespace tilewright::detail
