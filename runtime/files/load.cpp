// The public functions that read tensors.
#include <fmt/core.h>

#include <filesystem>

#include <tilewright/files.hpp>

#include "runtime/files/formats.hpp"
#include "runtime/files/read.hpp"

namespace tilewright {
namespace detail {
namespace {

/// The file that holds or lists the weights, if `path` is a folder as Hugging Face lays one out.
std::string weights_at(const std::string& path, Location where) {
  namespace fs = std::filesystem;
  std::error_code ignored;
  if (!fs::is_directory(path, ignored)) return path;
  // PyTorch's files cannot be read, but their refusal says how to convert them.
  for (const char* name : {"model.safetensors", "model.safetensors.index.json", "pytorch_model.bin",
                           "pytorch_model.bin.index.json"}) {
    const fs::path file = fs::path(path) / name;
    if (fs::exists(fs::symlink_status(file, ignored))) return file;
  }
  FileBytes{{}, nullptr, path, where}.reject(
      "it is a directory with no model.safetensors or model.safetensors.index.json");
}

}  // namespace
}  // namespace detail

Tensor load_npy(const std::string& path, detail::Caller where) {
  const detail::FileBytes file = detail::read_file(path, where);
  if (detail::format_of(file.bytes) != detail::Format::zip) return detail::parse_npy(file);
  const detail::Archive arrays = detail::parse_npz(file);
  if (arrays.empty()) file.reject("it holds no arrays");
  if (arrays.size() > 1) {
    file.reject(fmt::format("it holds several arrays ({}); read it with load_npz",
                            detail::names_in(arrays)));
  }
  return arrays.begin()->second();
}

TensorMap load_npz(const std::string& path, detail::Caller where) {
  return detail::read_all(detail::parse_npz(detail::read_file(path, where)));
}

TensorMap load_safetensors(const std::string& path, detail::Caller where) {
  const detail::FileBytes file = detail::read_file(detail::weights_at(path, where), where);
  // The name counts too, so that a damaged index is refused as an index.
  const detail::Format format = detail::format_of(file.bytes);
  const bool is_index = format == detail::Format::json ||
                        (format == detail::Format::unknown && file.path.ends_with(".json"));
  return detail::read_all(is_index ? detail::parse_shard_index(file)
                                   : detail::parse_safetensors(file));
}

}  // namespace tilewright
