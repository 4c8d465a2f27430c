#include "lib/job/capabilities.h"

namespace mlird {

const char* CapabilityText(v1::Capability capability) {
  switch (capability) {
    case v1::CAPABILITY_DIAGNOSTICS:
      return "give diagnostics as JSON";
    case v1::CAPABILITY_PASS_REPRODUCERS:
      return "name the pass that crashed";
    case v1::CAPABILITY_REDUCE:
      return "reduce";
    case v1::CAPABILITY_TRACE:
      return "trace";
    case v1::CAPABILITY_BLAME:
      return "blame";
    case v1::CAPABILITY_WHY:
      return "say why an op stayed";
    case v1::CAPABILITY_CHECK:
      return "check pipelines or list passes and dialects";
    case v1::CAPABILITY_EMIT:
      return "emit LLVM IR or machine code";
    default:
      return "do something that this client does not know of";
  }
}

}  // namespace mlird
