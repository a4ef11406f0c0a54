// The safetensors format: a length, a JSON header, then the data.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <optional>

#include "runtime/files/formats.hpp"

namespace tilewright::detail {
namespace {

/// In the order of DType.
constexpr std::array<std::string_view, 15> type_names = {"F32",     "F64", "BF16", "F16", "F8_E4M3",
                                                         "F8_E5M2", "I8",  "I16",  "I32", "I64",
                                                         "U8",      "U16", "U32",  "U64", "BOOL"};

struct Described {
  std::string name;
  std::optional<std::string> type;
  std::optional<IntList> shape;
  std::optional<IntList> offsets;
};

/// Reads the header as it streams by. No tree is built, so a hostile one stops at its first fault
/// and costs no memory.
class HeaderReader final : public nlohmann::json_sax<nlohmann::json> {
 public:
  HeaderReader(const FileBytes& file, std::uint64_t data_start)
      : file_(file), data_start_(data_start) {}

  Archive take() { return std::move(tensors_); }

  bool start_object(std::size_t /*size*/) override {
    if (depth_ >= 2 && !ignoring()) unexpected("an object");
    return descend();
  }
  bool end_object() override {
    if (--depth_ == 1 && !is_metadata()) add_entry();
    return true;
  }
  bool start_array(std::size_t /*size*/) override {
    if (ignoring()) return descend();
    if (depth_ != 2 || field_ == "dtype") unexpected("a list");
    list().emplace();
    return descend();
  }
  bool end_array() override {
    --depth_;
    return true;
  }
  bool key(std::string& text) override {
    if (depth_ == 1) entry_ = {text, {}, {}, {}};
    if (depth_ == 2) field_ = text;
    return true;
  }

  bool string(std::string& text) override {
    if (ignoring()) return true;
    if (depth_ != 2 || field_ != "dtype") unexpected("a string");
    entry_.type = text;
    return true;
  }
  bool number_unsigned(std::uint64_t value) override {
    if (ignoring()) return true;
    if (depth_ != 3) unexpected("a number");
    if (value > INT64_MAX) unexpected("a number that overflows");
    if (std::optional<IntList>& numbers = list()) {
      numbers->push_back(static_cast<std::int64_t>(value));
    }
    return true;
  }
  bool number_integer(std::int64_t /*value*/) override { return only_ignored("a negative number"); }
  bool number_float(double /*value*/, const std::string& /*text*/) override {
    return only_ignored("a number that overflows or is not whole");
  }
  bool null() override { return (depth_ == 1 && is_metadata()) || only_ignored("null"); }
  bool boolean(bool /*value*/) override { return only_ignored("a boolean"); }
  bool binary(binary_t& /*value*/) override { return only_ignored("binary data"); }

  bool parse_error(std::size_t position, const std::string& /*token*/,
                   const nlohmann::json::exception& /*error*/) override {
    file_.reject(fmt::format("the header is not valid JSON at its byte {}", position));
  }

 private:
  [[nodiscard]] bool is_metadata() const { return entry_.name == "__metadata__"; }
  /// Metadata, and fields that a later version of the format may add.
  [[nodiscard]] bool ignoring() const {
    return depth_ >= 2 &&
           (is_metadata() || (field_ != "dtype" && field_ != "shape" && field_ != "data_offsets"));
  }
  [[nodiscard]] std::string subject() const { return "tensor " + in_quotes(entry_.name); }
  std::optional<IntList>& list() { return field_ == "shape" ? entry_.shape : entry_.offsets; }

  bool descend() {
    if (++depth_ > 32) file_.reject("the header is nested too deeply");
    return true;
  }

  [[nodiscard]] bool only_ignored(std::string_view what) const {
    if (!ignoring()) unexpected(what);
    return true;
  }

  [[noreturn]] void unexpected(std::string_view what) const {
    if (depth_ == 0) file_.reject(fmt::format("the header is {}, not a JSON object", what));
    if (depth_ == 1) file_.reject(fmt::format("{} is {}, not an object", subject(), what));
    file_.reject(fmt::format("the {} of {} holds {}", field_, subject(), what));
  }

  void add_entry() {
    if (!entry_.type || !entry_.shape || !entry_.offsets || entries_given(*entry_.offsets) != 2) {
      file_.reject(fmt::format("{} needs a dtype, a shape and two data_offsets", subject()));
    }
    const auto begin = static_cast<std::uint64_t>(entry_.offsets->front());
    const auto end = static_cast<std::uint64_t>(entry_.offsets->back());
    if (const std::uint64_t data = file_.bytes.size() - data_start_; std::max(begin, end) > data) {
      file_.reject(
          fmt::format("{} lies at [{}, {}), past the end of the {} bytes of data; the file "
                      "may be truncated",
                      subject(), begin, end, data));
    }
    if (tensors_.contains(entry_.name)) file_.reject(fmt::format("{} appears twice", subject()));
    tensors_.emplace(entry_.name, reader_of(begin, end));
    if (begin > end)
      file_.reject(
          fmt::format("{} lies at [{}, {}), which ends before it begins", subject(), begin, end));
    if (!claimed_.add(begin, end)) {
      file_.reject(fmt::format("{} at [{}, {}) overlaps another tensor", subject(), begin, end));
    }
  }

  /// A tensor that the format allows and Tilewright lacks is refused only when it is asked for.
  [[nodiscard]] TensorReader reader_of(std::uint64_t begin, std::uint64_t end) const {
    try {
      return [tensor = tensor_at(begin, end)] { return tensor; };
    } catch (const UnsupportedTensor& error) {
      return [error]() -> Tensor { throw UnsupportedTensor(error); };
    }
  }

  [[nodiscard]] Tensor tensor_at(std::uint64_t begin, std::uint64_t end) const {
    const auto* found = std::ranges::find(type_names, *entry_.type);
    if (found == type_names.end()) {
      file_.reject_unsupported(
          fmt::format("{} has the unsupported dtype {}", subject(), in_quotes(*entry_.type)));
    }
    const auto type = static_cast<DType>(found - type_names.begin());
    const IntList shape = *entry_.shape;
    if (const std::uint64_t bytes = file_.tensor_bytes(subject(), type, shape);
        begin + bytes != end) {
      file_.reject(fmt::format("{} lies at [{}, {}), but {} of shape {} takes {} bytes", subject(),
                               begin, end, name_of(type), to_string(shape), bytes));
    }
    return file_.tensor(data_start_ + begin, type, shape);
  }

  const FileBytes& file_;
  std::uint64_t data_start_;
  int depth_ = 0;
  Described entry_;
  std::string field_;
  DisjointRanges claimed_;
  Archive tensors_;
};

}  // namespace

Archive parse_safetensors(const FileBytes& file) {
  // What is of no known format may be a damaged file of this one, whose fault is found below.
  if (const Format format = format_of(file.bytes);
      format != Format::safetensors && format != Format::unknown) {
    reject_format(file, "a safetensors file");
  }
  const std::string_view header = file.header(8, file.integer(0, 8));
  HeaderReader reader(file, 8 + header.size());
  nlohmann::json::sax_parse(header.begin(), header.end(), &reader);
  return reader.take();
}

}  // namespace tilewright::detail
