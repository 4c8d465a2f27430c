#include "worker/mlir_abi/pass_internals.h"

#include <cxxabi.h>

#include <typeinfo>

#include "llvm/Demangle/Demangle.h"

namespace mlird {
namespace {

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

// "long" for the type mlir::Pass::Option<long, ...>.
std::string FirstTemplateArgument(const std::type_info& type) {
  const std::string name = llvm::demangle(std::string("_ZTS") + type.name());
  const size_t start = name.find('<') + 1;
  return name.substr(start, name.find_first_of("<>,", start) - start);
}

}  // namespace

llvm::MutableArrayRef<mlir::OpPassManager> NestedManagers(mlir::Pass& pass) {
  if (!IsAdaptor(pass)) return {};
  // MLIR does not install that class's header. In MLIR 22, these are its first member.
  using Managers = llvm::SmallVector<mlir::OpPassManager, 1>;
  return *reinterpret_cast<Managers*>(reinterpret_cast<char*>(&pass) + sizeof(mlir::Pass));
}

std::string RequiredInterface(const mlir::Pass& pass) {
  // Only the pass's base class, InterfacePass<...>, says so.
  const std::type_info* type = &typeid(pass);
  while (!llvm::StringRef(type->name()).starts_with("N4mlir13InterfacePassI")) {
    if (const auto* single = dynamic_cast<const __cxxabiv1::__si_class_type_info*>(type)) {
      type = single->__base_type;
    } else if (const auto* several = dynamic_cast<const __cxxabiv1::__vmi_class_type_info*>(type)) {
      type = several->__base_info[0].__base_type;
    } else {
      return "";
    }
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

std::string ValueTypeOf(const llvm::cl::Option& option) {
  return FirstTemplateArgument(typeid(option));
}

bool IsListOption(const llvm::cl::Option& option) {
  return llvm::StringRef(typeid(option).name()).contains("ListOption");
}

// LLVM tells this only in a line for standard output, which is of no other use to a task.
bool HasNamedValue(const llvm::cl::Option& option) {
  struct Access : llvm::raw_ostream {
    using raw_ostream::getBufferStart;
  };
  llvm::raw_ostream& out = llvm::outs();
  out.SetBufferSize(4096);
  option.printOptionValue(option.ArgStr.size(), /*Force=*/true);
  const llvm::StringRef line((out.*&Access::getBufferStart)(), out.GetNumBytesInBuffer());
  return !line.contains("*unknown option value*");
}

}  // namespace mlird
