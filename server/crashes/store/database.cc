#include "server/crashes/store/database.h"

#include <sqlite3.h>
#include <sys/stat.h>

#include "lib/base/status_macros.h"

namespace mlird {
namespace {

// A job's answer waits for this where another server is writing.
constexpr int kLockWaitMilliseconds = 1000;

int Bind(sqlite3_stmt* statement, int index, const Database::Value& value) {
  if (const auto* number = std::get_if<int64_t>(&value)) {
    return sqlite3_bind_int64(statement, index, *number);
  }
  // A null pointer would bind NULL.
  const auto data = [](absl::string_view bytes) { return bytes.empty() ? "" : bytes.data(); };
  if (const auto* text = std::get_if<absl::string_view>(&value)) {
    return sqlite3_bind_text64(statement, index, data(*text), text->size(), SQLITE_STATIC,
                               SQLITE_UTF8);
  }
  const absl::string_view bytes = std::get<Database::Blob>(value).bytes;
  return sqlite3_bind_blob64(statement, index, data(bytes), bytes.size(), SQLITE_STATIC);
}

}  // namespace

int64_t Database::Row::Number(int column) const { return sqlite3_column_int64(statement_, column); }

std::string Database::Row::Bytes(int column) const {
  const auto* data = static_cast<const char*>(sqlite3_column_blob(statement_, column));
  return data == nullptr ? "" : std::string(data, sqlite3_column_bytes(statement_, column));
}

Database::Database(sqlite3* connection) : connection_(connection, sqlite3_close) {}

absl::StatusOr<Database> Database::Open(const std::string& path) {
  // SQLite would make it readable by all. If this fails, so does opening it.
  mknod(path.c_str(), S_IFREG | S_IRUSR | S_IWUSR, 0);
  sqlite3* connection = nullptr;
  const int code = sqlite3_open_v2(path.c_str(), &connection,
                                   SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, nullptr);
  Database database(connection);
  if (code != SQLITE_OK) return database.Error(code);
  sqlite3_busy_timeout(connection, kLockWaitMilliseconds);
  return database;
}

absl::Status Database::Error(int code) const {
  const char* message = sqlite3_errmsg(connection_.get());
  return code == SQLITE_CORRUPT || code == SQLITE_NOTADB ? absl::DataLossError(message)
                                                         : absl::FailedPreconditionError(message);
}

absl::Status Database::Run(const std::string& sql, std::initializer_list<Value> values,
                           absl::FunctionRef<void(const Row&)> on_row) {
  sqlite3_stmt* statement = nullptr;
  int code = sqlite3_prepare_v2(connection_.get(), sql.c_str(), -1, &statement, nullptr);
  const std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> owner(statement, sqlite3_finalize);
  int index = 0;
  for (const Value& value : values) {
    if (code == SQLITE_OK) code = Bind(statement, ++index, value);
  }
  if (code != SQLITE_OK) return Error(code);
  while ((code = sqlite3_step(statement)) == SQLITE_ROW) on_row(Row(statement));
  return code == SQLITE_DONE ? absl::OkStatus() : Error(code);
}

absl::Status Database::Transaction(absl::FunctionRef<absl::Status()> work) {
  MLIRD_RETURN_IF_ERROR(Run("BEGIN IMMEDIATE"));
  absl::Status status = work();
  if (status.ok()) status = Run("COMMIT");
  if (!status.ok()) Run("ROLLBACK").IgnoreError();  // Some errors have done that already.
  return status;
}

}  // namespace mlird
