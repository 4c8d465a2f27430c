// The part of a job that comes after MLIR: its `emit`, `target`, `cpu`, `features` and
// `optimization_level`.

#ifndef MLIRD_LIB_JOB_BACK_END_H_
#define MLIRD_LIB_JOB_BACK_END_H_

#include <string>

#include "absl/strings/string_view.h"
#include "mlird/v1/job.pb.h"

namespace mlird {

// Copies those fields. From an empty job, it clears them.
void CopyBackEnd(const v1::Job& from, v1::Job& to);

// Whether the job has any of them but `emit`.
bool ChoosesMachine(const v1::Job& job);

// LLVM's passes, as for opt's -passes. Empty for none.
std::string LlvmPasses(v1::Emit emit, uint32_t optimization_level);

// The stock tools that do this part, each after a " | ". Empty for a job that ends in MLIR.
std::string BackEndCommand(const v1::Job& job, const std::string& data_layout = "");

// Sets the field that one word of such a command stands for, if any.
void ReadBackEndWord(absl::string_view word, v1::Job& job);

}  // namespace mlird

#endif  // MLIRD_LIB_JOB_BACK_END_H_
