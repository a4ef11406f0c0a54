// NumPy's .npz format: a zip archive of .npy files.
#include <fmt/core.h>
#include <zip.h>

#include "runtime/files/formats.hpp"
#include "runtime/files/read.hpp"

namespace tilewright::detail {
namespace {

class Zip {
 public:
  explicit Zip(FileBytes file) : file_(std::move(file)) {
    zip_error_t error;
    zip_error_init(&error);
    const std::unique_ptr<zip_error_t, decltype(&zip_error_fini)> cleanup(&error, zip_error_fini);
    zip_source_t* source =
        zip_source_buffer_create(file_.bytes.data(), file_.bytes.size(), 0, &error);
    if (source != nullptr) archive_.reset(zip_open_from_source(source, ZIP_RDONLY, &error));
    if (archive_ != nullptr) return;
    zip_source_free(source);
    file_.reject(fmt::format("it begins as a zip archive, but is truncated or damaged: {}",
                             zip_error_strerror(&error)));
  }

  [[nodiscard]] zip_uint64_t size() const {
    return static_cast<zip_uint64_t>(zip_get_num_entries(archive_.get(), 0));
  }

  [[nodiscard]] std::string name(zip_uint64_t index) const {
    const char* text = zip_get_name(archive_.get(), index, 0);
    if (text == nullptr) file_.reject(zip_strerror(archive_.get()));
    return text;
  }

  /// Reading to the end of a member also verifies its checksum.
  [[nodiscard]] FileBytes member(zip_uint64_t index, const std::string& label) const {
    FileBytes member = {{}, nullptr, file_.path + ":" + label, file_.where};
    const std::unique_ptr<zip_file_t, decltype(&zip_fclose)> stream(
        zip_fopen_index(archive_.get(), index, 0), zip_fclose);
    if (stream == nullptr)
      member.reject(fmt::format("cannot unzip it: {}", zip_strerror(archive_.get())));
    read_stream(member, [&](std::span<char> space) {
      // zlib counts in 32 bits.
      const zip_int64_t count =
          zip_fread(stream.get(), space.data(), std::min<std::size_t>(space.size(), 1 << 30));
      if (count < 0)
        member.reject(fmt::format("cannot unzip it: {}", zip_file_strerror(stream.get())));
      return static_cast<std::size_t>(count);
    });
    return member;
  }

 private:
  FileBytes file_;
  std::unique_ptr<zip_t, decltype(&zip_discard)> archive_{nullptr, zip_discard};
};

}  // namespace

Archive parse_npz(const FileBytes& file) {
  if (format_of(file.bytes) != Format::zip) reject_format(file, "a NumPy .npz file");
  const auto zip = std::make_shared<const Zip>(file);
  Archive arrays;
  for (zip_uint64_t index = 0; index < zip->size(); ++index) {
    std::string name = zip->name(index);
    if (name.ends_with("/data.pkl")) reject_torch_file(file);
    // macOS adds a file of attributes, named after each real one, to the archives that it makes.
    if (!name.ends_with(".npy") || name.starts_with("__MACOSX/")) continue;
    name.resize(name.size() - 4);
    const auto read = [zip, index, name] { return parse_npy(zip->member(index, name)); };
    if (!arrays.emplace(name, read).second) {
      file.reject(fmt::format("array {} appears twice", in_quotes(name)));
    }
  }
  if (arrays.empty() && zip->size() > 0) file.reject("it is a zip archive with no .npy file in it");
  return arrays;
}

}  // namespace tilewright::detail
