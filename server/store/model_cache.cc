#include "server/store/model_cache.h"

namespace somkit {
namespace {

constexpr std::chrono::milliseconds kNameLife{500};

}  // namespace

std::shared_ptr<const Model> ModelCache::Touch(const std::string& file) {
  const auto found = by_file_.find(file);
  if (found == by_file_.end()) return nullptr;
  recent_.splice(recent_.begin(), recent_, found->second);
  return found->second->model;
}

void ModelCache::Erase(const std::string& file) {
  const auto node = by_file_.extract(file);
  if (node.empty()) return;
  bytes_ -= node.mapped()->bytes;
  recent_.erase(node.mapped());
}

std::optional<Served> ModelCache::Recall(const std::string& ref) {
  const std::scoped_lock lock(mutex_);
  const auto found = names_.find(ref);
  if (found == names_.end() || found->second.until < std::chrono::steady_clock::now())
    return std::nullopt;
  std::shared_ptr<const Model> model = Touch(found->second.file);
  return model ? std::optional(Served{found->second.version, std::move(model)}) : std::nullopt;
}

std::shared_ptr<const Model> ModelCache::Find(const std::string& file) {
  const std::scoped_lock lock(mutex_);
  return Touch(file);
}

int64_t ModelCache::generation() const {
  const std::scoped_lock lock(mutex_);
  return generation_;
}

void ModelCache::Keep(const std::string& ref, int64_t generation, const std::string& file,
                      int64_t bytes, const Served& served) {
  const std::scoped_lock lock(mutex_);
  if (names_.size() > 2 * by_file_.size() + 1000) names_.clear();
  if (generation == generation_)
    names_[ref] = {served.version, file, std::chrono::steady_clock::now() + kNameLife};
  if (Touch(file)) return;
  recent_.push_front({file, bytes, served.model});
  by_file_[file] = recent_.begin();
  bytes_ += bytes;
  while (bytes_ > most_bytes_ && recent_.size() > 1) Erase(recent_.back().file);
}

void ModelCache::ForgetNames() {
  const std::scoped_lock lock(mutex_);
  ++generation_;
  names_.clear();
}

void ModelCache::Drop(const std::string& file) {
  const std::scoped_lock lock(mutex_);
  Erase(file);
}

}  // namespace somkit
