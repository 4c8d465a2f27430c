// passes and dialects.

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "client/flags/command.h"
#include "client/render/exit_codes.h"
#include "lib/base/process.h"
#include "lib/base/status_macros.h"
#include "lib/base/text.h"
#include "mlird/pipelines.h"

namespace mlird {
namespace {

class QueryCommand : public Command {
 protected:
  void AddCommonFlags(Flags& flags) {
    flags.Switch("--names", &names_only_, "Print only the names, one a line");
    flags.Text("--toolchain", "NAME", &toolchain_,
               "The compiler to ask (default: MLIRD_TOOLCHAIN)");
  }

  // Like grep, it exits with 1 where it finds nothing.
  template <typename Response>
  static absl::StatusOr<int> Answer(const Response& response, const std::string& text,
                                    const std::string& if_none, const Invocation& invocation) {
    MLIRD_RETURN_IF_ERROR(invocation.Answer(response, text));
    if (!text.empty()) return kExitOk;
    const std::string nearest = absl::StrJoin(response.suggestions(), "' or '");
    invocation.console.PrintError(absl::NotFoundError(
        if_none + (nearest.empty() ? "" : "; did you mean '" + nearest + "'?")));
    return kExitCompileError;
  }

  // A shell's completion reads these, so a name that a shell would take for more is left out.
  static std::string NameLine(const std::string& name) {
    const auto is_plain = [](char c) {
      return absl::ascii_isalnum(c) || absl::StrContains("-_.", c);
    };
    return std::ranges::all_of(name, is_plain) ? name + "\n" : "";
  }

  std::string word_;
  std::string toolchain_ = GetEnvironment("MLIRD_TOOLCHAIN");
  bool names_only_ = false;
  Painter paint_{false};
};

class PassesCommand : public QueryCommand {
 public:
  void AddFlags(Flags& flags) override {
    flags.Text("WORD", "", &word_,
               "Only the passes with this in their name or summary, with their options");
    AddCommonFlags(flags);
  }

  absl::StatusOr<int> Run(const Invocation& invocation) override {
    paint_ = invocation.console.OutputPainter();
    MLIRD_ASSIGN_OR_RETURN(v1::ListPassesResponse response,
                           ListPasses(invocation.client, word_, toolchain_));
    // The best matches come first.
    const auto rank = [&](const v1::PassDescription* pass) {
      return pass->name() == word_ ? 0 : absl::StrContains(pass->name(), word_) ? 1 : 2;
    };
    std::sort(response.mutable_passes()->pointer_begin(), response.mutable_passes()->pointer_end(),
              [&](const auto* a, const auto* b) {
                return std::pair(rank(a), a->name()) < std::pair(rank(b), b->name());
              });
    std::string text;
    for (const v1::PassDescription& pass : response.passes()) {
      if (names_only_) {
        text += NameLine(pass.name());
      } else if (word_.empty()) {
        absl::StrAppend(&text, Heading(pass), "  ", OneLine(pass.summary()), "\n");
      } else {
        absl::StrAppend(&text, text.empty() ? "" : "\n", Heading(pass), "\n  ",
                        OneLine(pass.summary()), "\n");
        for (const v1::PassOptionDescription& option : pass.options()) text += Describe(option);
      }
    }
    return Answer(response, text, "no pass has '" + word_ + "' in its name or summary", invocation);
  }

 private:
  std::string Heading(const v1::PassDescription& pass) const {
    std::string anchor = pass.anchor();
    if (anchor.empty())
      anchor = pass.anchor_interface().empty() ? "any op" : "any " + pass.anchor_interface();
    return paint_(Color::kBold, pass.name()) +
           paint_(Color::kDim,
                  absl::StrCat(" (", pass.is_pipeline() ? "pipeline, " : "", "on ", anchor, ")"));
  }

  std::string Describe(const v1::PassOptionDescription& option) const {
    const std::string shape =
        option.choices().empty() ? option.type() : absl::StrJoin(option.choices(), "|");
    return absl::StrCat(
        "    ", paint_(Color::kCyan, option.name()), "=<", OneLine(shape),
        option.is_list() ? ">,..." : ">",
        option.default_value().empty() ? "" : " (default: " + OneLine(option.default_value()) + ")",
        option.summary().empty() ? "" : "\n        " + OneLine(option.summary()), "\n");
  }
};

class DialectsCommand : public QueryCommand {
 public:
  void AddFlags(Flags& flags) override {
    flags.Text("NAME", "", &word_, "List the ops of this dialect");
    AddCommonFlags(flags);
  }

  absl::StatusOr<int> Run(const Invocation& invocation) override {
    paint_ = invocation.console.OutputPainter();
    MLIRD_ASSIGN_OR_RETURN(const v1::ListDialectsResponse response,
                           ListDialects(invocation.client, word_, toolchain_));
    std::string text;
    for (const v1::DialectDescription& dialect : response.dialects()) {
      if (word_.empty()) {
        text += NameLine(dialect.name());
      } else if (dialect.ops().empty()) {
        if (!invocation.json)
          invocation.console.PrintToError("mlird: the dialect '" + OneLine(word_) +
                                          "' has no ops\n");
        if (invocation.json) MLIRD_RETURN_IF_ERROR(invocation.console.PrintJson(response));
        return kExitOk;
      }
      for (const v1::OpDescription& op : dialect.ops()) {
        const bool is_marked = op.can_anchor() && !names_only_;
        absl::StrAppend(&text, OneLine(op.name()),
                        is_marked ? paint_(Color::kDim, "  (can anchor a pipeline)") : "", "\n");
      }
    }
    return Answer(response, text, "there is no dialect '" + word_ + "'", invocation);
  }
};

const CommandRegistration kPasses({
    .name = "passes",
    .summary = "List the passes and registered pipelines, or describe those that match a word",
    .examples = R"(  mlird passes
  mlird passes bufferize)",
    .create = MakeCommand<PassesCommand>,
});

const CommandRegistration kDialects({
    .name = "dialects",
    .summary = "List the dialects, or the ops of one",
    .examples = R"(  mlird dialects
  mlird dialects scf)",
    .create = MakeCommand<DialectsCommand>,
});

}  // namespace
}  // namespace mlird
