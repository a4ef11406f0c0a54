// Reading GGUF: a file that the gguf package wrote, and forged ones.
#include <tilewright/gguf.hpp>

#include "tests/runtime/files.hpp"

namespace tilewright::test {
namespace {

std::string gguf_text(const std::string& text) { return little_endian(text.size(), 8) + text; }

std::string gguf_start(std::uint64_t tensors, std::uint64_t keys, std::uint32_t version = 3) {
  return "GGUF" + little_endian(version, 4) + little_endian(tensors, 8) + little_endian(keys, 8);
}

std::string gguf_key(const std::string& name, std::uint32_t type, const std::string& value) {
  return gguf_text(name) + little_endian(type, 4) + value;
}

std::string gguf_list(std::uint32_t type, std::uint64_t count) {
  return little_endian(type, 4) + little_endian(count, 8);
}

std::string gguf_tensor(const std::string& name, const std::vector<std::uint64_t>& sizes,
                        std::uint32_t type = 0, std::uint64_t offset = 0) {
  std::string bytes = gguf_text(name) + little_endian(sizes.size(), 4);
  for (const std::uint64_t size : sizes) bytes += little_endian(size, 8);
  return bytes + little_endian(type, 4) + little_endian(offset, 8);
}

/// With 128 bytes of data.
std::string gguf_of(const std::vector<std::string>& tensors) {
  std::string bytes = gguf_start(tensors.size(), 0);
  for (const std::string& tensor : tensors) bytes += tensor;
  bytes.resize(((bytes.size() + 31) / 32 * 32) + 128);
  return bytes;
}

/// The resident part of this process's mapping of a file, as "Rss: 4 kB".
std::string resident_line(const std::string& path) {
  std::istringstream lines(read_all("/proc/self/smaps"));
  std::string line;
  while (std::getline(lines, line) && !line.ends_with(path)) continue;
  while (std::getline(lines, line) && !line.starts_with("Rss:")) continue;
  return line;
}

}  // namespace

TEST_CASE("GGUF tensors are mapped, and those in block formats are rows of bytes") {
  Channel pipe;
  const std::string stored = data_file("model.gguf");
  const GgufFile file = load_gguf(GENERATE(false, true) ? pipe.holding(read_all(stored)) : stored);
  file.release_pages();
  CHECK(file.types == std::map<std::string, std::string>{{"counting", "F32"},
                                                         {"half", "F16"},
                                                         {"bf16", "BF16"},
                                                         {"integers", "I32"},
                                                         {"q4_0", "Q4_0"},
                                                         {"q2_k", "Q2_K"}});
  CHECK(file.tensors.at("counting").shape() == IntList{2, 3, 4});
  CHECK(file.tensors.at("counting").to_vector<float>() == counting<float>(24));
  CHECK(file.tensors.at("counting").is_read_only());
  CHECK(difference(file.tensors.at("half"), tensor_of(DType::f16, {2}, {1.5, -2})) == "");
  CHECK(difference(file.tensors.at("bf16"), tensor_of(DType::bf16, {2}, {1.5, -2})) == "");
  CHECK(file.tensors.at("integers").to_vector<std::int32_t>() == std::vector{7, -7});
  CHECK(file.tensors.at("q4_0").shape() == IntList{3, 36});
  CHECK(file.tensors.at("q4_0").to_vector<std::uint8_t>() == counting<std::uint8_t>(108));
  CHECK(file.tensors.at("q2_k").shape() == IntList{1, 84});

  CHECK(file.bytes("counting").shape() == IntList{2, 3, 16});
  CHECK(file.bytes("half").to_vector<std::uint8_t>() == std::vector<std::uint8_t>{0, 62, 0, 192});
  CHECK_ERROR(file.bytes("absent"), "bad-file", "no tensor 'absent'");
  GgufFile changed = file;
  changed.tensors["half"] = changed.tensors["half"].clone();
  CHECK_ERROR(changed.bytes("half"), "bad-argument", "no longer the file's own");
}

TEST_CASE("GGUF metadata is read by type") {
  const GgufFile file = load_gguf(data_file("model.gguf"));
  const std::map<std::string, std::int64_t> integers = {
      {"uint8", UINT8_MAX}, {"uint16", UINT16_MAX}, {"uint32", UINT32_MAX}, {"int8", INT8_MIN},
      {"int16", INT16_MIN}, {"int32", INT32_MIN},   {"int64", INT64_MIN}};
  for (const auto& [key, value] : integers) CHECK(file.get<std::int64_t>(key) == value);
  CHECK(std::get<std::uint64_t>(file.metadata.at("uint64").value) == UINT64_MAX);
  CHECK(file.get<double>("float32") == 0.25);
  CHECK(file.get<double>("float64") == 0.1);
  CHECK(file.get<double>("int8") == -128);
  CHECK(file.get<bool>("bool"));
  CHECK(file.list<std::string>("words") == std::vector<std::string>{"größe", "a b"});
  const auto& outer = std::get<GgufValue::List>(file.metadata.at("nested").value);
  CHECK(std::get<std::int64_t>(std::get<GgufValue::List>(outer.at(1).value).at(0).value) == 3);

  CHECK_ERROR(file.get<bool>("absent"), "bad-file", "model.gguf", "'absent' is missing");
  CHECK_ERROR(file.get<std::int64_t>("float32", 1), "bad-file", "holds a float, not an integer");
  CHECK_ERROR(file.get<std::int64_t>("uint64"), "bad-file", "2^63 or more");
  CHECK_ERROR(file.list<bool>("bool"), "bad-file", "holds a boolean, not a list");
  CHECK_ERROR(file.list<double>("words"), "bad-file", "'words' holds a string, not a float");
}

TEST_CASE("a GGUF file's pages can be released") {
  const Forgery forge;
  const std::string path = forge.holding(read_all(data_file("model.gguf")));
  const GgufFile file = load_gguf(path);
  CHECK_FALSE(resident_line(path).ends_with(" 0 kB"));
  file.release_pages();
  CHECK(resident_line(path).ends_with(" 0 kB"));
}

TEST_CASE("a GGUF file that is cut anywhere is refused as truncated") {
  const Forgery forge;
  const std::string whole = read_all(data_file("model.gguf"));
  constexpr std::size_t last_padding = 12;
  for (std::size_t size = 1; size < whole.size() - last_padding; ++size) {
    INFO(size);
    CHECK_ERROR(load_gguf(forge.holding(whole.substr(0, size))), "bad-file", "truncated");
  }
}

TEST_CASE("a GGUF file that lies is refused with the cause") {
  const Forgery forge;
  const std::string one_key = gguf_start(0, 1);
  const std::string flag = gguf_key("k", 7, "\1");
  const auto nested = [&](int depth) {
    std::string lists;
    for (int i = 1; i < depth; ++i) lists += gguf_list(9, 1);
    return one_key + gguf_key("k", 9, lists + gguf_list(0, 0));
  };
  CHECK(load_gguf(forge.holding(nested(8))).metadata.size() == 1);
  CHECK(load_gguf(forge.holding(gguf_start(0, 0, 2))).tensors.empty());

  const std::vector<std::pair<std::string, std::string>> lies = {
      {gguf_start(0, 0, 1), "version 1"},
      {gguf_start(0, 0, 4), "version 4"},
      {gguf_start(0, 0, 3 << 24), "big-endian"},
      {gguf_start(65'537, 0), "65537 tensors, over the limit of 65536"},
      {gguf_start(0, UINT64_MAX), "keys of metadata, over the limit"},
      {one_key + little_endian(UINT64_MAX, 8), "the name of key 0 needs 18446744073709551615"},
      {one_key + gguf_key("k\n", 13, ""), "key 'k\\x0a' has a value of the unknown type 13"},
      {one_key + gguf_key("k", 9, gguf_list(0, 4'000'001)), "limit of 4000000 values"},
      {one_key + gguf_key("k", 9, gguf_list(9, 2) + gguf_list(0, 3'999'999)), "in all lists"},
      {nested(9), "nested over the limit of 8"},
      {gguf_start(0, 2) + flag + flag, "key 'k' appears twice"},
      {one_key + gguf_key("general.alignment", 4, little_endian(0, 4)), "not a power of two"},
      {one_key + gguf_key("general.alignment", 4, little_endian(24, 4)), "not a power of two"},
      {gguf_of({gguf_tensor("w", std::vector<std::uint64_t>(9, 1))}), "'w' has 9 dimensions"},
      {gguf_of({gguf_tensor("w", {UINT64_MAX})}), "overflows"},
      {gguf_of({gguf_tensor("w", {1ULL << 32, 1ULL << 32})}), "overflows"},
      {gguf_of({gguf_tensor("w", {INT64_MAX - 31}, 8)}), "overflows"},
      {gguf_of({gguf_tensor("w", {33})}), "takes 132 bytes from 0, past the end of the 128"},
      {gguf_of({gguf_tensor("w", {8}, 0, UINT64_MAX - 31)}), "past the end"},
      {gguf_of({gguf_tensor("w", {1}, 0, 4)}), "not a multiple of the alignment, 32"},
      {gguf_of({gguf_tensor("w", {48, 2}, 2)}), "rows of 48, but Q4_0 is made of blocks of 32"},
      {gguf_of({gguf_tensor("w", {}, 2)}), "rows of 1"},
      {gguf_of({gguf_tensor("w", {1}), gguf_tensor("w", {1}, 0, 32)}), "'w' appears twice"},
      {gguf_of({gguf_tensor("v", {9}), gguf_tensor("w", {1}, 0, 32)}), "'w' at [32, 36) overlaps"}};
  for (const auto& lie : lies) {
    CHECK_ERROR(load_gguf(forge.holding(lie.first)), "bad-file", lie.second);
  }

  const std::string path = forge.holding(one_key + gguf_key("k", 8, little_endian(100'000'000, 8)));
  fs::resize_file(path, 101'000'000);
  CHECK_ERROR(load_gguf(path), "bad-file", "key 'k'", "limit of 100 MB");
}

TEST_CASE("a GGUF tensor of an unknown type is left out, and other formats are told apart") {
  const Forgery forge;
  const std::string path =
      forge.holding(gguf_of({gguf_tensor("w", {2}), gguf_tensor("new", {32}, 99, 32)}));
  const GgufFile file = load_gguf(path);
  CHECK(file.tensors.size() == 1);
  CHECK(file.tensors.left_out().at("new").code() == "bad-file");
  CHECK_THROWS_WITH(file.tensors.at("new"), Catch::Contains("'new' has the unknown type 99"));

  CHECK_ERROR(load_safetensors(path), "bad-file", "a GGUF file, which load_gguf reads");
  CHECK_ERROR(load_npy(path), "bad-file", "a GGUF file, which load_gguf reads");
  CHECK_ERROR(load_gguf(data_file("model.safetensors")), "bad-file", "but a safetensors file");
}

}  // namespace tilewright::test
