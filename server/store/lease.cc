#include "server/store/lease.h"

#include "server/store/ids.h"

namespace somkit {

Lease::~Lease() {
  if (owner_.empty()) return;
  database_
      .Write([&](Sql& sql) {
        sql.Run("DELETE FROM owners WHERE id = ?", owner_);
        return OkStatus();
      })
      .IgnoreError();
}

StatusOr<std::string> Lease::Owner() {
  RETURN_IF_ERROR(Renew());
  const std::scoped_lock lock(mutex_);
  if (!owner_.empty()) return owner_;
  const std::string fresh = Id::Fresh("owner").str();
  renewed_ = std::chrono::steady_clock::now();
  RETURN_IF_ERROR(database_.Write([&](Sql& sql) {
    sql.Run("INSERT INTO owners VALUES (?, ?)", fresh, sql.Now() + term_.count());
    return OkStatus();
  }));
  return owner_ = fresh;
}

Status Lease::Renew() {
  const std::scoped_lock lock(mutex_);
  const auto now = std::chrono::steady_clock::now();
  if (owner_.empty() || now - renewed_ < term_ / 3) return OkStatus();
  RETURN_IF_ERROR(database_.Write([&](Sql& sql) {
    if (sql.Run("UPDATE owners SET expires = ? WHERE id = ?", sql.Now() + term_.count(), owner_) ==
        0)
      owner_.clear();
    return OkStatus();
  }));
  renewed_ = now;
  return OkStatus();
}

Status Lease::Check(Sql& sql, const std::string& owner) {
  if (sql.Number("SELECT COUNT(*) FROM owners WHERE id = ?", owner) > 0) return OkStatus();
  return absl::AbortedError("this process stalled for so long that it lost its lease; try again");
}

void Lease::Expire(Sql& sql) { sql.Run("DELETE FROM owners WHERE expires < ?", sql.Now()); }

}  // namespace somkit
