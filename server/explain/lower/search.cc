#include "server/explain/lower/search.h"

#include <algorithm>
#include <list>

namespace mlird {
namespace {

// How many modules may turn out to lead nowhere before the search gives up.
constexpr int kMaxDeadEnds = 6;
// How many may be set aside after only the passes that fit their ops, before all passes are tried.
constexpr int kMaxSetAside = 4;
// Of passes that change the module and remove no op in the way, and of those to try after each.
constexpr size_t kMaxPreparations = 40;
constexpr size_t kMaxStubborn = 3;
// Of passes that are tried with each of their switches.
constexpr size_t kMaxSwitched = 4;

std::string DialectOf(const std::string& op) { return op.substr(0, op.find('.')); }

// A module that a guess has made, and where the rules lead from it.
struct Node {
  State* base = nullptr;
  Walk walk;
  // Of `walk.end`.
  Kinds blockers;
  // How many guesses led here.
  size_t depth = 0;
  // For each blocker, the depth since which it has been one.
  std::map<std::string, size_t> since;
  bool is_set_aside = false;
};

struct Attempt {
  State* site;
  const Guess* guess;
  std::string passes;
};

class Search {
 public:
  Search(Guide& guide, State& start) : guide_(guide), trials_(guide.trials()), start_(start) {}

  Route Run() {
    std::list<Node> open = {MakeNode(start_, nullptr)};
    Node furthest = open.front();
    int set_aside = 0;
    const auto may_wait = [&] { return set_aside < kMaxSetAside; };
    const auto score = [&](const Node& node) {
      return std::tuple(node.is_set_aside && may_wait(), Penalty(node), Ages(node));
    };
    for (int dead_ends = 0; !guide_.HasArrived(furthest.walk);) {
      if (open.empty() || dead_ends == kMaxDeadEnds || trials_.IsOver()) return Stuck(furthest);
      const auto node = std::ranges::min_element(open, {}, score);
      const bool is_thorough = node->is_set_aside || !may_wait();
      if (std::optional<Node> next = Expand(*node, is_thorough)) {
        if (guide_.HasArrived(next->walk) || Ages(*next) < Ages(furthest)) furthest = *next;
        open.push_front(*std::move(next));
        continue;
      }
      if (!std::exchange(node->is_set_aside, true)) Penalize(*node);
      ++(is_thorough ? dead_ends : set_aside);
      if (is_thorough) open.erase(node);
    }
    return Arrived(Prune(furthest.walk.end));
  }

 private:
  Node MakeNode(State& base, const Node* parent) {
    Node node = {.base = &base, .walk = guide_.Follow(base)};
    const auto was_in_the_way = [&](const Census::Kind* kind) {
      return parent != nullptr && parent->since.contains(kind->name());
    };
    if (parent != nullptr) node.depth = parent->depth + 1;
    node.blockers = OpsInTheWay(*node.walk.end);
    if (node.walk.has_failed) {
      // The rules that did not get their turn would have taken care of most.
      Kinds suspects = node.blockers;
      std::erase_if(suspects, [&](const Census::Kind* kind) {
        return kind->name() != node.walk.legs.back().link->failure.op() && !was_in_the_way(kind) &&
               IsKnown(guide_.rules(), *kind);
      });
      if (!suspects.empty()) node.blockers = suspects;
    }
    for (const Census::Kind* kind : node.blockers) {
      node.since[kind->name()] = was_in_the_way(kind) ? parent->since.at(kind->name()) : node.depth;
    }
    return node;
  }

  // How many of its blockers date from each depth. Lowering one op may give many others.
  static std::vector<int> Ages(const Node& node) {
    std::vector<int> counts;
    for (const auto& [name, depth] : node.since) {
      counts.resize(std::max(counts.size(), depth + 1));
      ++counts[depth];
    }
    return counts;
  }

  // A dialect that a guess has brought in may be why `node` leads nowhere: the one that passes fail
  // on there, if any do.
  void Penalize(const Node& node) {
    Words suspects;
    for (const auto& [passes, link] : node.walk.end->links) {
      if (node.since.contains(link.failure.op())) suspects.insert(DialectOf(link.failure.op()));
    }
    for (const std::string& dialect : suspects.empty() ? DialectsInTheWay(node) : suspects) {
      const auto is_of_it = [&](const Census::Kind& kind) {
        return DialectOf(kind.name()) == dialect;
      };
      if (std::ranges::none_of(start_.census.kinds(), is_of_it)) ++penalties_[dialect];
    }
  }

  int Penalty(const Node& node) {
    int penalty = 0;
    for (const std::string& dialect : DialectsInTheWay(node)) penalty += penalties_[dialect];
    return penalty;
  }

  static Words DialectsInTheWay(const Node& node) {
    Words dialects;
    for (const Census::Kind* kind : node.blockers) dialects.insert(DialectOf(kind->name()));
    return dialects;
  }

  std::vector<Guess> GuessesFor(const Node& node) {
    Words context = DialectWords(node.walk.end->census);
    context.insert("llvm");
    return GuessPasses(trials_.passes(), guide_.rules(), node.blockers, context);
  }

  // The modules on the node's way from where `kind` has stood ever since.
  static std::vector<State*> SitesOf(const Node& node, const Census::Kind& kind) {
    State* first = node.walk.end;
    while (first != node.base && FindKind(first->parent->census, kind.name()) != nullptr) {
      first = first->parent;
    }
    return node.walk.end->PathFrom(first->parent);
  }

  static std::vector<Attempt> Attempts(const Node& node, const std::vector<Guess>& guesses,
                                       Guess::Rank rank) {
    const bool is_likely = rank == Guess::Rank::kLikely || rank == Guess::Rank::kTest;
    std::vector<Attempt> plain;
    std::vector<Attempt> further;
    for (const Guess& guess : guesses) {
      if (guess.rank != rank) continue;
      const std::vector<State*> sites = SitesOf(node, *guess.kind);
      plain.emplace_back(sites.front(), &guess, guess.passes);
      if (!is_likely || plain.size() > kMaxSwitched) continue;
      for (const std::string& option : guess.switches) {
        further.emplace_back(sites.front(), &guess, guess.name + "{" + option + "}");
      }
      for (size_t i = 1; i < sites.size(); ++i)
        further.emplace_back(sites[i], &guess, guess.passes);
    }
    plain.insert(plain.end(), further.begin(), further.end());
    return plain;
  }

  // Null if the attempt fails, does nothing, or does harm.
  State* Try(const Attempt& attempt) {
    const Census& before = attempt.site->census;
    if (IsHarmful(guide_.rules(), attempt.guess->name, before)) return nullptr;
    State* const after = trials_.Guess(*attempt.site, attempt.passes);
    if (after == nullptr || DropsOps(*attempt.guess, before, after->census)) return nullptr;
    guessed_.insert(after);
    return after;
  }

  // Any greedy pass erases ops that are unused, so that alone counts only for canonicalize.
  static bool IsGain(const Node& node, const State* after) {
    if (after == nullptr) return false;
    const Census& before = after->parent->census;
    const bool counts = after->passes == "canonicalize" || MakesOps(before, after->census);
    return std::ranges::any_of(node.blockers, [&](const Census::Kind* kind) {
      return (counts || kind->has_effects()) && Removes(kind->name(), before, after->census);
    });
  }

  bool IsNew(const State& state) {
    seen_.insert(start_.census.SerializeAsString());
    return seen_.insert(state.census.SerializeAsString()).second;
  }

  // The next module that is worth going on from. What was tried before costs no child.
  std::optional<Node> Expand(const Node& node, bool is_thorough) {
    using enum Guess::Rank;
    const std::vector<Guess> guesses = GuessesFor(node);
    std::vector<State*> prepared;
    std::set<const Guess*> gainers;
    for (const Guess::Rank rank : {kLikely, kPossible, kUnlikely, kTest}) {
      if (rank == kUnlikely && !is_thorough) break;
      if (rank == kTest) {
        if (std::optional<Node> next = ExpandInTwoSteps(node, guesses, prepared)) return next;
      }
      for (const Attempt& attempt : Attempts(node, guesses, rank)) {
        // A switch may change what a program does, so it is only for a pass that needs it.
        if (attempt.passes != attempt.guess->passes && gainers.contains(attempt.guess)) continue;
        State* const after = Try(attempt);
        if (IsGain(node, after)) {
          gainers.insert(attempt.guess);
          if (IsNew(*after)) return MakeNode(*after, &node);
        } else if (after != nullptr && prepared.size() < kMaxPreparations) {
          prepared.push_back(after);
        }
      }
    }
    return std::nullopt;
  }

  // A pass that removes nothing may let a rule or a likely pass succeed.
  std::optional<Node> ExpandInTwoSteps(const Node& node, const std::vector<Guess>& guesses,
                                       const std::vector<State*>& prepared) {
    for (State* const site : prepared) {
      if (!prepared_.insert(site).second) continue;
      for (size_t i = 0; i < std::min(kMaxStubborn, guesses.size()); ++i) {
        if (guesses[i].rank != Guess::Rank::kLikely) break;
        State* const after = Try({site, &guesses[i], guesses[i].passes});
        if (IsGain(node, after) && IsNew(*after)) return MakeNode(*after, &node);
      }
      Node next = MakeNode(*site, &node);
      if (guide_.HasArrived(next.walk) || (Ages(next) < Ages(node) && IsNew(*site))) return next;
    }
    return std::nullopt;
  }

  // Leaves out each guess that the rest can do without.
  State* Prune(State* end) {
    std::vector<const State*> path;
    std::ranges::copy(end->PathFrom(&start_), std::back_inserter(path));
    for (size_t i = path.size(); i-- > 0;) {
      if (!guessed_.contains(path[i])) continue;
      std::vector<TrialStep> steps;
      for (const State* state : path) {
        if (state != path[i]) steps.push_back(Always(state->passes));
      }
      const Walk walk = trials_.Follow(start_, steps);
      if (guide_.HasArrived(walk)) {
        end = walk.end;
        path.erase(path.begin() + static_cast<ptrdiff_t>(i));
      } else {
        needed_.insert(path[i]->passes);
      }
    }
    return end;
  }

  Route Arrived(State* end) const {
    Route route = {.end = end, .has_arrived = true};
    for (const State* state : end->PathFrom(&start_)) {
      if (!needed_.contains(state->passes)) continue;
      TrialStep& step = route.learned.emplace_back(Always(state->passes));
      for (const Census::Kind& kind : state->parent->census.kinds()) {
        if (CountOf(state->census, kind.name()) < kind.count()) step.add_when(kind.name());
      }
    }
    return route;
  }

  // A pass that fails on an op in the way says more about it than the translation does.
  Route Stuck(const Node& node) {
    if (node.walk.has_failed) {
      return {.end = node.walk.end, .failing_passes = node.walk.legs.back().link->spelled};
    }
    for (const Guess& guess : GuessesFor(node)) {
      if (guess.rank != Guess::Rank::kLikely) break;
      State* const site = SitesOf(node, *guess.kind).front();
      const auto tried = site->links.find(guess.passes);
      if (tried == site->links.end() || tried->second.to != nullptr) continue;
      const State::Link& link = tried->second;
      if (link.has_died ||
          std::ranges::count(node.blockers, link.failure.op(), &Census::Kind::name) > 0) {
        return {.end = site, .failing_passes = link.spelled};
      }
    }
    return {.end = node.walk.end};
  }

  Guide& guide_;
  Trials& trials_;
  State& start_;
  std::map<std::string, int> penalties_;
  // Censuses, so that two passes that undo each other are no way forward.
  std::set<std::string> seen_;
  std::set<const State*> guessed_;
  std::set<const State*> prepared_;
  std::set<std::string> needed_;
};

}  // namespace

Route FindRoute(Guide& guide, State& start) { return Search(guide, start).Run(); }

}  // namespace mlird
