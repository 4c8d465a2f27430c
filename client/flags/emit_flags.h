// The forms that a result can take.

#ifndef MLIRD_CLIENT_FLAGS_EMIT_FLAGS_H_
#define MLIRD_CLIENT_FLAGS_EMIT_FLAGS_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "lib/base/flags.h"
#include "mlird/v1/job.pb.h"

namespace mlird {

// --emit, --lower, --target, --cpu, --features and -O.
class EmitFlags {
 public:
  void AddTo(Flags& flags);
  // Only the last three.
  void AddCodeFlagsTo(Flags& flags, const std::string& default_cpu);
  absl::Status ApplyTo(v1::Job& job) const;

  v1::Emit emit() const;
  // As the user wrote it.
  const std::string& form() const { return form_; }

 private:
  std::string form_;
  bool lowers_ = false;
  std::string target_;
  std::string cpu_;
  std::vector<std::string> features_;
  int64_t level_ = 0;
};

// The values of --emit.
std::vector<std::string> EmitForms();

// From one of those.
absl::StatusOr<v1::Emit> ParseEmit(const std::string& form);

// Such as ".o".
const char* ExtensionOf(v1::Emit emit);

}  // namespace mlird

#endif  // MLIRD_CLIENT_FLAGS_EMIT_FLAGS_H_
