#ifndef MLIRD_SERVER_CRASHES_STORE_DATABASE_H_
#define MLIRD_SERVER_CRASHES_STORE_DATABASE_H_

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <string>
#include <variant>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"

struct sqlite3;
struct sqlite3_stmt;

namespace mlird {

// An SQLite file, which other processes may have open too. A file that is damaged, or is no
// database, gives DataLoss; any other error is FailedPrecondition. Not thread-safe.
class Database {
 public:
  struct Blob {
    absl::string_view bytes;
  };
  using Value = std::variant<int64_t, absl::string_view, Blob>;

  class Row {
   public:
    explicit Row(sqlite3_stmt* statement) : statement_(statement) {}
    int64_t Number(int column) const;
    // For text and blobs.
    std::string Bytes(int column) const;

   private:
    sqlite3_stmt* statement_;
  };

  // Creates the file, for this user alone, if there is none.
  static absl::StatusOr<Database> Open(const std::string& path);

  // Runs one statement, with `values` for ?1, ?2 and so on.
  absl::Status Run(
      const std::string& sql, std::initializer_list<Value> values = {},
      absl::FunctionRef<void(const Row&)> on_row = [](const Row&) {});

  // Keeps all that `work` wrote, or nothing.
  absl::Status Transaction(absl::FunctionRef<absl::Status()> work);

 private:
  explicit Database(sqlite3* connection);
  absl::Status Error(int code) const;

  std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_;
};

}  // namespace mlird

#endif  // MLIRD_SERVER_CRASHES_STORE_DATABASE_H_
