#include "words.hpp"

#include <array>
#include <new>
#include <string>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <tilewright/error.hpp>

namespace common {
namespace {

using tilewright::Error;

// White space is written out because PCRE2's \s also takes U+180E, which the models' does not.
constexpr std::string_view gpt2_words =
    R"('s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\t-\r\x{85}\p{Z}\p{L}\p{N}]+)"
    R"(|[\t-\r\x{85}\p{Z}]+(?![^\t-\r\x{85}\p{Z}])|[\t-\r\x{85}\p{Z}]+)";
constexpr std::string_view llama3_words =
    R"((?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3})"
    R"(| ?[^\t-\r\x{85}\p{Z}\p{L}\p{N}]+[\r\n]*|[\t-\r\x{85}\p{Z}]*[\r\n]+)"
    R"(|[\t-\r\x{85}\p{Z}]+(?![^\t-\r\x{85}\p{Z}])|[\t-\r\x{85}\p{Z}]+)";
constexpr std::string_view single_digits = R"(\p{N}|\P{N}+)";

PCRE2_SPTR code_units(std::string_view text) { return reinterpret_cast<PCRE2_SPTR>(text.data()); }

}  // namespace

/// A regular expression that matches one or more characters, wherever it is tried.
class WordSplitter::Pattern {
 public:
  explicit Pattern(std::string_view pattern) {
    int status = 0;
    PCRE2_SIZE where = 0;
    code_.reset(pcre2_compile(code_units(pattern), pattern.size(), PCRE2_UTF | PCRE2_ANCHORED,
                              &status, &where, nullptr));
    if (!code_) throw Error("bad-argument", "this build of PCRE2 has no Unicode support");
  }

  void split(std::string_view text, std::vector<std::string_view>& words) const {
    const std::unique_ptr<pcre2_match_data, decltype(&pcre2_match_data_free)> match(
        pcre2_match_data_create(1, nullptr), pcre2_match_data_free);
    if (!match) throw std::bad_alloc();
    for (std::size_t start = 0; start < text.size(); start += words.back().size()) {
      // The first match checks the whole text's encoding; checking each time would be quadratic.
      const int status = pcre2_match(code_.get(), code_units(text), text.size(), start,
                                     start == 0 ? 0 : PCRE2_NO_UTF_CHECK, match.get(), nullptr);
      if (status < 0) {
        std::array<PCRE2_UCHAR, 256> reason{};
        pcre2_get_error_message(status, reason.data(), reason.size());
        throw Error("bad-argument", std::string("the text cannot be tokenised: ") +
                                        reinterpret_cast<const char*>(reason.data()));
      }
      words.push_back(text.substr(start, pcre2_get_ovector_pointer(match.get())[1] - start));
    }
  }

 private:
  std::unique_ptr<pcre2_code, decltype(&pcre2_code_free)> code_{nullptr, pcre2_code_free};
};

WordSplitter::WordSplitter(Splitting splitting) {
  if (splitting == Splitting::smollm) patterns_.push_back(std::make_shared<Pattern>(single_digits));
  patterns_.push_back(
      std::make_shared<Pattern>(splitting == Splitting::llama3 ? llama3_words : gpt2_words));
}

std::vector<std::string_view> WordSplitter::split(std::string_view text) const {
  std::vector<std::string_view> pieces = {text};
  for (const auto& pattern : patterns_) {
    std::vector<std::string_view> smaller;
    for (const std::string_view piece : pieces) pattern->split(piece, smaller);
    pieces = std::move(smaller);
  }
  return pieces;
}

}  // namespace common
