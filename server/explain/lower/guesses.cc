#include "server/explain/lower/guesses.h"

#include <algorithm>
#include <map>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"

namespace mlird {
namespace {

// "casts" holds "cast", and "bufferize" holds "buffer".
bool Mentions(const Words& words, const std::string& word) {
  const auto next = words.lower_bound(word);
  return next != words.end() && (*next == word || (word.size() > 3 && next->starts_with(word)));
}

template <typename Range>
int CountMentions(const Words& words, const Range& wanted) {
  return static_cast<int>(
      std::ranges::count_if(wanted, [&](const auto& word) { return Mentions(words, word); }));
}

std::string FirstIn(const Patterns& wanted, const Words& words) {
  const auto found =
      std::ranges::find_if(wanted, [&](const std::string& word) { return words.contains(word); });
  return found == wanted.end() ? "" : *found;
}

struct OpWords {
  explicit OpWords(const Census::Kind& kind)
      : kind(&kind),
        dialect(WordsOf(kind.name().substr(0, kind.name().find('.')))),
        mnemonic(WordsOf(kind.name().substr(kind.name().find('.') + 1))) {}

  const Census::Kind* kind;
  Words dialect;
  Words mnemonic;
};

struct PassWords {
  explicit PassWords(const v1::PassDescription& pass)
      : name(WordsOf(pass.name())),
        subject(WordsOf(pass.name().substr(0, pass.name().find("-to-")))),
        summary(WordsOf(pass.summary())),
        verb(WordsOf(pass.summary().substr(0, pass.summary().find(' ')))) {}

  int RelevanceTo(const OpWords& op) const {
    return 8 * std::min(1, CountMentions(subject, op.dialect)) +
           3 * std::min(1, CountMentions(summary, op.dialect)) +
           4 * CountMentions(subject, op.mnemonic) + CountMentions(summary, op.mnemonic) +
           (HasTensors(*op.kind) && name.contains("bufferize") ? 9 : 0);
  }

  Words name;
  // The words of the name that come before any "-to-", and so say what the pass takes.
  Words subject;
  Words summary;
  // The summary's first word.
  Words verb;
};

// A word of the op's own name, as in "lower-filter" for 'dsp.filter', means no harm.
bool SoundsHarmful(const LoweringRules& rules, const Words& name, const Words& summary,
                   const OpWords& op) {
  const auto is_in = [&](const Words& words) {
    return [&](const std::string& word) {
      return Mentions(words, word) && !Mentions(op.mnemonic, word) && !Mentions(op.dialect, word);
    };
  };
  return std::ranges::any_of(rules.harmful_name_words(), is_in(name)) ||
         std::ranges::any_of(rules.harmful_summary_words(), is_in(summary));
}

std::vector<std::string> SwitchesOf(const v1::PassDescription& pass, const LoweringRules& rules,
                                    const OpWords& op) {
  std::vector<std::string> switches;
  for (const v1::PassOptionDescription& option : pass.options()) {
    const Words name = WordsOf(option.name());
    if (option.type() == "bool" && option.default_value() == "false" && !name.contains("test") &&
        !name.contains("bare") && OtherTargetIn(rules, name).empty() &&
        !SoundsHarmful(rules, name, WordsOf(option.summary()), op)) {
      switches.push_back(option.name());
    }
  }
  return switches;
}

}  // namespace

Words WordsOf(std::string_view text) {
  std::string spaced = absl::AsciiStrToLower(std::string(text));
  std::ranges::replace_if(spaced, [](char c) { return !absl::ascii_isalnum(c); }, ' ');
  return absl::StrSplit(spaced, ' ', absl::SkipEmpty());
}

Words DialectWords(const Census& census) {
  Words words;
  for (const Census::Kind& kind : census.kinds()) words.merge(OpWords(kind).dialect);
  return words;
}

std::string OtherTargetIn(const LoweringRules& rules, const Words& words) {
  return FirstIn(rules.other_targets(), words);
}

std::string OtherEndIn(const LoweringRules& rules, const Words& words) {
  return FirstIn(rules.other_ends(), words);
}

std::vector<Guess> GuessPasses(const v1::ListPassesResponse& passes, const LoweringRules& rules,
                               const Kinds& kinds, const Words& context) {
  constexpr int kLikelyRelevance = 3;
  constexpr int kFromAbove = 12;
  std::vector<OpWords> ops;
  for (const Census::Kind* kind : kinds) ops.emplace_back(*kind);

  std::multimap<std::pair<Guess::Rank, int>, Guess> ranked;
  for (const v1::PassDescription& pass : passes.passes()) {
    const PassWords words(pass);
    const OpWords& op = *std::ranges::max_element(
        ops, {}, [&](const OpWords& op) { return words.RelevanceTo(op); });
    const std::string target = OtherTargetIn(rules, words.name);
    if ((!target.empty() && !context.contains(target)) ||
        (words.name.contains("llvm") && !context.contains("llvm")) ||
        SoundsHarmful(rules, words.name, words.summary, op)) {
      continue;
    }
    int promise = words.RelevanceTo(op);
    Guess guess = {.name = pass.name(),
                   .passes = pass.name(),
                   .kind = op.kind,
                   .says_it_lowers = CountMentions(words.name, rules.lowering_words()) > 0 ||
                                     CountMentions(words.verb, rules.lowering_words()) > 0,
                   .switches = SwitchesOf(pass, rules, op)};
    if (promise >= kLikelyRelevance && guess.says_it_lowers) {
      guess.rank = Guess::Rank::kLikely;
      // A pass for the target that the pipeline is headed for.
      if (!target.empty() || words.name.contains("llvm")) ++promise;
      // It makes more ops of a dialect that is in the way, whose own passes expect it to have run.
      const auto is_made = [&](const OpWords& other) {
        return CountMentions(words.name, other.dialect) >
               CountMentions(words.subject, other.dialect);
      };
      if (CountMentions(words.subject, op.dialect) > 0 && std::ranges::any_of(ops, is_made)) {
        promise += kFromAbove;
      }
    } else if (promise >= kLikelyRelevance || pass.name() == "canonicalize") {
      guess.rank = Guess::Rank::kPossible;
      if (pass.name() == "canonicalize") promise = std::numeric_limits<int>::max();
    }
    if (words.name.contains("test")) {
      if (guess.rank != Guess::Rank::kLikely) continue;
      guess.rank = Guess::Rank::kTest;
    }
    // The check nests a pass on functions, and on the op that it names.
    const std::string& needs = pass.anchor_interface();
    if (!needs.empty() && needs != "FunctionOpInterface" && needs != "SymbolTable") {
      guess.passes = "builtin.module(any(" + pass.name() + "))";
      guess.switches.clear();
    }
    ranked.emplace(std::pair(guess.rank, -promise), guess);
  }
  std::vector<Guess> guesses;
  for (auto& [rank, guess] : ranked) guesses.push_back(std::move(guess));
  return guesses;
}

bool MakesOps(const Census& before, const Census& after) {
  return std::ranges::any_of(after.kinds(), [&](const Census::Kind& kind) {
    return CountOf(before, kind.name()) < kind.count();
  });
}

bool DropsOps(const Guess& guess, const Census& before, const Census& after) {
  if (after.public_functions() < before.public_functions()) return true;
  const auto has_lost = [&](const Census::Kind& kind) {
    return kind.has_effects() && CountOf(after, kind.name()) < kind.count();
  };
  return !guess.says_it_lowers && std::ranges::any_of(before.kinds(), has_lost) &&
         !MakesOps(before, after);
}

bool Removes(std::string_view name, const Census& before, const Census& after) {
  const Census::Kind* const was = FindKind(before, name);
  const Census::Kind* const is = FindKind(after, name);
  return was != nullptr && (is == nullptr || (HasTensors(*was) && !HasTensors(*is)));
}

}  // namespace mlird
