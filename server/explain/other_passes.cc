#include "server/explain/other_passes.h"

#include <algorithm>
#include <map>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "lib/wire/fields.h"

namespace mlird {
namespace {

using internal::WhyCensus;

constexpr int kMaxTrials = 96;
constexpr absl::Duration kMaxSearchTime = absl::Seconds(20);
constexpr absl::Duration kMaxTrialTime = absl::Seconds(5);
constexpr size_t kMaxCandidatesPerKind = 24;
constexpr int kMaxPassesPerKind = 3;
constexpr size_t kMaxKindsSearched = 200;
constexpr char kTidyingPass[] = "canonicalize";

// Where lowerings end. A pass to one of these is no help to a pipeline that is headed for another.
constexpr const char* kBackEnds[] = {"llvm",   "spirv",  "spv",    "emitc", "nvvm",   "rocdl",
                                     "amdgpu", "xevm",   "xegpu",  "gpu",   "arm",    "amx",
                                     "mpi",    "openmp", "sparse", "acc",   "apfloat"};

using Words = std::set<std::string>;

Words WordsOf(absl::string_view text) {
  std::string spaced = absl::AsciiStrToLower(text);
  std::ranges::replace_if(spaced, [](char c) { return !absl::ascii_isalnum(c); }, ' ');
  return absl::StrSplit(spaced, ' ', absl::SkipEmpty());
}

// "casts" holds "cast", and "bufferize" holds "buffer".
bool Mentions(const Words& words, const std::string& word) {
  const auto next = words.lower_bound(word);
  return next != words.end() && (*next == word || (word.size() > 3 && next->starts_with(word)));
}

int CountMentions(const Words& words, const Words& wanted) {
  return static_cast<int>(
      std::ranges::count_if(wanted, [&](const auto& word) { return Mentions(words, word); }));
}

struct RegisteredPass {
  std::string name;
  Words name_words;
  // The words of the name that come before any "-to-", and so say what the pass takes.
  Words subject_words;
  Words summary_words;
};

// From `mlir-opt --list-passes`, whose lines are "  --NAME   -   SUMMARY", with options further in.
std::vector<RegisteredPass> ParsePassList(absl::string_view list) {
  std::vector<RegisteredPass> passes;
  for (absl::string_view line : absl::StrSplit(list, '\n')) {
    if (!absl::ConsumePrefix(&line, "  --")) continue;
    const absl::string_view name = line.substr(0, line.find(' '));
    const Words name_words = WordsOf(name);
    if (name_words.contains("test")) continue;
    passes.push_back({.name = ValidUtf8(std::string(name)),
                      .name_words = name_words,
                      .subject_words = WordsOf(name.substr(0, name.find("-to-"))),
                      .summary_words = WordsOf(line.substr(name.size()))});
  }
  return passes;
}

// What is known of one kind of op, to guess by.
struct Clues {
  Words dialect;
  Words mnemonic;
  bool has_tensors = false;
  // The words of the job's command line and of the names of the module's ops.
  const Words& context;
};

// Zero for a pass that is not worth a trial.
int Promise(const RegisteredPass& pass, const Clues& clues) {
  int promise = 0;
  for (const char* back_end : kBackEnds) {
    if (!pass.name_words.contains(back_end)) continue;
    if (!clues.context.contains(back_end)) return 0;
    promise = 2;
  }
  const int relevance = 8 * std::min(1, CountMentions(pass.subject_words, clues.dialect)) +
                        3 * std::min(1, CountMentions(pass.summary_words, clues.dialect)) +
                        4 * CountMentions(pass.subject_words, clues.mnemonic) +
                        CountMentions(pass.summary_words, clues.mnemonic) +
                        (clues.has_tensors && pass.name == "one-shot-bufferize" ? 9 : 0) +
                        (pass.name == "convert-to-llvm" ? 1 : 0);
  if (relevance == 0) return 0;
  const Words lowering = {"convert", "lower", "expand", "to", "finalize", "reconcile", "bufferize"};
  return promise + relevance + (CountMentions(pass.name_words, lowering) > 0 ? 7 : 0);
}

std::vector<std::string> CandidatesFor(const v1::UnconvertedKind& kind, const v1::WhyReport& report,
                                       const std::vector<RegisteredPass>& passes,
                                       const Words& context) {
  const std::pair<std::string, std::string> name =
      absl::StrSplit(kind.name(), absl::MaxSplits('.', 1));
  const auto example = std::ranges::find(report.ops(), kind.name(), &v1::UnconvertedOp::name);
  const Clues clues = {
      .dialect = WordsOf(name.first),
      .mnemonic = WordsOf(name.second),
      .has_tensors = example != report.ops().end() && absl::StrContains(example->ir(), "tensor<"),
      .context = context};
  std::multimap<int, std::string, std::greater<>> ranked;
  for (const RegisteredPass& pass : passes) {
    if (const int promise = Promise(pass, clues); promise > 0) ranked.emplace(promise, pass.name);
  }
  std::vector<std::string> candidates;
  for (const auto& [promise, pass] : ranked) {
    if (candidates.size() < kMaxCandidatesPerKind) candidates.push_back(pass);
  }
  return candidates;
}

Words ContextOf(const JobRun& run, const WhyCensus& census) {
  Words context;
  for (const std::string& word : run.arguments) {
    if (word.starts_with('-')) context.merge(WordsOf(word));
  }
  const bool names_back_end =
      std::ranges::any_of(kBackEnds, [&](const char* name) { return context.contains(name); });
  if (!names_back_end) context.insert("llvm");
  for (const auto& [name, count] : census.counts()) {
    context.merge(WordsOf(name.substr(0, name.find('.'))));
  }
  return context;
}

uint64_t CountOf(const WhyCensus& census, const std::string& name) {
  const auto found = census.counts().find(name);
  return found == census.counts().end() ? 0 : found->second;
}

// Runs passes on one module, each at most once.
class Trials {
 public:
  Trials(JobRunner& runner, const v1::Job& job, const JobRun& run, std::string module)
      : runner_(runner),
        time_each_(std::min(kMaxTrialTime, run.exit.limits.timeout)),
        deadline_(absl::Now() + std::min(kMaxSearchTime, run.exit.limits.timeout)) {
    job_.set_toolchain(job.toolchain());
    job_.set_memory_limit_bytes(job.memory_limit_bytes());
    *job_.mutable_timeout() = ToProto(time_each_);
    v1::Job listing = job_;
    listing.add_command(ToolName(Tool::kOpt));
    listing.add_command("--list-passes");
    if (const absl::StatusOr<JobRun> listed = runner.Run(listing); listed.ok()) {
      passes_ = ParsePassList(listed->result.output());
    }
    job_.set_input(std::move(module));
    job_.add_flags("--allow-unregistered-dialect");
    options_.probes.emplace_back().PackFrom(WhyCensus());
  }

  const std::vector<RegisteredPass>& passes() const { return passes_; }
  int count() const { return static_cast<int>(results_.size()); }
  bool cut_short() const { return cut_short_; }

  // The ops that `pass` leaves. Null if it fails, or if there is no time left to try it.
  const WhyCensus* ResultOf(const std::string& pass) {
    if (!results_.contains(pass)) {
      if (count() == kMaxTrials || absl::Now() > deadline_ || runner_.IsCancelled()) {
        cut_short_ = true;
        return nullptr;
      }
      job_.set_pipeline(pass);  // Without an anchor, it is nested where it can run.
      const absl::StatusOr<JobRun> run = runner_.Run(job_, options_);
      cut_short_ |= run.ok() && run->result.outcome() == v1::OUTCOME_TIMED_OUT;
      results_[pass] = run.ok() ? LastReported<WhyCensus>(*run) : std::nullopt;
    }
    const std::optional<WhyCensus>& result = results_[pass];
    return result ? &*result : nullptr;
  }

 private:
  JobRunner& runner_;
  const absl::Duration time_each_;
  const absl::Time deadline_;
  v1::Job job_;
  RunOptions options_;
  std::vector<RegisteredPass> passes_;
  std::map<std::string, std::optional<WhyCensus>> results_;
  bool cut_short_ = false;
};

v1::RemovingPass DescribeRemoval(const std::string& pass, const WhyCensus& before,
                                 const WhyCensus& after) {
  std::set<std::string> dialects;
  for (const auto& [name, count] : after.counts()) {
    if (count > CountOf(before, name)) dialects.insert(name.substr(0, name.find('.')));
  }
  dialects.erase("builtin");
  v1::RemovingPass removal;
  removal.set_pass_name(pass);
  removal.mutable_made_dialects()->Add(dialects.begin(), dialects.end());
  return removal;
}

}  // namespace

void TryOtherPasses(JobRunner& runner, const v1::Job& job, const JobRun& run,
                    internal::WhyModule module, v1::WhyReport& report) {
  if (module.bytecode().empty()) {
    report.add_caveats("No other passes were tried, as the module is over 64 MiB as bytecode.");
    return;
  }
  const WhyCensus& before = module.census();
  const Words context = ContextOf(run, before);
  Trials trials(runner, job, run, std::move(*module.mutable_bytecode()));

  std::vector<std::pair<v1::UnconvertedKind*, std::vector<std::string>>> searches;
  for (v1::UnconvertedKind& kind : *report.mutable_kinds()) {
    if (CountOf(before, kind.name()) == 0 || searches.size() == kMaxKindsSearched ||
        kind.cause() == v1::UNCONVERTED_CAUSE_UNBOUND_DEBUG_REFERENCE) {
      continue;
    }
    searches.emplace_back(&kind, CandidatesFor(kind, report, trials.passes(), context));
  }
  // Any greedy pass erases an op that is unused or that folds. For such an op, only a pass that
  // makes something has done more than canonicalize does.
  const WhyCensus* const tidied = searches.empty() ? nullptr : trials.ResultOf(kTidyingPass);
  const auto goes_by_itself = [&](const v1::UnconvertedKind& kind) {
    return tidied != nullptr && CountOf(*tidied, kind.name()) == 0 &&
           kind.cause() != v1::UNCONVERTED_CAUSE_LEFTOVER_CAST;
  };

  // Each kind's best guess comes before any kind's second. Past the first few, the guesses are only
  // for a kind that has no answer yet.
  constexpr size_t kLikelyCandidates = 6;
  for (size_t rank = 0; rank < kMaxCandidatesPerKind; ++rank) {
    for (const auto& [kind, candidates] : searches) {
      const int wanted = rank < kLikelyCandidates ? kMaxPassesPerKind : 1;
      if (rank >= candidates.size() || kind->removed_by_size() >= wanted) continue;
      const WhyCensus* after = trials.ResultOf(candidates[rank]);
      if (after == nullptr || CountOf(*after, kind->name()) > 0) continue;
      v1::RemovingPass removal = DescribeRemoval(candidates[rank], before, *after);
      if (goes_by_itself(*kind) && removal.made_dialects().empty()) continue;
      *kind->add_removed_by() = std::move(removal);
    }
  }
  for (const auto& [kind, candidates] : searches) {
    if (kind->removed_by().empty() && goes_by_itself(*kind)) {
      kind->add_removed_by()->set_pass_name(kTidyingPass);
    }
  }
  if (trials.cut_short()) {
    report.add_caveats(absl::StrCat("The search for other passes reached its limit after trying ",
                                    trials.count(), ", so it may have missed some."));
  }
}

}  // namespace mlird
