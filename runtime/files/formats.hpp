// The formats of files that hold tensors: telling them apart, and a parser for each.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>

#include <tilewright/files.hpp>

#include "runtime/files/file_bytes.hpp"

namespace tilewright::detail {

constexpr std::string_view npy_magic = "\x93NUMPY";
constexpr std::string_view gguf_magic = "GGUF";

/// Those after `json` are known only so that a refusal can say what to do.
enum class Format : std::uint8_t {
  npy,
  zip,
  safetensors,
  gguf,
  json,
  torch,
  pickle,
  git_lfs,
  unknown
};

/// Goes by a file's first bytes, never by its name.
Format format_of(std::string_view bytes);
/// Whether a file that begins so is worth reading further.
bool may_be_long(std::string_view bytes);
/// Says that the file is not `wanted`, such as "a safetensors file", and what it is if that is
/// known.
[[noreturn]] void reject_format(const FileBytes& file, std::string_view wanted);
/// Says how to convert a file that `torch.save` wrote.
[[noreturn]] void reject_torch_file(const FileBytes& file);

/// Gives one tensor of a file, or throws "bad-file" with the reason why it cannot.
using TensorReader = std::function<Tensor()>;
/// The tensors of a file by name. The readers share state, so one thread uses them at a time.
using Archive = std::map<std::string, TensorReader>;

Tensor parse_npy(const FileBytes& file);
Archive parse_npz(const FileBytes& file);
Archive parse_safetensors(const FileBytes& file);
/// Reads the JSON index of a model in safetensors shards, and maps the shards beside it.
Archive parse_shard_index(const FileBytes& file);
/// Any of those four, or GGUF. The one array of an .npy file has an empty name.
Archive parse_any(const FileBytes& file);

/// Reads every tensor, and leaves out those that Tilewright cannot hold.
TensorMap read_all(const Archive& archive);
/// Such as "'a', 'b' and 3 more".
std::string names_in(const Archive& archive);

}  // namespace tilewright::detail
