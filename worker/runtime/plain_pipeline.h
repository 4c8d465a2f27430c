#ifndef MLIRD_WORKER_RUNTIME_PLAIN_PIPELINE_H_
#define MLIRD_WORKER_RUNTIME_PLAIN_PIPELINE_H_

#include <string>
#include <vector>

#include "worker/runtime/child.h"

namespace mlird {

// For a compiler whose passes are not known: rewrites the pipeline of a `FILE -p PIPELINE` job in
// `words` to the one form that mlir-opt reads. False after printing why it cannot.
bool SpellPipelineForStock(Child& child, std::vector<std::string>& words);

}  // namespace mlird

#endif  // MLIRD_WORKER_RUNTIME_PLAIN_PIPELINE_H_
