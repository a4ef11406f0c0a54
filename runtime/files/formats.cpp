#include "runtime/files/formats.hpp"

#include <fmt/core.h>

#include "runtime/files/gguf.hpp"

namespace tilewright::detail {
namespace {

using namespace std::string_view_literals;

/// It begins with a length of eight bytes, which can look like the start of any other format.
bool is_safetensors(std::string_view bytes) {
  return bytes.size() > 8 && bytes.substr(4, 4) == "\0\0\0\0"sv &&
         "{ \t\r\n"sv.find(bytes[8]) != std::string_view::npos;
}

bool is_json_object(std::string_view bytes) {
  if (bytes.substr(0, 8).find('\0') != std::string_view::npos) return false;
  if (bytes.starts_with("\xEF\xBB\xBF")) bytes.remove_prefix(3);
  const std::size_t first = bytes.find_first_not_of(" \t\r\n");
  return first != std::string_view::npos && bytes[first] == '{';
}

/// A pickle begins with its protocol's number, and PyTorch's old format with a pickled constant.
Format kind_of_pickle(std::string_view bytes) {
  if (bytes.size() < 9 || bytes[0] != '\x80' || bytes[1] < 2 || bytes[1] > 5)
    return Format::unknown;
  constexpr std::string_view torch_constant = "\x6C\xFC\x9C\x46\xF9\x20\x6A\xA8\x50\x19";
  return bytes.substr(0, 32).find(torch_constant) != std::string_view::npos ? Format::torch
                                                                            : Format::pickle;
}

}  // namespace

Format format_of(std::string_view bytes) {
  if (bytes.starts_with(npy_magic) || npy_magic.starts_with(bytes)) return Format::npy;
  if (bytes.starts_with(gguf_magic)) return Format::gguf;
  if (is_safetensors(bytes)) return Format::safetensors;
  if (bytes.starts_with("PK\3\4") || bytes.starts_with("PK\5\6")) return Format::zip;
  if (bytes.starts_with("version https://git-lfs")) return Format::git_lfs;
  return is_json_object(bytes) ? Format::json : kind_of_pickle(bytes);
}

bool may_be_long(std::string_view bytes) {
  const Format format = format_of(bytes);
  return format < Format::json || (format == Format::json && bytes.size() <= max_header_bytes);
}

void reject_format(const FileBytes& file, std::string_view wanted) {
  std::string_view kind;
  switch (format_of(file.bytes)) {
    case Format::torch: reject_torch_file(file);
    case Format::git_lfs:
      file.reject("it is a Git LFS pointer, not the data; fetch the file itself");
    case Format::pickle:
      file.reject(
          "it is a Python pickle; load it in Python, and save its arrays with numpy.save or "
          "numpy.savez");
    case Format::npy: kind = "an .npy file, which load_npy reads"; break;
    case Format::safetensors: kind = "a safetensors file, which load_safetensors reads"; break;
    case Format::gguf: kind = "a GGUF file, which load_gguf reads"; break;
    case Format::json: kind = "JSON"; break;
    case Format::zip:
      parse_npz(file);  // It refuses the archives that are not NumPy's, and says what they are.
      kind = "an .npz file, which load_npz reads";
      break;
    case Format::unknown: file.reject(fmt::format("it is not {}", wanted));
  }
  file.reject(fmt::format("it is not {}, but {}", wanted, kind));
}

void reject_torch_file(const FileBytes& file) {
  file.reject(
      "it was written by torch.save, whose pickles only Python can read; torch.load it, then save "
      "a "
      "tensor with numpy.save(path, tensor.detach().float().numpy()), a dictionary of them with "
      "safetensors.torch.save_file, or a model with save_pretrained");
}

Archive parse_any(const FileBytes& file) {
  switch (format_of(file.bytes)) {
    case Format::npy: return {{"", [tensor = parse_npy(file)] { return tensor; }}};
    case Format::zip: return parse_npz(file);
    case Format::safetensors: return parse_safetensors(file);
    case Format::gguf: return parse_gguf(file).tensors;
    case Format::json: return parse_shard_index(file);
    default: reject_format(file, "a NumPy .npy or .npz file, or a safetensors or GGUF file");
  }
}

TensorMap read_all(const Archive& archive) {
  std::map<std::string, Tensor> tensors;
  std::map<std::string, Error> left_out;
  for (const auto& [name, read] : archive) {
    try {
      tensors.emplace(name, read());
    } catch (const UnsupportedTensor& error) {
      left_out.emplace(name, error);
    }
  }
  // Whoever reads a file wants something from it, and an empty map would not say why there is none.
  if (tensors.empty() && !left_out.empty()) throw Error(left_out.begin()->second);
  return {std::move(tensors), std::move(left_out)};
}

std::string names_in(const Archive& archive) {
  constexpr std::size_t most = 8;
  std::string names;
  for (std::size_t count = 0; const auto& entry : archive) {
    if (count == most) return fmt::format("{} and {} more", names, archive.size() - most);
    names += (count++ == 0 ? "" : ", ") + in_quotes(entry.first);
  }
  return names;
}

}  // namespace tilewright::detail
