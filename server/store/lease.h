// This process's claim on the jobs that it runs and the files that it is writing.
#pragma once

#include <chrono>
#include <mutex>
#include <string>

#include "server/store/database.h"

namespace somkit {

// Thread-safe. It is taken at first need, so a process that only reads writes nothing.
class Lease {
 public:
  Lease(Database& database, std::chrono::milliseconds term) : database_(database), term_(term) {}
  ~Lease();

  // The owner id that this process holds now.
  StatusOr<std::string> Owner();
  // Extends the lease if it is held and a third has run. If it was lost, the next Owner is new.
  Status Renew();
  std::chrono::milliseconds term() const { return term_; }

  // Fails unless `owner` still holds its lease. Within a Write, that stays true until the commit.
  static Status Check(Sql& sql, const std::string& owner);
  // Ends the leases that have run out.
  static void Expire(Sql& sql);

 private:
  Database& database_;
  std::chrono::milliseconds term_;
  std::mutex mutex_;
  std::string owner_;
  std::chrono::steady_clock::time_point renewed_;
};

}  // namespace somkit
