// Loaded models, and what names last meant.
#pragma once

#include <chrono>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "core/model/model.h"

namespace somkit {

// Holding this keeps the model alive, whatever happens to the cache or the store.
struct Served {
  std::string version;  // As name@version.
  std::shared_ptr<const Model> model;
};

// Thread-safe. The least recently used models go first; the newest stays, whatever its size.
class ModelCache {
 public:
  explicit ModelCache(int64_t most_bytes) : most_bytes_(most_bytes) {}

  // What `ref` meant a moment ago, if that model is loaded. The moment bounds how long another
  // process's change goes unseen.
  std::optional<Served> Recall(const std::string& ref);
  std::shared_ptr<const Model> Find(const std::string& file);

  // Read this before the catalog. If names have changed since, Keep keeps the model but not the
  // name.
  int64_t generation() const;
  void Keep(const std::string& ref, int64_t generation, const std::string& file, int64_t bytes,
            const Served& served);
  void ForgetNames();
  void Drop(const std::string& file);

 private:
  struct Entry {
    std::string file;
    int64_t bytes;
    std::shared_ptr<const Model> model;
  };
  struct Meaning {
    std::string version;
    std::string file;
    std::chrono::steady_clock::time_point until;
  };

  std::shared_ptr<const Model> Touch(const std::string& file);
  void Erase(const std::string& file);

  int64_t most_bytes_;
  mutable std::mutex mutex_;
  int64_t bytes_ = 0;
  int64_t generation_ = 0;
  std::list<Entry> recent_;
  absl::flat_hash_map<std::string, std::list<Entry>::iterator> by_file_;
  absl::flat_hash_map<std::string, Meaning> names_;
};

}  // namespace somkit
