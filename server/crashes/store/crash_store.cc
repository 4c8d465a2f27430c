#include "server/crashes/store/crash_store.h"

#include <unistd.h>
#include <xxhash.h>

#include <algorithm>
#include <cstdio>
#include <map>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "google/protobuf/util/time_util.h"
#include "lib/base/compression.h"
#include "lib/base/files.h"
#include "lib/base/log.h"
#include "lib/base/status_macros.h"
#include "lib/base/text.h"
#include "lib/wire/fields.h"

namespace mlird {
namespace {

using google::protobuf::util::TimeUtil;
using Row = Database::Row;

constexpr int64_t kFormatVersion = 1;
constexpr int kListedFrames = 5;

// The blobs have a table of their own, so that counting a job does not write them again.
constexpr const char* kSchema[] = {
    R"(CREATE TABLE crashes (
  key INTEGER PRIMARY KEY,
  id TEXT NOT NULL,
  owner TEXT NOT NULL,
  count INTEGER NOT NULL,
  first_seen_us INTEGER NOT NULL,
  last_seen_us INTEGER NOT NULL,
  toolchain TEXT NOT NULL,
  mlir_version TEXT NOT NULL,
  timeout_ms INTEGER NOT NULL DEFAULT 0,
  memory_limit_bytes INTEGER NOT NULL DEFAULT 0,
  verified INTEGER NOT NULL DEFAULT 0,
  reduced INTEGER NOT NULL DEFAULT 0,
  tried INTEGER NOT NULL DEFAULT 0,
  reproducer_bytes INTEGER NOT NULL DEFAULT 0,
  stored_bytes INTEGER NOT NULL DEFAULT 0,
  UNIQUE (id, owner)))",
    R"(CREATE TABLE reports (
  key INTEGER PRIMARY KEY REFERENCES crashes ON DELETE CASCADE,
  crash BLOB NOT NULL,
  reproducer BLOB NOT NULL))"};

// With ?1 and ?2 from the viewer.
constexpr char kVisible[] = "(?1 OR owner = ?2)";

absl::Status Prepare(Database& database) {
  int64_t version = 0;
  const auto read_version = [&] {
    return database.Run("PRAGMA user_version", {},
                        [&](const Row& row) { version = row.Number(0); });
  };
  MLIRD_RETURN_IF_ERROR(read_version());
  if (version > kFormatVersion) {
    return absl::FailedPreconditionError(absl::StrCat("it has format ", version,
                                                      " and this mlird knows ", kFormatVersion,
                                                      "; use a newer mlird"));
  }
  if (version == 0) MLIRD_RETURN_IF_ERROR(database.Run("PRAGMA auto_vacuum = FULL"));
  // A commit then costs no wait for the disk. It survives the death of the process, and a power cut
  // loses only the last ones.
  for (const char* setting : {"journal_mode = WAL", "synchronous = NORMAL", "foreign_keys = ON",
                              "secure_delete = ON", "journal_size_limit = 8388608"}) {
    MLIRD_RETURN_IF_ERROR(database.Run(absl::StrCat("PRAGMA ", setting)));
  }
  if (version != 0) return absl::OkStatus();
  return database.Transaction([&]() -> absl::Status {
    MLIRD_RETURN_IF_ERROR(read_version());
    if (version != 0) return absl::OkStatus();  // Another server was quicker.
    for (const char* table : kSchema) MLIRD_RETURN_IF_ERROR(database.Run(table));
    return database.Run(absl::StrCat("PRAGMA user_version = ", kFormatVersion));
  });
}

int64_t BytesOf(const v1::Reproducer& reproducer) {
  int64_t bytes = reproducer.contents().size();
  for (const v1::File& file : reproducer.files()) bytes += file.contents().size();
  return bytes;
}

// The lower the better. Any reproducer beats none, a verified one any other, and then size counts.
auto RankOf(bool verified, int64_t bytes) { return std::tuple(bytes == 0, !verified, bytes); }

// One owner's row, without its reproducer.
struct Entry {
  int64_t key;
  bool verified;
  v1::StoredCrash stored;
};

// The last seen first.
absl::StatusOr<std::vector<Entry>> Select(Database& database, const std::string& condition,
                                          std::initializer_list<Database::Value> values) {
  std::vector<Entry> entries;
  MLIRD_RETURN_IF_ERROR(database.Run(
      "SELECT key, verified, id, owner, count, first_seen_us, last_seen_us, toolchain, "
      "mlir_version, timeout_ms, memory_limit_bytes, reduced, reproducer_bytes, crash "
      "FROM crashes JOIN reports USING (key) WHERE " +
          condition + " ORDER BY last_seen_us DESC",
      values, [&](const Row& row) {
        v1::StoredCrash stored;
        stored.set_id(ValidUtf8(row.Bytes(2)));
        stored.add_callers(ValidUtf8(row.Bytes(3)));
        stored.set_count(row.Number(4));
        *stored.mutable_first_seen() = TimeUtil::MicrosecondsToTimestamp(row.Number(5));
        *stored.mutable_last_seen() = TimeUtil::MicrosecondsToTimestamp(row.Number(6));
        stored.set_toolchain(ValidUtf8(row.Bytes(7)));
        stored.set_mlir_version(ValidUtf8(row.Bytes(8)));
        *stored.mutable_timeout() = ToProto(absl::Milliseconds(row.Number(9)));
        stored.set_memory_limit_bytes(row.Number(10));
        stored.set_reduced(row.Number(11) != 0);
        stored.set_reproducer_bytes(row.Number(12));
        if (!stored.mutable_crash()->ParseFromString(row.Bytes(13))) stored.clear_crash();
        stored.mutable_crash()->set_id(stored.id());
        entries.push_back({row.Number(0), row.Number(1) != 0, std::move(stored)});
      }));
  return entries;
}

// Makes one entry of those with the same id, in the order of the first of each.
std::vector<Entry> Merge(std::vector<Entry> entries) {
  std::vector<Entry> merged;
  std::map<std::string, size_t> places;
  for (Entry& entry : entries) {
    const auto [place, is_new] = places.emplace(entry.stored.id(), merged.size());
    if (is_new) {
      merged.push_back(std::move(entry));
      continue;
    }
    Entry& whole = merged[place->second];
    v1::StoredCrash& sum = whole.stored;
    const v1::StoredCrash& part = entry.stored;
    sum.set_count(sum.count() + part.count());
    sum.add_callers(part.callers(0));
    if (part.first_seen() < sum.first_seen()) *sum.mutable_first_seen() = part.first_seen();
    if (RankOf(entry.verified, part.reproducer_bytes()) <
        RankOf(whole.verified, sum.reproducer_bytes())) {
      // All that belongs to the reproducer goes with it. Its owner comes first.
      sum.mutable_callers()->SwapElements(0, sum.callers_size() - 1);
      sum.set_toolchain(part.toolchain());
      sum.set_mlir_version(part.mlir_version());
      whole.key = entry.key;
      whole.verified = entry.verified;
      *sum.mutable_crash() = part.crash();
      *sum.mutable_timeout() = part.timeout();
      sum.set_memory_limit_bytes(part.memory_limit_bytes());
      sum.set_reproducer_bytes(part.reproducer_bytes());
      sum.set_reduced(part.reduced());
    }
  }
  return merged;
}

absl::Status NoSuchCrash(const std::string& id) {
  return absl::NotFoundError(absl::StrCat("there is no crash '", ValidUtf8(OneLine(id, 100)),
                                          "'; 'mlird crashes' lists them"));
}

absl::StatusOr<Entry> Find(Database& database, const Caller& viewer, const std::string& id) {
  if (id.empty() || !std::ranges::all_of(id, absl::ascii_isxdigit)) return NoSuchCrash(id);
  MLIRD_ASSIGN_OR_RETURN(
      std::vector<Entry> found,
      Select(database, absl::StrCat(kVisible, " AND substr(id, 1, length(?3)) = lower(?3)"),
             {int64_t{viewer.is_administrator}, viewer.name, id}));
  found = Merge(std::move(found));
  if (found.empty()) return NoSuchCrash(id);
  if (found.size() > 1) {
    return absl::InvalidArgumentError(absl::StrCat("'", id, "' starts the ids of ", found.size(),
                                                   " crashes; give more of the id"));
  }
  return std::move(found[0]);
}

absl::StatusOr<v1::StoredCrash> WithReproducer(Database& database, Entry entry) {
  MLIRD_RETURN_IF_ERROR(database.Run(
      "SELECT reproducer FROM reports WHERE key = ?1", {entry.key}, [&](const Row& row) {
        v1::Crash& crash = *entry.stored.mutable_crash();
        const std::optional<std::string> bytes = Decompress(row.Bytes(0), INT32_MAX);
        if (!bytes || !crash.mutable_reproducer()->ParseFromString(*bytes)) {
          crash.clear_reproducer();
        }
      }));
  return std::move(entry.stored);
}

}  // namespace

void TrimForListing(v1::StoredCrash& stored) {
  stored.mutable_crash()->clear_reproducer();
  auto& frames = *stored.mutable_crash()->mutable_frames();
  if (frames.size() > kListedFrames) frames.erase(frames.begin() + kListedFrames, frames.end());
}

CrashStore::CrashStore(std::string folder, Bounds bounds)
    : folder_(std::move(folder)), path_(folder_ + "/crashes.db"), bounds_(bounds) {}

std::string CrashStore::IdOf(const std::string& signature) {
  return absl::StrFormat("%012x", XXH3_64bits(signature.data(), signature.size()) >> 16);
}

absl::Status CrashStore::OpenAndUse(bool create, Work work) {
  if (access(path_.c_str(), F_OK) != 0) {
    database_.reset();  // Someone may have removed it.
    if (!create) return absl::OkStatus();
    if (const absl::Status made = CreatePrivateFolder(folder_); !made.ok()) {
      return absl::FailedPreconditionError(made.message());
    }
  }
  if (!database_) {
    MLIRD_ASSIGN_OR_RETURN(Database database, Database::Open(path_));
    MLIRD_RETURN_IF_ERROR(Prepare(database));
    database_ = std::move(database);
  }
  return work(*database_);
}

absl::Status CrashStore::Use(bool create, Work work) {
  const absl::MutexLock lock(&mutex_);
  absl::Status status = OpenAndUse(create, work);
  if (absl::IsDataLoss(status)) {
    database_.reset();
    Log(absl::StrCat("the crash store is damaged, and is set aside as ", path_, ".damaged"));
    std::rename(path_.c_str(), (path_ + ".damaged").c_str());
    for (const char* suffix : {"-wal", "-shm"}) unlink((path_ + suffix).c_str());
    status = OpenAndUse(create, work);
  }
  if (!absl::IsDataLoss(status) && !absl::IsFailedPrecondition(status)) return status;
  return absl::FailedPreconditionError(
      absl::StrCat("the server cannot use its crash store, crashes.db: ", status.message()));
}

absl::Status CrashStore::KeepIfBetter(Database& database, const std::string& owner,
                                      const v1::StoredCrash& offer) const {
  const v1::Reproducer& reproducer = offer.crash().reproducer();
  std::optional<int64_t> key;
  bool has_report = false;
  auto old_rank = RankOf(false, 0);
  MLIRD_RETURN_IF_ERROR(database.Run(
      "SELECT key, stored_bytes, verified, reproducer_bytes FROM crashes WHERE id=?1 AND owner=?2",
      {IdOf(offer.crash().signature()), owner}, [&](const Row& row) {
        key = row.Number(0);
        has_report = row.Number(1) > 0;
        old_rank = RankOf(row.Number(2) != 0, row.Number(3));
      }));
  if (!key) return absl::OkStatus();
  const auto keep_old = [&] {
    return database.Run("UPDATE crashes SET reduced = reduced OR ?2 WHERE key = ?1",
                        {*key, int64_t{offer.reduced()}});
  };
  int64_t bytes = BytesOf(reproducer);
  if (has_report && RankOf(reproducer.verified(), bytes) >= old_rank) return keep_old();

  std::string packed = bytes == 0 ? "" : Compress(reproducer.SerializeAsString());
  if (packed.empty() || packed.size() > bounds_.reproducer_bytes) {
    if (has_report) return keep_old();
    packed.clear();
    bytes = 0;
  }
  v1::Crash bare = offer.crash();
  bare.clear_reproducer();
  bare.clear_whole_reproducer();
  const std::string report = bare.SerializeAsString();
  MLIRD_RETURN_IF_ERROR(database.Run("INSERT OR REPLACE INTO reports VALUES (?1, ?2, ?3)",
                                     {*key, Database::Blob{report}, Database::Blob{packed}}));
  MLIRD_RETURN_IF_ERROR(database.Run(
      "UPDATE crashes SET timeout_ms = ?2, memory_limit_bytes = ?3, verified = ?4, reduced = ?5, "
      "tried = 0, reproducer_bytes = ?6, stored_bytes = ?7, toolchain = ?8, mlir_version = ?9 "
      "WHERE key = ?1",
      {*key, absl::ToInt64Milliseconds(FromProto(offer.timeout())),
       static_cast<int64_t>(offer.memory_limit_bytes()),
       int64_t{bytes > 0 && reproducer.verified()}, int64_t{offer.reduced()}, bytes,
       static_cast<int64_t>(report.size() + packed.size()), offer.toolchain(),
       offer.mlir_version()}));
  return Evict(database);
}

absl::Status CrashStore::Evict(Database& database) const {
  for (;;) {
    // What there is too much of. The caller with the most of it pays, and so cannot flush others.
    std::string excess;
    MLIRD_RETURN_IF_ERROR(
        database.Run("SELECT count(*), sum(stored_bytes) FROM crashes", {}, [&](const Row& row) {
          if (row.Number(0) > bounds_.rows) excess = "count(*)";
          if (row.Number(1) > bounds_.bytes) excess = "sum(stored_bytes)";
        }));
    if (excess.empty()) return absl::OkStatus();
    MLIRD_RETURN_IF_ERROR(database.Run(
        absl::StrCat("DELETE FROM crashes WHERE key = (SELECT key FROM crashes WHERE owner = "
                     "(SELECT owner FROM crashes GROUP BY owner ORDER BY ",
                     excess, " DESC, min(last_seen_us) LIMIT 1) ORDER BY last_seen_us LIMIT 1)")));
  }
}

absl::Status CrashStore::Record(const std::string& owner, const v1::StoredCrash& seen,
                                absl::Time now) {
  return Use(/*create=*/true, [&](Database& database) {
    return database.Transaction([&]() -> absl::Status {
      MLIRD_RETURN_IF_ERROR(database.Run(
          "INSERT INTO crashes (id, owner, count, first_seen_us, last_seen_us, toolchain, "
          "mlir_version) VALUES (?1, ?2, 1, ?3, ?3, ?4, ?5) ON CONFLICT (id, owner) DO UPDATE SET "
          "count = count + 1, last_seen_us = max(last_seen_us, ?3), "
          "mlir_version = iif(toolchain = ?4, ?5, mlir_version)",
          {IdOf(seen.crash().signature()), owner, absl::ToUnixMicros(now), seen.toolchain(),
           seen.mlir_version()}));
      return KeepIfBetter(database, owner, seen);
    });
  });
}

absl::Status CrashStore::Improve(const std::string& owner, const v1::StoredCrash& offer) {
  return Use(/*create=*/false, [&](Database& database) {
    return database.Transaction([&] { return KeepIfBetter(database, owner, offer); });
  });
}

absl::StatusOr<std::vector<v1::StoredCrash>> CrashStore::List(const Caller& viewer) {
  std::vector<v1::StoredCrash> crashes;
  MLIRD_RETURN_IF_ERROR(Use(/*create=*/false, [&](Database& database) -> absl::Status {
    MLIRD_ASSIGN_OR_RETURN(
        std::vector<Entry> entries,
        Select(database, kVisible, {int64_t{viewer.is_administrator}, viewer.name}));
    for (Entry& entry : Merge(std::move(entries))) {
      TrimForListing(crashes.emplace_back(std::move(entry.stored)));
    }
    return absl::OkStatus();
  }));
  return crashes;
}

absl::StatusOr<v1::StoredCrash> CrashStore::Get(const Caller& viewer, const std::string& id) {
  absl::StatusOr<v1::StoredCrash> stored = NoSuchCrash(id);
  MLIRD_RETURN_IF_ERROR(Use(/*create=*/false, [&](Database& database) -> absl::Status {
    MLIRD_ASSIGN_OR_RETURN(Entry entry, Find(database, viewer, id));
    MLIRD_ASSIGN_OR_RETURN(stored, WithReproducer(database, std::move(entry)));
    return absl::OkStatus();
  }));
  return stored;
}

absl::StatusOr<std::vector<std::string>> CrashStore::Remove(const Caller& viewer,
                                                            const std::vector<std::string>& ids) {
  std::vector<std::string> removed;
  MLIRD_RETURN_IF_ERROR(Use(/*create=*/false, [&](Database& database) {
    return database.Transaction([&]() -> absl::Status {
      std::vector<std::string> whole_ids;
      for (const std::string& id : ids) {
        MLIRD_ASSIGN_OR_RETURN(const Entry entry, Find(database, viewer, id));
        if (std::ranges::count(whole_ids, entry.stored.id()) == 0) {
          whole_ids.push_back(entry.stored.id());
        }
      }
      for (const std::string& id : whole_ids) {
        MLIRD_RETURN_IF_ERROR(
            database.Run(absl::StrCat("DELETE FROM crashes WHERE ", kVisible, " AND id = ?3"),
                         {int64_t{viewer.is_administrator}, viewer.name, id}));
      }
      removed = std::move(whole_ids);
      return absl::OkStatus();
    });
  }));
  if (removed.empty() && !ids.empty()) return NoSuchCrash(ids[0]);
  return removed;
}

absl::StatusOr<std::optional<v1::StoredCrash>> CrashStore::NextToReduce() {
  std::optional<v1::StoredCrash> next;
  MLIRD_RETURN_IF_ERROR(Use(/*create=*/false, [&](Database& database) -> absl::Status {
    MLIRD_ASSIGN_OR_RETURN(std::vector<Entry> entries,
                           Select(database, "verified AND NOT reduced AND NOT tried", {}));
    if (entries.empty()) return absl::OkStatus();
    MLIRD_ASSIGN_OR_RETURN(next, WithReproducer(database, std::move(entries[0])));
    return absl::OkStatus();
  }));
  return next;
}

absl::Status CrashStore::SetTried(const std::string& owner, const std::string& id) {
  return Use(/*create=*/false, [&](Database& database) {
    return database.Run("UPDATE crashes SET tried = 1 WHERE id = ?1 AND owner = ?2", {id, owner});
  });
}

}  // namespace mlird
