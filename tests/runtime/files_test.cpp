// Reading tensors from files.
#include <sys/stat.h>

#include <thread>

#include "tests/runtime/files.hpp"

namespace tilewright::test {
namespace {

TEST_CASE("load_npy reads what NumPy writes") {
  const std::string name = GENERATE("version1", "version2", "version3", "fortran", "big_endian",
                                    "big_endian_fortran", "half");
  INFO(name);
  const Tensor x = load_npy(data_file(name + ".npy"));
  CHECK(x.shape() == IntList{2, 3, 4});
  CHECK(x.is_read_only());
  CHECK(values_of(x) == counting<double>(24));
}

TEST_CASE("a bad .npy file is refused with its cause") {
  const Forgery forge;
  CHECK_ERROR(load_npy(data_file("object.npy")), "bad-file", "object.npy", "object array");
  CHECK_ERROR(load_npy(data_file("structured.npy")), "bad-file", "structured array");
  CHECK_ERROR(load_npy(data_file("complex.npy")), "bad-file", "'<c8'");
  CHECK_ERROR(load_npy(data_file("model.safetensors")), "bad-file", "not a NumPy");
  CHECK_ERROR(load_npy(data_file("no\nsuch")), "bad-file", "no\\x0asuch", "No such file");
  CHECK_ERROR(load_npy(data_file("")), "bad-file", "directory");
  CHECK_ERROR(load_npy(forge.holding("")), "bad-file", "is empty");
  CHECK_ERROR(load_npy(forge.holding("\x93NUMPY\4\1")), "bad-file", "version 4.1");
  const std::string huge = "\x93NUMPY" + little_endian(2, 2) + little_endian(100'000'001, 4);
  CHECK_ERROR(load_npy(forge.holding(huge)), "bad-file", "100 MB");
  CHECK(load_npy(forge.npy("(2L, 2L)")).size() == 4);
  CHECK_ERROR(load_npy(forge.npy("(5,)")), "bad-file", "truncated", "20 bytes", "16");
  CHECK_ERROR(load_npy(forge.npy("(-1,)")), "bad-file", "negative");
  CHECK_ERROR(load_npy(forge.npy("(4294967296, 4294967296)")), "bad-file", "overflows");
  CHECK_ERROR(load_npy(forge.npy("(99999999999999999999,)")), "bad-file", "overflows");
  CHECK_ERROR(load_npy(forge.npy("(1,1,1,1,1,1,1,1,1)")), "bad-file", "9 dimensions");
  CHECK_ERROR(load_npy(forge.npy("(1 2)")), "bad-file", "malformed");
}

TEST_CASE("a file cut short anywhere is refused") {
  const Forgery forge;
  const std::string npy = read_all(data_file("version1.npy"));
  for (std::size_t size = 1; size < npy.size(); ++size) {
    CHECK_ERROR(load_npy(forge.holding(npy.substr(0, size))), "bad-file", "truncated");
  }
  const std::string all = read_all(data_file("model.safetensors"));
  for (std::size_t size = 1; size < all.size(); ++size) {
    CHECK_ERROR(load_safetensors(forge.holding(all.substr(0, size))), "bad-file", "truncated");
  }
}

TEST_CASE("load_safetensors reads what the safetensors library writes") {
  auto tensors = load_safetensors(data_file("model.safetensors"));
  CHECK(tensors.size() == 5);
  CHECK(tensors.at("bf16").dtype() == DType::bf16);
  CHECK(values_of(tensors.at("bf16")) == std::vector<double>{1.5, -2});
  CHECK(values_of(tensors.at("e4m3")) == std::vector<double>{448, -0.5});
  CHECK(tensors.at("scalar").to_vector<std::int64_t>() == std::vector<std::int64_t>{7});
  CHECK(tensors.at("empty").shape() == IntList{0, 5});
  const Tensor survivor = tensors.at("counting");
  tensors.clear();
  CHECK(survivor.to_vector<float>() == counting<float>(24));
}

TEST_CASE("safetensors data need not be aligned") {
  const Forgery forge;
  const Tensor w = load_safetensors(forge.entry("[2] ", "[0,8]")).at("w");
  CHECK(w.to_vector<float>() == std::vector<float>{1, 2});
  CHECK(TensorAccessor<const float, 1>(w)[1] == 2.0F);
  CHECK_ERROR(host_data<const float>(w), "bad-argument", "not aligned");
}

TEST_CASE("a safetensors header that lies is refused with the cause") {
  const Forgery forge;
  CHECK_ERROR(load_safetensors(forge.entry("[3]", "[0,12]")), "bad-file", "'w'", "past the end");
  CHECK_ERROR(load_safetensors(forge.entry("[3]", "[0,8]")), "bad-file", "takes 12 bytes");
  CHECK_ERROR(load_safetensors(forge.entry("[1]", "[8,4]")), "bad-file", "[8, 4)");
  CHECK_ERROR(load_safetensors(forge.entry("[4611686018427387904]", "[0,0]")), "bad-file", "overf");
  CHECK_ERROR(load_safetensors(forge.entry("[-2]", "[0,8]")), "bad-file", "negative");
  CHECK_ERROR(load_safetensors(forge.entry("[[2]]", "[0,8]")), "bad-file", "a list");
  CHECK_ERROR(load_safetensors(forge.entry("[2]", "[8]")), "bad-file", "two data_offsets");
  CHECK_ERROR(load_safetensors(forge.entry("[1]", "[0,8]", "C64")), "bad-file", "'C64'");
  CHECK_ERROR(load_safetensors(forge.header("[]")), "bad-file", "not a JSON object");
  CHECK_ERROR(load_safetensors(forge.header("{\"w\"")), "bad-file", "not valid JSON");
  CHECK_ERROR(load_safetensors(forge.holding(little_endian(~0ULL, 8))), "bad-file", "100 MB");
  const std::string deep = R"({"__metadata__":{"a":)" + std::string(100'000, '[');
  CHECK_ERROR(load_safetensors(forge.header(deep)), "bad-file", "nested");

  const std::string body = R"(":{"dtype":"U8","shape":[2],"data_offsets":[0,2]})";
  const std::string first = "{\"a" + body + ",\"";
  CHECK_ERROR(load_safetensors(forge.header(first + "a" + body + "}")), "bad-file", "twice");
  CHECK_ERROR(load_safetensors(forge.header(first + "b" + body + "}")), "bad-file", "overlaps");
}

TEST_CASE("ml_dtypes' arrays are read where the file says which type they have") {
  const Tensor brain = load_npy(data_file("bfloat16.npy"));
  const Tensor eight = load_npy(data_file("float8_e5m2.npy"));
  CHECK((brain.dtype() == DType::bf16 && eight.dtype() == DType::f8e5m2));
  CHECK(values_of(brain) == std::vector<double>{1.5, -2, 448});
  CHECK(values_of(eight) == std::vector<double>{1.5, -2, 448});
  CHECK_ERROR(load_npy(data_file("float8_e4m3fn.npy")), "bad-file", "float8_e4m3fn", "astype");
  std::string opaque = read_all(data_file("bfloat16.npy"));
  opaque[opaque.find("<V2")] = '|';
  CHECK_ERROR(load_npy(Forgery().holding(opaque)), "bad-file", "'|V2'", "bf16");
}

TEST_CASE("an .npz file is read, stored or compressed") {
  CHECK(load_npy(data_file("one.npz")).to_vector<float>() == counting<float>(24));
  CHECK(load_npz(data_file("one.npz")).at("arr_0").shape() == IntList{2, 3, 4});

  const TensorMap arrays = load_npz(data_file("several.npz"));
  CHECK(arrays.size() == 2);
  CHECK(values_of(arrays.at("größe")) == counting<double>(24));
  std::vector<int> sevens = counting<int>(100'000);
  for (int& value : sevens) value %= 7;
  CHECK((arrays.at("long").to_vector<int>() == sevens));
  CHECK(arrays.at("long").is_read_only());
  CHECK_THROWS_WITH(arrays.at("labels"),
                    Catch::Contains("several.npz:labels") && Catch::Contains("'<U3'"));
  CHECK_ERROR(load_npy(data_file("several.npz")), "bad-file", "'labels', 'long'", "load_npz");
}

TEST_CASE("a damaged .npz file is refused") {
  const Forgery forge;
  const std::string whole = read_all(data_file("one.npz"));
  for (std::size_t size = 4; size < whole.size(); ++size) {
    CHECK_ERROR(load_npz(forge.holding(whole.substr(0, size))), "bad-file", "truncated");
  }
  std::string changed = whole;
  changed[whole.find("NUMPY") + 150] ^= 1;
  CHECK_ERROR(load_npz(forge.holding(changed)), "bad-file", "arr_0", "CRC");
  changed = read_all(data_file("several.npz"));
  changed[changed.find("long.npy") + 200] ^= 1;
  CHECK_ERROR(load_npz(forge.holding(changed)), "bad-file", "forged:long");
  CHECK_ERROR(load_npy(forge.holding("PK\5\6" + std::string(18, 0))), "bad-file", "no arrays");
}

TEST_CASE("a file of another format is named, with what to do") {
  const std::string torch = data_file(GENERATE("zip.pt", "legacy.pt"));
  CHECK_ERROR(load_npy(torch), "bad-file", "torch.save", "numpy.save");
  CHECK_ERROR(load_npz(torch), "bad-file", "torch.save");
  CHECK_ERROR(load_safetensors(torch), "bad-file", "torch.save", "save_file");
  CHECK_ERROR(load_safetensors(data_file("one.npz")), "bad-file", "load_npz");
  CHECK_ERROR(load_npz(data_file("half.npy")), "bad-file", "load_npy");
}

TEST_CASE("a safetensors header's length may look like the start of another format") {
  const Forgery forge;
  for (const std::size_t length : {0x7BU, 0x7B20U, 0x0280U, 0x4B50U}) {
    std::string json = R"({"w":{"dtype":"F32","shape":[2],"data_offsets":[0,8]}})";
    json.resize(length, ' ');
    CHECK(load_safetensors(forge.header(json)).at("w").to_vector<float>() ==
          std::vector<float>{1, 2});
  }
}

TEST_CASE("every format is read from a pipe or a socket") {
  const bool is_socket = GENERATE(false, true);
  const std::string npy = read_all(data_file("version1.npy"));
  const std::string npz = read_all(data_file("one.npz"));
  const std::string model = read_all(data_file("model.safetensors"));
  CHECK(values_of(load_npy(Channel(is_socket).holding(npy))) == counting<double>(24));
  CHECK(values_of(load_npy(Channel(is_socket).holding(npz))) == counting<double>(24));
  CHECK(values_of(load_safetensors(Channel(is_socket).holding(model)).at("counting")) ==
        counting<double>(24));
  CHECK_ERROR(load_npy(Channel(is_socket).holding(npy.substr(0, 150))), "bad-file", "truncated");
  CHECK_ERROR(load_npy(Channel(is_socket).holding("")), "bad-file", "is empty");
}

TEST_CASE("a large tensor passes through a named pipe") {
  const Folder folder;
  const std::string path = folder.path("pipe");
  REQUIRE(mkfifo(path.c_str(), 0600) == 0);
  const std::vector<int> values = counting<int>(1'000'003);
  const std::jthread writer([&] { save_npy(path, borrow(values)); });
  CHECK((load_npy(path).to_vector<int>() == values));
}

TEST_CASE("a stream that never ends is refused if it is of no known format") {
  const Channel channel;
  const std::string zeros(8192, 0);
  REQUIRE(write(channel.writer.number(), zeros.data(), zeros.size()) == std::ssize(zeros));
  CHECK_ERROR(load_npy(path_of(channel.reader)), "bad-file", "not a NumPy");
  CHECK_ERROR(load_npy("/dev/zero"), "bad-file", "device");
}

TEST_CASE("a safetensors type that Tilewright lacks is refused only when it is asked for") {
  const int line = __LINE__ + 1;
  auto tensors = load_safetensors(data_file("mixed.safetensors"));
  CHECK(tensors.size() == 1);
  CHECK(tensors.at("w").to_vector<float>() == std::vector<float>{1, 2});
  check_throws([&] { tensors.at("angles"); }, "bad-file", line, {"'angles'", "'C64'"});
  check_throws([&] { tensors["angles"]; }, "bad-file", line, {"'C64'"});
  CHECK_THROWS_AS(tensors.at("absent"), std::out_of_range);

  const Forgery forge;
  const auto beside = [&](const std::string& other) {
    return forge.header(R"({"w":{"dtype":"F32","shape":[1],"data_offsets":[0,4]},"z":{"dtype":)" +
                        other + "}}");
  };
  const std::string nine = R"("F32","shape":[1,1,1,1,1,1,1,1,1],"data_offsets":[4,8])";
  CHECK(load_safetensors(beside(nine)).left_out().contains("z"));
  CHECK_ERROR(load_safetensors(beside(R"("F4","shape":[8],"data_offsets":[2,6])")), "bad-file",
              "overlaps");
  CHECK_ERROR(load_safetensors(beside(R"("F4","shape":[8],"data_offsets":[8,4])")), "bad-file",
              "[8, 4)");
}

TEST_CASE("a model in shards is read through its index or its folder") {
  const Folder folder;
  fs::copy(data_file("model.safetensors"), folder.path("one"));
  fs::create_symlink(data_file("mixed.safetensors"), folder.path("two"));
  CHECK_ERROR(load_safetensors(folder.path("")), "bad-file", "no model.safetensors");
  fs::copy(data_file("zip.pt"), folder.path("pytorch_model.bin"));
  CHECK_ERROR(load_safetensors(folder.path("")), "bad-file", "torch.save", "save_pretrained");

  const auto index = [&](const std::string& entries, const std::string& before = "") {
    const std::string path = folder.path("model.safetensors.index.json");
    std::ofstream(path) << before << R"({"metadata": {}, "weight_map": {)" << entries << "}}";
    return path;
  };
  const std::string entries = R"("counting": "one", "w": "two", "angles": "two", "bf16": "one")";
  for (const std::string& path : {index(entries, "\xEF\xBB\xBF\r\n"), folder.path("")}) {
    const TensorMap tensors = load_safetensors(path);
    CHECK((tensors.size() == 3 && tensors.left_out().contains("angles")));
    CHECK(values_of(tensors.at("counting")) == counting<double>(24));
    CHECK(values_of(tensors.at("w")) == std::vector<double>{1, 2});
  }
  CHECK_ERROR(load_safetensors(index(R"("w": "three")")), "bad-file", "three", "No such file");
  CHECK_ERROR(load_safetensors(index(R"("w": "one")")), "bad-file", "'w' in 'one'");
  CHECK_ERROR(load_safetensors(index(R"("w": "../two")")), "bad-file", "index's folder");
  CHECK_ERROR(load_safetensors(index(R"("w": "/two")")), "bad-file", "index's folder");
  CHECK_ERROR(load_safetensors(index(R"("w": 2)")), "bad-file", "name of a file");
  CHECK_ERROR(load_safetensors(index(R"("w": "model.safetensors.index.json")")), "bad-file",
              "but JSON");
  CHECK_ERROR(load_safetensors(index(R"("w": )")), "bad-file", "not valid JSON");
  CHECK_ERROR(load_safetensors(Forgery().holding(R"({"a": 1})")), "bad-file", "weight_map");
}

}  // namespace
}  // namespace tilewright::test
