#include "worker/driver/machine.h"

#include "lib/pipeline/suggest.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Support/VersionTuple.h"
#include "llvm/TargetParser/Host.h"
#include "worker/mlir_abi/versions.h"

namespace mlird {
namespace {

using llvm::Triple;

// Triples are read by the first letters of each part, so "gnu+avx2" would pass for "gnu".
bool IsWellFormed(const Triple& triple) {
  const auto is_plain = [](char c) { return llvm::isAlnum(c) || c == '_' || c == '.' || c == '-'; };
  const auto is_blank = [](llvm::StringRef part) {
    return part.empty() || part == "unknown" || part == "none";
  };
  if (!llvm::all_of(triple.str(), is_plain)) return false;
  if (triple.getOS() == Triple::UnknownOS &&
      (!is_blank(triple.getOSName()) ||
       (triple.getVendor() == Triple::UnknownVendor && !is_blank(triple.getVendorName())))) {
    return false;
  }
  const llvm::StringRef rest = triple.getEnvironmentVersionString();
  return is_blank(rest) || rest == Triple::getObjectFormatTypeName(triple.getObjectFormat()) ||
         triple.isAndroid() || !llvm::VersionTuple().tryParse(rest);
}

// Where LLVM's generic CPU has no floating-point registers, and the system's calling convention
// passes values in them.
void AddBaseline(const Triple& triple, internal::Machine& machine) {
  if (!machine.cpu().empty() && !machine.cpu().starts_with("generic")) return;
  std::string features;
  if (triple.isRISCV()) {
    features = triple.getOS() == Triple::UnknownOS ? "+m,+a,+c" : "+m,+a,+f,+d,+c";
  } else if (triple.isLoongArch() && !triple.getEnvironmentName().ends_with("sf")) {
    features = triple.getEnvironmentName().ends_with("f32") ? "+f" : "+f,+d";
  } else if ((triple.isARM() || triple.isThumb()) && triple.getEnvironmentName().contains("hf")) {
    if (triple.getSubArch() == Triple::NoSubArch) machine.set_cpu("arm1176jzf-s");
    features = triple.isArmMClass() ? "+vfp4d16sp" : "+vfp2";
  }
  if (features.empty() || machine.features().starts_with(features)) return;
  machine.set_features(features + (machine.features().empty() ? "" : "," + machine.features()));
}

template <typename Table>
llvm::Error CheckName(const char* kind, llvm::StringRef name, const Table& table,
                      const Triple& triple) {
  if (llvm::any_of(table, [&](const auto& row) { return row.Key == name; })) {
    return llvm::Error::success();
  }
  std::vector<std::string> names;
  for (const auto& row : table) names.emplace_back(row.Key);
  std::string advice = Suggest(name, names).Clause();
  if (advice.empty()) advice = "; 'llc -mtriple=" + triple.str() + " -mcpu=help' lists them";
  return llvm::createStringError(triple.getArchName() + " has no " + kind + " '" + name + "'" +
                                 advice);
}

// Also gives each feature its sign.
llvm::Error CheckNames(const llvm::MCSubtargetInfo& known, internal::Machine& machine) {
  const Triple& triple = known.getTargetTriple();
  if (!machine.cpu().empty()) {
    if (auto error = CheckName("CPU", machine.cpu(), known.getAllProcessorDescriptions(), triple)) {
      return error;
    }
  }
  llvm::SmallVector<llvm::StringRef> words;
  llvm::SplitString(machine.features(), words, ", \t\r\n");
  std::vector<std::string> features;
  for (llvm::StringRef word : words) {
    const bool is_off = !word.consume_front("+") && word.consume_front("-");
    if (auto error = CheckName("feature", word, known.getAllProcessorFeatures(), triple)) {
      return error;
    }
    features.push_back((is_off ? "-" : "+") + word.str());
  }
  machine.set_features(llvm::join(features, ","));
  return llvm::Error::success();
}

// LLVM takes such a CPU or feature for a fatal error.
bool IsOfOtherWidth(const llvm::MCSubtargetInfo& chosen) {
  const Triple& triple = chosen.getTargetTriple();
  if (triple.isX86()) return triple.isArch64Bit() && !chosen.checkFeatures("+64bit");
  return (triple.isRISCV() || triple.isLoongArch()) &&
         !chosen.checkFeatures(triple.isArch64Bit() ? "+64bit,-32bit" : "+32bit,-64bit");
}

}  // namespace

llvm::Expected<std::unique_ptr<llvm::TargetMachine>> MakeMachine(internal::Machine& wanted,
                                                                 uint32_t optimization_level) {
  llvm::InitializeAllTargets();
  llvm::InitializeAllTargetMCs();
  llvm::InitializeAllAsmPrinters();
  llvm::InitializeAllAsmParsers();

  const std::string name =
      wanted.target().empty() ? llvm::sys::getDefaultTargetTriple() : wanted.target();
  const Triple triple(Triple::normalize(name));
  std::string ignored;
  const llvm::Target* target =
      llvm::TargetRegistry::lookupTarget(abi::TripleSince<21>(triple), ignored);
  if (target == nullptr || !IsWellFormed(triple)) {
    return llvm::createStringError(
        "unknown target '" + name +
        "'; give a triple such as x86_64-linux-gnu, aarch64-linux-gnu or riscv64-linux-gnu" +
        (target == nullptr ? "" : ", and choose instructions with --cpu and --features"));
  }
  wanted.set_target(triple.str());
  const auto subtarget = [&](const std::string& cpu) {
    return std::unique_ptr<llvm::MCSubtargetInfo>(
        target->createMCSubtargetInfo(abi::TripleSince<22>(triple), cpu, ""));
  };
  if (llvm::Error error = CheckNames(*subtarget(""), wanted)) return error;
  if (!wanted.cpu().empty() && wanted.cpu() != "generic" &&
      IsOfOtherWidth(*subtarget(wanted.cpu()))) {
    return llvm::createStringError("'" + wanted.cpu() + "' is not a " +
                                   llvm::Twine(triple.getArchPointerBitWidth()) + "-bit CPU, as " +
                                   name + " needs");
  }
  AddBaseline(triple, wanted);

  llvm::TargetOptions options;
  options.UseInitArray = true;
  options.MCOptions.AsmVerbose = true;
  return std::unique_ptr<llvm::TargetMachine>(target->createTargetMachine(
      abi::TripleSince<21>(triple), wanted.cpu(), wanted.features(), options, llvm::Reloc::PIC_,
      std::nullopt, *llvm::CodeGenOpt::getLevel(static_cast<int>(optimization_level))));
}

}  // namespace mlird
