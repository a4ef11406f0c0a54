// The tokeniser, the model, the sampler and the program, on tiny random models.
#include <sys/wait.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <functional>

#include "examples/common/text_stream.hpp"
#include "examples/llama/model.hpp"
#include "examples/llama/sampler.hpp"
#include "examples/llama/vocabulary.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/tensors.hpp"
#include "tiny.hpp"

namespace tw = tilewright;
using Catch::Matchers::Contains;
using tw::test::Folder;
using Tokens = std::vector<common::Token>;

namespace {

// An f16 keeps a key or a value to 5e-4 of its size.
constexpr double float_tolerance = 1e-3;
// Eight bits keep an activation to about 0.6% of its block's spread, and nine products follow one
// another.
constexpr double quantised_tolerance = 0.03;

/// The length of the difference, over that of the expected logits.
double relative_error(const tw::Tensor& logits, const std::vector<double>& expected) {
  const std::vector<double> found = tw::test::values_of(logits);
  REQUIRE(found.size() == expected.size());
  double error = 0;
  double size = 0;
  for (std::size_t i = 0; i < found.size(); ++i) {
    error += std::pow(found[i] - expected[i], 2);
    size += std::pow(expected[i], 2);
  }
  return std::sqrt(error / size);
}

/// Feeds a new sequence in pieces of these sizes, and checks the logits after each.
void check_feeding(llama::Model& model, const TinyLlama& tiny, const std::vector<int>& pieces,
                   double tolerance) {
  Tokens tokens(std::accumulate(pieces.begin(), pieces.end(), 0));
  for (int i = 0; i < std::ssize(tokens); ++i) tokens[i] = (i * 97 + 261) % 262;
  const auto expected = reference_logits(tiny, tokens);
  const std::int64_t compiled = tw::total_compilations();
  model.reset();
  for (const int count : pieces) {
    INFO(count << " tokens after " << model.length());
    const tw::Tensor logits = model.feed(std::span(tokens).subspan(model.length(), count));
    CHECK(relative_error(logits, expected.at(model.length() - 1)) < tolerance);
  }
  CHECK(tw::total_compilations() == compiled);
}

std::string contents(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream(path, std::ios::binary).rdbuf();
  return text.str();
}

/// Runs the program on the folder's model, leaving the files "out" and "err" there.
int run_program(const Folder& folder, const std::string& arguments) {
  const std::string command = "cd '" + folder.path("") +
                              "' && '" LLAMA_PROGRAM "' --model tiny.gguf " + arguments +
                              " >out 2>err";
  const int status = std::system(command.c_str());  // NOLINT(*-command-processor)
  return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

std::string refusal(const Folder& folder, const std::string& arguments = "--prompt a") {
  CHECK(run_program(folder, arguments) == 1);
  CHECK(contents(folder.path("out")).empty());
  const std::string message = contents(folder.path("err"));
  CHECK(std::ranges::count(message, '\n') == 1);
  return message;
}

}  // namespace

TEST_CASE("the file's tokeniser splits words as its kind does") {
  const Folder folder;
  TinyLlama tiny = TinyLlama::of_floats();
  const auto tokens_of = [&](const char* kind, const std::string& text) {
    tiny.metadata["tokenizer.ggml.pre"] = std::string(kind);
    return llama::Tokeniser(tw::load_gguf(tiny.write(folder))).encode_prompt(text);
  };
  CHECK(tokens_of("gpt-2", "abc a 4123") == Tokens{'a', 256, 260, ' ', '4', 259});
  CHECK(tokens_of("smollm", "abc a 4123") == Tokens{'a', 256, 260, ' ', '4', '1', '2', '3'});
  CHECK(tokens_of("llama-bpe", "abc a 4123") == Tokens{1, 'a', 256, 260, ' ', '4', 258, '3'});
  CHECK(tokens_of("gpt-2", "xyz") == Tokens{'x', 'y', 'z'});
  CHECK(tokens_of("llama-bpe", "<s>xyz\nxyz.xyz") == Tokens{1, 261, '\n', 261, '.', 'x', 'y', 'z'});
  CHECK(tokens_of("smollm", "<<s>é</s></") == Tokens{'<', 1, 0xC3, 0xA9, 2, '<', '/'});
  CHECK(tokens_of("smollm", "") == Tokens{1});
  CHECK_THROWS_WITH(tokens_of("smollm", "a\2"), Contains("bad-argument") && Contains("byte 0x02"));
  tiny.metadata["tokenizer.ggml.add_bos_token"] = true;
  CHECK(tokens_of("smollm", "a") == Tokens{1, 'a'});
}

TEST_CASE("a model of floats agrees with plain loops however it is fed") {
  const Folder folder;
  const TinyLlama tiny = TinyLlama::of_floats();
  llama::Model model(tw::load_gguf(tiny.write(folder)), 330);
  check_feeding(model, tiny, {1, 2, 1, 257, 68, 1}, float_tolerance);
  CHECK_THROWS_WITH(model.feed(Tokens{1}), Contains("limit-exceeded") && Contains("room for 330"));

  check_feeding(model, tiny, {260, 1}, float_tolerance);
  model.reset();
  model.feed(Tokens{5, 6});
  CHECK_THROWS_WITH(model.feed(Tokens{1, 262}), Contains("index-out-of-range"));
  CHECK_THROWS_WITH(model.feed(Tokens{-1}), Contains("index-out-of-range"));
  CHECK_THROWS_WITH(model.feed(Tokens{}), Contains("bad-argument"));
  CHECK(relative_error(model.feed(Tokens{7}), reference_logits(tiny, {5, 6, 7}).back()) <
        float_tolerance);
}

TEST_CASE("a model that mixes every type agrees with plain loops") {
  const Folder folder;
  const TinyLlama tiny = TinyLlama::of_every_type();
  llama::Model model(tw::load_gguf(tiny.write(folder)), 24);
  check_feeding(model, tiny, {1, 1, 19, 1, 2}, quantised_tolerance);
}

TEST_CASE("the sampler draws each token that it keeps in proportion to its chance") {
  const std::vector<double> chances = {0.1, 0.4, 0.05, 0.3, 0.15};
  std::vector<double> logarithms;
  std::ranges::transform(chances, std::back_inserter(logarithms),
                         [](double chance) { return std::log(chance) + 100; });
  const tw::Tensor logits = tw::test::tensor_of(tw::DType::f32, {5}, logarithms);
  const auto draws = [&](const llama::Sampling& sampling) {
    llama::Sampler sampler(sampling, 5);
    Tokens tokens(4000);
    std::ranges::generate(tokens, [&] { return sampler.choose(logits); });
    return tokens;
  };
  const auto check = [&](const llama::Sampling& sampling, const std::vector<double>& weights) {
    const Tokens tokens = draws(sampling);
    for (int token = 0; token < 5; ++token) {
      INFO("token " << token << " at temperature " << sampling.temperature);
      const double share = weights[token] / std::accumulate(weights.begin(), weights.end(), 0.0);
      const double four_deviations = 4 * std::sqrt(4000 * share * (1 - share));
      CHECK(std::ranges::count(tokens, token) == Approx(4000 * share).margin(four_deviations));
    }
  };
  check({}, {0, 1, 0, 0, 0});
  check({.temperature = 1, .top_k = 0, .top_p = 1}, chances);
  check({.temperature = 0.5F, .top_k = 3, .top_p = 1}, {0, 0.16, 0, 0.09, 0.0225});
  check({.temperature = 1, .top_k = 40, .top_p = 0.8F}, {0, 0.4, 0, 0.3, 0.15});
  check({.temperature = 1, .top_k = 3, .top_p = 0.8F}, {0, 0.4, 0, 0.3, 0});
  check({.temperature = 1, .top_p = 0}, {0, 1, 0, 0, 0});
  CHECK(draws({.temperature = 1, .seed = 5}) == draws({.temperature = 1, .seed = 5}));
  CHECK(draws({.temperature = 1, .seed = 5}) != draws({.temperature = 1, .seed = 6}));
}

TEST_CASE("the program streams greedy text until a token ends it, and saves the prompt's logits") {
  const Folder folder;
  TinyLlama tiny = TinyLlama::of_floats();
  Tokens tokens = {'a', 256, 260};
  const std::vector<double> after_prompt = reference_logits(tiny, tokens).back();
  while (tokens.size() < 7) {
    const std::vector<double> logits = reference_logits(tiny, tokens).back();
    tokens.push_back(static_cast<int>(std::ranges::max_element(logits) - logits.begin()));
  }
  tiny.metadata["tokenizer.ggml.eot_token_id"] = tokens[5];
  const llama::Tokeniser tokeniser(tw::load_gguf(tiny.write(folder)));
  const auto text_before = [&](Tokens::iterator end) {
    common::TextStream stream;
    std::string text;
    std::for_each(tokens.begin(), end, [&](int id) { text += stream.push(tokeniser.bytes(id)); });
    return text + stream.finish() + "\n";
  };

  REQUIRE(run_program(folder, "--prompt 'abc a' --tokens 4 --ignore-end --logits l.npy") == 0);
  CHECK(relative_error(tw::load_npy(folder.path("l.npy")), after_prompt) < float_tolerance);
  CHECK(contents(folder.path("out")) == text_before(tokens.end()));
  CHECK_THAT(contents(folder.path("err")), Contains("tokens/s") && Contains(", 0 since"));
  REQUIRE(run_program(folder, "--prompt 'abc a' --temperature 2 --top-p 0 --seed 3") == 0);
  CHECK(contents(folder.path("out")) ==
        text_before(std::find(tokens.begin() + 3, tokens.end(), tokens[5])));
}

TEST_CASE("the program refuses bad input in one line") {
  const Folder folder;
  const TinyLlama good = TinyLlama::of_floats();
  CHECK_THAT(refusal(folder), Contains("bad-file") && Contains("No such file"));
  const std::string path = good.write(folder);
  CHECK_THAT(refusal(folder, "--prompt xy --tokens 600"), Contains("--tokens 599 or fewer"));
  CHECK_THAT(refusal(folder, "--prompt a --temperature nan"), Contains("bad-argument"));
  CHECK_THAT(refusal(folder, "--prompt a --top-p 1.5"), Contains("top-p from 0 to 1"));
  std::filesystem::resize_file(path, std::filesystem::file_size(path) / 2);
  CHECK_THAT(refusal(folder), Contains("bad-file") && Contains("truncated"));

  const auto check = [&](const std::string& cause, const std::function<void(TinyLlama&)>& change) {
    TinyLlama tiny = good;
    change(tiny);
    tiny.write(folder);
    CHECK_THAT(refusal(folder), Contains("bad-file") && Contains(cause));
  };
  const auto check_key = [&](const std::string& key, const TinyLlama::Value& value,
                             const std::string& cause) {
    check(cause, [&](TinyLlama& tiny) { tiny.metadata[key] = value; });
  };
  using Text = std::string;
  check_key("general.architecture", Text("qwen\n2"), "architecture is 'qwen?2'");
  check_key("tokenizer.ggml.model", Text("llama"), "tokeniser is 'llama' (SentencePiece)");
  check_key("tokenizer.ggml.pre", Text("tekken"), "pre-tokeniser is 'tekken'");
  check_key("tokenizer.ggml.eos_token_id", 262, "there are 262 tokens");
  check_key("tokenizer.ggml.merges", std::vector<Text>{"x q"}, "merge rules");
  check_key("tokenizer.ggml.token_type", std::vector{1}, "262 tokens, but the kinds of 1");
  check_key("split.count", 3, "one of 3 parts");
  check_key("llama.expert_count", 8, "mixture of experts");
  check_key("llama.rope.scaling.type", Text("yarn"), "scaling is 'yarn'");
  check_key("llama.rope.dimension_count", 4, "dimension_count is 4");
  check_key("llama.attention.head_count", 0, "head_count is 0");
  check_key("llama.attention.head_count_kv", 4, "not a multiple of its 4");
  check_key("llama.embedding_length", 20, "[262, 21], but the metadata calls for [262, 20]");
  check_key("llama.block_count", 3, "no tensor 'blk.2.attn_norm.weight'");
  check_key("llama.block_count", 1, "has the tensor 'blk.1.");
  check("'llama.block_count' is missing",
        [](TinyLlama& tiny) { tiny.metadata.erase("llama.block_count"); });
  check("output.weight has the type Q4_1", [](TinyLlama& tiny) {
    tiny.add("output", "Q5_0", {262, 32});
    tiny.parameters["output.weight"].type = 3;
  });
  check("'output_norm.weight' has the unknown type 77",
        [](TinyLlama& tiny) { tiny.parameters["output_norm.weight"].type = 77; });
}
