#include <sys/resource.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "tests/runtime/common.hpp"
#include "tests/support/folder.hpp"

namespace tilewright::test {
namespace {

namespace fs = std::filesystem;

std::string data_file(const std::string& name) { return TEST_DATA "/" + name; }

std::string read_all(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream(path, std::ios::binary).rdbuf();
  return text.str();
}

std::string little_endian(std::uint64_t value, std::size_t bytes) {
  return {reinterpret_cast<const char*>(&value), bytes};
}

/// Loads files made on the spot.
struct Forgery : Folder {
  std::string holding(const std::string& bytes) const {
    std::ofstream(path("forged"), std::ios::binary) << bytes;
    return path("forged");
  }
  std::string npy(const std::string& shape) const {
    const std::string header = "{'descr': '<f4', 'fortran_order': False, 'shape': " + shape + "}";
    return holding("\x93NUMPY\2" + std::string(1, 0) + little_endian(header.size(), 4) + header +
                   std::string(16, 0));
  }
  std::string header(const std::string& json) const {
    return holding(little_endian(json.size(), 8) + json + std::string("\0\0\x80\x3f\0\0\0\x40", 8));
  }
  std::string entry(const std::string& shape, const std::string& offsets,
                    const std::string& dtype = "F32") const {
    return header(R"({"w":{"dtype":")" + dtype + R"(","shape":)" + shape + R"(,"data_offsets":)" +
                  offsets + "}}");
  }
};

TEST_CASE("load_npy reads what NumPy writes") {
  const std::string name = GENERATE("version1", "version2", "version3", "fortran", "big_endian",
                                    "big_endian_fortran", "half");
  INFO(name);
  const Tensor x = load_npy(data_file(name + ".npy"));
  CHECK(x.shape() == IntList{2, 3, 4});
  CHECK(x.is_read_only());
  CHECK(values_of(x) == counting<double>(24));
}

TEST_CASE("save_npy writes what NumPy writes") {
  const Folder folder;
  const std::string name = GENERATE("version1", "half", "bool", "scalar", "empty");
  save_npy(folder.path("out.npy"), load_npy(data_file(name + ".npy")));
  CHECK(read_all(folder.path("out.npy")) == read_all(data_file(name + ".npy")));
}

TEST_CASE("a large view can be saved over the file that it maps") {
  const Folder folder;
  const std::string path = folder.path("x.npy");
  const Tensor x = Tensor::from_vector(counting<int>(2 * 600 * 500), {2, 600, 500});
  save_npy(path, x);
  const Tensor mapped = load_npy(path);
  save_npy(path, mapped.permute({0, 2, 1}));
  CHECK((load_npy(path).to_vector<int>() == x.permute({0, 2, 1}).to_vector<int>()));
  CHECK((mapped.to_vector<int>() == x.to_vector<int>()));
}

TEST_CASE("a failed save leaves the old file and nothing else") {
  const Folder folder;
  const std::string path = folder.path("x.npy");
  const Tensor large = Tensor::zeros<float>({10'000});
  std::ofstream(path) << "old";
  CHECK_ERROR(save_npy(path, large.cast<bf16>()), "dtype-mismatch", "bf16");
  CHECK_ERROR(save_npy(folder.path("no/x.npy"), large), "bad-file", "No such file");
  CHECK_ERROR(save_npy(folder.path(""), large), "bad-file", "directory");

  rlimit before{};
  getrlimit(RLIMIT_FSIZE, &before);
  const rlimit tight = {1000, before.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &tight);
  CHECK_ERROR(save_npy(path, large), "bad-file", "x.npy", "too large");
  setrlimit(RLIMIT_FSIZE, &before);
  std::signal(SIGXFSZ, handler);

  CHECK(read_all(path) == "old");
  CHECK(std::distance(fs::directory_iterator(folder.path("")), {}) == 1);
}

TEST_CASE("saving follows a link and keeps permissions") {
  const Folder folder;
  const auto owner_only = fs::perms::owner_read | fs::perms::owner_write;
  std::ofstream(folder.path("real")) << "old";
  fs::permissions(folder.path("real"), owner_only);
  fs::create_symlink("real", folder.path("link"));
  save_npy(folder.path("link"), Tensor::zeros<int>({2}));
  CHECK(fs::is_symlink(folder.path("link")));
  CHECK(load_npy(folder.path("real")).size() == 2);
  CHECK(fs::status(folder.path("real")).permissions() == owner_only);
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

}  // namespace
}  // namespace tilewright::test
