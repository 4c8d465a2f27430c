#include "worker/probes/why/match_log.h"

#include "lib/base/mlir_text.h"
#include "lib/base/text.h"
#include "lib/wire/fields.h"
#include "llvm/Support/SaveAndRestore.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Transforms/DialectConversion.h"
#include "worker/mlir_abi/versions.h"

namespace mlird {
namespace {

using llvm::LogicalResult;

constexpr size_t kMaxPatternBytes = 200;
constexpr size_t kMaxReasonBytes = 500;
constexpr int kMaxReasons = 8;

std::string PatternName(const mlir::Pattern& pattern) {
  std::string name = pattern.getDebugName().str();
  for (const llvm::StringRef noise : {"(anonymous namespace)::", "{anonymous}::", "mlir::"}) {
    for (size_t at = 0; (at = name.find(noise, at)) != std::string::npos;) {
      name.erase(at, noise.size());
    }
  }
  return ValidUtf8(OneLine(name, kMaxPatternBytes));
}

// Its patterns decline all day, and none of them is expected to apply.
bool IsCleanUp(llvm::StringRef pass_name) { return pass_name == "canonicalize"; }

// Never null, which the ForwardingListener of MLIR 19 cannot take.
mlir::OpBuilder::Listener* ListenerOf(mlir::PatternRewriter& rewriter) {
  static auto* const deaf = new mlir::RewriterBase::Listener;
  return rewriter.getListener() != nullptr ? rewriter.getListener() : deaf;
}

bool SoundsLikeLowering(llvm::StringRef pass_name) {
  return pass_name.contains("convert") || pass_name.contains("lower") || pass_name.contains("-to-");
}

// A pattern that is offered every op is taken to be meant for those of the dialect in its name.
// Its template arguments do not count, as they may be the ops that it makes.
bool IsMeantFor(const v1::MatchAttempt& attempt, mlir::OperationName op) {
  return !attempt.matches_any_op() || attempt.result() == v1::MATCH_RESULT_ROLLED_BACK ||
         llvm::StringRef(attempt.pattern())
             .split('<')
             .first.contains_insensitive(op.getDialectNamespace());
}

v1::UnconvertedCause CauseOf(const std::vector<v1::MatchAttempt>& attempts,
                             mlir::OperationName op) {
  v1::UnconvertedCause cause = v1::UNCONVERTED_CAUSE_NO_PATTERN;
  for (const v1::MatchAttempt& attempt : attempts) {
    if (attempt.depth() > 0 || !IsMeantFor(attempt, op)) continue;
    if (attempt.result() == v1::MATCH_RESULT_ROLLED_BACK ||
        attempt.result() == v1::MATCH_RESULT_RULED_OUT) {
      return v1::UNCONVERTED_CAUSE_ILLEGAL_RESULT;
    }
    if (llvm::any_of(attempt.reasons(), IsAboutOperandType)) {
      cause = v1::UNCONVERTED_CAUSE_OPERAND_TYPE;
    } else if (cause == v1::UNCONVERTED_CAUSE_NO_PATTERN) {
      cause = v1::UNCONVERTED_CAUSE_DECLINED;
    }
  }
  return cause;
}

// By the patterns of the pass that this thread runs, outside a conversion.
thread_local llvm::DenseSet<mlir::Operation*> made_ops;

}  // namespace

// A conversion or a walk that this thread is in.
struct MatchLog::DriverRun {
  v1::RewriteDriver driver;
  const ConversionCall* conversion = nullptr;
  // The first that asks for a match. Another belongs to a greedy driver that a pattern started.
  const mlir::PatternRewriter* rewriter = nullptr;

  llvm::DenseSet<mlir::Operation*> original_ops;
  llvm::DenseSet<const mlir::Dialect*> dialects_with_patterns;
  // Set if the latest op that the driver turned to did not convert.
  mlir::Operation* failed_op = nullptr;
  const Visit* failed_visit = nullptr;
};

// One PatternApplicator::matchAndRewrite. A conversion nests them, to legalize what a pattern made.
class MatchLog::Offer : public mlir::RewriterBase::ForwardingListener {
 public:
  Offer(const PatternCall& call, v1::RewriteDriver driver, const ConversionCall* conversion,
        std::string pass_name)
      : ForwardingListener(ListenerOf(call.rewriter)),
        call_(call),
        op_name_(call.op->getName()),
        driver_(driver),
        conversion_(conversion) {
    visit_.pass_name = std::move(pass_name);
  }

  bool IsIn(const ConversionCall* conversion) const { return conversion_ == conversion; }
  bool IsInConversion() const { return conversion_ != nullptr; }

  LogicalResult Run(llvm::function_ref<LogicalResult(const PatternCall&)> next) {
    const auto can_apply = [&](const mlir::Pattern& pattern) {
      const bool allowed = !call_.can_apply || call_.can_apply(pattern);
      offered_.insert(&pattern);
      if (allowed || IsInConversion()) Begin(pattern);
      if (!allowed && IsInConversion()) End(v1::MATCH_RESULT_RECURSIVE);
      return allowed;
    };
    const auto on_success = [&](const mlir::Pattern& pattern) {
      applied_ = true;
      return call_.on_success ? call_.on_success(pattern) : llvm::success();
    };
    const auto on_failure = [&](const mlir::Pattern& pattern) {
      End(applied_ ? v1::MATCH_RESULT_ROLLED_BACK : v1::MATCH_RESULT_DECLINED);
      if (call_.on_failure) call_.on_failure(pattern);
    };
    // A conversion's reasons come through a seam, as some of them never pass the rewriter.
    mlir::OpBuilder::Listener* const outer = call_.rewriter.getListener();
    if (!IsInConversion()) call_.rewriter.setListener(this);
    const LogicalResult result =
        next({call_.applicator, call_.op, call_.rewriter, can_apply, on_failure, on_success});
    call_.rewriter.setListener(outer);
    return result;
  }

  void notifyMatchFailure(mlir::Location location, Reason reason) override {
    Note(location, reason);
    ForwardingListener::notifyMatchFailure(location, reason);
  }

  void notifyOperationInserted(mlir::Operation* op,
                               mlir::OpBuilder::InsertPoint previous) override {
    if (!previous.isSet()) made_ops.insert(op);
    ForwardingListener::notifyOperationInserted(op, previous);
  }

  void Note(mlir::Location location, Reason reason) {
    if (attempt_.reasons_size() == kMaxReasons) return;
    mlir::Diagnostic diagnostic(location, mlir::DiagnosticSeverity::Remark);
    reason(diagnostic);
    const std::string text = ValidUtf8(OneLine(diagnostic.str(), kMaxReasonBytes));
    if (!text.empty() && !llvm::is_contained(attempt_.reasons(), text)) attempt_.add_reasons(text);
  }

  // The pattern at work made `op`, and that did not convert.
  void NoteIllegalProduct(mlir::Operation* op, Visit visit) {
    product_.emplace(OpSnapshot::Of(op), std::move(visit));
  }

  // After a Run() that failed.
  Visit TakeVisit() {
    if (IsInConversion()) AddRuledOutPatterns();
    visit_.cause = CauseOf(visit_.attempts, op_name_);
    return std::move(visit_);
  }

 private:
  void Begin(const mlir::Pattern& pattern) {
    pattern_ = &pattern;
    applied_ = false;
    attempt_.Clear();
    product_.reset();
  }

  void End(v1::MatchResult result) {
    attempt_.set_pattern(PatternName(*pattern_));
    attempt_.set_benefit(pattern_->getBenefit().getBenefit());
    attempt_.set_matches_any_op(!pattern_->getRootKind() && !pattern_->getRootInterfaceID() &&
                                !pattern_->getRootTraitID());
    attempt_.set_pass_name(visit_.pass_name);
    attempt_.set_driver(driver_);
    attempt_.set_result(product_ ? v1::MATCH_RESULT_ROLLED_BACK : result);
    if (!product_) return Add(attempt_);

    auto& [op, visit] = *product_;
    attempt_.set_created_op(ValidUtf8(op.name.getStringRef()));
    attempt_.set_created_ir(op.ShortIr());
    attempt_.set_created_cause(visit.cause);
    Add(attempt_);
    visit_.omitted_attempts += visit.omitted_attempts;
    for (v1::MatchAttempt& nested : visit.attempts) {
      nested.set_depth(nested.depth() + 1);
      Add(nested);
    }
  }

  void Add(const v1::MatchAttempt& attempt) {
    if (visit_.attempts.size() < kMaxAttemptsPerOp) {
      visit_.attempts.push_back(attempt);
    } else {
      ++visit_.omitted_attempts;
    }
  }

  // The driver drops, before it starts, each pattern whose declared products cannot become legal.
  void AddRuledOutPatterns() {
    const auto& by_op = conversion_->patterns.getOpSpecificNativePatterns();
    const auto own = by_op.find(op_name_);
    if (own == by_op.end()) return;
    for (const mlir::RewritePattern* pattern : own->second) {
      if (offered_.contains(pattern)) continue;
      const auto* product = llvm::find_if(pattern->getGeneratedOps(), [&](mlir::OperationName op) {
        const auto illegal = mlir::ConversionTarget::LegalizationAction::Illegal;
        return conversion_->target.getOpAction(op).value_or(illegal) == illegal;
      });
      if (product == pattern->getGeneratedOps().end()) continue;
      Begin(*pattern);
      attempt_.set_created_op(ValidUtf8(product->getStringRef()));
      End(v1::MATCH_RESULT_RULED_OUT);
    }
  }

  const PatternCall& call_;
  const mlir::OperationName op_name_;
  const v1::RewriteDriver driver_;
  const ConversionCall* const conversion_;
  Visit visit_;
  llvm::SmallPtrSet<const mlir::Pattern*, 8> offered_;

  // Of the pattern at work.
  const mlir::Pattern* pattern_ = nullptr;
  bool applied_ = false;
  v1::MatchAttempt attempt_;
  std::optional<std::pair<OpSnapshot, Visit>> product_;
};

thread_local std::vector<MatchLog::RunningPass> MatchLog::passes_;
thread_local MatchLog::DriverRun* MatchLog::driver_run_ = nullptr;
thread_local MatchLog::Offer* MatchLog::offer_ = nullptr;

MatchLog::MatchLog(std::string op_name, bool go_on) : op_name_(std::move(op_name)), go_on_(go_on) {
  CurrentWatch().rewrite_observer = this;
}

void MatchLog::EnterPass(mlir::Pass& pass, mlir::Operation* op) {
  made_ops.clear();
  const std::lock_guard lock(mutex_);
  Moment& clock = clocks_[op];
  if (clock.empty()) clock = {0};
  ++clock.back();
  const Moment now = clock;
  const bool is_named = !pass.getArgument().empty();
  passes_.push_back({ValidUtf8(is_named ? pass.getArgument() : pass.getName()), now});
  if (now.size() == 1 && passes_.size() == 1) last_top_pass_ = passes_.back();
  if (is_named) return;

  // An adaptor, which is about to hand the ops in `op` to its threads.
  uint32_t position = 0;
  for (mlir::Region& region : op->getRegions()) {
    for (mlir::Operation& nested : region.getOps()) {
      if (nested.getNumRegions() == 0) continue;
      Moment& start = clocks_[&nested] = now;
      start.insert(start.end(), {position++, 0});
    }
  }
}

bool MatchLog::LeavePass() {
  passes_.pop_back();
  return passes_.empty();
}

MatchLog::RunningPass MatchLog::CurrentPass() {
  if (!passes_.empty()) return passes_.back();
  const std::lock_guard lock(mutex_);
  return last_top_pass_;
}

LogicalResult MatchLog::Convert(const ConversionCall& call,
                                llvm::function_ref<LogicalResult()> run) {
  DriverRun state = {.driver = call.driver, .conversion = &call};
  for (mlir::Operation* root : call.roots) {
    root->walk([&](mlir::Operation* op) {
      if (go_on_ || IsCast(op)) state.original_ops.insert(op);
    });
  }
  for (const auto& [name, patterns] : call.patterns.getOpSpecificNativePatterns()) {
    const auto is_rooted = [](const mlir::RewritePattern* pattern) {
      return pattern->getRootKind().has_value();
    };
    if (name.getDialectNamespace() != "builtin" && llvm::any_of(patterns, is_rooted)) {
      state.dialects_with_patterns.insert(name.getDialect());
    }
  }
  const llvm::SaveAndRestore entered(driver_run_, &state);
  const LogicalResult result = run();
  if (result.failed() && call.driver != v1::REWRITE_DRIVER_UNSPECIFIED) BlameFailure(state);
  return result;
}

// A conversion fails at an illegal op, which is then the last that it turned to, or at the very end
// for want of a materialization. The first rolls back all new casts, if it may roll back.
void MatchLog::BlameFailure(const DriverRun& run) {
  std::vector<mlir::Operation*> new_casts;
  bool failed_op_lives = false;
  for (mlir::Operation* root : run.conversion->roots) {
    root->walk([&](mlir::Operation* op) {
      failed_op_lives |= op == run.failed_op;
      if (IsCast(op) && !op->use_empty() && !run.original_ops.contains(op)) new_casts.push_back(op);
    });
  }
  const bool at_an_op =
      failed_op_lives && (new_casts.empty() || (!abi::MayRollBack(run.conversion->config) &&
                                                (run.driver == v1::REWRITE_DRIVER_FULL_CONVERSION ||
                                                 run.conversion->target.isIllegal(run.failed_op))));
  if (at_an_op) return AddBlocker(run.failed_op, run.failed_visit);
  for (mlir::Operation* cast : new_casts) AddBlocker(cast, nullptr);
}

void MatchLog::Walk(llvm::function_ref<void()> run) {
  DriverRun state = {.driver = v1::REWRITE_DRIVER_WALK};
  const llvm::SaveAndRestore entered(driver_run_, &state);
  run();
}

LogicalResult MatchLog::Match(const PatternCall& call,
                              llvm::function_ref<LogicalResult(const PatternCall&)> next) {
  if (driver_run_ != nullptr && driver_run_->rewriter == nullptr) {
    driver_run_->rewriter = &call.rewriter;
  }
  DriverRun* const run =
      driver_run_ != nullptr && driver_run_->rewriter == &call.rewriter ? driver_run_ : nullptr;
  const v1::RewriteDriver driver = run != nullptr ? run->driver : v1::REWRITE_DRIVER_GREEDY;
  const ConversionCall* const conversion = run != nullptr ? run->conversion : nullptr;
  const mlir::OperationName name = call.op->getName();
  const bool is_asked_for = name.getStringRef() == op_name_;

  const std::string pass_name = passes_.empty() ? CurrentPass().name : passes_.back().name;
  const bool is_of_interest =
      conversion != nullptr || is_asked_for || (op_name_.empty() && !IsCleanUp(pass_name));
  if (driver == v1::REWRITE_DRIVER_UNSPECIFIED || !is_of_interest) {
    const llvm::SaveAndRestore<Offer*> hidden(offer_, nullptr);
    return next(call);
  }

  // Taken first, since a pattern of the greedy driver may erase the op and still fail.
  const uint64_t identity = IdentityOf(call.op);
  Offer* const outer = offer_;
  const bool is_product = conversion != nullptr && outer != nullptr && outer->IsIn(conversion);
  Offer offer(call, driver, conversion, pass_name);
  const llvm::SaveAndRestore entered(offer_, &offer);
  if (offer.Run(next).succeeded()) {
    if (conversion != nullptr && !is_product) run->failed_op = nullptr;
    return llvm::success();
  }

  Visit visit = offer.TakeVisit();
  if (is_product) {
    outer->NoteIllegalProduct(call.op, std::move(visit));
    return llvm::failure();
  }
  const bool was_tried = visit.cause != v1::UNCONVERTED_CAUSE_NO_PATTERN;
  if (conversion == nullptr) {
    const auto explains = [&](const v1::MatchAttempt& attempt) {
      return IsMeantFor(attempt, name) && !attempt.reasons().empty();
    };
    // The greedy driver offers a pass its own products, and it is right to decline them.
    const bool tells = was_tried && !made_ops.contains(call.op) &&
                       (SoundsLikeLowering(pass_name) || llvm::any_of(visit.attempts, explains));
    if (is_asked_for ? !visit.attempts.empty() : tells) Record(identity, std::move(visit));
    return llvm::failure();
  }

  // A partial conversion is offered the ops of every dialect, and most are none of its business.
  const bool tells =
      is_asked_for || was_tried || run->dialects_with_patterns.contains(name.getDialect());
  run->failed_op = call.op;
  run->failed_visit = Record(tells ? identity : 0, std::move(visit));
  // A constant that a fold made has to fail, so that the fold is undone. And where folding comes
  // after the patterns, it may yet remove the op.
  const bool skips =
      go_on_ && run->original_ops.contains(call.op) &&
      !abi::FoldsAfterPatterns(conversion->config) &&
      (driver == v1::REWRITE_DRIVER_FULL_CONVERSION || conversion->target.isIllegal(call.op));
  if (!skips) return llvm::failure();
  AddBlocker(call.op, run->failed_visit);
  run->failed_op = nullptr;
  return llvm::success();
}

void MatchLog::NoteConversionReason(mlir::Location location, Reason reason) {
  if (offer_ != nullptr && offer_->IsInConversion()) offer_->Note(location, reason);
}

// With an identity of zero, the visit enters no op's history.
const Visit* MatchLog::Record(uint64_t identity, Visit&& visit) {
  std::string key = visit.pass_name + '\0' + static_cast<char>(visit.cause);
  for (const v1::MatchAttempt& attempt : visit.attempts) attempt.AppendToString(&key);
  const std::lock_guard lock(mutex_);
  const Visit* kept = &visits_.try_emplace(std::move(key), std::move(visit)).first->second;
  if (identity != 0) ++histories_[identity][kept];
  return kept;
}

void MatchLog::AddBlocker(mlir::Operation* op, const Visit* visit) {
  RunningPass pass = CurrentPass();
  VisitHistory history = HistoryOf(op);
  if (op_name_.empty()) {
    history.remove_if([&](const auto& entry) { return entry.first->pass_name != pass.name; });
  }
  if (visit != nullptr) history.insert({visit, 1});
  Finding finding = Finding::Of(op, std::move(history), v1::UNCONVERTED_CAUSE_NO_PATTERN);
  if (visit != nullptr && !IsCast(op)) finding.cause = visit->cause;
  finding.pass_name = pass.name;
  finding.fails_pass = true;

  const uint64_t identity = IdentityOf(op);
  const std::lock_guard lock(mutex_);
  // An op that was left in place to go on would fail the next conversion too.
  if (first_blocked_.try_emplace(identity, pass.moment).first->second != pass.moment) return;
  blockers_.emplace(std::move(pass.moment), std::move(finding));
}

VisitHistory MatchLog::HistoryOf(mlir::Operation* op) {
  const uint64_t identity = IdentityOf(op);
  const std::lock_guard lock(mutex_);
  const auto found = histories_.find(identity);
  return found == histories_.end() ? VisitHistory() : found->second;
}

bool MatchLog::HasVisitsOf(llvm::StringRef pass_name) {
  const std::lock_guard lock(mutex_);
  return llvm::any_of(visits_,
                      [&](const auto& entry) { return entry.second.pass_name == pass_name; });
}

std::vector<Finding> MatchLog::Blockers() {
  const std::lock_guard lock(mutex_);
  std::vector<Finding> findings;
  findings.reserve(blockers_.size());
  for (const auto& [key, finding] : blockers_) findings.push_back(finding);
  return findings;
}

size_t MatchLog::CountBlockers() {
  const std::lock_guard lock(mutex_);
  return blockers_.size();
}

void MatchLog::Clear() {
  const std::lock_guard lock(mutex_);
  clocks_.clear();
  blockers_.clear();
  first_blocked_.clear();
  histories_.clear();
  visits_.clear();
}

}  // namespace mlird
