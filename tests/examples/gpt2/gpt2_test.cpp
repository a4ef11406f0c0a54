// The tokeniser, the model and the program, on a tiny random model.
#include <sys/wait.h>

#include <algorithm>
#include <cstdlib>

#include <tilewright/files.hpp>
#include <tilewright/registry.hpp>

#include "examples/common/text_stream.hpp"
#include "examples/common/tokeniser.hpp"
#include "examples/gpt2/model.hpp"
#include "tests/support/catch.hpp"
#include "tiny.hpp"

namespace tw = tilewright;
using Catch::Matchers::Contains;
using Tokens = std::vector<gpt2::Token>;

namespace {

// Checks the logits against Eigen's, and returns Eigen's choice of the next token.
gpt2::Token check_logits(const tw::Tensor& logits, const TinyModel& tiny, const Tokens& tokens) {
  const std::vector<double> expected = tiny.logits(tokens);
  CHECK(tw::find_mismatch({logits}, {tw::borrow(expected)}, 1e-4).value_or("") == "");
  return static_cast<gpt2::Token>(std::ranges::max_element(expected) - expected.begin());
}

// Runs the program in the model's folder, leaving the files "out" and "err" there.
int run_program(const TinyModel& tiny, const std::string& arguments) {
  const std::string command = "cd '" + tiny.folder.string() + "' && '" GPT2_PROGRAM "' --model . " +
                              arguments + " >out 2>err";
  const int status = std::system(command.c_str());  // NOLINT(*-command-processor)
  return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

std::string refusal(const TinyModel& tiny, const std::string& arguments = "--prompt a") {
  CHECK(run_program(tiny, arguments) == 1);
  CHECK(tiny.read("out").empty());
  CHECK(std::ranges::count(tiny.read("err"), '\n') == 1);
  return tiny.read("err");
}

}  // namespace

TEST_CASE("the tokeniser splits words, then merges in the order of the rules") {
  const TinyModel tiny;
  const common::Tokeniser tokeniser(gpt2::read_vocabulary(tiny.folder));
  CHECK(tokeniser.encode("").empty());
  CHECK(tokeniser.encode("abc") == Tokens{'a', 256});
  CHECK(tokeniser.encode("aaaaa") == Tokens{258, 258, 'a'});
  CHECK(tokeniser.encode("x   a  ") == Tokens{'x', 261, 259, 261});
  CHECK(tokeniser.encode("it's ''s") == Tokens{'i', 't', 260, ' ', '\'', '\'', 's'});
  CHECK(tokeniser.encode("é\n\x7F\u00ad") == Tokens{0xC3, 0xA9, '\n', 0x7F, 0xC2, 0xAD});
  CHECK(tokeniser.encode("a  <|endoftext|> a") == Tokens{'a', 261, 262, 259});
  CHECK(tokeniser.encode("  \u180e") == Tokens{' ', ' ', 0xE1, 0xA0, 0x8E});
  CHECK(tokeniser.encode("  \u2003") == Tokens{261, 0xE2, 0x80, 0x83});
  CHECK_THROWS_WITH(tokeniser.encode("caf\xE9 x"), Contains("bad-argument") && Contains("UTF-8"));
}

TEST_CASE("the vocabulary may have CRLF lines, or be one tokenizer.json") {
  const TinyModel tiny;
  const gpt2::Vocabulary expected = gpt2::read_vocabulary(tiny.folder);
  tiny.replace("merges.txt", "a b\n", "a b\r\n");
  CHECK(gpt2::read_vocabulary(tiny.folder).merges == expected.merges);

  tiny.write("tokenizer.json",
             R"({"model": {"vocab": )" + tiny.read("vocab.json") +
                 R"(, "merges": ["b c", ["a", "b"], "a a", "Ġ a", "' s", "Ġ Ġ"]}})");
  std::filesystem::remove(tiny.folder / "vocab.json");
  CHECK(gpt2::read_vocabulary(tiny.folder).merges == expected.merges);
  CHECK(gpt2::read_vocabulary(tiny.folder).tokens == expected.tokens);
}

TEST_CASE("streamed text holds back an unfinished character") {
  common::TextStream stream;
  CHECK(stream.push("a\xF0\x9F") == "a");
  CHECK(stream.push("\x99").empty());
  CHECK(stream.push("\x82!") == "🙂!");
  CHECK(stream.push("\xE2\x82x\x80\xED\xA0") == "\uFFFDx\uFFFD\uFFFD\uFFFD");
  CHECK(stream.finish().empty());
  CHECK(stream.push("\xC3").empty());
  CHECK(stream.finish() == "\uFFFD");
}

TEST_CASE("the model agrees with Eigen however it is fed, and never compiles") {
  const TinyModel tiny("transformer.");
  const tw::Engine engine = GENERATE(tw::Engine::jit, tw::Engine::interpreter);
  gpt2::Model model = gpt2::Model::load(tiny.folder, {.engine = engine});
  const std::int64_t compiled = tw::total_compilations();

  Tokens sequence;
  const auto feed = [&](int count) {
    INFO(count << " tokens after " << sequence.size());
    for (int i = 0; i < count; ++i)
      sequence.push_back(static_cast<int>(sequence.size() * 97 % 263));
    const gpt2::Token next = model.feed(std::span(sequence).last(count));
    CHECK(next == check_logits(model.logits(), tiny, sequence));
  };
  for (const int count : {1, 2, 1, 145, 1}) feed(count);
  CHECK_THROWS_WITH(model.feed(Tokens{1}), Contains("context length of 150"));

  model.reset();
  sequence.clear();
  feed(5);
  CHECK_THROWS_WITH(model.feed(Tokens{1, 263}), Contains("263"));
  CHECK_THROWS_WITH(model.feed(Tokens{}), Contains("bad-argument"));
  feed(1);
  CHECK(model.length() == 6);
  CHECK(tw::total_compilations() == compiled);
}

TEST_CASE("the program streams greedy text and saves the prompt's logits") {
  const TinyModel tiny;
  REQUIRE(run_program(tiny, "--prompt 'abc a' --tokens 4 --logits logits.npy") == 0);
  Tokens sequence = {'a', 256, 259};
  check_logits(tw::load_npy(tiny.folder / "logits.npy"), tiny, sequence);

  const common::Tokeniser tokeniser(gpt2::read_vocabulary(tiny.folder));
  common::TextStream stream;
  std::string text = "abc a";
  for (int i = 0; i < 4; ++i) {
    const std::vector<double> logits = tiny.logits(sequence);
    sequence.push_back(static_cast<int>(std::ranges::max_element(logits) - logits.begin()));
    text += stream.push(tokeniser.bytes(sequence.back()));
  }
  CHECK(tiny.read("out") == text + stream.finish() + "\n");
  CHECK_THAT(tiny.read("err"), Contains("tokens/s") && Contains(", 0 since"));
}

TEST_CASE("the weights may be in shards, beside a tensor of a type that Tilewright lacks") {
  const TinyModel tiny("transformer.");
  tiny.split_into_shards();
  REQUIRE(run_program(tiny, "--prompt 'abc a' --tokens 1 --logits logits.npy") == 0);
  check_logits(tw::load_npy(tiny.folder / "logits.npy"), tiny, {'a', 256, 259});
  tiny.replace("shard-1", R"(wte.weight":{"dtype":"F32")", R"(wte.weight":{"dtype":"C64")");
  CHECK_THAT(refusal(tiny), Contains("wte.weight") && Contains("'C64'"));
  std::filesystem::remove(tiny.folder / "shard-1");
  CHECK_THAT(refusal(tiny), Contains("shard-1"));
}

TEST_CASE("the program refuses bad input in one line") {
  const TinyModel tiny;
  SECTION("past the context") {
    CHECK_THAT(refusal(tiny, "--prompt " + std::string(151, 'x')), Contains("151 tokens"));
    CHECK_THAT(refusal(tiny, "--prompt xy --tokens 150"), Contains("--tokens 149 or fewer"));
  }
  SECTION("a missing file") {
    const std::string file =
        GENERATE("config.json", "vocab.json", "merges.txt", "model.safetensors");
    std::filesystem::remove(tiny.folder / file);
    CHECK_THAT(refusal(tiny), Contains(file));
  }
  SECTION("a file cut short") {
    const std::string file =
        GENERATE("config.json", "vocab.json", "merges.txt", "model.safetensors");
    tiny.write(file, tiny.read(file).substr(0, tiny.read(file).size() / 2));
    CHECK_THAT(refusal(tiny), Contains("bad-file"));
  }
  SECTION("another model's configuration") {
    using Edit = std::array<const char*, 3>;
    const Edit edit =
        GENERATE(Edit{"\"n_embd\": 18", "\"n_embd\": 12", "wte.weight is [263, 18]"},
                 Edit{"\"n_layer\": 2", "\"n_layer\": 3", "no tensor h.2."},
                 Edit{"\"n_layer\": 2", "\"n_layer\": 1", "more layers"},
                 Edit{"\"n_head\": 3", "\"n_head\": 0", "n_head must be"},
                 Edit{"\"n_head\": 3", "\"n_head\": 4", "multiple of n_head"},
                 Edit{"263", "264", "vocab_size"}, Edit{"gpt2", "bert", "model_type"});
    tiny.replace("config.json", edit[0], edit[1]);
    CHECK_THAT(refusal(tiny), Contains(edit[2]));
  }
}
