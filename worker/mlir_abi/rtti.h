#ifndef MLIRD_WORKER_MLIR_ABI_RTTI_H_
#define MLIRD_WORKER_MLIR_ABI_RTTI_H_

#include <typeinfo>

namespace mlird::abi {

// Of an object with virtual functions. Null for a class that was compiled without RTTI, whatever
// this file was compiled with.
inline const std::type_info* TypeOf(const void* object) {
  return (*static_cast<const std::type_info* const* const*>(object))[-1];
}

}  // namespace mlird::abi

#endif  // MLIRD_WORKER_MLIR_ABI_RTTI_H_
