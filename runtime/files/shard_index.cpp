// A model in several safetensors files. Its index is JSON: {"weight_map": {tensor: file, ...}}.
#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "runtime/files/descriptor.hpp"
#include "runtime/files/formats.hpp"
#include "runtime/files/read.hpp"

namespace tilewright::detail {
namespace {

using nlohmann::json;

json weight_map_of(const FileBytes& file) {
  if (file.bytes.size() > max_header_bytes) file.reject("an index of shards is limited to 100 MB");
  json document;
  try {
    document = json::parse(file.bytes);
  } catch (const json::parse_error& error) {
    const std::string_view before = file.bytes.substr(0, error.byte - 1);
    file.reject(fmt::format("it is not valid JSON in UTF-8 on line {}, at {}",
                            std::ranges::count(before, '\n') + 1,
                            in_quotes(file.bytes.substr(before.size()), 20)));
  } catch (const json::out_of_range&) {
    file.reject("it holds a number that overflows");
  }
  const auto found = document.find("weight_map");
  if (found == document.end() || !found->is_object()) {
    file.reject("it is JSON with no \"weight_map\" object, so not an index of safetensors shards");
  }
  return std::move(*found);
}

/// A downloaded model has no business naming the user's other files.
bool stays_in_folder(const std::filesystem::path& name) {
  return name.is_relative() && std::ranges::count(name, "..") == 0;
}

}  // namespace

Archive parse_shard_index(const FileBytes& file) {
  const json weight_map = weight_map_of(file);
  std::map<std::string, Archive> shards;
  Archive tensors;
  for (const auto& item : weight_map.items()) {
    const std::string& name = item.key();
    const auto* shard = item.value().get_ptr<const std::string*>();
    if (shard == nullptr || !stays_in_folder(*shard)) {
      file.reject(
          fmt::format("the shard of tensor {} must be the name of a file in the index's folder",
                      in_quotes(name)));
    }
    const auto [place, is_new] = shards.try_emplace(*shard);
    if (is_new)
      place->second = parse_safetensors(read_file(folder_of(file.path) + *shard, file.where));
    auto entry = place->second.extract(name);
    if (entry.empty()) {
      file.reject(fmt::format("it puts tensor {} in {}, which has no such tensor", in_quotes(name),
                              in_quotes(*shard)));
    }
    tensors.insert(std::move(entry));
  }
  return tensors;
}

}  // namespace tilewright::detail
