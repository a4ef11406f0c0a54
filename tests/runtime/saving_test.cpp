// Writing files.
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include <csignal>

#include "tests/runtime/child.hpp"
#include "tests/runtime/files.hpp"

namespace tilewright::test {
namespace {

using detail::FileDescriptor;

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

TEST_CASE("saving to a descriptor's path fills the file that is open") {
  const Folder folder;
  const std::string name = folder.path("open");
  std::ofstream(name) << std::string(1000, 'x');
  const FileDescriptor file(open(name.c_str(), O_RDWR));
  const bool is_unlinked = GENERATE(false, true);
  if (is_unlinked) fs::remove(name);
  fs::create_symlink(path_of(file), folder.path("link"));
  const std::string number = std::to_string(file.number());
  for (const std::string& path : {path_of(file), "/proc/self/fd/" + number, folder.path("link")}) {
    for (const char* sample : {"version1.npy", "bool.npy"}) {
      save_npy(path, load_npy(data_file(sample)));
      CHECK(read_all(path_of(file)) == read_all(data_file(sample)));
    }
  }
  CHECK(std::distance(fs::directory_iterator(folder.path("")), {}) == (is_unlinked ? 1 : 2));
}

TEST_CASE("a file that is overwritten in place leaves its tensors as they were") {
  const FileDescriptor file(memfd_create("test", 0));
  const std::vector<int> values = counting<int>(100'000);
  save_npy(path_of(file), borrow(values));
  const Tensor mapped = load_npy(path_of(file));
  save_npy(path_of(file), mapped.slice(0, 99'999, 2, -1));
  CHECK(load_npy(path_of(file)).to_vector<int>() == std::vector<int>{99'999, 99'998});
  CHECK((mapped.to_vector<int>() == values));
}

TEST_CASE("a failed save to a descriptor leaves the old contents") {
  const FileDescriptor file(memfd_create("test", MFD_ALLOW_SEALING));
  std::ofstream(path_of(file)) << "old";
  REQUIRE(fcntl(file.number(), F_ADD_SEALS, F_SEAL_GROW) == 0);
  CHECK_ERROR(save_npy(path_of(file), Tensor::zeros<float>({10'000})), "bad-file", "cannot write");
  CHECK(read_all(path_of(file)) == "old");
}

TEST_CASE("saving to a stream adds to what it has had") {
  const Folder folder;
  const std::string log = folder.path("log");
  const std::string bytes = read_all(data_file("bool.npy"));
  const Tensor tensor = load_npy(data_file("bool.npy"));
  CHECK(holds_in_child([&] {
    dup2(open(log.c_str(), O_WRONLY | O_CREAT, 0600), STDOUT_FILENO);
    const bool began = write(STDOUT_FILENO, "<", 1) == 1;
    save_npy("/dev/stdout", tensor);
    return began && write(STDOUT_FILENO, ">", 1) == 1;
  }));
  save_npy(path_of(FileDescriptor(open(log.c_str(), O_WRONLY | O_APPEND))), tensor);
  CHECK(read_all(log) == "<" + bytes + ">" + bytes);

  Channel channel(GENERATE(false, true));
  save_npy(path_of(channel.writer), tensor);
  channel.writer.close();
  CHECK(load_npy(path_of(channel.reader)).to_vector<bool>() == std::vector{true, false, true});
}

TEST_CASE("saving keeps extended attributes") {
  const Folder folder;
  const std::string path = folder.path("x.npy");
  std::ofstream(path) << "old";
  if (setxattr(path.c_str(), "user.origin", "lab", 3, 0) != 0) {
    WARN("this file system has no extended attributes");
    return;
  }
  save_npy(path, Tensor::zeros<int>({2}));
  std::string value(3, ' ');
  CHECK(getxattr(path.c_str(), "user.origin", value.data(), value.size()) == 3);
  CHECK(value == "lab");
}

TEST_CASE("saving keeps a file's owner, whoever saves it") {
  const Folder folder;
  const std::string path = folder.path("x.npy");
  std::ofstream(path) << "old";
  if (chown(path.c_str(), 12345, 23456) != 0) {
    WARN("only root can make a file for another user");
    return;
  }
  fs::permissions(folder.path(""), fs::perms::all);
  chmod(path.c_str(), 0666);
  const uid_t writer = GENERATE(0, 34567);
  CHECK(holds_in_child([&] {
    if (setuid(writer) != 0) return false;
    save_npy(path, Tensor::from_vector<int>({4, 5}, {2}));
    return true;
  }));
  struct stat status = {};
  REQUIRE(stat(path.c_str(), &status) == 0);
  CHECK((status.st_uid == 12345 && status.st_gid == 23456 && (status.st_mode & 0777) == 0666));
  CHECK(load_npy(path).to_vector<int>() == std::vector{4, 5});
  CHECK(std::distance(fs::directory_iterator(folder.path("")), {}) == 1);
}

}  // namespace
}  // namespace tilewright::test
