#include "worker/mlir_abi/pass_internals.h"

#include <cxxabi.h>

#include <typeinfo>

#include "llvm/Demangle/Demangle.h"
#include "llvm/Support/SaveAndRestore.h"
#include "mlir/Interfaces/FunctionInterfaces.h"
#include "worker/mlir_abi/rtti.h"

namespace mlird {
namespace {

using abi::TypeOf;
using mlir::detail::PassOptions;
using OptionVisitor = std::function<void(llvm::function_ref<void(const PassOptions&)>)>;

// The registry shows an entry's options only to its own help printer. An explicit instantiation
// may name a private member, and this one hands it to VisitorOf().
const OptionVisitor& VisitorOf(const mlir::PassRegistryEntry& entry);
template <OptionVisitor mlir::PassRegistryEntry::* kMember>
struct VisitorAccess {
  friend const OptionVisitor& VisitorOf(const mlir::PassRegistryEntry& entry) {
    return entry.*kMember;
  }
};
template struct VisitorAccess<&mlir::PassRegistryEntry::optHandler>;

// Where a raw_ostream will write next.
char*& CursorOf(llvm::raw_ostream& stream);
template <char* llvm::raw_ostream::* kMember>
struct CursorAccess {
  friend char*& CursorOf(llvm::raw_ostream& stream) { return stream.*kMember; }
};
template struct CursorAccess<&llvm::raw_ostream::OutBufCur>;

// LLVM tells some things of an option only on standard output. This takes them back from there.
std::string Printed(llvm::function_ref<void()> print) {
  llvm::raw_ostream& out = llvm::outs();
  const size_t usual = out.GetBufferSize();
  out.SetBufferSize(1 << 16);
  char* const start = CursorOf(out);
  print();
  std::string text(start, std::exchange(CursorOf(out), start));
  usual == 0 ? out.SetUnbuffered() : out.SetBufferSize(usual);
  return text;
}

std::string PrintedValue(const llvm::cl::Option& option) {
  return Printed([&] { option.printOptionValue(option.ArgStr.size(), /*Force=*/true); });
}

const std::type_info* FirstBase(const std::type_info& type) {
  const llvm::StringRef kind = TypeOf(&type)->name();
  if (kind.contains("__si_class_type_info")) {
    return static_cast<const __cxxabiv1::__si_class_type_info&>(type).__base_type;
  }
  if (!kind.contains("__vmi_class_type_info")) return nullptr;
  return static_cast<const __cxxabiv1::__vmi_class_type_info&>(type).__base_info[0].__base_type;
}

// Whether it is FunctionOpInterface that makes an op fit for `pass`.
bool NeedsFunction(const mlir::Pass& pass) {
  struct Model {
    using Interface = mlir::FunctionOpInterface;
  };
  const auto module = [](bool as_function) {
    auto* context = new mlir::MLIRContext(mlir::MLIRContext::Threading::DISABLED);
    auto name = *mlir::RegisteredOperationName::lookup("builtin.module", context);
    if (as_function) name.attachInterface<Model>();
    return name;
  };
  static const mlir::RegisteredOperationName plain = module(false);
  if (CanSchedule(pass, plain)) return false;
  static const mlir::RegisteredOperationName function = module(true);
  return CanSchedule(pass, function);
}

// "mlir::X" for the type mlir::InterfacePass<mlir::X>.
std::string FirstTemplateArgument(const std::type_info& type) {
  const std::string name = llvm::demangle(std::string("_ZTS") + type.name());
  const size_t start = name.find('<') + 1;
  return name.substr(start, name.find_first_of("<>,", start) - start);
}

}  // namespace

llvm::MutableArrayRef<mlir::OpPassManager> NestedManagers(mlir::Pass& pass) {
  if (!IsAdaptor(pass)) return {};
  // MLIR does not install that class's header. In MLIR 19 to 22, these are its first member.
  using Managers = llvm::SmallVector<mlir::OpPassManager, 1>;
  return *reinterpret_cast<Managers*>(reinterpret_cast<char*>(&pass) + sizeof(mlir::Pass));
}

std::string RequiredInterface(const mlir::Pass& pass) {
  const std::type_info* type = TypeOf(&pass);
  if (type == nullptr) return !pass.getOpName() && NeedsFunction(pass) ? "FunctionOpInterface" : "";
  // Only the pass's base class, InterfacePass<...>, says so.
  while (!llvm::StringRef(type->name()).starts_with("N4mlir13InterfacePassI")) {
    type = FirstBase(*type);
    if (type == nullptr) return "";
  }
  const std::string name = FirstTemplateArgument(*type);
  return name.substr(name.rfind(':') + 1);
}

bool CanSchedule(const mlir::Pass& pass, mlir::RegisteredOperationName op) {
  struct Access : mlir::Pass {
    using Pass::canScheduleOn;
  };
  using Method = bool (mlir::Pass::*)(mlir::RegisteredOperationName) const;
  return (pass.*static_cast<Method>(&Access::canScheduleOn))(op);
}

void VisitOptions(const mlir::PassRegistryEntry& entry,
                  llvm::function_ref<void(const PassOptions&)> visit) {
  VisitorOf(entry)(visit);
}

const OptionMap& OptionsByName(PassOptions& options) {
  // NOLINTNEXTLINE(google-readability-casting): no other cast reaches a protected base.
  return ((llvm::cl::SubCommand&)options).OptionsMap;
}

std::string ValueTypeOf(llvm::cl::Option& option) {
  // Its line of help is then "  --x=<TYPE> - ", and for a bool "  --x - ".
  const llvm::SaveAndRestore name(option.ArgStr, llvm::StringRef("x"));
  const llvm::SaveAndRestore value(option.ValueStr, llvm::StringRef());
  const llvm::SaveAndRestore help(option.HelpStr, llvm::StringRef());
  const std::string line = Printed([&] { option.printOptionInfo(option.getOptionWidth()); });
  return llvm::StringRef(line).split('<').second.split('>').first.str();
}

bool IsListOption(const llvm::cl::Option& option) {
  return option.getNumOccurrencesFlag() != llvm::cl::Optional && PrintedValue(option).empty();
}

bool HasNamedValue(const llvm::cl::Option& option) {
  return !llvm::StringRef(PrintedValue(option)).contains("*unknown option value*");
}

}  // namespace mlird
