#include "server/scheduler/stand_in/bare_tool.h"

#include <deque>

#include "absl/strings/str_cat.h"
#include "lib/base/status_macros.h"
#include "lib/job/command.h"

namespace mlird {
namespace {

// They would have something other than the passes' result printed.
constexpr const char* kOutputFlags[] = {"run-reproducer", "verify-diagnostics",
                                        "output-split-marker", "emit-bytecode",
                                        "emit-bytecode-version"};

// Enough to set apart five of 500 passes.
constexpr int kMaxLearningRuns = 100;

v1::Job WithPipeline(v1::Job job, const Catalog& catalog, const std::string& pipeline) {
  const auto is_dropped = [&](absl::string_view name) {
    return name == "p" || name == "pass-pipeline" || catalog.Find(name) != nullptr ||
           std::ranges::count(kOutputFlags, name) > 0;
  };
  const auto takes_value = [&](absl::string_view name, const std::string& /*next*/) {
    return catalog.TakesValue(std::string(name));
  };
  const CommandLine line = CommandLineOf(job, job.working_directory(), takes_value);
  std::vector<std::string> words = {StockArguments(job).front()};
  for (const std::string& flag : line.flags) {
    if (!is_dropped(FlagName(flag))) words.push_back(flag);
  }
  if (!pipeline.empty()) words.push_back(kPipelineFlag + pipeline);
  words.insert(words.end(), line.positionals.begin(), line.positionals.end());
  if (!InputIsStandard(job)) {
    v1::File& input = *job.add_files();
    input.set_name(job.input_name());
    input.mutable_contents()->swap(*job.mutable_input());
    input.set_allocated_blob(job.release_input_blob());
  }
  job.clear_input_name();
  job.clear_pipeline();
  job.clear_flags();
  job.clear_reuse_before();
  job.clear_emit();
  job.mutable_command()->Assign(words.begin(), words.end());
  return job;
}

}  // namespace

absl::StatusOr<const Catalog*> BareTool::catalog() {
  // Other jobs wait, rather than ask the same.
  const absl::MutexLock lock(&kept_.mutex);
  if (kept_.catalog != nullptr) return kept_.catalog.get();

  v1::Job job;
  job.add_command(ToolName(Tool::kOpt));
  internal::ListenRequest help;
  help.add_flags("--help-hidden");
  MLIRD_ASSIGN_OR_RETURN(const Heard helped, Listen(job, help));
  auto catalog = std::make_shared<Catalog>(helped.run.result.output());

  if (catalog->Has("dump-pass-pipeline")) MLIRD_RETURN_IF_ERROR(LearnPasses(job, *catalog));
  kept_.catalog = std::move(catalog);
  return kept_.catalog.get();
}

absl::Status BareTool::LearnPasses(const v1::Job& job, Catalog& catalog) {
  std::deque<std::vector<std::string>> groups(1);
  for (const auto& [name, pass] : catalog.passes()) {
    if (!pass.is_pipeline()) groups.front().push_back("--" + name);
  }
  // One pass can keep the whole pipeline from being printed: it needs an option, or it reads out of
  // bounds in printing one, as MLIR 22's llvm-use-default-visibility does. Halving sets it apart.
  for (int runs = 0; runs < kMaxLearningRuns && !groups.empty(); ++runs, groups.pop_front()) {
    const std::vector<std::string>& flags = groups.front();
    internal::ListenRequest request;
    request.set_stop_after(1);
    request.add_flags("--dump-pass-pipeline");
    request.mutable_flags()->Add(flags.begin(), flags.end());
    MLIRD_ASSIGN_OR_RETURN(const Heard heard, Listen(job, request));
    if (!heard.dumps.empty()) {
      catalog.LearnFrom(heard.dumps.front().text());
    } else if (flags.size() > 1) {
      const auto middle = flags.begin() + std::ssize(flags) / 2;
      groups.emplace_back(flags.begin(), middle);
      groups.emplace_back(middle, flags.end());
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<Heard> BareTool::Listen(const v1::Job& job, const internal::ListenRequest& request,
                                       const OnExtension& on_text) {
  Heard heard;
  RunOptions options = {.on_extension = [&](const google::protobuf::Any& said) {
    if (said.Is<internal::Dump>()) {
      said.UnpackTo(&heard.dumps.emplace_back());
    } else if (internal::Outline outline; said.UnpackTo(&outline)) {
      heard.outlines[outline.id()].Swap(&outline);
    } else if (on_text) {
      on_text(said);
    }
  }};
  options.probes.emplace_back().PackFrom(request);
  MLIRD_ASSIGN_OR_RETURN(heard.run, run(job, options));
  return heard;
}

absl::StatusOr<Heard> BareTool::Print(const v1::Job& job, const std::string& pipeline,
                                      internal::ListenRequest request, const OnExtension& on_text) {
  MLIRD_ASSIGN_OR_RETURN(const Catalog* known, catalog());
  request.set_takes_output(true);
  request.add_flags("-o=-");
  MLIRD_ASSIGN_OR_RETURN(Heard heard,
                         Listen(WithPipeline(job, *known, pipeline), request, on_text));
  std::erase_if(heard.dumps, [](const internal::Dump& dump) {
    return dump.kind() != internal::DUMP_KIND_OUTPUT;
  });
  return heard;
}

internal::ListenRequest EveryDump(const Catalog& catalog) {
  internal::ListenRequest request;
  for (const auto& [name, value] : {std::pair("mlir-disable-threading", "true"),
                                    {"dump-pass-pipeline", "true"},
                                    {"mlir-print-ir-before-all", "true"},
                                    {"mlir-print-ir-after-all", "true"},
                                    {"mlir-print-ir-after-change", "false"},
                                    {"mlir-print-ir-after-failure", "false"},
                                    {"mlir-print-ir-module-scope", "false"},
                                    {"mlir-print-ir-tree-dir", ""}}) {
    if (catalog.Has(name)) request.add_flags(absl::StrCat("--", name, "=", value));
  }
  return request;
}

}  // namespace mlird
