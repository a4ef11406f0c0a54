// What the tests of reading and saving share.
#pragma once

#include <sys/socket.h>

#include <array>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "runtime/files/descriptor.hpp"
#include "tests/runtime/common.hpp"
#include "tests/support/folder.hpp"

namespace tilewright::test {

namespace fs = std::filesystem;

inline std::string data_file(const std::string& name) { return TEST_DATA "/" + name; }

inline std::string read_all(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream(path, std::ios::binary).rdbuf();
  return text.str();
}

inline std::string little_endian(std::uint64_t value, std::size_t bytes) {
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

inline std::string path_of(const detail::FileDescriptor& file) {
  return "/dev/fd/" + std::to_string(file.number());
}

/// The two ends of a pipe or a socket.
struct Channel {
  detail::FileDescriptor reader;
  detail::FileDescriptor writer;

  explicit Channel(bool is_socket = false) {
    std::array<int, 2> ends{};
    REQUIRE((is_socket ? socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) : pipe(ends.data())) ==
            0);
    reader = detail::FileDescriptor(ends[0]);
    writer = detail::FileDescriptor(ends[1]);
  }

  /// A path that gives `bytes`, which must fit in the channel, and then ends.
  std::string holding(const std::string& bytes) {
    REQUIRE(write(writer.number(), bytes.data(), bytes.size()) == std::ssize(bytes));
    writer.close();
    return path_of(reader);
  }
};

}  // namespace tilewright::test
