#include "client/api/farm_crashes.h"

#include <algorithm>
#include <map>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "google/protobuf/util/time_util.h"
#include "lib/base/status_macros.h"
#include "lib/base/text.h"
#include "mlird/crashes.h"

namespace mlird {
namespace {

// Lower is better. A list does not say whether a reproducer is verified.
auto RankOf(const v1::StoredCrash& stored) {
  return std::pair(stored.reproducer_bytes() == 0, stored.reproducer_bytes());
}

// Leaves the report and the reproducer of `sum` as they are.
void AddSightings(v1::StoredCrash& sum, const v1::StoredCrash& part) {
  sum.set_count(sum.count() + part.count());
  if (part.first_seen() < sum.first_seen()) *sum.mutable_first_seen() = part.first_seen();
  if (sum.last_seen() < part.last_seen()) {
    *sum.mutable_last_seen() = part.last_seen();
    sum.set_toolchain(part.toolchain());
    sum.set_mlir_version(part.mlir_version());
  }
  for (const std::string& caller : part.callers()) {
    if (std::ranges::count(sum.callers(), caller) == 0) sum.add_callers(caller);
  }
}

}  // namespace

absl::StatusOr<std::optional<FarmCrashes>> FarmCrashes::Collect(Client& client) {
  MLIRD_ASSIGN_OR_RETURN(std::vector<FarmServer> servers, FindFarmServers(client));
  if (servers.empty()) return std::nullopt;
  std::map<std::string, Bug> by_id;
  for (const FarmServer& server : servers) {
    MLIRD_ASSIGN_OR_RETURN(v1::ListCrashesResponse list, ListCrashes(*server.client));
    for (v1::StoredCrash& part : *list.mutable_crashes()) {
      Bug& bug = by_id[part.id()];
      bug.holders.push_back(server.client.get());
      const bool is_first = bug.holders.size() == 1;
      if (is_first || RankOf(part) < RankOf(bug.merged)) {
        bug.merged.Swap(&part);
        std::swap(bug.holders.front(), bug.holders.back());
      }
      if (!is_first) AddSightings(bug.merged, part);
    }
  }
  FarmCrashes crashes;
  crashes.servers_ = std::move(servers);
  for (auto& [id, bug] : by_id) crashes.bugs_.push_back(std::move(bug));
  std::ranges::sort(crashes.bugs_, [](const Bug& a, const Bug& b) {
    return b.merged.last_seen() < a.merged.last_seen();
  });
  return crashes;
}

absl::StatusOr<std::vector<const FarmCrashes::Bug*>> FarmCrashes::Find(
    const std::vector<std::string>& ids) const {
  std::vector<const Bug*> found;
  for (const std::string& id : ids) {
    const auto matches = [&](const Bug& bug) {
      return absl::StartsWithIgnoreCase(bug.merged.id(), id);
    };
    const int64_t count = id.empty() ? 0 : std::ranges::count_if(bugs_, matches);
    if (count == 0) {
      return absl::NotFoundError(absl::StrCat("the farm has no crash '", OneLine(id, 100),
                                              "'; 'mlird crashes' lists them"));
    }
    if (count > 1) {
      return absl::InvalidArgumentError(
          absl::StrCat("'", id, "' starts the ids of ", count, " crashes; give more of the id"));
    }
    const Bug* bug = &*std::ranges::find_if(bugs_, matches);
    if (std::ranges::count(found, bug) == 0) found.push_back(bug);
  }
  return found;
}

v1::ListCrashesResponse FarmCrashes::List() const {
  v1::ListCrashesResponse list;
  for (const Bug& bug : bugs_) *list.add_crashes() = bug.merged;
  return list;
}

absl::StatusOr<v1::StoredCrash> FarmCrashes::Get(const std::string& id) const {
  MLIRD_ASSIGN_OR_RETURN(const std::vector<const Bug*> found, Find({id}));
  v1::StoredCrash merged = found[0]->merged;
  MLIRD_ASSIGN_OR_RETURN(v1::StoredCrash best, GetCrash(*found[0]->holders[0], merged.id()));
  *merged.mutable_crash() = std::move(*best.mutable_crash());
  return merged;
}

absl::StatusOr<v1::ReplayCrashesResponse> FarmCrashes::Replay(const std::vector<std::string>& ids,
                                                              const std::string& toolchain) const {
  MLIRD_ASSIGN_OR_RETURN(std::vector<const Bug*> found, Find(ids));
  if (ids.empty()) {
    for (const Bug& bug : bugs_) found.push_back(&bug);
  }
  v1::ReplayCrashesResponse all;
  for (const Bug* bug : found) {
    MLIRD_ASSIGN_OR_RETURN(v1::ReplayCrashesResponse one,
                           ReplayCrashes(*bug->holders[0], {bug->merged.id()}, toolchain));
    for (v1::CrashReplay& replay : *one.mutable_replays()) *replay.mutable_stored() = bug->merged;
    all.MergeFrom(one);
  }
  return all;
}

absl::StatusOr<v1::RemoveCrashesResponse> FarmCrashes::Remove(
    const std::vector<std::string>& ids) const {
  MLIRD_ASSIGN_OR_RETURN(const std::vector<const Bug*> found, Find(ids));
  v1::RemoveCrashesResponse removed;
  std::map<Client*, std::vector<std::string>> ids_of_holder;
  for (const Bug* bug : found) {
    removed.add_ids(bug->merged.id());
    for (Client* holder : bug->holders) ids_of_holder[holder].push_back(bug->merged.id());
  }
  for (const auto& [holder, held] : ids_of_holder)
    MLIRD_RETURN_IF_ERROR(RemoveCrashes(*holder, held).status());
  return removed;
}

}  // namespace mlird
