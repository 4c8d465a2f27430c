#ifndef MLIRD_CLIENT_TRACE_IR_STORE_H_
#define MLIRD_CLIENT_TRACE_IR_STORE_H_

#include <map>
#include <string>

#include "lib/base/descriptor.h"
#include "mlird/v1/trace_service.pb.h"

namespace mlird {

// The texts of one trace, compressed as they came, in a temporary file that has no name. Not
// thread-safe.
class IrStore {
 public:
  absl::Status Add(const v1::TraceIr& ir);
  absl::StatusOr<std::string> Text(uint64_t id) const;

 private:
  struct Place {
    uint64_t offset;
    uint64_t size;
  };

  Descriptor file_;
  uint64_t size_ = 0;
  std::map<uint64_t, Place> places_;
};

// The ids of the texts that the tree's steps refer to, each once, in the order of their first use.
std::vector<uint64_t> TextIds(const v1::TraceTree& tree);

}  // namespace mlird

#endif  // MLIRD_CLIENT_TRACE_IR_STORE_H_
