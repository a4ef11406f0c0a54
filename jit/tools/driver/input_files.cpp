#include "jit/tools/driver/input_files.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <optional>
#include <utility>

#include "jit/tools/driver/messages.hpp"
#include "runtime/files/formats.hpp"
#include "runtime/files/read.hpp"

namespace tilewright::detail {
namespace {

namespace fs = std::filesystem;

bool is_on_disk(const std::string& path) {
  std::error_code ignored;
  const fs::file_status status = fs::status(path, ignored);
  return fs::exists(status) && !fs::is_directory(status);
}

std::size_t required_inputs(const KernelEntry& entry) {
  return static_cast<std::size_t>(std::ranges::count(entry.inputs, false, &InputSpec::optional));
}

}  // namespace

bool is_file(const std::string& path) { return path == "-" || is_on_disk(path); }

FileAndName split_name(const std::string& text) {
  if (is_file(text)) return {text, std::nullopt};
  for (std::size_t colon = text.size(); colon-- > 0;) {
    if (text[colon] == ':' && is_file(text.substr(0, colon))) {
      return {text.substr(0, colon), text.substr(colon + 1)};
    }
  }
  return {text, std::nullopt};
}

class InputFiles::File {
 public:
  explicit File(const std::string& path)
      : path_(path),
        arrays_(parse_any(read_file(path == "-" && !is_on_disk(path) ? "/dev/stdin" : path,
                                    std::source_location::current()))) {
    if (arrays_.empty()) throw Error("bad-file", fmt::format("'{}' holds no arrays", path));
  }

  [[nodiscard]] InputArray named(const std::string& name) const {
    const auto found = arrays_.find(name);
    if (found != arrays_.end()) return {name.empty() ? path_ : path_ + ":" + name, found->second()};
    if (arrays_.size() == 1 && arrays_.contains("")) {
      refuse(fmt::format("'{}' is one array with no name, so leave out ':{}'", path_, name));
    }
    refuse(fmt::format("'{}' has no array {}, only {}", path_, in_quotes(name), names_in(arrays_)));
  }

  [[nodiscard]] InputArray for_input(const InputSpec& input) const {
    if (arrays_.size() == 1) return named(arrays_.begin()->first);
    if (arrays_.contains(input.name)) return named(input.name);
    refuse(fmt::format(
        "'{}' holds several arrays ({}), and none is called '{}'; choose one as '{}:NAME'", path_,
        names_in(arrays_), input.name, path_));
  }

  /// All of the entry's inputs, by their names or by those that `np.savez(file, a, b)` gives. Empty
  /// if the file is not laid out so.
  [[nodiscard]] std::vector<InputArray> for_all_inputs(const KernelEntry& entry) const {
    std::vector<std::string> own_names;
    std::vector<std::string> numbered;
    for (const InputSpec& input : entry.inputs) {
      own_names.push_back(input.name);
      numbered.push_back(fmt::format("arr_{}", numbered.size()));
    }
    // Numbered arrays that are left over leave it open which were meant.
    if (arrays_.size() > numbered.size()) numbered.clear();
    for (const std::vector<std::string>& names : {own_names, numbered}) {
      const auto is_here = [&](const std::string& name) { return arrays_.contains(name); };
      const auto end = std::ranges::find_if_not(names, is_here);
      if (end == names.begin() || std::cmp_less(end - names.begin(), required_inputs(entry)))
        continue;
      if (const auto later = std::find_if(end, names.end(), is_here); later != names.end()) {
        refuse(fmt::format("'{}' has '{}' but not '{}', which {} takes before it", path_, *later,
                           *end, entry.name));
      }
      std::vector<InputArray> inputs;
      for (auto name = names.begin(); name != end; ++name) inputs.push_back(named(*name));
      return inputs;
    }
    if (arrays_.size() > 1 && required_inputs(entry) > 1) {
      refuse(fmt::format("{} takes the inputs {}, and '{}' holds {}; give each as '{}:NAME'",
                         entry.name, input_names(entry), path_, names_in(arrays_), path_));
    }
    return {};
  }

 private:
  std::string path_;
  Archive arrays_;
};

InputFiles::InputFiles() = default;
InputFiles::~InputFiles() = default;

const InputFiles::File& InputFiles::open(const std::string& path) {
  std::unique_ptr<File>& file = files_[path];
  if (!file) file = std::make_unique<File>(path);
  return *file;
}

std::vector<InputArray> InputFiles::arrays_for(const KernelEntry& entry,
                                               const std::vector<std::string>& arguments) {
  std::vector<InputArray> arrays;
  if (arguments.size() == 1 && is_file(arguments[0]))
    arrays = open(arguments[0]).for_all_inputs(entry);
  if (!arrays.empty()) return arrays;
  check_input_count(entry, arguments.size());
  for (std::size_t i = 0; i < arguments.size(); ++i)
    arrays.push_back(array_for(entry.inputs[i], arguments[i]));
  return arrays;
}

InputArray InputFiles::array_for(const InputSpec& input, const std::string& argument) {
  const FileAndName given = split_name(argument);
  const File& file = open(given.path);
  return given.name ? file.named(*given.name) : file.for_input(input);
}

std::string input_names(const KernelEntry& entry) {
  std::string names;
  for (const InputSpec& input : entry.inputs) {
    names += (names.empty() ? "" : " ") + (input.optional ? '[' + input.name + ']' : input.name);
  }
  return names;
}

void check_input_count(const KernelEntry& entry, std::size_t given) {
  if (given >= required_inputs(entry) && given <= entry.inputs.size()) return;
  refuse(fmt::format("{} takes {} input file{} ({}), and was given {}", entry.name,
                     entry.inputs.size(), entry.inputs.size() == 1 ? "" : "s", input_names(entry),
                     given));
}

}  // namespace tilewright::detail
