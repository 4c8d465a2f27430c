// The part of a client that the Python package does not have. proto/mlird/v1/assist.proto has the
// tasks.

#include <unistd.h>

#include <filesystem>

#include "absl/strings/str_cat.h"
#include "client/api/attacher.h"
#include "client/api/blobs.h"
#include "client/api/job_files.h"
#include "client/commands/reports.h"
#include "client/compare/render.h"
#include "client/flags/command.h"
#include "client/render/audit.h"
#include "client/render/exit_codes.h"
#include "client/render/why.h"
#include "client/trace/line_diff.h"
#include "client/trace/page.h"
#include "client/trace/print_tree.h"
#include "lib/base/descriptor.h"
#include "lib/base/status_macros.h"
#include "lib/base/text.h"
#include "lib/job/command.h"
#include "lib/job/missed.h"
#include "lib/job/named_paths.h"
#include "lib/report/without_flags.h"
#include "lib/wire/fields.h"
#include "mlird/compare.h"
#include "mlird/cpu.h"
#include "mlird/trace.h"
#include "mlird/v1/assist.pb.h"

namespace mlird {
namespace {

const Painter kPlain(false);

absl::Status CheckWithin(const v1::PrepareTask& task, const std::string& name,
                         const Invocation& invocation) {
  std::error_code error;
  const std::string place = canonical(invocation.folder / name, error);
  // Nothing is sent for what does not exist, nor for "/".
  if (task.within().empty() || error || place == "/") return absl::OkStatus();
  for (const std::string& folder : task.within()) {
    const std::string real = canonical(invocation.folder / folder, error);
    if (!error && PathBelow(real, place)) return absl::OkStatus();
  }
  return absl::PermissionDeniedError(
      absl::StrCat(Quoted(name), " is outside the folders that may be read"));
}

absl::Status Prepare(const v1::PrepareTask& task, const Invocation& invocation, v1::Job& job) {
  job = task.job();
  const std::string folder = invocation.folder;
  const auto check = [&](const std::string& name) { return CheckWithin(task, name, invocation); };
  std::vector<std::string> words(job.flags().begin(), job.flags().end());
  if (job.command().empty()) {
    words.push_back(kPipelineFlag + job.pipeline());
  } else {
    words.assign(job.command().begin() + 1, job.command().end());
  }
  for (const NamedPath& named : FindNamedPaths(CommandLineOf(job))) {
    if (named.MayBeRead()) MLIRD_RETURN_IF_ERROR(check(named.path));
  }
  MLIRD_RETURN_IF_ERROR(AsUsageError(Attacher(job, folder).AttachNamed(words)));
  for (const std::string& path : task.paths()) {
    MLIRD_RETURN_IF_ERROR(check(path));
    MLIRD_RETURN_IF_ERROR(AsUsageError(AttachFile(path, job, folder)));
  }
  MLIRD_RETURN_IF_ERROR(
      AsUsageError(SendVariables({task.variables().begin(), task.variables().end()}, job, folder)));
  MLIRD_RETURN_IF_ERROR(ResolveNativeCpu(job));

  // A link in a named folder may lead out of it.
  const auto check_files = [&](const v1::Job& sent) -> absl::Status {
    for (const v1::File& file : sent.files()) MLIRD_RETURN_IF_ERROR(check(file.name()));
    return absl::OkStatus();
  };
  if (job.unsent_folders().empty()) return check_files(job);
  const auto send = [&](const v1::Job& sent) -> absl::StatusOr<v1::JobResult> {
    MLIRD_RETURN_IF_ERROR(check_files(sent));
    return invocation.client.Compile(sent);
  };
  return SendUntilComplete(job, folder, -1, send).status();
}

absl::Status Settle(const v1::SettleTask& task, const Invocation& invocation,
                    v1::AssistResponse& response) {
  const absl::StatusOr<std::vector<std::string>> unnamed =
      WriteReturnedFiles(task.job(), task.result(), invocation.folder);
  MLIRD_RETURN_IF_ERROR(AsWriteError(unnamed.status()));
  for (const std::string& name : *unnamed) {
    response.add_warnings(
        ValidUtf8(absl::StrCat("the job wrote ", Quoted(name),
                               ", which it does not name as an output; it is only in the "
                               "result's files")));
  }
  for (const v1::Diagnostic& said : WarningsOfMissed(task.result(), invocation.folder)) {
    if (said.severity() == v1::SEVERITY_WARNING) response.add_warnings(said.message());
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string> Trace(const v1::TraceRequest& request, Client& client,
                                  v1::AssistResponse& response) {
  IrStore store;
  v1::TraceTree& tree = *response.mutable_tree();
  PageWriter page;
  const bool with_page = request.options().ir_before() && request.options().ir_after();
  const auto keep = [&](const v1::TraceIr& ir) {
    MLIRD_RETURN_IF_ERROR(store.Add(ir));
    return with_page ? page.Add(ir.id(), store) : absl::OkStatus();
  };
  MLIRD_ASSIGN_OR_RETURN(tree, TraceJob(client, request, keep));
  if (with_page) {
    const std::string& name = request.job().input_name();
    MLIRD_ASSIGN_OR_RETURN(*response.mutable_page(),
                           page.Render(name.empty() ? "trace" : name, tree, store));
  }
  MLIRD_ASSIGN_OR_RETURN(const Descriptor printed, CreateMemoryFile());
  MLIRD_RETURN_IF_ERROR(
      PrintTree(tree, store, StepDetail::kNone, kPlain, {.output = printed.get()}));
  for (const uint64_t id : TextIds(tree)) {
    MLIRD_ASSIGN_OR_RETURN(std::string text, store.Text(id));
    v1::TraceText& entry = *tree.add_texts();
    entry.set_id(id);
    entry.set_text(ValidUtf8(std::move(text)));
  }
  return ReadFromStart(printed.get());
}

absl::StatusOr<std::string> Compare(const v1::CompareTask& task, Client& client,
                                    v1::Comparison& comparison) {
  const v1::Job& job = task.job();
  MLIRD_ASSIGN_OR_RETURN(
      comparison, job.pipeline() == task.other().pipeline()
                      ? CompareToolchains(client, job, job.toolchain(), task.other().toolchain())
                      : ComparePipelines(client, job, job.pipeline(), task.other().pipeline()));
  return RenderComparison(comparison, /*whole_diffs=*/true, kPlain);
}

// Returns the response's text.
absl::StatusOr<std::string> Do(const v1::AssistRequest& request, const Invocation& invocation,
                               v1::AssistResponse& response) {
  switch (request.task_case()) {
    case v1::AssistRequest::kPrepare:
      MLIRD_RETURN_IF_ERROR(Prepare(request.prepare(), invocation, *response.mutable_job()));
      return "";
    case v1::AssistRequest::kSettle:
      MLIRD_RETURN_IF_ERROR(Settle(request.settle(), invocation, response));
      return "";
    case v1::AssistRequest::kTrace:
      return Trace(request.trace(), invocation.client, response);
    case v1::AssistRequest::kCompare:
      return Compare(request.compare(), invocation.client, *response.mutable_comparison());
    case v1::AssistRequest::kCut:
      *response.mutable_job() = request.cut();
      MLIRD_RETURN_IF_ERROR(DescribeBlobs(invocation.client, *response.mutable_job()));
      return "";
    case v1::AssistRequest::kDiff:
      return RenderHunks(request.diff().before(), request.diff().after(), kPlain);
    case v1::AssistRequest::kWhy:
      return WithoutFlags(RenderWhyReport(request.why(), kPlain));
    case v1::AssistRequest::kBisect:
      return WithoutFlags(RenderBisection(request.bisect(), kPlain));
    case v1::AssistRequest::kAudit:
      return RenderFindings(request.audit(), kPlain);
    case v1::AssistRequest::kBlame:
      return RenderBlame(request.blame().options(), request.blame().response(), kPlain);
    default:
      return absl::UnimplementedError("this mlird program does not know the task; upgrade it");
  }
}

class AssistCommand : public Command {
 public:
  absl::StatusOr<int> Run(const Invocation& invocation) override {
    v1::AssistRequest request;
    const int input = invocation.console.input;
    if (isatty(input) != 0 || !request.ParseFromFileDescriptor(input)) {
      return absl::InvalidArgumentError("standard input has to be an mlird.v1.AssistRequest");
    }
    v1::AssistResponse response;
    if (absl::StatusOr<std::string> text = Do(request, invocation, response); text.ok()) {
      response.set_text(ValidUtf8(*std::move(text)));
    } else {
      response.Clear();
      response.set_error_code(text.status().raw_code());
      response.set_error_message(ValidUtf8(std::string(text.status().message())));
    }
    RewordWithoutFlags(response);
    std::string bytes;
    if (!response.SerializeToString(&bytes)) {
      return absl::OutOfRangeError("the answer is over 2 GiB; ask for less IR");
    }
    MLIRD_RETURN_IF_ERROR(invocation.Answer(response, bytes));
    return kExitOk;
  }
};

const CommandRegistration kRegistration({
    .name = "assist",
    .summary = "Do a task for a client in another language, such as the Python package",
    .examples = R"(  mlird assist < request.binpb > response.binpb

mlird/v1/assist.proto has the two messages.)",
    .create = MakeCommand<AssistCommand>,
});

}  // namespace
}  // namespace mlird
