// Processes, folders and environment variables for tests.
#pragma once

#include <optional>
#include <string>

namespace shell {

struct Result {
  int status;
  std::string output;  ///< With standard error.
};

Result run(const std::string& command);
/// The output of a command that must succeed.
std::string output_of(const std::string& command);
bool contains(const std::string& text, const std::string& part);
std::string quoted(const std::string& word);

/// A new folder, removed with all in it at the end of the scope.
class Folder {
 public:
  Folder();
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder();

  [[nodiscard]] const std::string& path() const { return path_; }
  void write(const std::string& name, const std::string& contents) const;
  /// Of a command that must succeed, run in this folder.
  std::string output_of(const std::string& command) const;  // NOLINT(*-nodiscard)

 private:
  std::string path_;
};

/// Sets a variable until the end of the scope.
class Variable {
 public:
  Variable(const char* name, const std::string& value);
  Variable(const Variable&) = delete;
  Variable& operator=(const Variable&) = delete;
  ~Variable();

 private:
  const char* name_;
  std::optional<std::string> before_;
};

}  // namespace shell
