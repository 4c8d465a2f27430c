#include "worker/driver/allocator.h"

#include <jemalloc/jemalloc.h>

#include <atomic>

#include "worker/mlir_abi/hooks.h"
#include "worker/runtime/child.h"

// Huge pages save a small job most of its page faults, and a large one its TLB misses. With
// more arenas, each thread would clear huge pages of its own. Freed pages go back within seconds,
// which keeps a job below the stock tool's memory; much sooner, and it would fault them in again.
const char* malloc_conf = "thp:always,narenas:1,dirty_decay_ms:2000";

// A downstream worker may do without jemalloc.
#pragma weak mallctl

namespace mlird {
namespace {

// Empty in the parent.
unsigned child_arena = 0;

template <typename T>
void Set(const char* name, T value) {
  mallctl(name, nullptr, nullptr, &value, sizeof value);
}

// While a core is idle, so that the job has copies, memory is less dear than page faults: the job
// keeps its freed pages longer.
class DecaySwitch : public Intervention {
 public:
  explicit DecaySwitch(FlightRecord& record) : record_(record) {}

  void ActivityStarting(Activity /*activity*/, mlir::Operation* /*op*/) override {
    const bool has_copies = std::atomic_ref(record_.allowed_copies).load() > 0;
    if (had_copies_.exchange(has_copies) == has_copies) return;
    ssize_t milliseconds = 10'000;
    size_t size = sizeof milliseconds;
    if (!has_copies) mallctl("opt.dirty_decay_ms", &milliseconds, &size, nullptr, 0);
    Set(("arena." + std::to_string(child_arena) + ".dirty_decay_ms").c_str(), milliseconds);
  }

 private:
  FlightRecord& record_;
  std::atomic<bool> had_copies_ = false;
};

}  // namespace

std::unique_ptr<Intervention> CreateDecaySwitch(Child& child) {
  if (&mallctl == nullptr || !child.request().verify_aside()) return nullptr;
  return std::make_unique<DecaySwitch>(child.flight_record());
}

void PrepareAllocatorForForking() {
  if (&mallctl == nullptr) return;
  size_t size = sizeof child_arena;
  mallctl("arenas.create", &child_arena, &size, nullptr, 0);
  Set("thread.tcache.enabled", false);
}

// The gaps in the parent's pages would each cost a fault and a copy, where one huge page holds all
// of a small job.
void UseFreshMemory() {
  if (&mallctl == nullptr) return;
  Set("thread.arena", child_arena);
  Set("thread.tcache.enabled", true);
}

}  // namespace mlird
