// GGUF, the format of llama.cpp's models. Every failure is a "bad-file" error that gives the cause.
#pragma once

#include <concepts>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include <tilewright/files.hpp>

namespace tilewright {

/// A value of a GGUF file's metadata. Numbers are widened, and an integer is an `int64_t` unless it
/// is too large for one.
struct GgufValue {
  using List = std::vector<GgufValue>;
  std::variant<bool, std::int64_t, std::uint64_t, double, std::string, List> value;
};

namespace detail {
template <class T>
concept GgufScalar = std::same_as<T, bool> || std::same_as<T, std::int64_t> ||
                     std::same_as<T, double> || std::same_as<T, std::string>;
}  // namespace detail

/// What a GGUF file holds. Its tensors keep the file mapped, with or without this object.
class GgufFile {
  using Caller = detail::Caller;

 public:
  /// Read-only, with GGUF's dimensions reversed, so a matrix is [rows, columns]. One in a block
  /// format is `uint8_t`, and its last dimension counts the bytes of a row.
  TensorMap tensors;
  /// The type of each of `tensors`, as GGUF spells it: "F16", "Q4_0" and so on.
  std::map<std::string, std::string> types;
  /// Everything else, by key.
  std::map<std::string, GgufValue> metadata;

  /// The metadata under `key`, as a `bool`, `int64_t`, `double` or `std::string`. An integer serves
  /// as a `double`. Throws if the key is missing or holds something else.
  template <detail::GgufScalar T>
  [[nodiscard]] T get(const std::string& key, Caller where = Caller::current()) const;
  /// The same, with `fallback` for a missing key.
  template <detail::GgufScalar T>
  [[nodiscard]] T get(const std::string& key, const T& fallback,
                      Caller where = Caller::current()) const {
    return metadata.contains(key) ? get<T>(key, where) : fallback;
  }
  /// The same for a list of them.
  template <detail::GgufScalar T>
  [[nodiscard]] std::vector<T> list(const std::string& key, Caller where = Caller::current()) const;

  /// The tensor `name` as bytes, whatever its type: the last dimension counts those of a row.
  [[nodiscard]] Tensor bytes(const std::string& name, Caller where = Caller::current()) const;
  /// The path that it was loaded from.
  [[nodiscard]] const std::string& path() const noexcept { return path_; }
  /// Takes the file's pages out of this process's resident memory, as is useful once a tensor has
  /// been packed or copied. The tensors stay good: reading one brings its pages back.
  void release_pages() const;

 private:
  friend GgufFile load_gguf(const std::string& path, Caller where);

  std::string path_;
  std::shared_ptr<const void> memory_;
};

/// Maps a GGUF file of version 2 or 3.
GgufFile load_gguf(const std::string& path, detail::Caller where = detail::Caller::current());

}  // namespace tilewright
