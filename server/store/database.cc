#include "server/store/database.h"

#include <fcntl.h>
#include <soci/soci.h>
#include <soci/sqlite3/soci-sqlite3.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <iomanip>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "server/store/ids.h"

namespace somkit {
namespace {

// Migration n takes the catalog from version n to n + 1. A released one never changes.
constexpr std::array kMigrations = {R"(
  CREATE TABLE owners (id TEXT PRIMARY KEY, expires BIGINT NOT NULL);
  CREATE TABLE datasets (id TEXT PRIMARY KEY, file TEXT NOT NULL, info TEXT NOT NULL,
                         expires BIGINT NOT NULL, owner TEXT NOT NULL);
  CREATE TABLE model_names (name TEXT PRIMARY KEY, last_version BIGINT NOT NULL);
  CREATE TABLE models (name TEXT NOT NULL, version BIGINT NOT NULL, file TEXT NOT NULL,
                       info TEXT NOT NULL, PRIMARY KEY (name, version));
  CREATE TABLE jobs (id TEXT PRIMARY KEY, position BIGINT NOT NULL UNIQUE, request_id TEXT NOT NULL UNIQUE,
                     state INTEGER NOT NULL, owner TEXT NOT NULL, private INTEGER NOT NULL,
                     attempts INTEGER NOT NULL, info TEXT NOT NULL, progress TEXT NOT NULL,
                     file TEXT NOT NULL);
  CREATE TABLE pins (resource TEXT NOT NULL, job TEXT NOT NULL, PRIMARY KEY (resource, job));
  CREATE INDEX jobs_by_state ON jobs (state, position);
  CREATE INDEX pins_by_job ON pins (job);
  CREATE INDEX jobs_by_file ON jobs (file);
  CREATE INDEX models_by_file ON models (file);
  CREATE INDEX datasets_by_file ON datasets (file)
)"};

// Any constant, as long as nothing else in the database locks it.
constexpr int64_t kWriteLock = 0x736f6d6b6974;

}  // namespace

int64_t Sql::Execute(const std::string& statement, const std::vector<std::string>& arguments,
                     std::span<std::string> row, absl::FunctionRef<void()> on_row) {
  std::string numbered;
  for (int count = 0; const char c : statement)
    numbered += c == '?' ? absl::StrCat(":p", ++count) : std::string(1, c);
  soci::statement prepared(session_);
  for (const std::string& argument : arguments) prepared.exchange(soci::use(argument));
  for (std::string& value : row) prepared.exchange(soci::into(value));
  prepared.alloc();
  prepared.prepare(numbered, soci::details::st_one_time_query);
  prepared.define_and_bind();
  prepared.execute(/*withDataExchange=*/row.empty());
  while (!row.empty() && prepared.fetch()) on_row();
  return row.empty() ? prepared.get_affected_rows() : 0;
}

int64_t Sql::Now() {
  return Number(postgres_ ? "SELECT CAST(extract(epoch FROM clock_timestamp()) * 1000 AS BIGINT)"
                          : "SELECT CAST((julianday('now') - 2440587.5) * 86400000 AS BIGINT)");
}

bool IsPostgresUrl(const std::string& location) {
  return absl::StartsWith(location, "postgresql://") || absl::StartsWith(location, "postgres://");
}

Database::Database(std::string location, std::chrono::milliseconds patience)
    : location_(std::move(location)), postgres_(IsPostgresUrl(location_)), patience_(patience) {}

Database::~Database() = default;

StatusOr<std::unique_ptr<Database>> Database::Open(const std::string& location,
                                                   std::chrono::milliseconds patience) {
  std::unique_ptr<Database> database(new Database(location, patience));
  // Two processes that turn a new SQLite file to WAL mode at once fail without waiting, so they
  // take turns by a lock on its folder.
  const int folder =
      database->postgres_
          ? -1
          : open(std::filesystem::path(location).parent_path().c_str(), O_RDONLY | O_CLOEXEC);
  const absl::Cleanup unlock = [folder] {
    if (folder >= 0) close(folder);
  };
  if (folder >= 0) {
    flock(folder, LOCK_EX);
    // SQLite gives its other files this one's permissions.
    mknod(location.c_str(), S_IFREG | 0600, 0);
  }
  RETURN_IF_ERROR(database->Migrate());
  return database;
}

std::unique_ptr<soci::session> Database::Connect() const {
  if (postgres_) {
    // Loaded by name, so that a single machine needs no PostgreSQL library. SOCI spoils a URL that
    // has no = in it.
    auto session = std::make_unique<soci::session>(
        "postgresql", Cat(location_, absl::StrContains(location_, '?') ? "&" : "?",
                          "fallback_application_name=somkit"));
    *session << "SET idle_in_transaction_session_timeout = " << patience_.count();
    *session << "SET client_min_messages = warning";
    return session;
  }
  auto session = std::make_unique<soci::session>(soci::sqlite3,
                                                 Cat("db=", std::quoted(location_), " timeout=30"));
  // Not among the options above, which SOCI applies before the timeout that lets them wait.
  *session << "PRAGMA synchronous = FULL";
  Sql(*session, /*postgres=*/false).Rows<1>("PRAGMA journal_mode = WAL");
  return session;
}

Status Database::Use(Connection& connection, Work work) {
  const std::scoped_lock lock(connection.mutex);
  for (bool retry = connection.session != nullptr;; retry = false) {
    bool began = false;
    try {
      if (!connection.session) connection.session = Connect();
      Sql sql(*connection.session, postgres_);
      if (&connection == &reader_) return work(sql);
      sql.Run(postgres_ ? "BEGIN" : "BEGIN IMMEDIATE");
      if (postgres_)
        sql.Rows<1>(Cat("SELECT CAST(pg_advisory_xact_lock(", kWriteLock, ") AS TEXT)"));
      began = true;
      Status status = work(sql);
      sql.Run(status.ok() ? "COMMIT" : "ROLLBACK");
      return status;
    } catch (const std::exception& error) {
      // Closing the connection rolls back. One that had gone stale is tried afresh.
      connection.session.reset();
      if (retry && !began && postgres_) continue;
      const auto* from_sql = dynamic_cast<const soci::soci_error*>(&error);
      std::string cause = from_sql != nullptr ? from_sql->get_error_message() : error.what();
      // libpq quotes a malformed URL, password and all.
      if (postgres_ &&
          (absl::StrContains(cause, "://") || absl::StrContains(cause, "percent-encoded")))
        cause = "its URL is malformed";
      const bool full = absl::StrContains(cause, "disk is full");
      return {full ? absl::StatusCode::kResourceExhausted : absl::StatusCode::kUnavailable,
              "the catalog cannot be used: " + cause};
    }
  }
}

Status Database::Read(Work work) { return Use(reader_, work); }
Status Database::Write(Work work) { return Use(writer_, work); }

Status Database::Migrate() {
  int64_t version = 0;
  const auto identify = [&](Sql& sql) {
    for (const auto& [id, stored] : sql.Rows<2>("SELECT id, version FROM catalog"))
      std::tie(id_, version) = std::pair(id, Sql::ToNumber(stored));
    return version <= std::ssize(kMigrations)
               ? OkStatus()
               : absl::FailedPreconditionError("the store was written by a newer somkit");
  };
  if (Read(identify).ok() && version == std::ssize(kMigrations)) return OkStatus();
  return Write([&](Sql& sql) {
    sql.Run("CREATE TABLE IF NOT EXISTS catalog (id TEXT NOT NULL, version INTEGER NOT NULL)");
    if (sql.Number("SELECT COUNT(*) FROM catalog") == 0)
      sql.Run("INSERT INTO catalog VALUES (?, 0)", Id::Fresh("files").str());
    RETURN_IF_ERROR(identify(sql));
    for (; version < std::ssize(kMigrations); ++version) {
      for (const auto statement : absl::StrSplit(kMigrations[version], ';'))
        sql.Run(std::string(statement));
    }
    sql.Run("UPDATE catalog SET version = ?", version);
    return OkStatus();
  });
}

std::string Pack(const google::protobuf::Message& message) {
  return absl::Base64Escape(message.SerializeAsString());
}

Status Unpack(const std::string& text, google::protobuf::Message& message) {
  std::string bytes;
  if (absl::Base64Unescape(text, &bytes) && message.ParseFromString(bytes)) return OkStatus();
  return absl::DataLossError(
      Cat("the stored entry for a ", message.GetDescriptor()->name(), " is damaged"));
}

}  // namespace somkit
