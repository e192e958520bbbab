// The files beside the catalog. Each is written once under a fresh name, made durable, and only
// then entered in the catalog; so a crash leaves at worst a file that nothing refers to.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <set>
#include <string>

#include "server/store/file_system.h"
#include "server/store/lease.h"

namespace somkit {

// Thread-safe.
class Blobs {
 public:
  // A file being written. Unless the catalog refers to it by then, it is removed with this object,
  // which must therefore not end within a Read or Write.
  class Draft {
   public:
    Draft(Blobs& blobs, std::string owner, std::string name)
        : blobs_(blobs), owner_(std::move(owner)), name_(std::move(name)) {}
    Draft(const Draft&) = delete;
    Draft& operator=(const Draft&) = delete;
    ~Draft();

    Status Append(Text bytes);
    // Makes the content and the name durable.
    Status Sync();
    // To be called in the Write that enters the file. Fails if clean-up may have removed it.
    Status CheckLease(Sql& sql) const { return Lease::Check(sql, owner_); }

    const std::string& owner() const { return owner_; }
    const std::string& name() const { return name_; }
    int64_t size() const { return size_; }

   private:
    friend class Blobs;
    Blobs& blobs_;
    std::string owner_;
    std::string name_;
    std::unique_ptr<WritableFile> file_;
    int64_t size_ = 0;
  };

  Blobs(FileSystem& files, Path folder, Database& database, Lease& lease)
      : files_(files), folder_(std::move(folder)), database_(database), lease_(lease) {}

  // `kind` becomes the file's extension.
  StatusOr<std::unique_ptr<Draft>> Create(const char* kind);
  // A whole file, already durable.
  StatusOr<std::unique_ptr<Draft>> Write(const char* kind, Text bytes);
  Path PathOf(const std::string& name) const { return folder_ / name; }
  StatusOr<std::shared_ptr<const MappedFile>> Map(const std::string& name) const {
    return files_.Map(PathOf(name));
  }
  StatusOr<std::shared_ptr<void>> MapScratch(int64_t bytes) const {
    return files_.MapScratch(folder_, bytes);
  }

  // Removes the file unless the catalog refers to it. What this misses, Sweep finds.
  void Collect(const std::string& name);
  // Removes every file that the catalog does not refer to and no live process may be writing.
  Status Sweep();

 private:
  FileSystem& files_;
  Path folder_;
  Database& database_;
  Lease& lease_;
  std::atomic<int64_t> created_ = 0;
  std::mutex mutex_;
  std::set<std::string> drafts_;
  std::string last_owner_;
};

}  // namespace somkit
