#include "server/crashes/report/stack.h"

#include <fcntl.h>
#include <re2/re2.h>

#include <algorithm>
#include <filesystem>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "lib/base/installation.h"
#include "lib/base/mlir_text.h"
#include "lib/report/crash_text.h"
#include "lib/wire/fields.h"
#include "server/crashes/report/symbols.h"

namespace mlird {
namespace {

constexpr size_t kMaxCycleLength = 64;
constexpr size_t kMinRepeats = 3;

// The seams, the probes and the fork server. A pass in a namespace within mlird's is not one.
const LazyRE2 kOwnFrame = {.pattern_ = R"(^(__wrap_|mlird::(abi::)?[A-Z]))"};
const LazyRE2 kLastRite = {.pattern_ = frames::kLastRite};
const LazyRE2 kWaiting = {.pattern_ = frames::kWaiting};
const LazyRE2 kHandOver = {.pattern_ = frames::kHandOver};
const LazyRE2 kAccessor = {.pattern_ = frames::kAccessor};

// The length and number of the longest run of repeats that starts at `first`.
template <typename Entry>
std::pair<size_t, size_t> FindCycle(const std::vector<Entry>& entries, size_t first) {
  std::pair<size_t, size_t> best = {1, 1};
  size_t best_reach = 0;
  for (size_t length = 1; length <= kMaxCycleLength; ++length) {
    size_t end = first + length;
    while (end < entries.size() &&
           entries[end].frame.offset() == entries[end - length].frame.offset()) {
      ++end;
    }
    if (const size_t repeats = (end - first) / length; repeats >= kMinRepeats && end > best_reach) {
      best = {length, repeats};
      best_reach = end;
    }
  }
  return best;
}

// A stripped program names only the functions that it exports.
std::string NameOf(const v1::Frame& frame) {
  return frame.function().empty() ? absl::StrCat(frame.module(), "+0x", absl::Hex(frame.offset()))
                                  : frame.function();
}

// A child only names its libraries, and so cannot make the server read a file of its choice. A job
// with plugins is that of the server's own user.
std::map<uint64_t, std::string> FunctionsIn(const std::string& module, const JobRun& run,
                                            const std::set<uint64_t>& offsets) {
  for (const std::filesystem::path plugin : run.plugins) {
    if (plugin.filename() != module) continue;
    const std::filesystem::path path = run.exit.record->folder.Get() / plugin;
    const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    return FindFunctions(file.get(), offsets);
  }
  return FindFunctions(run.code->Find(module), offsets);
}

}  // namespace

Stack::Stack(const JobRun& run, const RecordedStack& recorded) {
  const FlightRecord& record = *run.exit.record;
  constexpr uint32_t kKept = RecordedStack::kInner + RecordedStack::kOuter;
  const uint32_t kept = std::min(recorded.depth, kKept);
  omitted_ = recorded.depth - kept;

  const std::string program_name = ValidUtf8(run.code->program_name());
  std::vector<Entry> entries(kept);
  std::map<std::string, std::set<uint64_t>> offsets;
  for (uint32_t i = 0; i < kept; ++i) {
    const uint64_t address =
        recorded.addresses[RecordedStack::IndexOf(i < RecordedStack::kInner ? i : i + omitted_)];
    const auto library = std::ranges::find_if(record.libraries, [&](const RecordedLibrary& one) {
      return one.start <= address && address < one.end;
    });
    Entry& entry = entries[i];
    const bool is_in_program = library == std::end(record.libraries);
    entry.frame.set_module(is_in_program ? program_name : ValidUtf8(library->name.Get()));
    entry.frame.set_offset(address - (is_in_program ? record.load_bias : library->load_bias));
    entry.is_in_compiler = !IsSystemLibrary(entry.frame.module());
    offsets[entry.frame.module()].insert(entry.frame.offset());
  }

  std::map<std::string, std::map<uint64_t, std::string>> functions;
  for (const auto& [module, wanted] : offsets) {
    functions[module] = FunctionsIn(module, run, wanted);
  }
  for (uint32_t i = 0; i < kept; ++i) {
    Entry& entry = entries[i];
    entry.frame.set_function(ValidUtf8(functions[entry.frame.module()][entry.frame.offset()]));
    entry.short_name = ShortFunctionName(entry.frame.function());
    // A worker has its symbols, so there an address without a name may be any garbage.
    entry.may_be_culprit = entry.is_in_compiler && (!run.was_probed || !entry.short_name.empty());
    if (RE2::PartialMatch(entry.short_name, *kOwnFrame) ||
        entry.frame.module() == kForkServerLibrary)
      continue;
    (omitted_ == 0 || i < RecordedStack::kInner ? inner_ : outer_).push_back(std::move(entry));
  }
}

bool Stack::Has(const RE2& pattern, size_t depth) const {
  const auto matches = [&](const Entry& entry) {
    return RE2::PartialMatch(entry.short_name, pattern);
  };
  return std::any_of(inner_.begin(), inner_.begin() + std::min(depth, inner_.size()), matches) ||
         (depth > inner_.size() && std::ranges::any_of(outer_, matches));
}

bool Stack::IsIdle() const {
  for (const Entry& entry : inner_) {
    if (!entry.is_in_compiler || entry.short_name.starts_with("std::")) continue;
    return RE2::PartialMatch(entry.short_name, *kWaiting) ||
           absl::StrContains(entry.short_name, "llvm_thread_join");
  }
  return true;
}

void Stack::DropLastRites() {
  constexpr size_t kReach = 12;
  for (size_t count = std::min(kReach, inner_.size()); count > 0; --count) {
    if (!RE2::PartialMatch(inner_[count - 1].short_name, *kLastRite)) continue;
    inner_.erase(inner_.begin(), inner_.begin() + count);
    return;
  }
}

google::protobuf::RepeatedPtrField<v1::Frame> Stack::Frames() const {
  google::protobuf::RepeatedPtrField<v1::Frame> frames;
  std::set<uint64_t> last_cycle;
  // Leaves out a start that only goes on with the cycle before it.
  const auto fold = [&](const std::vector<Entry>& entries, uint32_t frames_after) {
    for (size_t i = 0; i < entries.size();) {
      if (last_cycle.contains(entries[i].frame.offset())) {
        ++i;
        continue;
      }
      last_cycle.clear();
      const auto [length, repeats] = FindCycle(entries, i);
      for (size_t k = 0; k < length; ++k) *frames.Add() = entries[i + k].frame;
      const size_t end = i + (length * repeats);
      if (repeats > 1) {
        for (size_t k = 0; k < length; ++k) last_cycle.insert(entries[i + k].frame.offset());
        const bool goes_on = frames_after > 0 && end + length > entries.size();
        v1::Frame& start = frames[frames.size() - length];
        start.set_cycle_length(length);
        start.set_repeats(repeats + (goes_on ? frames_after / length : 0));
      }
      i = end;
    }
  };
  fold(inner_, omitted_);
  fold(outer_, 0);
  return frames;
}

std::vector<std::string> Stack::Culprits() const {
  constexpr size_t kMaxCulprits = 5;
  constexpr int kMaxSpecific = 2;
  std::vector<std::string> culprits;
  int specific = 0;
  for (const Entry& entry : inner_) {
    if (culprits.size() == kMaxCulprits || specific == kMaxSpecific) break;
    // Which memcpy the C library runs depends on the processor, and how deep a walk is on the IR.
    if (!entry.may_be_culprit || frames::IsWalk(entry.frame.function()) ||
        std::ranges::count(culprits, NameOf(entry.frame)) > 0) {
      continue;
    }
    if (RE2::PartialMatch(entry.short_name, *kHandOver)) break;
    culprits.push_back(NameOf(entry.frame));
    if (!RE2::PartialMatch(entry.short_name, *kAccessor)) ++specific;
  }
  return culprits;
}

std::vector<std::string> Stack::Recursion() const {
  std::map<std::string, size_t> counts;
  // The innermost frames hold whatever the last round happened to be calling.
  for (size_t i = inner_.size() / 4; i < inner_.size(); ++i) ++counts[inner_[i].frame.function()];
  std::vector<std::string> functions;
  for (const auto& [function, count] : counts) {
    if (count >= kMinRepeats && !function.empty()) functions.push_back(function);
  }
  return functions;
}

}  // namespace mlird
