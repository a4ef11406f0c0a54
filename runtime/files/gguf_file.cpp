// The public side of GGUF: loading a file, and its metadata by type.
#include <fmt/core.h>

#include <array>

#include "runtime/files/gguf.hpp"
#include "runtime/files/mapping.hpp"
#include "runtime/files/read.hpp"
#include "runtime/tensor/storage.hpp"

namespace tilewright {
namespace {

/// In the order of `GgufValue`'s alternatives.
constexpr std::array<std::string_view, 6> kinds = {
    "a boolean", "an integer", "an integer of 2^63 or more", "a float", "a string", "a list"};

/// One key of a file, which its errors name.
class Key {
 public:
  Key(const GgufFile& file, const std::string& name, detail::Location where)
      : file_(file), name_(name), where_(where) {}

  [[nodiscard]] const GgufValue& value() const {
    const auto found = file_.metadata.find(name_);
    if (found == file_.metadata.end()) reject("is missing");
    return found->second;
  }

  /// `held` is the key's value, or one in its list.
  template <class T>
  [[nodiscard]] const T& exactly(const GgufValue& held) const {
    if (const T* found = std::get_if<T>(&held.value)) return *found;
    reject(fmt::format("holds {}, not {}", kinds.at(held.value.index()),
                       kinds.at(GgufValue{T()}.value.index())));
  }

  template <class T>
  [[nodiscard]] T converted(const GgufValue& held) const {
    if constexpr (std::is_same_v<T, double>) {
      if (const auto* whole = std::get_if<std::int64_t>(&held.value)) return static_cast<T>(*whole);
    }
    return exactly<T>(held);
  }

 private:
  [[noreturn]] void reject(std::string_view problem) const {
    detail::FileBytes{{}, nullptr, file_.path(), where_}.reject(
        fmt::format("key {} {}", detail::in_quotes(name_), problem));
  }

  const GgufFile& file_;
  const std::string& name_;
  detail::Location where_;
};

}  // namespace

template <detail::GgufScalar T>
T GgufFile::get(const std::string& key, Caller where) const {
  const Key named(*this, key, where);
  return named.converted<T>(named.value());
}

template <detail::GgufScalar T>
std::vector<T> GgufFile::list(const std::string& key, Caller where) const {
  const Key named(*this, key, where);
  const auto& held = named.exactly<GgufValue::List>(named.value());
  std::vector<T> values;
  values.reserve(held.size());
  for (const GgufValue& value : held) values.push_back(named.converted<T>(value));
  return values;
}

template bool GgufFile::get(const std::string&, Caller) const;
template std::int64_t GgufFile::get(const std::string&, Caller) const;
template double GgufFile::get(const std::string&, Caller) const;
template std::string GgufFile::get(const std::string&, Caller) const;
template std::vector<bool> GgufFile::list(const std::string&, Caller) const;
template std::vector<std::int64_t> GgufFile::list(const std::string&, Caller) const;
template std::vector<double> GgufFile::list(const std::string&, Caller) const;
template std::vector<std::string> GgufFile::list(const std::string&, Caller) const;

Tensor GgufFile::bytes(const std::string& name, Caller where) const {
  if (!types.contains(name) && !tensors.left_out().contains(name)) {
    detail::FileBytes{{}, nullptr, path_, where}.reject("it has no tensor " +
                                                        detail::in_quotes(name));
  }
  const Tensor& typed = tensors.at(name);
  const detail::TensorStorage* storage = detail::TensorInternals::storage(typed);
  if (storage == nullptr || storage->owner != memory_ || !typed.is_dense()) {
    throw Error("bad-argument",
                fmt::format("tensor {} is no longer the file's own", detail::in_quotes(name)),
                where);
  }
  IntList shape = typed.rank() == 0 ? IntList{1} : typed.shape();
  shape[shape.size() - 1] *= size_of(typed.dtype());
  return detail::borrow_memory({detail::host_address(typed), DType::u8, true, memory_}, shape,
                               nullptr, where);
}

void GgufFile::release_pages() const { detail::release_mapped_pages(memory_.get()); }

GgufFile load_gguf(const std::string& path, detail::Caller where) {
  const detail::FileBytes bytes = detail::read_file(path, where);
  detail::GgufContents contents = detail::parse_gguf(bytes);
  GgufFile file;
  file.tensors = detail::read_all(contents.tensors);
  file.types = std::move(contents.types);
  file.metadata = std::move(contents.metadata);
  file.path_ = path;
  file.memory_ = bytes.owner;
  return file;
}

}  // namespace tilewright
