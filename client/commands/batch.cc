#include "client/batch/batch.h"

#include <unistd.h>

#include <algorithm>
#include <thread>

#include "absl/strings/str_cat.h"
#include "client/api/job_files.h"
#include "client/batch/file_list.h"
#include "client/batch/manifest.h"
#include "client/flags/emit_flags.h"
#include "client/flags/job_flags.h"
#include "client/flags/job_settings.h"
#include "client/render/exit_codes.h"
#include "lib/base/process.h"
#include "lib/base/status_macros.h"

namespace mlird {
namespace {

constexpr int64_t kMaxWindow = 1024;

bool LooksLikeManifest(const std::string& path) {
  return path == "-" || path.ends_with(".jsonl") || path.ends_with(".ndjson") ||
         path.ends_with(".json");
}

class BatchCommand : public Command {
 public:
  void AddFlags(Flags& flags) override {
    flags.List("MANIFEST", "", &paths_,
               "JSON Lines, one job a line; - is standard input. Or, with -p, files and folders");
    flags.Text("-p,--pipeline,--pass-pipeline", "PIPELINE", &pipeline_,
               "The passes, or @FILE, for the files and for manifest lines that name none");
    flags.Text("-o,--output-dir", "DIR", &output_folder_, "Where the results of the files go");
    flags.Text("--junit", "FILE", &junit_, "Write a JUnit XML report");
    flags.Number("-j,--jobs", 1, kMaxWindow, &window_,
                 "How many jobs are under way at once (default: twice the cores, at least 16)");
    flags.Switch("--audit", &audits_, "Audit each job, and count one with a finding as failed");
    emit_flags_.AddTo(flags);
    settings_.AddTo(flags);
  }

  absl::StatusOr<int> Run(const Invocation& invocation) override {
    if (invocation.stock_command) {
      return absl::InvalidArgumentError(
          R"(a stock command goes in a manifest, as {"command": ["mlir-opt", ...]})");
    }
    if (pipeline_) {
      MLIRD_ASSIGN_OR_RETURN(pipeline_, ReadPipelineArgument(*pipeline_, invocation));
    }
    BatchPlan plan = {.make_job = std::bind_front(&BatchCommand::MakeJob, this, invocation),
                      .window = static_cast<int>(window_),
                      .audits = audits_};
    MLIRD_ASSIGN_OR_RETURN(plan.entries, OpenEntries(invocation));
    if (invocation.json) {
      MLIRD_ASSIGN_OR_RETURN(plan.reports.emplace_back(), MakeJsonReport(invocation.console));
    } else {
      const bool with_bar =
          isatty(invocation.console.error) != 0 && GetEnvironment("TERM") != "dumb";
      plan.reports.push_back(MakeTextReport(invocation.console, with_bar,
                                            with_bar ? plan.entries->Count() : std::nullopt));
    }
    if (!junit_.empty()) {
      MLIRD_ASSIGN_OR_RETURN(plan.reports.emplace_back(),
                             MakeJunitReport(invocation.folder / junit_));
    }
    return RunBatch(std::move(plan), invocation);
  }

 private:
  absl::StatusOr<std::unique_ptr<EntrySource>> OpenEntries(const Invocation& invocation) const {
    if (pipeline_ && !paths_.empty() && std::ranges::none_of(paths_, LooksLikeManifest)) {
      return ListFiles(invocation.folder, paths_, output_folder_, emit_flags_.emit());
    }
    if (paths_.size() != 1 || LooksLikeMlir(invocation.folder / paths_[0])) {
      return absl::InvalidArgumentError(
          "give either one manifest, or MLIR files and folders with -p PIPELINE");
    }
    if (!output_folder_.empty()) {
      return absl::InvalidArgumentError(
          "--output-dir is for files with -p; in a manifest, each line has its own \"output\"");
    }
    return OpenManifest(paths_[0], invocation);
  }

  absl::StatusOr<v1::Job> ReadJob(const Invocation& invocation, const BatchEntry& entry,
                                  bool open) const {
    if (!entry.command.empty()) {
      return open ? MakeOpenCommandJob(entry.command, invocation.folder)
                  : ReadCommandJob(entry.command, invocation.folder);
    }
    std::string pipeline = pipeline_.value_or("any()");
    if (entry.pipeline) {
      MLIRD_ASSIGN_OR_RETURN(pipeline, ReadPipelineArgument(*entry.pipeline, invocation));
    }
    std::vector<std::string> flags = invocation.stock_flags;
    flags.insert(flags.end(), entry.flags.begin(), entry.flags.end());
    return ReadPipelineJob(entry.input, pipeline, flags, invocation.folder,
                           invocation.console.input);
  }

  absl::StatusOr<v1::Job> MakeJob(const Invocation& invocation, const BatchEntry& entry) const {
    bool open = false;
    if (!entry.command.empty() && !audits_) {
      MLIRD_ASSIGN_OR_RETURN(open, invocation.client.AllowsOpenJobs());
    }
    absl::StatusOr<v1::Job> job = ReadJob(invocation, entry, open);
    if (!job.ok()) return AsUsageError(job.status());
    MLIRD_RETURN_IF_ERROR(settings_.ApplyTo(*job, invocation.folder));
    MLIRD_RETURN_IF_ERROR(emit_flags_.ApplyTo(*job));
    if (entry.emit) job->set_emit(*entry.emit);
    return job;
  }

  std::vector<std::string> paths_;
  std::optional<std::string> pipeline_;
  std::string output_folder_;
  std::string junit_;
  bool audits_ = false;
  int64_t window_ = std::clamp<int64_t>(2L * std::thread::hardware_concurrency(), 16, kMaxWindow);
  EmitFlags emit_flags_;
  JobSettings settings_;
};

const CommandRegistration kRegistration({
    .name = "batch",
    .summary = "Run many jobs over one connection, and sum up those that fail",
    .examples = R"help(  mlird batch models/ -p 'builtin.module(canonicalize,cse)' --output-dir out
  mlird batch kernels/*.mlir -p @lower.pipeline --emit=obj -O2 --output-dir objects
  mlird batch jobs.jsonl --timeout 30s --junit report.xml

A line of a manifest, with paths from the current folder, is one of:
  {"input": "a.mlir", "pipeline": "builtin.module(cse)", "output": "out/a.mlir"}
  {"command": ["mlir-opt", "b.mlir", "--cse", "-o", "b.out.mlir"]}

The exit code is the highest that 'mlird compile' would give for any of the jobs.)help",
    .takes_job = true,
    .create = MakeCommand<BatchCommand>,
});

}  // namespace
}  // namespace mlird
