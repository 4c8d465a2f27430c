#include "server/scheduler/queue.h"

#include <tuple>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"

namespace mlird {
namespace {

// A caller with nothing waiting may queue one job of up to this size however full the queue is, so
// that a farm cannot lock a person out.
constexpr uint64_t kAlwaysWelcomeBytes = 16 * kMiB;

}  // namespace

JobQueue::Ticket::Ticket(JobQueue& queue, uint64_t id, const Call& call, std::string description,
                         uint64_t bytes, Priority priority)
    : queue_(queue),
      id_(id),
      call_(call),
      description_(std::move(description)),
      bytes_(bytes),
      priority_(priority) {}

JobQueue::Ticket::~Ticket() { queue_.Leave(*this); }

absl::Status JobQueue::Ticket::LineUp() {
  const absl::MutexLock lock(&queue_.mutex_);
  if (state_ >= State::kWaiting || priority_ == Priority::kBackground) return absl::OkStatus();
  if (queue_.RunPromptly(*this)) return absl::OkStatus();
  if (state_ == State::kReceived) {
    if (absl::Status room = queue_.CheckRoom(call_, bytes_); !room.ok()) return room;
  }
  queue_.Withdraw(*this);
  state_ = State::kWaiting;
  CallerState& caller = queue_.callers_[call_.caller.name];
  std::deque<Ticket*>& line = caller.waiting[call_.connection];
  if (line.empty()) caller.turns.push_back(call_.connection);
  line.push_back(this);
  ++queue_.load_.waiting;
  queue_.load_.waiting_bytes += bytes_;
  queue_.Dispatch();
  return absl::OkStatus();
}

bool JobQueue::Ticket::Park() {
  const absl::MutexLock lock(&queue_.mutex_);
  if (state_ == State::kParked) return true;
  const Load load = queue_.LoadWithParked();
  if (load.waiting >= queue_.limits_.queued_jobs ||
      load.waiting_bytes + bytes_ > queue_.limits_.queued_bytes) {
    return false;
  }
  queue_.Withdraw(*this);
  state_ = State::kParked;
  ++queue_.parked_.waiting;
  queue_.parked_.waiting_bytes += bytes_;
  queue_.Dispatch();
  return true;
}

void JobQueue::Ticket::GiveUpSlot() {
  const absl::MutexLock lock(&queue_.mutex_);
  queue_.Withdraw(*this);
  queue_.Dispatch();
}

absl::Status JobQueue::Ticket::AwaitTurn() {
  if (absl::Status room = LineUp(); !room.ok()) return room;
  const absl::Cleanup note_time = [this] { start_ = absl::Now(); };
  while (!IsCancelled()) {
    const absl::MutexLock lock(&queue_.mutex_);
    if (state_ != State::kWaiting) return absl::OkStatus();
    // The longer the queue, the less often each job looks for its caller.
    changed_.WaitWithTimeout(
        &queue_.mutex_, absl::Milliseconds(50) + absl::Microseconds(500) * queue_.load_.waiting);
  }
  return CancelledError();
}

absl::Status JobQueue::Ticket::CancelledError() const {
  return absl::CancelledError(absl::StrCat("job ", id_, " was cancelled"));
}

void JobQueue::Ticket::SetLending(bool lending) {
  const absl::MutexLock lock(&queue_.mutex_);
  if (lending == (state_ == State::kLending)) return;
  state_ = lending ? State::kLending : State::kRunning;
  queue_.lending_ += lending ? 1 : -1;
  queue_.Dispatch();
}

absl::Status JobQueue::CheckRoom(const Call& call, uint64_t bytes) const {
  if (load_.running - lending_ < slots_) return absl::OkStatus();
  const auto caller = callers_.find(call.caller.name);
  if ((caller == callers_.end() || caller->second.waiting.empty()) &&
      bytes <= kAlwaysWelcomeBytes) {
    return absl::OkStatus();
  }
  const Load load = LoadWithParked();
  if (load.waiting >= limits_.queued_jobs) {
    return absl::UnavailableError(absl::StrCat("the queue is at its limit of ", limits_.queued_jobs,
                                               " jobs; it is set by mlird-server --max-queue"));
  }
  if (load.waiting_bytes + bytes > limits_.queued_bytes) {
    return absl::UnavailableError(absl::StrCat("the queue is at its limit of ",
                                               FormatSize(limits_.queued_bytes),
                                               "; it is set by mlird-server --max-queue-bytes"));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::unique_ptr<JobQueue::Ticket>> JobQueue::Receive(const Call& call,
                                                                    std::string description,
                                                                    uint64_t bytes,
                                                                    Priority priority) {
  const absl::MutexLock lock(&mutex_);
  if (closed_) return absl::UnavailableError("the server is stopping");
  std::unique_ptr<Ticket> ticket(
      new Ticket(*this, ++last_id_, call, std::move(description), bytes, priority));
  if (priority == Priority::kBackground) {
    background_.insert(ticket.get());
  } else {
    tickets_[ticket->id_] = ticket.get();
  }
  for (Ticket* idle_work : background_)
    idle_work->cancelled_ = idle_work->cancelled_ || !tickets_.empty();
  return ticket;
}

bool JobQueue::RunPromptly(Ticket& ticket) {
  constexpr size_t kMaxInAll = 4;
  constexpr int kMaxPerCaller = 2;
  const auto is_same_caller = [&](const Ticket* other) {
    return other->caller().name == ticket.caller().name;
  };
  if (ticket.priority_ != Priority::kPrompt || prompt_.size() >= kMaxInAll ||
      std::ranges::count_if(prompt_, is_same_caller) >= kMaxPerCaller) {
    return false;
  }
  Withdraw(ticket);
  prompt_.insert(&ticket);
  ticket.state_ = Ticket::State::kRunningPromptly;
  ticket.changed_.Signal();
  return true;
}

void JobQueue::Dispatch() {
  while (load_.waiting > 0 && load_.running - lending_ < slots_) {
    CallerState* next = nullptr;
    for (auto& [name, caller] : callers_) {
      if (caller.waiting.empty()) continue;
      if (next == nullptr ||
          std::tie(caller.running, caller.last_turn) < std::tie(next->running, next->last_turn)) {
        next = &caller;
      }
    }
    Ticket& ticket = *next->waiting[next->turns.front()].front();
    next->turns.splice(next->turns.end(), next->turns, next->turns.begin());
    StopWaiting(ticket);
    next->last_turn = ++last_turn_;
    ++next->running;
    ++load_.running;
    ticket.state_ = Ticket::State::kRunning;
    ticket.changed_.Signal();
  }
}

void JobQueue::StopWaiting(Ticket& ticket) {
  CallerState& caller = callers_[ticket.call_.caller.name];
  const std::string& connection = ticket.call_.connection;
  std::deque<Ticket*>& line = caller.waiting[connection];
  line.erase(std::ranges::find(line, &ticket));
  if (line.empty()) {
    caller.waiting.erase(connection);
    // From the back, where Dispatch() has just put it.
    caller.turns.erase(
        std::next(std::find(caller.turns.rbegin(), caller.turns.rend(), connection)).base());
  }
  --load_.waiting;
  load_.waiting_bytes -= ticket.bytes_;
}

void JobQueue::Withdraw(Ticket& ticket) {
  const Ticket::State state = std::exchange(ticket.state_, Ticket::State::kReceived);
  if (state == Ticket::State::kReceived || prompt_.erase(&ticket) > 0) return;
  if (state == Ticket::State::kParked) {
    --parked_.waiting;
    parked_.waiting_bytes -= ticket.bytes_;
    return;
  }
  CallerState& caller = callers_[ticket.call_.caller.name];
  if (state == Ticket::State::kWaiting) {
    StopWaiting(ticket);
  } else {
    --caller.running;
    --load_.running;
    if (state == Ticket::State::kLending) --lending_;
  }
  if (caller.running == 0 && caller.waiting.empty()) callers_.erase(ticket.call_.caller.name);
}

void JobQueue::Leave(Ticket& ticket) {
  const absl::MutexLock lock(&mutex_);
  if (background_.erase(&ticket) > 0) return;
  Withdraw(ticket);
  tickets_.erase(ticket.id_);
  last_busy_ = absl::Now();
  if (ticket.priority_ == Priority::kPrompt) {
    for (const auto& [id, other] : tickets_) {
      if (other->state_ == Ticket::State::kWaiting && RunPromptly(*other)) break;
    }
  }
  Dispatch();
}

std::vector<JobQueue::Entry> JobQueue::List(const Caller& viewer) const {
  const absl::MutexLock lock(&mutex_);
  std::vector<Entry> entries;
  for (const auto& [id, ticket] : tickets_) {
    if (!viewer.MaySee(ticket->call_.caller.name)) continue;
    entries.push_back({.id = id,
                       .caller = ticket->call_.caller.name,
                       .description = ticket->description_,
                       .arrival = ticket->arrival_,
                       .running = ticket->state_ > Ticket::State::kWaiting,
                       .client = ticket->call_.client});
  }
  return entries;
}

bool JobQueue::Cancel(const Caller& viewer, uint64_t id) {
  const absl::MutexLock lock(&mutex_);
  const auto found = tickets_.find(id);
  if (found == tickets_.end() || !viewer.MaySee(found->second->call_.caller.name)) return false;
  found->second->cancelled_ = true;
  found->second->changed_.Signal();
  return true;
}

void JobQueue::CancelAll() {
  const absl::MutexLock lock(&mutex_);
  for (const auto& [id, ticket] : tickets_) {
    ticket->cancelled_ = true;
    ticket->changed_.Signal();
  }
}

void JobQueue::Close() {
  const absl::MutexLock lock(&mutex_);
  closed_ = true;
}

JobQueue::Load JobQueue::load() const {
  const absl::MutexLock lock(&mutex_);
  return LoadWithParked();
}

JobQueue::Load JobQueue::LoadWithParked() const {
  return {.running = load_.running,
          .waiting = load_.waiting + parked_.waiting,
          .waiting_bytes = load_.waiting_bytes + parked_.waiting_bytes};
}

absl::Duration JobQueue::IdleTime() const {
  const absl::MutexLock lock(&mutex_);
  return tickets_.empty() ? std::max(absl::Now() - last_busy_, absl::Nanoseconds(1))
                          : absl::ZeroDuration();
}

}  // namespace mlird
