#include "lib/report/why_text.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "lib/base/mlir_text.h"

namespace mlird {
namespace {

std::string FateOfProduct(v1::UnconvertedCause cause) {
  switch (cause) {
    case v1::UNCONVERTED_CAUSE_NO_PATTERN:
      return "is not legal for the target and has no pattern";
    case v1::UNCONVERTED_CAUSE_OPERAND_TYPE:
      return "has an operand whose type does not convert";
    default:
      return "could not be legalized";
  }
}

std::string ResultPhrase(const v1::MatchAttempt& attempt) {
  const std::string reasons = absl::StrJoin(attempt.reasons(), "; ");
  switch (attempt.result()) {
    case v1::MATCH_RESULT_ROLLED_BACK:
      if (attempt.created_op().empty()) return "applied, but its result could not be legalized";
      return absl::StrCat("applied, but made '", attempt.created_op(), "', which ",
                          FateOfProduct(attempt.created_cause()));
    case v1::MATCH_RESULT_RULED_OUT:
      return absl::StrCat("was ruled out, as it makes '", attempt.created_op(),
                          "', which cannot become legal");
    case v1::MATCH_RESULT_RECURSIVE:
      return "was not applied again to an op that it made itself";
    default:
      return reasons.empty() ? "declined and gave no reason" : "declined: " + reasons;
  }
}

std::string AttemptLine(const v1::MatchAttempt& attempt, const v1::UnconvertedOp& op) {
  std::vector<std::string> facts = {absl::StrCat("benefit ", attempt.benefit())};
  if (attempt.matches_any_op()) facts.emplace_back("for any op");
  if (attempt.depth() == 0 && attempt.pass_name() != op.pass_name()) {
    facts.push_back("in " + attempt.pass_name());
  }
  if (attempt.depth() == 0 && attempt.count() > 1) {
    facts.push_back(absl::StrCat(attempt.count(), " times"));
  }
  return absl::StrCat(
      attempt.pattern().empty() ? "a pattern without a name" : "pattern " + attempt.pattern(), " (",
      absl::StrJoin(facts, ", "), ") ", ResultPhrase(attempt));
}

std::string NeighborName(const v1::CastNeighbor& neighbor) {
  std::string name = absl::StrCat("'", neighbor.op_name(), "'");
  if (!neighbor.has_block_argument()) return name;
  if (neighbor.block() > 0) name = absl::StrCat("block ^bb", neighbor.block(), " in ", name);
  return absl::StrCat("argument ", neighbor.block_argument(), " of ", name);
}

std::string NeighborAndPlace(const v1::CastNeighbor& neighbor) {
  if (!neighbor.has_location()) return NeighborName(neighbor);
  const v1::Location& place = neighbor.location();
  return absl::StrCat(NeighborName(neighbor), " at ", place.file(), ":", place.line(), ":",
                      place.column());
}

std::string CastSides(const v1::UnconvertedOp& op) {
  return absl::StrCat(
      "between ", op.cast_sources().empty() ? "nothing" : NeighborName(op.cast_sources(0)), " and ",
      op.cast_users().empty() ? "no user" : NeighborName(op.cast_users(0)));
}

// The attempt that says most about the op's cause, or null.
const v1::MatchAttempt* TellingAttempt(const v1::UnconvertedOp& op) {
  const v1::MatchAttempt* telling = nullptr;
  for (const v1::MatchAttempt& attempt : op.attempts()) {
    if (attempt.depth() > 0 || attempt.pass_name() != op.pass_name()) continue;
    if (op.cause() == v1::UNCONVERTED_CAUSE_ILLEGAL_RESULT) {
      if (!attempt.created_op().empty()) return &attempt;
    } else if (!attempt.reasons().empty()) {
      if (IsAboutOperandType(attempt.reasons(0))) return &attempt;
      // A pass tidies up first and lowers last.
      if (telling == nullptr || !attempt.matches_any_op()) telling = &attempt;
    }
  }
  return telling;
}

}  // namespace

std::string CauseSentence(const v1::UnconvertedOp& op) {
  const std::string name = absl::StrCat("'", op.name(), "'");
  const std::string pass = op.pass_name().empty() ? "the conversion" : op.pass_name();
  switch (op.cause()) {
    case v1::UNCONVERTED_CAUSE_NO_PATTERN:
      return absl::StrCat(pass, " has no pattern for ", name);
    case v1::UNCONVERTED_CAUSE_DECLINED:
      return absl::StrCat("every pattern of ", pass, " declined ", name);
    case v1::UNCONVERTED_CAUSE_ILLEGAL_RESULT:
      return absl::StrCat(pass, " can rewrite ", name, " only into ops that it cannot legalize");
    case v1::UNCONVERTED_CAUSE_OPERAND_TYPE:
      return absl::StrCat(pass, " cannot convert the type of an operand of ", name);
    case v1::UNCONVERTED_CAUSE_LEFTOVER_CAST:
      return absl::StrCat(name, " is left ", CastSides(op),
                          op.fails_pass() ? ", and " + pass + " cannot materialize it" : "");
    case v1::UNCONVERTED_CAUSE_NEVER_LOWERED:
      return name + " was never lowered, and has no translation to LLVM IR";
    case v1::UNCONVERTED_CAUSE_UNBOUND_DEBUG_REFERENCE:
      return absl::StrCat("the debug info of ", name,
                          " has a self reference (isRecSelf) that no enclosing type with the same "
                          "recId binds");
    case v1::UNCONVERTED_CAUSE_NOT_BUFFERIZED:
      return absl::StrCat(
          name, " works on tensors, and ", pass, " has no way to put it on buffers; ",
          "an earlier pass has to turn it into ops that it knows, such as linalg's");
    default:
      return absl::StrCat("no pass tried a pattern on ", name,
                          ": none has one for it, or it is legal as it is");
  }
}

std::vector<std::string> DetailLines(const v1::UnconvertedOp& op) {
  std::vector<std::string> lines;
  for (const v1::CastNeighbor& source : op.cast_sources()) {
    lines.push_back("its value comes from " + NeighborAndPlace(source));
  }
  for (const v1::CastNeighbor& user : op.cast_users()) {
    lines.push_back("its result is used by " + NeighborAndPlace(user));
  }
  for (const v1::MatchAttempt& attempt : op.attempts()) {
    // No attempt is deeper than the list is long, whatever a child says.
    const std::string indent(2 * std::min<size_t>(attempt.depth(), lines.size()), ' ');
    lines.push_back(indent + AttemptLine(attempt, op));
    if (!attempt.created_ir().empty()) lines.push_back(indent + "  made: " + attempt.created_ir());
  }
  if (op.omitted_attempts() > 0) {
    lines.push_back(absl::StrCat(op.omitted_attempts(), " more attempts are left out"));
  }
  return lines;
}

std::string ShortReason(const v1::UnconvertedOp& op) {
  const v1::MatchAttempt* const telling = TellingAttempt(op);
  switch (op.cause()) {
    case v1::UNCONVERTED_CAUSE_NO_PATTERN:
      return "no pattern";
    case v1::UNCONVERTED_CAUSE_DECLINED:
    case v1::UNCONVERTED_CAUSE_OPERAND_TYPE:
      return telling != nullptr ? telling->reasons(0) : "declined without a reason";
    case v1::UNCONVERTED_CAUSE_ILLEGAL_RESULT:
      if (telling == nullptr) return "its rewrite is not legal";
      return absl::StrCat("becomes '", telling->created_op(), "', which is not legal");
    case v1::UNCONVERTED_CAUSE_LEFTOVER_CAST:
      return CastSides(op);
    case v1::UNCONVERTED_CAUSE_NEVER_LOWERED:
      return "never lowered";
    case v1::UNCONVERTED_CAUSE_UNBOUND_DEBUG_REFERENCE:
      return "unbound self reference in its debug info";
    case v1::UNCONVERTED_CAUSE_NOT_BUFFERIZED:
      return "cannot be put on buffers";
    default:
      return "no pattern was tried";
  }
}

std::string EditPhrase(const v1::PipelineEdit& edit) {
  const std::string place = edit.after().empty() ? " at the start" : " after " + edit.after();
  switch (edit.kind()) {
    case v1::PIPELINE_EDIT_KIND_INSERT:
      return absl::StrCat("add ", edit.pass(), place);
    case v1::PIPELINE_EDIT_KIND_MOVE:
      return absl::StrCat("move ", edit.pass(),
                          edit.after().empty() ? " to the start" : " to" + place);
    case v1::PIPELINE_EDIT_KIND_SET_OPTION:
      return "set an option, as in " + edit.pass();
    default:
      return "correct the pipeline";
  }
}

std::string CountOfOps(uint64_t count) { return absl::StrCat(count, count == 1 ? " op" : " ops"); }

std::string KindList(const v1::WhyReport& report, int max_kinds) {
  std::vector<std::string> names;
  for (const v1::UnconvertedKind& kind : report.kinds()) {
    if (std::ssize(names) == max_kinds) {
      names.push_back(absl::StrCat("and ", report.kinds_size() - max_kinds, " more kinds"));
      break;
    }
    names.push_back(kind.count() == 1 ? kind.name()
                                      : absl::StrCat(kind.name(), " (", kind.count(), ")"));
  }
  return absl::StrJoin(names, ", ");
}

}  // namespace mlird
