#include "client/api/cancellation.h"

#include <utility>

#include "grpcpp/client_context.h"

namespace mlird {
namespace {

thread_local Cancellation* current = nullptr;

}  // namespace

void Cancellation::Run(absl::FunctionRef<void()> calls) {
  Cancellation* const outer = std::exchange(current, this);
  calls();
  current = outer;
}

void Cancellation::Cancel() {
  const absl::MutexLock lock(&mutex_);
  cancelled_ = true;
  if (context_ != nullptr) context_->TryCancel();
}

bool Cancellation::cancelled() const {
  const absl::MutexLock lock(&mutex_);
  return cancelled_;
}

void Cancellation::SetContext(grpc::ClientContext* context) {
  const absl::MutexLock lock(&mutex_);
  context_ = context;
  if (cancelled_ && context_ != nullptr) context_->TryCancel();
}

Cancellation::Watch::Watch(grpc::ClientContext& context) {
  if (current != nullptr) current->SetContext(&context);
}

Cancellation::Watch::~Watch() {
  if (current != nullptr) current->SetContext(nullptr);
}

}  // namespace mlird
