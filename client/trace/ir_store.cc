#include "client/trace/ir_store.h"

#include <fcntl.h>
#include <unistd.h>

#include <set>

#include "lib/base/compression.h"
#include "lib/base/process.h"
#include "lib/base/status_macros.h"
#include "lib/base/units.h"

namespace mlird {
namespace {

constexpr uint64_t kMaxTextBytes = 4 * kGiB;

absl::StatusOr<Descriptor> CreateTemporaryFile() {
  const std::string folder = GetEnvironment("TMPDIR");
  Descriptor file(
      open(folder.empty() ? "/tmp" : folder.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600));
  if (file.valid()) return file;
  return CreateMemoryFile();
}

}  // namespace

absl::Status IrStore::Add(const v1::TraceIr& ir) {
  if (!file_.valid()) {
    MLIRD_ASSIGN_OR_RETURN(file_, CreateTemporaryFile());
  }
  if (const absl::Status status = WriteAll(file_.get(), ir.zstd_text()); !status.ok()) {
    return absl::InvalidArgumentError("cannot keep the trace's IR in TMPDIR: " +
                                      std::string(status.message()));
  }
  places_[ir.id()] = {size_, ir.zstd_text().size()};
  size_ += ir.zstd_text().size();
  return absl::OkStatus();
}

absl::StatusOr<std::string> IrStore::Text(uint64_t id) const {
  const auto place = places_.find(id);
  if (place == places_.end()) return absl::DataLossError("a step refers to IR that was not sent");
  std::string packed(place->second.size, '\0');
  if (pread(file_.get(), packed.data(), packed.size(), place->second.offset) !=
      std::ssize(packed)) {
    return absl::DataLossError("cannot read the trace's IR back from TMPDIR");
  }
  std::optional<std::string> text = Decompress(packed, kMaxTextBytes);
  if (!text) return absl::DataLossError("a step's IR is damaged, or over 4 GiB");
  return *std::move(text);
}

std::vector<uint64_t> TextIds(const v1::TraceTree& tree) {
  std::vector<uint64_t> ids;
  std::set<uint64_t> seen = {0};
  for (const v1::TraceStep& step : tree.steps()) {
    for (const uint64_t id : {step.ir_before(), step.ir_after()}) {
      if (seen.insert(id).second) ids.push_back(id);
    }
  }
  return ids;
}

}  // namespace mlird
