#include "server/crashes/reduce/search.h"

#include <xxhash.h>

namespace mlird {
namespace {

// It takes thousands of levels to fill a stack, and they do not fit into less.
constexpr size_t kDeepInputBytes = 4 * kKiB;
constexpr size_t kCoarseChunks = 16;

uint64_t HashOf(const Case& candidate) {
  uint64_t hash = 0;
  const auto add = [&](const std::string& text) {
    hash = XXH3_64bits_withSeed(text.data(), text.size(), hash);
  };
  add(candidate.input);
  add(candidate.pipeline);
  for (const std::string& flag : candidate.flags) add(flag);
  for (const v1::File& file : candidate.files) add(file.name());
  return hash;
}

}  // namespace

Search::Search(Terms terms, Point start) : terms_(std::move(terms)), best_(std::move(start)) {
  tried_[HashOf(best())] = true;
}

bool Search::OfferAgain(Point candidate) {
  const auto known = tried_.find(HashOf(candidate.failing));
  if (known == tried_.end()) return Offer(std::move(candidate));
  if (known->second) best_ = std::move(candidate);
  return known->second;
}

bool Search::Offer(Point candidate) {
  const uint64_t hash = HashOf(candidate.failing);
  if (IsOver() || !tried_.emplace(hash, false).second) return false;
  const absl::StatusOr<bool> met = terms_.meets(candidate.failing);
  Fail(met.status());
  if (!met.ok()) return false;
  if (*met) {
    tried_[hash] = true;
    ++gains_;
    if (milestones_.empty() ||
        5 * best().input.size() < 4 * milestones_.back().failing.input.size()) {
      milestones_.push_back(std::move(best_));
    }
    best_ = std::move(candidate);
  }
  terms_.on_trial(*met);
  return *met;
}

size_t Search::NextChunk(size_t chunk, size_t count) const {
  const size_t least = NeedsMargin() ? std::max<size_t>(1, count / kCoarseChunks) : 1;
  if (count == 0 || chunk <= least || IsOver()) return 0;
  return (std::min(chunk, count) + 1) / 2;
}

void Search::Sweep(absl::FunctionRef<size_t()> count,
                   absl::FunctionRef<bool(size_t begin, size_t end)> cut) {
  for (size_t chunk = count(); chunk > 0; chunk = NextChunk(chunk, count())) {
    // Backwards, so that a cut does not renumber what is still to be tried.
    for (size_t end = count(); end > 0 && !IsOver();) {
      const size_t begin = end - std::min(end, chunk);
      end = cut(begin, end) ? std::min(begin, count()) : begin;
    }
  }
}

bool Search::NeedsMargin() const {
  return terms_.is_stack_overflow && best().input.size() > kDeepInputBytes;
}

bool Search::Retreat() {
  if (milestones_.empty()) return false;
  best_ = std::move(milestones_.back());
  milestones_.pop_back();
  tried_ = {{HashOf(best()), true}};
  return true;
}

}  // namespace mlird
