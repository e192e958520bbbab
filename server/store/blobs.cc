#include "server/store/blobs.h"

#include "absl/strings/match.h"

namespace somkit {
namespace {

constexpr const char* kReferenced =
    "SELECT file FROM datasets UNION ALL SELECT file FROM models UNION ALL SELECT file FROM jobs";

}  // namespace

Blobs::Draft::~Draft() {
  blobs_.Collect(name_);
  const std::scoped_lock lock(blobs_.mutex_);
  blobs_.drafts_.erase(name_);
}

Status Blobs::Draft::Append(Text bytes) {
  size_ += std::ssize(bytes);
  return file_->Append(bytes);
}

Status Blobs::Draft::Sync() {
  RETURN_IF_ERROR(file_->Sync());
  return blobs_.files_.SyncFolder(blobs_.folder_);
}

StatusOr<std::unique_ptr<Blobs::Draft>> Blobs::Create(const char* kind) {
  ASSIGN_OR_RETURN(const std::string owner, lease_.Owner());
  auto draft = std::make_unique<Draft>(*this, owner, Cat(owner, ".", ++created_, ".", kind));
  {
    const std::scoped_lock lock(mutex_);
    drafts_.insert(draft->name());
    last_owner_ = owner;
  }
  ASSIGN_OR_RETURN(draft->file_, files_.Create(folder_ / draft->name()));
  return draft;
}

StatusOr<std::unique_ptr<Blobs::Draft>> Blobs::Write(const char* kind, Text bytes) {
  ASSIGN_OR_RETURN(std::unique_ptr<Draft> draft, Create(kind));
  RETURN_IF_ERROR(draft->Append(bytes));
  RETURN_IF_ERROR(draft->Sync());
  return draft;
}

void Blobs::Collect(const std::string& name) {
  if (name.empty()) return;
  int64_t references = 0;
  // A Write, so that it waits for a commit whose answer was lost.
  const Status counted = database_.Write([&](Sql& sql) {
    references = sql.Number(
        Cat("SELECT COUNT(*) FROM (", kReferenced, ") AS all_files WHERE file = ?"), name);
    return OkStatus();
  });
  if (counted.ok() && references == 0) files_.Remove(folder_ / name).IgnoreError();
}

Status Blobs::Sweep() {
  // In this order: a file that is listed, and no longer a draft, is in the catalog or never will
  // be.
  ASSIGN_OR_RETURN(const std::vector<std::string> names, files_.List(folder_));
  std::unique_lock lock(mutex_);
  std::set<std::string> kept = drafts_;
  const std::string own = last_owner_;
  lock.unlock();
  RETURN_IF_ERROR(database_.Write([&](Sql& sql) {
    for (const auto& [file] : sql.Rows<1>(kReferenced)) kept.insert(file);
    for (const auto& [owner] : sql.Rows<1>("SELECT id FROM owners WHERE id <> ?", own))
      kept.insert(owner);
    return OkStatus();
  }));
  for (const std::string& name : names) {
    if (absl::StartsWith(name, "owner-") && !kept.contains(name) &&
        !kept.contains(name.substr(0, name.find('.')))) {
      RETURN_IF_ERROR(files_.Remove(folder_ / name));
    }
  }
  return OkStatus();
}

}  // namespace somkit
