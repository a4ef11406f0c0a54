// The GGUF format: two counts, the metadata, a description of each tensor, then the aligned data.
#include "runtime/files/gguf.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <utility>

namespace tilewright::detail {
namespace {

constexpr std::uint64_t max_tensors = 65'536;
constexpr std::uint64_t max_keys = 65'536;
/// In all lists together. The largest tokenisers have about a third as many.
constexpr std::uint64_t max_list_values = 4'000'000;
constexpr int max_nesting = 8;

struct TensorType {
  std::uint32_t number;
  std::string_view name;
  DType element;
  std::int64_t block_weights = 1;
  std::int64_t block_elements = 1;
};

constexpr TensorType blocks(std::uint32_t number, std::string_view name, std::int64_t weights,
                            std::int64_t bytes) {
  return {number, name, DType::u8, weights, bytes};
}

// More block formats than the kernel library decodes, since a user can define the others.
constexpr std::array tensor_types = {
    TensorType{0, "F32", DType::f32},  TensorType{1, "F16", DType::f16},
    TensorType{24, "I8", DType::i8},   TensorType{25, "I16", DType::i16},
    TensorType{26, "I32", DType::i32}, TensorType{27, "I64", DType::i64},
    TensorType{28, "F64", DType::f64}, TensorType{30, "BF16", DType::bf16},
    blocks(2, "Q4_0", 32, 18),         blocks(3, "Q4_1", 32, 20),
    blocks(6, "Q5_0", 32, 22),         blocks(7, "Q5_1", 32, 24),
    blocks(8, "Q8_0", 32, 34),         blocks(9, "Q8_1", 32, 36),
    blocks(10, "Q2_K", 256, 84),       blocks(11, "Q3_K", 256, 110),
    blocks(12, "Q4_K", 256, 144),      blocks(13, "Q5_K", 256, 176),
    blocks(14, "Q6_K", 256, 210),      blocks(15, "Q8_K", 256, 292),
    blocks(16, "IQ2_XXS", 256, 66),    blocks(17, "IQ2_XS", 256, 74),
    blocks(18, "IQ3_XXS", 256, 98),    blocks(19, "IQ1_S", 256, 50),
    blocks(20, "IQ4_NL", 32, 18),      blocks(21, "IQ3_S", 256, 110),
    blocks(22, "IQ2_S", 256, 82),      blocks(23, "IQ4_XS", 256, 136),
    blocks(29, "IQ1_M", 256, 56),      blocks(34, "TQ1_0", 256, 54),
    blocks(35, "TQ2_0", 256, 66),      blocks(39, "MXFP4", 32, 17),
    blocks(40, "NVFP4", 64, 36),       blocks(41, "Q1_0", 128, 18),
    blocks(42, "Q2_0", 64, 18)};

/// By their numbers in the file.
enum class ValueType : std::uint8_t {
  u8,
  i8,
  u16,
  i16,
  u32,
  i32,
  f32,
  boolean,
  string,
  list,
  u64,
  i64,
  f64
};

struct Described {
  std::string name;
  IntList shape;
  std::uint32_t type = 0;
  std::uint64_t offset = 0;
};

class GgufReader {
 public:
  explicit GgufReader(const FileBytes& file) : file_(file) {}

  GgufContents read() && {
    check_version();
    const std::uint64_t tensors = count("tensors", max_tensors);
    const std::uint64_t keys = count("keys of metadata", max_keys);
    for (std::uint64_t i = 0; i < keys; ++i) read_key(i);
    std::vector<Described> described;
    described.reserve(tensors);
    for (std::uint64_t i = 0; i < tensors; ++i) described.push_back(read_description(i));
    alignment_ = alignment();
    // A file with no data may end before its padding.
    data_start_ = std::min<std::uint64_t>((position_ + alignment_ - 1) / alignment_ * alignment_,
                                          file_.bytes.size());
    for (const Described& tensor : described) add_tensor(tensor);
    return std::move(contents_);
  }

 private:
  std::string_view take(std::uint64_t size) {
    if (const std::uint64_t left = file_.bytes.size() - position_; size > left) {
      file_.reject(fmt::format("truncated: {} needs {} bytes at byte {}, but only {} follow",
                               subject_, size, position_, left));
    }
    if (position_ + size > max_header_bytes) {
      file_.reject(fmt::format("{} takes the header over the limit of 100 MB", subject_));
    }
    position_ += size;
    return file_.bytes.substr(position_ - size, size);
  }

  template <class T>
  T number() {
    T value{};
    const std::string_view bytes = take(sizeof(T));
    std::memcpy(&value, bytes.data(), bytes.size());
    return value;
  }

  std::string text() { return std::string(take(number<std::uint64_t>())); }

  std::uint64_t count(std::string_view what, std::uint64_t most) {
    const auto claimed = number<std::uint64_t>();
    if (claimed > most) {
      file_.reject(fmt::format("it claims {} {}, over the limit of {}", claimed, what, most));
    }
    return claimed;
  }

  void check_version() {
    take(gguf_magic.size());
    const auto version = number<std::uint32_t>();
    if (version != 0 && (version & 0xFFFFFF) == 0) {
      file_.reject("it is a big-endian GGUF file, and only little-endian ones can be read");
    }
    if (version != 2 && version != 3) {
      file_.reject(fmt::format("it is GGUF version {}, and only 2 and 3 can be read", version));
    }
  }

  ValueType value_type() {
    const auto type = number<std::uint32_t>();
    if (type > static_cast<std::uint32_t>(ValueType::f64)) {
      file_.reject(fmt::format("{} has a value of the unknown type {}", subject_, type));
    }
    return static_cast<ValueType>(type);
  }

  template <class T>
  GgufValue integer() {
    const T stored = number<T>();
    if (std::in_range<std::int64_t>(stored)) return {static_cast<std::int64_t>(stored)};
    return {static_cast<std::uint64_t>(stored)};
  }

  GgufValue value(ValueType type, int depth) {
    switch (type) {
      case ValueType::u8: return integer<std::uint8_t>();
      case ValueType::i8: return integer<std::int8_t>();
      case ValueType::u16: return integer<std::uint16_t>();
      case ValueType::i16: return integer<std::int16_t>();
      case ValueType::u32: return integer<std::uint32_t>();
      case ValueType::i32: return integer<std::int32_t>();
      case ValueType::u64: return integer<std::uint64_t>();
      case ValueType::i64: return integer<std::int64_t>();
      case ValueType::f32: return {static_cast<double>(number<float>())};
      case ValueType::f64: return {number<double>()};
      case ValueType::boolean: return {number<std::uint8_t>() != 0};
      case ValueType::string: return {text()};
      case ValueType::list: break;
    }
    return {list(depth + 1)};
  }

  GgufValue::List list(int depth) {
    if (depth > max_nesting) {
      file_.reject(fmt::format("{} has lists nested over the limit of {}", subject_, max_nesting));
    }
    const ValueType type = value_type();
    const auto size = number<std::uint64_t>();
    if (size > max_list_values - list_values_) {
      file_.reject(fmt::format("{} claims a list of {}, over the limit of {} values in all lists",
                               subject_, size, max_list_values));
    }
    list_values_ += size;
    GgufValue::List values;
    values.reserve(std::min<std::uint64_t>(size, file_.bytes.size() - position_));
    for (std::uint64_t i = 0; i < size; ++i) values.push_back(value(type, depth));
    return values;
  }

  void read_key(std::uint64_t index) {
    subject_ = fmt::format("the name of key {}", index);
    const std::string key = text();
    subject_ = "key " + in_quotes(key);
    if (contents_.metadata.contains(key)) file_.reject(subject_ + " appears twice");
    contents_.metadata.emplace(key, value(value_type(), 0));
  }

  Described read_description(std::uint64_t index) {
    subject_ = fmt::format("the name of tensor {}", index);
    Described tensor = {text(), {}};
    subject_ = "tensor " + in_quotes(tensor.name);
    const auto rank = number<std::uint32_t>();
    if (rank > IntList::capacity) {
      file_.reject(fmt::format("{} has {} dimensions, over the limit of {}", subject_, rank,
                               IntList::capacity));
    }
    std::vector<std::int64_t> sizes(rank);
    for (std::uint32_t dim = rank; dim-- > 0;) {
      sizes[dim] = number<std::int64_t>();
      if (sizes[dim] < 0) file_.reject(subject_ + " has a size that overflows");
    }
    tensor.shape = sizes;
    tensor.type = number<std::uint32_t>();
    tensor.offset = number<std::uint64_t>();
    return tensor;
  }

  [[nodiscard]] std::uint64_t alignment() const {
    const auto found = contents_.metadata.find("general.alignment");
    if (found == contents_.metadata.end()) return 32;
    const auto* bytes = std::get_if<std::int64_t>(&found->second.value);
    if (bytes == nullptr || *bytes < 1 || !std::has_single_bit(static_cast<std::uint64_t>(*bytes)))
      file_.reject("key 'general.alignment' is not a power of two");
    return static_cast<std::uint64_t>(*bytes);
  }

  void add_tensor(const Described& tensor) {
    subject_ = "tensor " + in_quotes(tensor.name);
    if (contents_.tensors.contains(tensor.name)) file_.reject(subject_ + " appears twice");
    const auto* type = std::ranges::find(tensor_types, tensor.type, &TensorType::number);
    if (type == tensor_types.end()) {
      const Error error =
          file_.error(fmt::format("{} has the unknown type {}", subject_, tensor.type));
      contents_.tensors.emplace(tensor.name,
                                [error]() -> Tensor { throw UnsupportedTensor(error); });
      return;
    }
    const IntList shape = stored_shape(tensor.shape, *type);
    claim(tensor.offset, file_.tensor_bytes(subject_, type->element, shape));
    contents_.types.emplace(tensor.name, type->name);
    contents_.tensors.emplace(
        tensor.name, [mapped = file_.tensor(data_start_ + tensor.offset, type->element, shape)] {
          return mapped;
        });
  }

  [[nodiscard]] IntList stored_shape(IntList shape, const TensorType& type) const {
    if (type.block_weights == 1) return shape;
    const std::int64_t row = shape.empty() ? 1 : shape.back();
    if (row % type.block_weights != 0) {
      file_.reject(fmt::format("{} has rows of {}, but {} is made of blocks of {}", subject_, row,
                               type.name, type.block_weights));
    }
    if (__builtin_mul_overflow(row / type.block_weights, type.block_elements,
                               &shape[shape.size() - 1])) {
      file_.reject(subject_ + " has a size that overflows");
    }
    return shape;
  }

  void claim(std::uint64_t begin, std::uint64_t size) {
    if (begin % alignment_ != 0) {
      file_.reject(fmt::format("{} starts at {}, which is not a multiple of the alignment, {}",
                               subject_, begin, alignment_));
    }
    if (const std::uint64_t data = file_.bytes.size() - data_start_;
        begin > data || size > data - begin) {
      file_.reject(
          fmt::format("{} takes {} bytes from {}, past the end of the {} bytes of data; "
                      "the file may be truncated",
                      subject_, size, begin, data));
    }
    if (!claimed_.add(begin, begin + size)) {
      file_.reject(
          fmt::format("{} at [{}, {}) overlaps another tensor", subject_, begin, begin + size));
    }
  }

  const FileBytes& file_;
  std::uint64_t position_ = 0;
  std::string subject_ = "the header";  // What is being read, for messages.
  std::uint64_t list_values_ = 0;
  std::uint64_t alignment_ = 1;
  std::uint64_t data_start_ = 0;
  DisjointRanges claimed_;
  GgufContents contents_;
};

}  // namespace

GgufContents parse_gguf(const FileBytes& file) {
  if (!gguf_magic.starts_with(file.bytes.substr(0, gguf_magic.size()))) {
    reject_format(file, "a GGUF file");
  }
  return GgufReader(file).read();
}

}  // namespace tilewright::detail
