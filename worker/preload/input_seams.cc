#include "worker/preload/input_seams.h"

#include <unistd.h>

#include "lib/base/seam.h"
#include "mlird/internal/replay.pb.h"

namespace mlird {
namespace {

// Null unless standard input is being copied.
Child* child = nullptr;
std::string* input = nullptr;

}  // namespace

void CopyStandardInput(Child& open_job) {
  input = new std::string;
  child = &open_job;
}

MLIRD_SEAM(ssize_t, Read, (int fd, void* buffer, size_t size), "read") {
  const ssize_t count = RealRead(fd, buffer, size);
  if (fd != STDIN_FILENO || child == nullptr || count < 0 || size == 0) return count;
  input->append(static_cast<const char*>(buffer), count);
  if (count == 0) {
    internal::InputCopy copy;
    copy.set_name("-");
    copy.set_contents(std::move(*input));
    child->ReportExtension(copy);
  }
  if (count == 0 || input->size() > Child::kMaxCopiedInputBytes) {
    child = nullptr;
    delete input;
  }
  return count;
}

}  // namespace mlird
