#include <sys/ioctl.h>

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "client/batch/report.h"
#include "client/render/result.h"
#include "lib/base/text.h"
#include "lib/base/units.h"

namespace mlird {
namespace {

constexpr char kClearLine[] = "\r\033[K";
constexpr size_t kBarWidth = 24;

std::string Words(v1::Outcome outcome) {
  return absl::StrReplaceAll(BatchLabel(outcome), {{"_", " "}});
}

std::string Jobs(uint64_t count) { return Counted(count, "job", "jobs"); }

// Such as "98 ok, 2 failed".
std::string Counts(const Tally& tally) {
  std::vector<std::string> parts;
  for (const v1::Outcome outcome : kBatchOutcomes) {
    const uint64_t count = tally.with(outcome).count;
    if (outcome == v1::OUTCOME_OK || count > 0) {
      parts.push_back(absl::StrCat(count, " ", Words(outcome)));
    }
  }
  if (tally.cached() > 0) absl::StrAppend(&parts[0], " (", tally.cached(), " from the cache)");
  return absl::StrJoin(parts, ", ");
}

std::string Examples(const JobGroup& group) {
  std::string text;
  for (const auto& [index, name] : group.examples) absl::StrAppend(&text, "  ", name, "\n");
  if (const uint64_t rest = group.count - group.examples.size(); rest > 0) {
    absl::StrAppend(&text, "  and ", rest, " more\n");
  }
  return text;
}

size_t TerminalWidth(int fd) {
  winsize size = {};
  return ioctl(fd, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

class TextReport : public BatchReport {
 public:
  TextReport(const Console& console, bool with_bar, std::optional<uint64_t> expected_jobs)
      : console_(console), with_bar_(with_bar), expected_jobs_(expected_jobs.value_or(0)) {}

  void Add(const FinishedJob& job, bool is_new) override {
    if (job.skipped) return;
    // An unreachable server is said once, not once for each job that was waiting for it.
    if (absl::IsUnavailable(job.result.status()) &&
        std::exchange(last_outage_, job.result.status()) == job.result.status()) {
      return;
    }
    const Painter paint = console_.ErrorPainter();
    std::string text =
        job.result.ok() && is_new ? RenderJobMessages(*job.result, paint) : job.Reason();
    if (!text.empty() && !text.ends_with('\n')) text += '\n';
    if (job.outcome() != v1::OUTCOME_OK) {
      text = absl::StrCat(paint(Color::kRed, Words(job.outcome()) + ": "), OneLine(job.name),
                          job.result.ok() && is_new ? "\n" : ": ", text);
    }
    if (!text.empty()) console_.PrintToError(with_bar_ ? kClearLine + text : text);
  }

  void ShowProgress(const Tally& tally) override {
    if (!with_bar_) return;
    const uint64_t done = tally.total();
    std::string line = Jobs(done);
    if (expected_jobs_ > 0 && done <= expected_jobs_) {
      const size_t filled = kBarWidth * done / expected_jobs_;
      line = absl::StrCat("[", std::string(filled, '#'), std::string(kBarWidth - filled, '.'), "] ",
                          done, "/", expected_jobs_);
      if (done > 0) {
        const absl::Duration left = tally.elapsed() / done * (expected_jobs_ - done);
        absl::StrAppend(&line, "  ", absl::FormatDuration(absl::Ceil(left, absl::Seconds(1))),
                        " left");
      }
    }
    absl::StrAppend(&line, "  ", Counts(tally));
    console_.PrintToError(kClearLine + line.substr(0, TerminalWidth(console_.error) - 1));
  }

  absl::Status Finish(const Tally& tally) override {
    if (with_bar_) console_.PrintToError(kClearLine);
    const Painter paint = console_.OutputPainter();
    std::string text;
    for (const v1::Outcome outcome : {v1::OUTCOME_FAILED, v1::OUTCOME_UNSPECIFIED}) {
      const JobGroup& group = tally.with(outcome);
      if (group.count == 0) continue;
      absl::StrAppend(&text, paint(Color::kBold, Jobs(group.count) + " " + Words(outcome)), "\n",
                      Examples(group));
    }
    for (const CrashGroup& group : tally.Crashes()) {
      absl::StrAppend(&text, paint(Color::kBold, Jobs(group.count) + ": " + group.reason), "\n",
                      Examples(group));
      if (!group.signature.empty()) {
        absl::StrAppend(&text, paint(Color::kDim, "  signature " + OneLine(group.signature)), "\n");
      }
      if (!group.id.empty()) {
        absl::StrAppend(&text,
                        paint(Color::kDim, "  see 'mlird crashes show " + OneLine(group.id) + "'"),
                        "\n");
      }
    }
    if (tally.unsaved() > 0) {
      absl::StrAppend(&text, "The results of ", Jobs(tally.unsaved()),
                      " were not kept; --output-dir, or \"output\" in a manifest, keeps them.\n");
    }
    const std::string last = absl::StrCat(Jobs(tally.total()), " in ",
                                          FormatElapsed(tally.elapsed()), ": ", Counts(tally));
    return console_.Print(text + paint(tally.exit_code() == 0 ? Color::kGreen : Color::kRed, last) +
                          "\n");
  }

 private:
  const Console console_;
  const bool with_bar_;
  const uint64_t expected_jobs_;
  absl::Status last_outage_;
};

}  // namespace

std::unique_ptr<BatchReport> MakeTextReport(const Console& console, bool with_bar,
                                            std::optional<uint64_t> expected_jobs) {
  return std::make_unique<TextReport>(console, with_bar, expected_jobs);
}

}  // namespace mlird
