#include "lib/report/without_flags.h"

#include <algorithm>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "google/protobuf/descriptor.h"
#include "google/protobuf/message.h"

namespace mlird {
namespace {

using google::protobuf::FieldDescriptor;

struct Wording {
  absl::string_view with_flags;
  absl::string_view without;
  // Whether all that follows goes too: a flag's name or its value.
  bool ends_text = false;
};

// A flag of the stock tool that the job itself has is the caller's own word, and stays.
constexpr Wording kWordings[] = {
    {"; it is set by mlird-server --", "; that is a setting of the server", true},
    {"only from its configuration: mlird-server --", "only from its configuration", true},
    {"was started without --allow-run", "is not set up to allow that"},
    {"it was added with --no-probes; add it again without that",
     "it was added without probes; add it again with them"},
    {"is gone; give --toolchain", "is gone; name another"},
    {"send it with --send-env ", "send it with the job", true},
    {"send it with --send ", "send it with the job", true},
    {"send them with --send", "send them with it"},
    {"send those that it needs with --send", "send those that it needs with it"},
    {"if it is a race, try --mlir-disable-threading", "if it is a race, turn MLIR's threading off"},
    {"--emit is not for", "a form to emit is not for"},
    {"--target, --cpu, --features and -O need --emit=llvm, bc, asm or obj",
     "a target, a CPU, features and an optimization level need a form to emit of llvm, bc, asm or "
     "obj"},
    {"with --emit, give -o to mlird, before the '--'",
     "what is emitted comes back in the result, so the command cannot name an output"},
    {"--emit=llvm, bc, asm and obj take", "the forms llvm, bc, asm and obj take"},
    {"--target, --cpu and --features are", "the target, the CPU and the features are"},
    {"choose instructions with --cpu and --features", "choose instructions by a CPU and features"},
    {"--cpu=native is this", "the CPU 'native' is this"},
    {"give --cpu a name", "name the CPU"},
    {"'FILE' or 'FILE -p PIPELINE', not", "a module and maybe a pipeline, not"},
    {"`mlird lower --budget` has more", "a lowering with a larger budget has more"},
    {"'mlird run' without -p says why", "running it without the pipeline says why"},
    {"; 'mlird jobs' lists those that you have", ""},
    {"; 'mlird crashes' lists them", ""},
    {"take the IR from --dir", "take the IR from a trace"},
    {"--timeout gives it more time", "a longer time limit gives it more"},
    {"raise --max-ops, or ask for one kind with --op", "ask for more ops, or for one kind"},
    {"... --json has the whole function", "... the response has the whole function"},
};

constexpr absl::string_view kFieldsForPersons[] = {"message",  "caveats",      "gaps",
                                                   "detail",   "lack_reason",  "no_parting_reason",
                                                   "warnings", "error_message"};

}  // namespace

std::string WithoutFlags(absl::string_view text) {
  std::string reworded(text);
  for (const Wording& wording : kWordings) {
    const size_t start = reworded.find(wording.with_flags.data(), 0, wording.with_flags.size());
    if (start == std::string::npos) continue;
    reworded = wording.ends_text
                   ? absl::StrCat(reworded.substr(0, start), wording.without)
                   : absl::StrReplaceAll(reworded, {{wording.with_flags, wording.without}});
  }
  return reworded;
}

void RewordWithoutFlags(google::protobuf::Message& response) {
  const google::protobuf::Reflection& access = *response.GetReflection();
  std::vector<const FieldDescriptor*> fields;
  access.ListFields(response, &fields);
  for (const FieldDescriptor* field : fields) {
    const int items = field->is_repeated() ? access.FieldSize(response, field) : 0;
    if (field->type() == FieldDescriptor::TYPE_MESSAGE && !field->is_map()) {
      if (!field->is_repeated()) RewordWithoutFlags(*access.MutableMessage(&response, field));
      for (int i = 0; i < items; ++i) {
        RewordWithoutFlags(*access.MutableRepeatedMessage(&response, field, i));
      }
    } else if (field->type() == FieldDescriptor::TYPE_STRING &&
               std::ranges::count(kFieldsForPersons, absl::string_view(field->name())) > 0) {
      if (!field->is_repeated()) {
        access.SetString(&response, field, WithoutFlags(access.GetString(response, field)));
      }
      for (int i = 0; i < items; ++i) {
        access.SetRepeatedString(&response, field, i,
                                 WithoutFlags(access.GetRepeatedString(response, field, i)));
      }
    }
  }
}

}  // namespace mlird
