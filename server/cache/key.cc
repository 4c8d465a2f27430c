#include "server/cache/key.h"

#include <vector>

#include "google/protobuf/text_format.h"
#include "server/cache/sha256.h"

namespace mlird {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;
using Fields = std::vector<const FieldDescriptor*>;

// Where a blob was says nothing of its contents.
Fields SetFields(const Message& message) {
  Fields fields;
  message.GetReflection()->ListFields(message, &fields);
  std::erase_if(fields, [](const FieldDescriptor* field) {
    return field->containing_type() == v1::Blob::descriptor() &&
           (field->number() == v1::Blob::kPathFieldNumber ||
            field->number() == v1::Blob::kInodeFieldNumber);
  });
  return fields;
}

// This walks the message, as serializing it would copy an input of hundreds of megabytes.
void AddFields(Sha256& hash, const Message& message, const Fields& fields,
               const Checkout& checkout) {
  const google::protobuf::Reflection& values = *message.GetReflection();
  hash.Add(fields.size());
  for (const FieldDescriptor* field : fields) {
    const bool is_list = field->is_repeated();
    const int count = is_list ? values.FieldSize(message, field) : 1;
    hash.Add(field->number());
    hash.Add(count);
    for (int i = 0; i < count; ++i) {
      std::string text;
      if (field->cpp_type() == FieldDescriptor::CPPTYPE_MESSAGE) {
        const Message& inner = is_list ? values.GetRepeatedMessage(message, field, i)
                                       : values.GetMessage(message, field);
        AddFields(hash, inner, SetFields(inner), checkout);
      } else if (field->cpp_type() == FieldDescriptor::CPPTYPE_STRING) {
        const std::string& value = is_list
                                       ? values.GetRepeatedStringReference(message, field, i, &text)
                                       : values.GetStringReference(message, field, &text);
        if (field->name() == "input" || field->name() == "contents") {
          hash.Add(value);
        } else {
          hash.Add(checkout.Hide(value));
        }
      } else {
        google::protobuf::TextFormat::PrintFieldValueToString(message, field, is_list ? i : -1,
                                                              &text);
        hash.Add(text);
      }
    }
  }
}

std::string KeyWithout(std::initializer_list<int> left_out, absl::string_view compiler,
                       const v1::Job& job, const Checkout& checkout) {
  Fields fields = SetFields(job);
  std::erase_if(fields, [&](const FieldDescriptor* field) {
    const int number = field->number();
    return number == v1::Job::kTimeoutFieldNumber ||
           number == v1::Job::kMemoryLimitBytesFieldNumber ||
           number == v1::Job::kNoCacheFieldNumber || number == v1::Job::kOutputBlobFieldNumber ||
           std::ranges::count(left_out, number) > 0 ||
           (number == v1::Job::kToolchainFieldNumber && job.toolchain() == "default");
  });
  Sha256 hash;
  hash.Add(compiler);
  AddFields(hash, job, fields, checkout);
  return hash.Finish();
}

}  // namespace

std::string CacheKey(absl::string_view compiler, const v1::Job& job, const Checkout& checkout) {
  return KeyWithout({}, compiler, job, checkout);
}

std::string KeyBeforePasses(absl::string_view compiler, const v1::Job& job) {
  using Job = v1::Job;
  return KeyWithout(
      {Job::kPipelineFieldNumber, Job::kEmitFieldNumber, Job::kTargetFieldNumber,
       Job::kOptimizationLevelFieldNumber, Job::kCpuFieldNumber, Job::kFeaturesFieldNumber,
       Job::kReproduceFailureFieldNumber, Job::kNoOutputFieldNumber, Job::kReuseBeforeFieldNumber},
      compiler, job, {});
}

std::string KeyAfter(const std::string& key, absl::string_view pass) {
  Sha256 hash;
  hash.Add(key);
  hash.Add(pass);
  return hash.Finish();
}

std::string KeyInCheckout(const std::string& key, const Checkout& checkout) {
  if (checkout.empty()) return key;
  Sha256 hash;
  hash.Add(key);
  for (const std::string& folder : checkout.folders()) hash.Add(folder);
  return hash.Finish();
}

}  // namespace mlird
