#include "worker/check/options.h"

#include <deque>

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "worker/check/catalog.h"
#include "worker/check/suggest.h"

namespace mlird::check {
namespace {

struct FormerOption {
  const char* pass;
  const char* name;
  const char* successor;
  const char* value;
};

constexpr FormerOption kFormerOptions[] = {
    {"affine-loop-unroll", "unroll-full", "unroll-factor", "-1"},
};

// Whether `text` reads as NAME=VALUE.
bool IsAssignment(llvm::StringRef text) {
  const llvm::StringRef name = text.take_while([](char c) { return llvm::isAlnum(c) || c == '-'; });
  return !name.empty() && llvm::isAlpha(name[0]) && text.substr(name.size()).starts_with("=");
}

std::string Expected(const OptionSet::Type& type) {
  std::string one = (type.name[0] == 'i' || type.name[0] == 'u' ? "an " : "a ") + type.name;
  if (type.name == "bool") one = "true or false";
  if (type.name == "value") one = "a value in a form of its own";
  if (!type.choices.empty()) one = ListNames(type.choices, "or");
  return type.is_list ? "a list with commas, of which each item is " + one : one;
}

class OptionChecker {
 public:
  OptionChecker(llvm::StringRef pass, OptionSet& known, Problems& problems,
                InnerPipelineCheck check_inner)
      : pass_(pass), known_(known), problems_(problems), check_inner_(check_inner) {}

  std::vector<PipelineOption> Check(const std::vector<PipelineOption>& options) {
    todo_.assign(options.begin(), options.end());
    std::vector<PipelineOption> checked;
    while (!todo_.empty() && !problems_.is_full()) {
      PipelineOption option = std::move(todo_.front());
      todo_.pop_front();
      JoinBrokenValue(option);
      if (SplitAtCommas(option)) continue;
      if (known_.Has(option.name) || CorrectName(option)) {
        CheckValue(option);
        if (!seen_.insert(option.name).second && !known_.TypeOf(option.name).is_list) {
          problems_.Warn(option.offset, About(option) + " is given twice; the last value counts");
        }
      }
      checked.push_back(std::move(option));
    }
    return checked;
  }

 private:
  std::string About(const PipelineOption& option) const {
    return "the option " + QuoteForMessage(option.name) + " of " + QuoteForMessage(pass_);
  }

  // A space ends a value, also in `sizes=1, 2` and in `size= 1`.
  void JoinBrokenValue(PipelineOption& option) {
    const auto goes_on = [&] {
      if (!option.value || todo_.empty() || known_.Has(todo_.front().name)) return false;
      return !todo_.front().value && (option.value->empty() || option.value->ends_with(','));
    };
    if (!goes_on()) return;
    const size_t space = todo_.front().offset - 1;
    for (; goes_on(); todo_.pop_front()) *option.value += todo_.front().name;
    problems_.Error(
        space, "a space ends an option's value; write " + QuoteForMessage(PrintOptions({option})),
        true);
  }

  // Takes `a=1,b=2` apart where it cannot be one option, and puts the parts back in the queue.
  bool SplitAtCommas(const PipelineOption& option) {
    const std::string text = PrintOptions({option});
    if (text.find(',') == std::string::npos || HoldsPipeline(option)) return false;
    std::string spaced = text;
    size_t first_comma = std::string::npos;
    for (const std::string_view part : llvm::drop_begin(SplitValueAtCommas(text))) {
      const size_t comma = part.data() - text.data() - 1;
      const bool is_last = comma + 1 == text.size();
      if (!is_last && !IsAssignment(part) && !known_.Has(part)) continue;
      spaced[comma] = ' ';
      first_comma = std::min(first_comma, comma);
    }
    if (first_comma == std::string::npos) return false;

    const std::string_view rest = std::string_view(text).substr(first_comma + 1);
    if (known_.Has(option.name) && known_.Accepts(text)) {
      if (!IsAssignment(rest)) return false;
      problems_.Warn(option.offset + first_comma,
                     QuoteForMessage(rest) + " is taken as part of the value of " +
                         QuoteForMessage(option.name) +
                         "; options are separated by a space, not a comma");
      return false;
    }
    std::vector<PipelineProblem> ignored;
    const std::vector<PipelineOption> parts = ParseOptions(spaced, option.offset, ignored);
    problems_.Error(option.offset + first_comma,
                    "options are separated by a space, not a comma; write " +
                        QuoteForMessage(PrintOptions(parts)),
                    true);
    todo_.insert(todo_.begin(), parts.begin(), parts.end());
    return true;
  }

  // Returns whether the option now has a name that the pass knows.
  bool CorrectName(PipelineOption& option) {
    // mlir-opt takes a name in quotes.
    if (const std::string bare(UnquoteValue(option.name)); known_.Has(bare)) {
      option.name = bare;
      return true;
    }
    const std::string lack =
        QuoteForMessage(pass_) + " has no option " + QuoteForMessage(option.name);
    for (const FormerOption& former : kFormerOptions) {
      if (pass_ != former.pass || option.name != former.name || option.value == "false") continue;
      option.name = former.successor;
      option.value = former.value;
      problems_.Error(
          option.offset,
          lack + "; MLIR has replaced it with " + QuoteForMessage(PrintOptions({option})), true);
      return known_.Has(option.name);
    }
    const std::vector<std::string> names = known_.Names();
    const Suggestion nearest = Suggest(option.name, names);
    std::string advice = nearest.Clause();
    if (advice.empty())
      advice = names.empty() ? "; it has none" : "; it has " + ListNames(names, "and");
    problems_.Error(option.offset, lack + advice, nearest.is_sure);
    if (nearest.is_sure) option.name = nearest.names[0];
    return nearest.is_sure;
  }

  bool HoldsPipeline(const PipelineOption& option) const {
    // The name comes first because a type takes time to find.
    return option.value && option.name.find("pipeline") != std::string::npos &&
           known_.Has(option.name) && known_.TypeOf(option.name).name == "pipeline";
  }

  void CheckValue(PipelineOption& option) {
    const bool holds_pipeline = HoldsPipeline(option);
    const bool is_accepted = !holds_pipeline && known_.Accepts(PrintOptions({option}));
    CloseQuote(option, is_accepted);
    if (holds_pipeline) return check_inner_(option, known_.TypeOf(option.name).is_list);
    if (is_accepted || known_.Accepts(PrintOptions({option}))) return;

    const OptionSet::Type type = known_.TypeOf(option.name);
    if (!option.value) {
      return problems_.Error(option.value_offset,
                             About(option) + " needs '=' and then " + Expected(type), false);
    }
    const std::string value(UnquoteValue(*option.value));
    const Suggestion nearest = Suggest(
        value, type.name == "bool" ? std::vector<std::string>{"true", "false"} : type.choices);
    problems_.Error(option.value_offset,
                    About(option) + " takes " + Expected(type) + ", not " + QuoteForMessage(value) +
                        nearest.Clause(),
                    nearest.is_sure);
    if (nearest.is_sure) option.value = nearest.names[0];
  }

  void CloseQuote(PipelineOption& option, bool is_accepted) {
    if (!option.value || option.value->empty()) return;
    std::string& value = *option.value;
    const char quote = value[0];
    if ((quote != '"' && quote != '\'') || value.find(quote, 1) != std::string::npos) return;
    const std::string message = "this quote is never closed";
    if (is_accepted)
      return problems_.Warn(option.value_offset, message + ", so it is part of the value");
    value += quote;
    problems_.Error(option.value_offset,
                    message + "; write " + QuoteForMessage(PrintOptions({option})), true);
  }

  const llvm::StringRef pass_;
  OptionSet& known_;
  Problems& problems_;
  const InnerPipelineCheck check_inner_;
  std::deque<PipelineOption> todo_;
  llvm::StringSet<> seen_;
};

}  // namespace

void CheckOptions(const mlir::PassRegistryEntry& pass, std::vector<PipelineOption>& options,
                  Problems& problems, InnerPipelineCheck check_inner) {
  OptionSet::With(pass, [&](OptionSet& known) {
    options = OptionChecker(pass.getPassArgument(), known, problems, check_inner).Check(options);
  });
}

}  // namespace mlird::check
