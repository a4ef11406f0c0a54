// Files whose failures are results, not exceptions.
#pragma once

#include <string>
#include <string_view>

namespace tilewright::detail {

/// Owns a file descriptor, which may be -1.
class File {
 public:
  explicit File(int descriptor) : descriptor_(descriptor) {}
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File();

  [[nodiscard]] int descriptor() const { return descriptor_; }
  /// False unless every byte was written.
  bool write(std::string_view bytes) const;  // NOLINT(*-nodiscard)

 private:
  int descriptor_;
};

/// Makes a folder and those above it. False, with `errno` set, if it is not there afterwards.
bool make_folders(const std::string& path, unsigned mode = 0777);

}  // namespace tilewright::detail
