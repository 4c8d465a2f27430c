#include "lib/job/back_end.h"

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "lib/base/text.h"

namespace mlird {
namespace {

std::string Flag(const char* name, const std::string& value) {
  return value.empty() ? "" : absl::StrCat(" -", name, "=", ShellQuote(value));
}

}  // namespace

void CopyBackEnd(const v1::Job& from, v1::Job& to) {
  to.set_emit(from.emit());
  to.set_target(from.target());
  to.set_cpu(from.cpu());
  to.set_features(from.features());
  to.set_optimization_level(from.optimization_level());
}

bool ChoosesMachine(const v1::Job& job) {
  return !job.target().empty() || !job.cpu().empty() || !job.features().empty() ||
         job.optimization_level() > 0;
}

// The code generator knows neither matrices nor coroutines, and even default<O0> lowers the latter.
std::string LlvmPasses(v1::Emit emit, uint32_t optimization_level) {
  if (emit < v1::EMIT_ASM && optimization_level == 0) return "";
  return absl::StrCat("function(lower-matrix-intrinsics<minimal>),default<O", optimization_level,
                      ">");
}

std::string BackEndCommand(const v1::Job& job, const std::string& data_layout) {
  if (job.emit() < v1::EMIT_LLVM) return "";
  std::string command = " | mlir-translate --mlir-to-llvmir";
  const std::string machine = absl::StrCat(Flag("mtriple", job.target()), Flag("mcpu", job.cpu()),
                                           Flag("mattr", job.features()), " -relocation-model=pic");
  if (job.emit() >= v1::EMIT_ASM || ChoosesMachine(job)) {
    absl::StrAppend(&command, " | opt", job.emit() < v1::EMIT_ASM ? " -S" : "",
                    Flag("passes", LlvmPasses(job.emit(), job.optimization_level())), machine,
                    Flag("data-layout", data_layout));
  }
  if (job.emit() == v1::EMIT_BC) command += " | llvm-as";
  if (job.emit() >= v1::EMIT_ASM) {
    absl::StrAppend(&command, " | llc -O", job.optimization_level(), machine,
                    job.emit() == v1::EMIT_OBJ ? " -filetype=obj" : "");
  }
  return command;
}

void ReadBackEndWord(absl::string_view word, v1::Job& job) {
  if (word == "mlir-translate") job.set_emit(v1::EMIT_LLVM);
  if (word == "llvm-as") job.set_emit(v1::EMIT_BC);
  if (word == "llc") job.set_emit(v1::EMIT_ASM);
  if (word == "-filetype=obj") job.set_emit(v1::EMIT_OBJ);
  if (absl::ConsumePrefix(&word, "-mtriple=")) return job.set_target(std::string(word));
  if (absl::ConsumePrefix(&word, "-mcpu=")) return job.set_cpu(std::string(word));
  if (absl::ConsumePrefix(&word, "-mattr=")) return job.set_features(std::string(word));
  // "-O2", or "-passes=...default<O2>".
  const bool has_level = absl::ConsumePrefix(&word, "-O") ||
                         (absl::StartsWith(word, "-passes=") && absl::ConsumeSuffix(&word, ">"));
  if (uint32_t level = 0;
      has_level && !word.empty() && absl::SimpleAtoi(word.substr(word.size() - 1), &level)) {
    job.set_optimization_level(level);
  }
}

}  // namespace mlird
