// From the input arguments of a command to the arrays that they name.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <tilewright/registry.hpp>

namespace tilewright::detail {

/// Whether there is such a file, or `path` is "-".
bool is_file(const std::string& path);

struct FileAndName {
  std::string path;
  std::optional<std::string> name;
};

/// Splits "FILE:NAME". Both may hold colons, so the path is the longest that exists.
FileAndName split_name(const std::string& text);

struct InputArray {
  std::string label;  ///< "FILE" or "FILE:NAME", for messages.
  Tensor tensor;
};

/// Reads each file once, since a pipe cannot be read again.
class InputFiles {
 public:
  InputFiles();
  ~InputFiles();

  /// The arrays for the entry's inputs, in order. An argument is a file, "-" for standard input, or
  /// "FILE:NAME". Of a file's several arrays an input takes the one with its own name, and a single
  /// file may hold all of the inputs.
  std::vector<InputArray> arrays_for(const KernelEntry& entry,
                                     const std::vector<std::string>& arguments);
  /// The same for one input.
  InputArray array_for(const InputSpec& input, const std::string& argument);

 private:
  class File;
  const File& open(const std::string& path);

  std::map<std::string, std::unique_ptr<File>> files_;
};

/// Such as "x scale [bias]".
std::string input_names(const KernelEntry& entry);
/// Refuses too few or too many input files.
void check_input_count(const KernelEntry& entry, std::size_t given);

}  // namespace tilewright::detail
