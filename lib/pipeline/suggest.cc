#include "lib/pipeline/suggest.h"

#include <algorithm>
#include <cctype>
#include <numeric>
#include <span>
#include <utility>

#include "lib/pipeline/syntax.h"

namespace mlird {
namespace {

constexpr size_t kMaxNameBytes = 128;
constexpr size_t kMaxSuggestions = 3;

std::vector<std::string> Words(std::string_view name) {
  std::vector<std::string> words;
  while (!name.empty()) {
    const std::string_view word = name.substr(0, name.find_first_of("-_."));
    if (!word.empty()) words.push_back(Letters(word));
    name.remove_prefix(std::min(word.size() + 1, name.size()));
  }
  return words;
}

// How many letters have to be added, removed or replaced.
size_t EditDistance(std::string_view from, std::string_view to) {
  std::vector<size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    size_t diagonal = row[0]++;
    for (size_t i = 1; i < row.size(); ++i) {
      const size_t replaced = diagonal + (letter == to[i - 1] ? 0 : 1);
      diagonal = std::exchange(row[i], std::min({replaced, row[i] + 1, row[i - 1] + 1}));
    }
  }
  return row.back();
}

}  // namespace

std::string Letters(std::string_view name) {
  std::string letters;
  for (const unsigned char c : name) {
    if (std::isalnum(c) != 0) letters += static_cast<char>(std::tolower(c));
  }
  return letters;
}

std::string Suggestion::Clause() const {
  if (names.empty()) return "";
  if (is_successor) return "; MLIR has replaced it with " + ListNames(names, "or");
  return "; did you mean " + ListNames(names, "or") + "?";
}

Suggestion Suggest(std::string_view wrong, const std::vector<std::string>& names) {
  if (wrong.size() > kMaxNameBytes) return {};
  const std::string letters = Letters(wrong);
  const std::vector<std::string> words = Words(wrong);
  if (letters.empty()) return {};
  const size_t max_typos = std::clamp<size_t>(letters.size() / 3, 1, 3);

  // Misspellings rank first, then names that have all the words, then those that have most.
  constexpr size_t kAllWords = 1000;
  constexpr size_t kMostWords = 2000;
  std::vector<std::pair<size_t, const std::string*>> ranked;
  for (const std::string& name : names) {
    const std::string other = Letters(name);
    const size_t typos = EditDistance(letters, other);
    const std::vector<std::string> other_words = Words(name);
    const size_t shared = std::ranges::count_if(
        words, [&](const std::string& word) { return std::ranges::count(other_words, word) > 0; });
    if (typos <= max_typos) {
      ranked.emplace_back(typos, &name);
    } else if (typos == 2 && std::ranges::is_permutation(letters, other)) {
      ranked.emplace_back(1, &name);  // Two letters have changed places.
    } else if (name.starts_with("test-") && !wrong.starts_with("test")) {
      continue;  // MLIR has hundreds of these for its own tests.
    } else if (shared == words.size() || (letters.size() > 3 && other.starts_with(letters))) {
      ranked.emplace_back(kAllWords + typos, &name);
    } else if (2 * shared > words.size() || 2 * typos < letters.size()) {
      ranked.emplace_back(kMostWords + typos, &name);
    }
  }
  std::ranges::sort(ranked);  // Names of one rank stay in the order of `names`.

  Suggestion suggestion;
  for (const auto& [rank, name] :
       std::span(ranked).first(std::min(ranked.size(), kMaxSuggestions))) {
    const size_t best = ranked[0].first;
    if (best < kAllWords ? rank > best : rank / kAllWords > best / kAllWords) break;
    suggestion.names.push_back(*name);
  }
  // One word of many is too little to go by.
  suggestion.is_sure =
      suggestion.names.size() == 1 &&
      (ranked[0].first < kAllWords ||
       (ranked[0].first < kMostWords && 2 * words.size() >= Words(suggestion.names[0]).size()));
  return suggestion;
}

std::string ListNames(const std::vector<std::string>& names, std::string_view conjunction) {
  std::string list;
  for (size_t i = 0; i < names.size(); ++i) {
    if (i > 0) list += i + 1 < names.size() ? ", " : " " + std::string(conjunction) + " ";
    list += QuoteForMessage(names[i]);
  }
  return list;
}

}  // namespace mlird
