// The file operations that stored data depends on. Tests replace them with ones that fail.
#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "core/base/status.h"
#include "core/table/cells.h"

namespace somkit {

using Path = std::filesystem::path;

class WritableFile {
 public:
  virtual ~WritableFile() = default;
  virtual Status Append(Text bytes) = 0;
  virtual Status Sync() = 0;
};

// A whole file in memory. It stays readable after the file is removed.
class MappedFile {
 public:
  MappedFile(void* data, size_t size) : bytes_(static_cast<const char*>(data), size) {}
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  Text bytes() const { return bytes_; }
  // Lets the system take back the pages of a part that has been read.
  static void Release(Text part);

 private:
  Text bytes_;
};

// Thread-safe. What it creates is private to the user.
class FileSystem {
 public:
  virtual ~FileSystem() = default;

  // Makes the folder and any missing parents, durably.
  virtual Status MakeFolder(const Path& folder);
  // Fails if the file exists.
  virtual StatusOr<std::unique_ptr<WritableFile>> Create(const Path& file);
  virtual Status SyncFolder(const Path& folder);
  virtual Status Remove(const Path& file);
  virtual StatusOr<std::vector<std::string>> List(const Path& folder);
  virtual StatusOr<std::shared_ptr<const MappedFile>> Map(const Path& file);
  // Writable memory, backed by a file in `folder` that has no name and ends with the mapping.
  virtual StatusOr<std::shared_ptr<void>> MapScratch(const Path& folder, int64_t bytes);
};

}  // namespace somkit
