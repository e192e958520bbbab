#include "server/store/file_system.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <cstring>

namespace somkit {
namespace {

// Files leave this much of the disk free, so that the catalog can still record a failure.
constexpr int64_t kReserveBytes = int64_t{8} << 20;

// Names only the file, as the message may reach a client.
Status Failed(int error, const char* action, const Path& path) {
  const std::string message = Cat("cannot ", action, " ", path.filename().string(),
                                  " in the store: ", std::generic_category().message(error));
  if (error == ENOSPC || error == EDQUOT || error == EFBIG || error == ENOMEM)
    return absl::ResourceExhaustedError(message);
  return error == ENOENT ? absl::DataLossError(message) : absl::InternalError(message);
}

class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    if (number_ >= 0) close(number_);
  }
  int operator*() const { return number_; }

  bool HasRoomFor(int64_t bytes) const {
    struct statvfs disk = {};
    return fstatvfs(number_, &disk) != 0 || disk.f_blocks == 0 ||
           disk.f_bavail * disk.f_frsize >= bytes + kReserveBytes;
  }

 private:
  int number_;
};

class PosixFile : public WritableFile {
 public:
  PosixFile(int descriptor, Path path) : descriptor_(descriptor), path_(std::move(path)) {}

  Status Append(Text bytes) override {
    if (!descriptor_.HasRoomFor(std::ssize(bytes))) return Failed(ENOSPC, "write", path_);
    while (!bytes.empty()) {
      const ssize_t written = write(*descriptor_, bytes.data(), bytes.size());
      if (written < 0 && errno != EINTR) return Failed(errno, "write", path_);
      bytes.remove_prefix(std::max<ssize_t>(written, 0));
    }
    return OkStatus();
  }

  Status Sync() override {
    return fdatasync(*descriptor_) == 0 ? OkStatus() : Failed(errno, "sync", path_);
  }

 private:
  Descriptor descriptor_;
  Path path_;
};

}  // namespace

MappedFile::~MappedFile() {
  if (!bytes_.empty()) munmap(const_cast<char*>(bytes_.data()), bytes_.size());
}

void MappedFile::Release(Text part) {
  const size_t offset = reinterpret_cast<uintptr_t>(part.data()) % getpagesize();
  madvise(const_cast<char*>(part.data()) - offset, part.size() + offset, MADV_DONTNEED);
}

Status FileSystem::MakeFolder(const Path& folder) {
  std::error_code unknown;
  if (std::filesystem::is_directory(folder, unknown)) return OkStatus();
  RETURN_IF_ERROR(MakeFolder(folder.parent_path()));
  if (mkdir(folder.c_str(), 0700) != 0 &&
      (errno != EEXIST || !std::filesystem::is_directory(folder, unknown))) {
    return absl::ErrnoToStatus(errno, "cannot create the store's folder " + folder.string());
  }
  return SyncFolder(folder.parent_path());
}

StatusOr<std::unique_ptr<WritableFile>> FileSystem::Create(const Path& file) {
  const int descriptor = open(file.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
  if (descriptor < 0) return Failed(errno, "create", file);
  return std::make_unique<PosixFile>(descriptor, file);
}

Status FileSystem::SyncFolder(const Path& folder) {
  const Descriptor descriptor(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  return *descriptor >= 0 && fsync(*descriptor) == 0 ? OkStatus() : Failed(errno, "sync", folder);
}

Status FileSystem::Remove(const Path& file) {
  return unlink(file.c_str()) == 0 || errno == ENOENT ? OkStatus() : Failed(errno, "remove", file);
}

StatusOr<std::vector<std::string>> FileSystem::List(const Path& folder) {
  std::vector<std::string> names;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error); !error && entry != end(entry);
       entry.increment(error)) {
    names.push_back(entry->path().filename());
  }
  if (error) return Failed(error.value(), "list", folder);
  return names;
}

StatusOr<std::shared_ptr<const MappedFile>> FileSystem::Map(const Path& file) {
  const Descriptor descriptor(open(file.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status = {};
  if (*descriptor < 0 || fstat(*descriptor, &status) != 0) return Failed(errno, "open", file);
  void* data = status.st_size == 0
                   ? nullptr
                   : mmap(nullptr, status.st_size, PROT_READ, MAP_SHARED, *descriptor, 0);
  if (data == MAP_FAILED) return Failed(errno, "map", file);
  return std::make_shared<MappedFile>(data, status.st_size);
}

StatusOr<std::shared_ptr<void>> FileSystem::MapScratch(const Path& folder, int64_t bytes) {
  std::string name = folder / "scratch-XXXXXX";
  const Descriptor descriptor(mkostemp(name.data(), O_CLOEXEC));
  if (*descriptor < 0) return Failed(errno, "create", name);
  unlink(name.c_str());
  // Reserved now, since a mapped write to a full disk would kill the process.
  if (const int error =
          descriptor.HasRoomFor(bytes) ? posix_fallocate(*descriptor, 0, bytes) : ENOSPC) {
    return Failed(error, "write", name);
  }
  void* data = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, *descriptor, 0);
  if (data == MAP_FAILED) return Failed(errno, "map", name);
  return std::shared_ptr<void>(data, [bytes](void* memory) { munmap(memory, bytes); });
}

}  // namespace somkit
