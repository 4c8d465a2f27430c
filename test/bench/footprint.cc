#include "test/bench/footprint.h"

#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <list>
#include <map>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/time/clock.h"
#include "lib/base/units.h"

namespace mlird::testing {
namespace {

constexpr absl::Duration kSamplePause = absl::Milliseconds(4);

void Add(pid_t pid, Memory& sum) {
  const std::string text = ProcFile(pid, "smaps_rollup");
  sum.data += ProcField(text, "Pss_Anon:") * kKiB;
  sum.with_code += ProcField(text, "Pss:") * kKiB;
}

// A parent is read before its children. The other way round, a copy that ended between the two
// readings would count beside the pages that it had just left to its parent.
void AddDescendants(pid_t pid, Memory& sum) {
  std::error_code error;
  for (std::filesystem::directory_iterator thread(absl::StrCat("/proc/", pid, "/task"), error), end;
       !error && thread != end; thread.increment(error)) {
    const std::string children = ProcFile(pid, "task" / thread->path().filename() / "children");
    for (const absl::string_view word : absl::StrSplit(children, ' ', absl::SkipEmpty())) {
      const pid_t child = std::stoi(std::string(word));
      Add(child, sum);
      AddDescendants(child, sum);
    }
  }
}

// Without its standard streams, which are the benchmark's.
void AddMemoryFiles(pid_t pid, Memory& sum) {
  std::map<ino_t, uint64_t> sizes;
  for (const auto& entry :
       std::filesystem::directory_iterator(absl::StrCat("/proc/", pid, "/fd"))) {
    std::error_code closed;
    struct stat info = {};
    if (std::stoi(entry.path().filename()) > 2 &&
        std::filesystem::read_symlink(entry, closed).string().starts_with("/memfd:") &&
        stat(entry.path().c_str(), &info) == 0) {
      sizes[info.st_ino] = info.st_blocks * S_BLKSIZE;
    }
  }
  for (const auto& [inode, bytes] : sizes) {
    sum.data += bytes;
    sum.with_code += bytes;
  }
}

void Raise(Memory& peak, const Memory& now) {
  peak = {std::max(peak.data, now.data), std::max(peak.with_code, now.with_code)};
}

}  // namespace

Footprint MeasureFootprint(const std::vector<RunSpec>& programs, TestServer* server) {
  if (!Exists("/proc/thread-self/children")) Die("this kernel lists no children in /proc");
  const pid_t worker = server != nullptr ? server->WorkerPid() : 0;
  std::list<Process> processes(programs.begin(), programs.end());
  Footprint peak;
  while (!std::ranges::all_of(processes, &Process::HasExited)) {
    Footprint now;
    for (const Process& process : processes) Add(process.pid(), now.programs);
    if (server != nullptr) {
      Add(server->process().pid(), now.server);
      AddMemoryFiles(server->process().pid(), now.server);
      Add(worker, now.server);
      AddDescendants(worker, now.jobs);
    }
    for (const auto part : {&Footprint::programs, &Footprint::jobs, &Footprint::server}) {
      Raise(peak.*part, now.*part);
      now.all.data += (now.*part).data;
      now.all.with_code += (now.*part).with_code;
    }
    Raise(peak.all, now.all);
    absl::SleepFor(kSamplePause);
  }
  for (Process& process : processes) {
    if (const Finished finished = process.Wait(); finished.status != 0) Die(finished.error);
  }
  return peak;
}

}  // namespace mlird::testing
