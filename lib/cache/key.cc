#include "lib/cache/key.h"

#include <algorithm>
#include <map>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "google/protobuf/text_format.h"
#include "lib/cache/sha256.h"
#include "lib/job/command.h"
#include "lib/job/named_paths.h"

namespace mlird {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;
using Fields = std::vector<const FieldDescriptor*>;

Fields SetFields(const Message& message) {
  Fields fields;
  message.GetReflection()->ListFields(message, &fields);
  return fields;
}

// This walks the message, as serializing it would copy an input of hundreds of megabytes.
void AddFields(Sha256& hash, const Message& message, const Fields& fields) {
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
        AddFields(hash, inner, SetFields(inner));
      } else if (field->cpp_type() == FieldDescriptor::CPPTYPE_STRING) {
        hash.Add(is_list ? values.GetRepeatedStringReference(message, field, i, &text)
                         : values.GetStringReference(message, field, &text));
      } else {
        google::protobuf::TextFormat::PrintFieldValueToString(message, field, is_list ? i : -1,
                                                              &text);
        hash.Add(text);
      }
    }
  }
}

// This goes by the parts of a flag's name, so that it also knows a downstream compiler's flags.
bool AsksForMeasurements(absl::string_view word) {
  if (absl::StrContains(word, "print-op-stats")) return true;
  if (!absl::ConsumePrefix(&word, "-")) return false;
  const absl::string_view flag = word.substr(0, word.find('='));
  if (absl::EndsWith(flag, "-actions-to") || absl::EndsWith(flag, "track-memory")) return true;
  const std::vector<absl::string_view> parts = absl::StrSplit(flag, '-');
  return std::ranges::any_of(parts, [](absl::string_view part) {
    return part == "time" || part == "timing" || part == "stats" || part == "statistics";
  });
}

absl::string_view BaseName(absl::string_view path) { return path.substr(path.rfind('/') + 1); }

}  // namespace

std::string CacheKey(absl::string_view compiler, const v1::Job& job) {
  Fields fields = SetFields(job);
  std::erase_if(fields, [&](const FieldDescriptor* field) {
    const int number = field->number();
    return number == v1::Job::kTimeoutFieldNumber ||
           number == v1::Job::kMemoryLimitBytesFieldNumber ||
           number == v1::Job::kNoCacheFieldNumber ||
           (number == v1::Job::kToolchainFieldNumber && job.toolchain() == "default");
  });
  Sha256 hash;
  hash.Add(compiler);
  AddFields(hash, job, fields);
  return hash.Finish();
}

bool PrintsMeasurements(const v1::Job& job) {
  // A path has many spellings, so "@NAME" stands for each file with its last part. Each is read
  // once.
  std::multimap<absl::string_view, const std::string*> unread;
  for (const v1::File& file : job.files()) unread.emplace(BaseName(file.name()), &file.contents());
  unread.emplace(BaseName(job.input_name()), &job.input());
  if (InputIsStandard(job)) {
    for (const char* name : {"stdin", "0", "-"}) unread.emplace(name, &job.input());
  }

  for (std::vector<std::string> words = StockArguments(job); !words.empty();) {
    const std::string word = std::move(words.back());
    words.pop_back();
    if (AsksForMeasurements(word)) return true;
    if (!word.starts_with('@')) continue;
    while (const auto file = unread.extract(BaseName(absl::StripPrefix(word, "@")))) {
      const std::string& text = *file.mapped();
      // LLVM also reads UTF-16, and SplitResponseFile() does not.
      if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) return true;
      std::ranges::move(SplitResponseFile(text), std::back_inserter(words));
    }
  }
  return false;
}

}  // namespace mlird
