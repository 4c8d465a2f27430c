// The reports for programs: JSON and JUnit XML. Both list the jobs in the batch's order.

#include <fcntl.h>
#include <unistd.h>

#include <cstring>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "client/batch/report.h"
#include "client/batch/spool.h"
#include "client/render/json.h"
#include "client/render/result.h"
#include "lib/base/status_macros.h"
#include "lib/base/text.h"
#include "lib/base/units.h"
#include "lib/wire/fields.h"
#include "nlohmann/json.hpp"

namespace mlird {
namespace {

using Json = nlohmann::ordered_json;

Json ToJson(const google::protobuf::Message& message) {
  const std::string text = MessageJson(message, /*is_indented=*/false);
  const Json json = Json::parse(text, nullptr, /*allow_exceptions=*/false);
  return json.is_object() ? json : Json::object();
}

Json ToJson(const Tally& tally) {
  Json summary = {{"total", tally.total()}};
  for (const v1::Outcome outcome : kBatchOutcomes) {
    summary[BatchLabel(outcome)] = tally.with(outcome).count;
  }
  summary["cached"] = tally.cached();
  summary["seconds"] = absl::ToDoubleSeconds(tally.elapsed());
  summary["crashes"] = Json::array();
  for (const CrashGroup& group : tally.Crashes()) {
    Json examples = Json::array();
    for (const auto& [index, name] : group.examples) examples.push_back(ValidUtf8(name));
    summary["crashes"].push_back({{"signature", group.signature},
                                  {"count", group.count},
                                  {"message", ValidUtf8(group.reason)},
                                  {"id", group.id},
                                  {"examples", examples}});
  }
  return summary;
}

class JsonReport : public BatchReport {
 public:
  JsonReport(const Console& console, Spool spool) : console_(console), spool_(std::move(spool)) {}

  void Add(const FinishedJob& job, bool /*is_new*/) override {
    Json json = {{"name", ValidUtf8(job.name)}};
    if (job.result.ok()) {
      json.update(ToJson(*job.result));
      if (job.audit.has_result()) json["findings"] = ToJson(job.audit)["findings"];
    } else {
      json["error"] = {{"code", absl::StatusCodeToString(job.result.status().code())},
                       {"message", ValidUtf8(job.Reason())}};
    }
    spool_.Put(job.index, "\n" + json.dump());
  }

  absl::Status Finish(const Tally& tally) override {
    MLIRD_RETURN_IF_ERROR(console_.Print("{\"jobs\": ["));
    MLIRD_RETURN_IF_ERROR(spool_.WriteTo(console_.output, ","));
    return console_.Print(absl::StrCat("\n], \"summary\": ", ToJson(tally).dump(2), "}\n"));
  }

 private:
  const Console console_;
  Spool spool_;
};

// XML has no way to write control characters, U+FFFE or U+FFFF. Long text is cut, since readers of
// JUnit files refuse very large nodes.
std::string Xml(absl::string_view text) {
  constexpr size_t kMaxBytes = 256 * kKiB;
  const std::string safe =
      ValidUtf8(ForTerminal(text.substr(0, kMaxBytes))) + (text.size() > kMaxBytes ? "..." : "");
  return absl::StrReplaceAll(safe, {{"&", "&amp;"},
                                    {"<", "&lt;"},
                                    {">", "&gt;"},
                                    {"\"", "&quot;"},
                                    {"\xEF\xBF\xBE", "?"},
                                    {"\xEF\xBF\xBF", "?"}});
}

class JunitReport : public BatchReport {
 public:
  JunitReport(std::string path, Descriptor file, Spool spool)
      : path_(std::move(path)), file_(std::move(file)), spool_(std::move(spool)) {}

  void Add(const FinishedJob& job, bool /*is_new*/) override {
    const std::string messages =
        job.result.ok() ? Xml(RenderJobMessages(*job.result, Painter(false))) : "";
    std::string body;
    if (job.outcome() != v1::OUTCOME_OK) {
      const char* tag = job.outcome() == v1::OUTCOME_FAILED ? "failure" : "error";
      body = absl::StrFormat(R"(<%s type="%s" message="%s">%s</%s>)", tag, job.Label(),
                             Xml(job.Reason()), messages, tag);
    } else if (!messages.empty()) {
      body = absl::StrCat("<system-err>", messages, "</system-err>");
    }
    const double seconds =
        job.result.ok() ? absl::ToDoubleSeconds(FromProto(job.result->run_time())) : 0;
    spool_.Put(job.index,
               absl::StrFormat(
                   "    <testcase classname=\"mlird\" name=\"%s\" time=\"%.3f\">%s</testcase>\n",
                   Xml(OneLine(job.name)), seconds, body));
  }

  absl::Status Finish(const Tally& tally) override {
    absl::Status status = Write(tally);
    if (status.ok()) return status;
    return absl::InvalidArgumentError(
        absl::StrCat("cannot write '", path_, "': ", status.message()));
  }

 private:
  absl::Status Write(const Tally& tally) const {
    const uint64_t failures = tally.with(v1::OUTCOME_FAILED).count;
    const std::string totals = absl::StrFormat(
        R"(name="mlird batch" tests="%d" failures="%d" errors="%d" time="%.3f")", tally.total(),
        failures, tally.total() - failures - tally.with(v1::OUTCOME_OK).count,
        absl::ToDoubleSeconds(tally.elapsed()));
    MLIRD_RETURN_IF_ERROR(WriteAll(
        file_.get(), absl::StrCat("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites ",
                                  totals, ">\n  <testsuite ", totals, " skipped=\"0\">\n")));
    MLIRD_RETURN_IF_ERROR(spool_.WriteTo(file_.get(), ""));
    return WriteAll(file_.get(), "  </testsuite>\n</testsuites>\n");
  }

  const std::string path_;
  const Descriptor file_;
  Spool spool_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<BatchReport>> MakeJsonReport(const Console& console) {
  MLIRD_ASSIGN_OR_RETURN(Spool spool, Spool::Create());
  return std::make_unique<JsonReport>(console, std::move(spool));
}

absl::StatusOr<std::unique_ptr<BatchReport>> MakeJunitReport(const std::string& path) {
  Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  if (!file.valid()) {
    return absl::InvalidArgumentError(absl::StrCat("cannot write '", path, "': ", strerror(errno)));
  }
  MLIRD_ASSIGN_OR_RETURN(Spool spool, Spool::Create());
  return std::make_unique<JunitReport>(path, std::move(file), std::move(spool));
}

}  // namespace mlird
