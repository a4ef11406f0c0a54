#include "runtime/files/npy_header.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>

namespace tilewright::detail {
namespace {

struct TypeCode {
  DType type;
  std::string_view code;
};

constexpr std::array<TypeCode, 12> type_codes = {{{DType::f16, "f2"},
                                                  {DType::f32, "f4"},
                                                  {DType::f64, "f8"},
                                                  {DType::i8, "i1"},
                                                  {DType::i16, "i2"},
                                                  {DType::i32, "i4"},
                                                  {DType::i64, "i8"},
                                                  {DType::u8, "u1"},
                                                  {DType::u16, "u2"},
                                                  {DType::u32, "u4"},
                                                  {DType::u64, "u8"},
                                                  {DType::boolean, "b1"}}};

class HeaderParser {
 public:
  HeaderParser(std::string_view text, const FileBytes& file) : rest_(text), file_(file) {}

  NpyHeader parse() {
    expect("{");
    unsigned seen = 0;
    while (!accept("}")) {
      const std::string_view key = string();
      expect(":");
      const unsigned bit = value_of(key);
      if ((seen & bit) != 0) file_.reject(fmt::format("the header repeats {}", in_quotes(key)));
      seen |= bit;
      if (!accept(",") && !rest_.starts_with('}')) malformed("',' or '}'");
    }
    skip_space();
    if (!rest_.empty()) malformed("its end");
    if (seen != 7) file_.reject("the header needs 'descr', 'fortran_order' and 'shape'");
    return header_;
  }

 private:
  /// Reads the value, and returns a bit that stands for the key.
  unsigned value_of(std::string_view key) {
    if (key == "descr") {
      element_type();
      return 1;
    }
    if (key == "fortran_order") {
      header_.fortran_order = accept("True");
      if (!header_.fortran_order && !accept("False")) malformed("True or False");
      return 2;
    }
    if (key != "shape") file_.reject(fmt::format("the header has unknown key {}", in_quotes(key)));
    expect("(");
    while (!accept(")")) {
      header_.shape.push_back(size());
      if (!accept(",") && !rest_.starts_with(')')) malformed("',' or ')'");
    }
    return 4;
  }

  void element_type() {
    if (accept("[") || accept("(")) {
      file_.reject_unsupported("it holds a structured array; save each field as a plain array");
    }
    const std::string_view descr = string();
    const std::string_view code = descr.substr(descr.find_first_of("<>|=") == 0 ? 1 : 0);
    if (code.starts_with('O')) {
      file_.reject_unsupported(
          "it holds an object array of pickled Python values; save a numeric array");
    }
    header_.big_endian = descr.starts_with('>');
    // NumPy writes ml_dtypes' types by their kind and size alone. Its own opaque types have no byte
    // order, and it has no float of one byte, so two of them can be told from all others.
    if (code == "f1" || descr == "<V2" || descr == ">V2") {
      header_.type = code == "f1" ? DType::f8e5m2 : DType::bf16;
      return;
    }
    if (code == "V1") {
      file_.reject_unsupported(
          fmt::format("element type {} is how NumPy saves float8_e4m3fn and most other one-byte "
                      "types of ml_dtypes, so the file does not say which it holds; save "
                      "astype(np.float32) of the array, or use safetensors",
                      in_quotes(descr)));
    }
    if (code == "V2") {
      file_.reject_unsupported(
          fmt::format("element type {} is two bytes of no stated meaning, as np.load makes of "
                      "bfloat16; if it is bf16, save view(ml_dtypes.bfloat16) of the array",
                      in_quotes(descr)));
    }
    const auto* found = std::ranges::find(type_codes, code, &TypeCode::code);
    if (found == type_codes.end()) {
      file_.reject_unsupported(
          fmt::format("element type {} is not supported; save floats of up to 64 bits, "
                      "integers or bools",
                      in_quotes(descr)));
    }
    header_.type = found->type;
  }

  std::int64_t size() {
    std::int64_t value = 0;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
    if (error == std::errc::result_out_of_range) file_.reject("a size in the shape overflows");
    if (error != std::errc()) malformed("a size");
    if (value < 0) file_.reject(fmt::format("the shape has the negative size {}", value));
    rest_.remove_prefix(static_cast<std::size_t>(end - rest_.data()));
    accept("L");  // Python 2 marked long integers.
    return value;
  }

  std::string_view string() {
    skip_space();
    const bool quoted = rest_.starts_with('\'') || rest_.starts_with('"');
    const std::size_t end = quoted ? rest_.find(rest_.front(), 1) : std::string_view::npos;
    if (end == std::string_view::npos) malformed("a string");
    const std::string_view text = rest_.substr(1, end - 1);
    rest_.remove_prefix(end + 1);
    return text;
  }

  void skip_space() {
    const auto is_space = [](char letter) {
      return letter == ' ' || (letter >= 9 && letter <= 13);
    };
    while (!rest_.empty() && is_space(rest_.front())) rest_.remove_prefix(1);
  }

  bool accept(std::string_view token) {
    skip_space();
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) malformed(in_quotes(token));
  }

  [[noreturn]] void malformed(std::string_view wanted) const {
    file_.reject(
        fmt::format("the header is malformed: expected {} at {}", wanted, in_quotes(rest_, 20)));
  }

  std::string_view rest_;
  const FileBytes& file_;
  NpyHeader header_;
};

}  // namespace

NpyHeader parse_npy_header(std::string_view text, const FileBytes& file) {
  return HeaderParser(text, file).parse();
}

std::string format_npy_header(DType type, const IntList& shape, Location where) {
  const auto* found = std::ranges::find(type_codes, type, &TypeCode::type);
  if (found == type_codes.end()) {
    throw Error("dtype-mismatch",
                fmt::format("NumPy has no {}; save cast<float>() of the tensor, which is exact",
                            name_of(type)),
                where);
  }
  const std::string list = to_string(shape);
  return fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                     size_of(type) == 1 ? '|' : '<', found->code, list.substr(1, list.size() - 2),
                     shape.size() == 1 ? "," : "");
}

}  // namespace tilewright::detail
