// The catalog's SQL database: SQLite or PostgreSQL, with one set of statements.
#pragma once

#include <array>
#include <chrono>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "core/base/status.h"
#include "google/protobuf/message.h"

namespace soci {
class session;  // NOLINT(readability-identifier-naming): SOCI names it.
}

namespace somkit {

// A connection, lent for one Read or Write. Each ? in a statement takes the next argument; all
// values travel as text. A failure throws, and the Read or Write turns it into a status.
class Sql {
 public:
  Sql(soci::session& session, bool postgres) : session_(session), postgres_(postgres) {}

  // Returns the rows changed.
  template <typename... Arguments>
  int64_t Run(const std::string& statement, const Arguments&... arguments) {
    return Execute(statement, {absl::StrCat(arguments)...}, {}, [] {});
  }

  template <size_t kColumns, typename... Arguments>
  std::vector<std::array<std::string, kColumns>> Rows(const std::string& statement,
                                                      const Arguments&... arguments) {
    std::vector<std::array<std::string, kColumns>> rows;
    std::array<std::string, kColumns> row;
    Execute(statement, {absl::StrCat(arguments)...}, row, [&] { rows.push_back(row); });
    return rows;
  }

  // The first row's only value as a number; 0 if there is no row.
  template <typename... Arguments>
  int64_t Number(const std::string& statement, const Arguments&... arguments) {
    const auto rows = Rows<1>(statement, arguments...);
    return rows.empty() ? 0 : ToNumber(rows[0][0]);
  }

  // Milliseconds since 1970 by the database's clock, which all replicas share.
  int64_t Now();

  static int64_t ToNumber(const std::string& text) {
    int64_t number = 0;
    return absl::SimpleAtoi(text, &number) ? number : 0;
  }

 private:
  int64_t Execute(const std::string& statement, const std::vector<std::string>& arguments,
                  std::span<std::string> row, absl::FunctionRef<void()> on_row);

  soci::session& session_;
  bool postgres_;
};

// Thread-safe. A lost connection is made again at the next call.
class Database {
 public:
  using Work = absl::FunctionRef<Status(Sql&)>;

  // `location` is a postgresql:// URL or an SQLite file. Brings the schema up to date. A process
  // that freezes inside a Write holds others up for `patience` at most.
  static StatusOr<std::unique_ptr<Database>> Open(const std::string& location,
                                                  std::chrono::milliseconds patience);
  ~Database();

  // Never waits for a Write.
  Status Read(Work work);
  // One durable transaction, committed if `work` succeeds. Across all processes they run one at a
  // time.
  Status Write(Work work);

  // Random, and made with the catalog.
  const std::string& id() const { return id_; }

 private:
  struct Connection {
    std::mutex mutex;
    std::unique_ptr<soci::session> session;
  };

  Database(std::string location, std::chrono::milliseconds patience);
  Status Use(Connection& connection, Work work);
  std::unique_ptr<soci::session> Connect() const;
  Status Migrate();

  std::string location_;
  bool postgres_;
  std::chrono::milliseconds patience_;
  std::string id_;
  Connection reader_;
  Connection writer_;
};

bool IsPostgresUrl(const std::string& location);

// Messages are stored as Base64 text, which both databases keep intact.
std::string Pack(const google::protobuf::Message& message);
Status Unpack(const std::string& text, google::protobuf::Message& message);

}  // namespace somkit
