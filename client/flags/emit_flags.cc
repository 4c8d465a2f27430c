#include "client/flags/emit_flags.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "lib/wire/fields.h"
#include "mlird/cpu.h"

namespace mlird {
namespace {

struct Form {
  v1::Emit emit;
  const char* name;
  const char* extension;
};

constexpr Form kForms[] = {
    {v1::EMIT_MLIR, "mlir", ".mlir"}, {v1::EMIT_BYTECODE, "bytecode", ".mlirbc"},
    {v1::EMIT_LLVM, "llvm", ".ll"},   {v1::EMIT_BC, "bc", ".bc"},
    {v1::EMIT_ASM, "asm", ".s"},      {v1::EMIT_OBJ, "obj", ".o"}};

}  // namespace

std::vector<std::string> EmitForms() {
  std::vector<std::string> names;
  for (const Form& form : kForms) names.emplace_back(form.name);
  return names;
}

void EmitFlags::AddTo(Flags& flags) {
  flags.Choice("--emit", EmitForms(), &form_,
               "The result's form. From llvm on, the pipeline has to end in the LLVM dialect");
  flags.Switch("--lower", &lowers_,
               "Add the passes that the pipeline lacks to reach the LLVM dialect");
  flags.Text("--target", "TRIPLE", &target_, "Such as aarch64-linux-gnu (default: the server's)");
  AddCodeFlagsTo(flags, "the target's baseline");
}

void EmitFlags::AddCodeFlagsTo(Flags& flags, const std::string& default_cpu) {
  flags.Text("--cpu", "NAME", &cpu_,
             "Such as x86-64-v3, or native for this machine's (default: " + default_cpu + ")");
  flags.List("--features", "LIST", &features_, "To turn on or off, such as +avx2,-fma");
  flags.Number("-O", 0, 3, &level_, "LLVM's optimization level, 0 to 3 (default: 0)");
}

absl::Status EmitFlags::ApplyTo(v1::Job& job) const {
  job.set_emit(emit());
  job.set_lower(lowers_);
  job.set_target(ValidUtf8(target_));
  job.set_cpu(ValidUtf8(cpu_));
  job.set_features(ValidUtf8(absl::StrJoin(features_, ",")));
  job.set_optimization_level(level_);
  return ResolveNativeCpu(job);
}

v1::Emit EmitFlags::emit() const { return ParseEmit(form_).value_or(v1::EMIT_UNSPECIFIED); }

absl::StatusOr<v1::Emit> ParseEmit(const std::string& form) {
  for (const Form& known : kForms) {
    if (form == known.name) return known.emit;
  }
  return absl::InvalidArgumentError(
      absl::StrCat("cannot emit '", form, "'; the forms are ", absl::StrJoin(EmitForms(), ", ")));
}

const char* ExtensionOf(v1::Emit emit) {
  for (const Form& form : kForms) {
    if (emit == form.emit) return form.extension;
  }
  return ".mlir";
}

}  // namespace mlird
