#include "client/compare/render.h"

#include "absl/strings/str_cat.h"
#include "client/compare/differences.h"
#include "client/render/result.h"
#include "client/trace/line_diff.h"
#include "client/trace/tree_rows.h"
#include "lib/base/text.h"

namespace mlird {
namespace {

constexpr size_t kShownLines = 30;
constexpr size_t kShownLineBytes = 300;

class Renderer {
 public:
  Renderer(const v1::Comparison& comparison, bool whole_diffs, const Painter& paint)
      : comparison_(comparison),
        a_(comparison.runs(0)),
        b_(comparison.runs(1)),
        whole_diffs_(whole_diffs),
        paint_(paint) {}

  std::string Render() const {
    if (comparison_.differences().empty()) return Likeness();
    std::string text = absl::StrCat(Names(), " ", paint_(Color::kRed, "differ"), "\n");
    for (const v1::Difference& difference : comparison_.differences()) {
      text += Section(Subject(difference), difference.description(), difference.diff());
    }
    for (const v1::ComparedRun& run : comparison_.runs()) text += CrashNote(run);
    if (!comparison_.has_parting()) {
      return text + Section("no pass can be named", comparison_.no_parting_reason(), "");
    }
    const v1::Parting& parting = comparison_.parting();
    return text + Section("they part " + Place(parting), parting.description(), parting.diff());
  }

 private:
  std::string Names() const { return OneLine(a_.name() + " and " + b_.name()); }

  // An error that both report is shown, since it may be a mistake in the job.
  std::string Likeness() const {
    return absl::StrCat(Names(), " ",
                        comparison_.agree() ? paint_(Color::kGreen, "agree")
                                            : paint_(Color::kYellow, "cannot be compared"),
                        ": each ", OneLine(DescribeOutcome(a_.result())),
                        a_.result().outcome() == v1::OUTCOME_OK ? ", with the same result\n" : "\n",
                        a_.result().outcome() == v1::OUTCOME_FAILED
                            ? RenderJobMessages(a_.result(), paint_)
                            : CrashNote(a_));
  }

  static std::string CrashNote(const v1::ComparedRun& run) {
    const std::string& id = run.result().crash().id();
    if (id.empty()) return "";
    return OneLine("for the report of " + run.name() + ", run: mlird crashes show " + id) + "\n";
  }

  static std::string Subject(const v1::Difference& difference) {
    switch (difference.kind()) {
      case v1::DIFFERENCE_KIND_OUTCOME:
        return "outcome";
      case v1::DIFFERENCE_KIND_DIAGNOSTICS:
        return "diagnostics";
      case v1::DIFFERENCE_KIND_OUTPUT:
        return "output";
      default:
        return "file " + ShellQuote(difference.file());
    }
  }

  static std::string Place(const v1::Parting& parting) {
    const std::string part =
        parting.part() == 0 ? "" : absl::StrCat(", in part ", parting.part() + 1, " of the input");
    if (parting.pass_name().empty()) return "before the first pass" + part;
    return absl::StrCat("at pass ", parting.pipeline_index() + 1, ", ", parting.pass_name(),
                        ", on ", OpLabel(*parting.ops().rbegin()), part);
  }

  std::string Section(const std::string& title, const std::string& description,
                      const std::string& diff) const {
    return absl::StrCat("\n", paint_(Color::kBold, OneLine(title + ":")),
                        description.empty() ? "" : " ", OneLine(description), "\n",
                        diff.empty() ? "" : Diff(diff));
  }

  std::string Diff(const std::string& diff) const {
    std::string text = absl::StrCat(paint_(Color::kBold, "--- " + a_.name()), "\n",
                                    paint_(Color::kBold, "+++ " + b_.name()), "\n");
    const Lines lines = SplitLines(diff);
    const size_t shown = whole_diffs_ ? lines.size() : std::min(lines.size(), kShownLines);
    for (size_t i = 0; i < shown; ++i) {
      const std::string line =
          whole_diffs_ ? ForTerminal(lines[i]) : OneLine(lines[i], kShownLineBytes);
      if (line.starts_with(' ')) {
        text += line;
      } else if (line.starts_with('@')) {
        text += paint_(Color::kCyan, line);
      } else {
        text += paint_(line.starts_with('-') ? Color::kRed : Color::kGreen, line);
      }
      text += '\n';
    }
    if (shown == lines.size()) return text;
    const std::string rest =
        absl::StrCat("... ", shown, " of ", lines.size(), " lines; --diff shows all");
    return absl::StrCat(text, paint_(Color::kDim, rest), "\n");
  }

  const v1::Comparison& comparison_;
  const v1::ComparedRun& a_;
  const v1::ComparedRun& b_;
  const bool whole_diffs_;
  const Painter& paint_;
};

}  // namespace

std::string RenderComparison(const v1::Comparison& comparison, bool whole_diffs,
                             const Painter& paint) {
  return Renderer(comparison, whole_diffs, paint).Render();
}

}  // namespace mlird
