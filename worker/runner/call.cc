#include "worker/runner/call.h"

#include <bit>
#include <cstdio>
#include <cstring>
#include <set>
#include <span>
#include <utility>

#include "absl/strings/str_cat.h"
#include "lib/base/status_macros.h"
#include "lib/job/arrays.h"
#include "worker/driver/program/interface.h"

namespace mlird {
namespace {

using internal::ValueType;

static_assert(kSlotBytes == sizeof(int64_t));

// What one-shot-bufferize takes for granted.
constexpr size_t kAlignment = 64;
// MLIR's lowering has this in place of the allocation of a global.
constexpr int64_t kNoAllocation = 0xdeadbeef;

v1::Array ArrayOf(const ValueType& type) {
  v1::Array array;
  array.set_element_type(type.element_type());
  *array.mutable_shape() = type.shape();
  return array;
}

Shape PlainStrides(const Shape& shape) {
  Shape strides = shape;
  int64_t stride = 1;
  for (int i = shape.size() - 1; i >= 0; stride *= shape[i--]) strides[i] = stride;
  return strides;
}

void Gather(const char* start, size_t bytes, std::span<const int64_t> shape, const int64_t* strides,
            std::string& data) {
  if (shape.empty() || (shape.size() == 1 && *strides == 1)) {
    data.append(start, bytes * (shape.empty() ? 1 : shape[0]));
    return;
  }
  for (int64_t i = 0; i < shape[0]; ++i) {
    Gather(start + i * *strides * static_cast<int64_t>(bytes), bytes, shape.subspan(1), strides + 1,
           data);
  }
}

void Add(const std::string& name, v1::Array array, v1::RunResponse& response) {
  // The bits above those of a narrow integer may be anything.
  const Element element = *Element::Of(array.element_type());
  std::string& data = *array.mutable_data();
  const bool is_narrow = std::cmp_less(element.bits, 8 * element.part_bytes);
  for (size_t at = 0; is_narrow && at < data.size(); at += element.part_bytes) {
    const int64_t value = element.ReadInteger(&data[at]);
    memcpy(&data[at], &value, element.part_bytes);
  }
  v1::ProgramResult& result = *response.add_results();
  result.set_name(name);
  result.set_text(ArrayText(array));
  *result.mutable_array() = std::move(array);
}

}  // namespace

absl::Status EntryCall::Prepare() {
  for (int i = 0; i < entry_.arguments_size(); ++i) {
    MLIRD_ASSIGN_OR_RETURN(v1::Array value,
                           MakeArgument(task_.call(), entry_, i, /*with_data=*/true));
    Pass(entry_.arguments(i), std::move(value));
  }
  for (const ValueType& type : entry_.results()) {
    results_.resize(results_.size() + 3 + 2 * type.shape_size());
    if (!entry_.has_out_parameters() || type.kind() == ValueType::KIND_SCALAR) continue;
    v1::Array value = ArrayOf(type);
    const std::optional<size_t> bytes = BytesOf(type.shape(), *Element::Of(type.element_type()));
    if (!bytes) return absl::InvalidArgumentError(type.text() + " is too large");
    value.mutable_data()->resize(*bytes, static_cast<char>(task_.fill()));
    Pass(type, std::move(value));
  }
  return absl::OkStatus();
}

void EntryCall::Pass(const ValueType& type, v1::Array value) {
  Buffer& buffer = buffers_.emplace_back(std::move(value));
  const std::string& data = buffer.first.data();
  if (type.kind() == ValueType::KIND_SCALAR) {
    const size_t bytes = Element::Of(type.element_type())->part_bytes;
    for (size_t at = 0; at < data.size(); at += bytes) {
      memcpy(&arguments_.emplace_back(), &data[at], bytes);
    }
    return;
  }
  buffer.data = new (std::align_val_t{kAlignment}) char[data.size()];
  std::ranges::copy(data, buffer.data);
  const auto address = std::bit_cast<int64_t>(buffer.data);
  arguments_.push_back(address);
  if (entry_.has_bare_pointers()) return;
  arguments_.insert(arguments_.end(), {address, 0});
  for (const Shape& list : {buffer.first.shape(), PlainStrides(buffer.first.shape())}) {
    arguments_.insert(arguments_.end(), list.begin(), list.end());
  }
}

v1::Array EntryCall::ReadResult(const ValueType& type, const int64_t*& slot) {
  const Element element = *Element::Of(type.element_type());
  v1::Array array = ArrayOf(type);
  if (type.kind() == ValueType::KIND_SCALAR) {
    for (size_t part = 0; part < element.parts; ++part) {
      array.mutable_data()->append(reinterpret_cast<const char*>(slot++), element.part_bytes);
    }
    return array;
  }
  if (!entry_.has_bare_pointers()) allocations_.push_back(slot++);
  const char* start = std::bit_cast<const char*>(*slot++);
  Shape strides = PlainStrides(array.shape());
  if (!entry_.has_bare_pointers()) {
    start += *slot++ * static_cast<int64_t>(element.bytes());
    for (Shape* list : {array.mutable_shape(), &strides}) {
      for (int64_t& number : *list) number = *slot++;
    }
  }
  const std::optional<size_t> bytes = BytesOf(array.shape(), element);
  if (!bytes) {
    fprintf(stderr, "the program has returned a buffer of the shape %s\n", TypeText(array).c_str());
    abort();
  }
  if (*bytes > 0) {
    Gather(start, element.bytes(), {array.shape().data(), static_cast<size_t>(array.shape_size())},
           strides.data(), *array.mutable_data());
  }
  return array;
}

void EntryCall::AddResults(v1::RunResponse& response) {
  const auto now = [](const Buffer& buffer) {
    v1::Array array = buffer.first;
    array.set_data(buffer.data, buffer.first.data().size());
    return array;
  };
  const int64_t* slot = results_.data();
  size_t out_parameter = entry_.arguments_size();
  for (int i = 0; i < entry_.results_size(); ++i) {
    const ValueType& type = entry_.results(i);
    const bool is_out = entry_.has_out_parameters() && type.kind() != ValueType::KIND_SCALAR;
    Add(absl::StrCat("result ", i),
        is_out ? now(buffers_[out_parameter++]) : ReadResult(type, slot), response);
  }
  for (int i = 0; i < entry_.arguments_size(); ++i) {
    const Buffer& buffer = buffers_[i];
    if (entry_.arguments(i).kind() == ValueType::KIND_MEMREF &&
        !std::ranges::equal(buffer.first.data(),
                            std::span(buffer.data, buffer.first.data().size()))) {
      Add(absl::StrCat("argument ", i), now(buffer), response);
    }
  }
}

void EntryCall::Reset() {
  std::set<int64_t> kept = {kNoAllocation};
  for (const Buffer& buffer : buffers_) {
    if (buffer.data == nullptr) continue;
    std::ranges::copy(buffer.first.data(), buffer.data);
    kept.insert(std::bit_cast<int64_t>(buffer.data));
  }
  for (const int64_t* slot : allocations_) {
    if (kept.insert(*slot).second) free(std::bit_cast<void*>(*slot));
  }
}

}  // namespace mlird
