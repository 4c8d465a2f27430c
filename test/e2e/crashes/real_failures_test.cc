// The failures of the stock tools that the shared folder lists.

#include <csignal>
#include <fstream>
#include <map>
#include <nlohmann/json.hpp>

#include "absl/strings/ascii.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "lib/base/process.h"
#include "lib/base/units.h"
#include "lib/wire/fields.h"
#include "test/e2e/crashes/replay.h"

namespace mlird::testing {
namespace {

using ::testing::HasSubstr;

// It reads freed memory, so what happens depends on the allocator and on all that ran before.
constexpr char kUseAfterFree[] = "translate-di-recursive-scope-merge";

std::vector<nlohmann::json> ReadLines(const std::string& path) {
  std::vector<nlohmann::json> lines;
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) lines.push_back(nlohmann::json::parse(line));
  return lines;
}

std::string TextOf(const nlohmann::json& line, const char* key) {
  return line.contains(key) && line[key].is_string() ? line[key].get<std::string>() : "";
}

v1::Job MakeJob(const nlohmann::json& line, const std::string& name, const std::string& input) {
  v1::Job job;
  job.add_command(TextOf(line, "tool"));
  for (const std::string word : line["args"]) job.add_command(word);
  v1::File& file = *job.add_files();
  file.set_name(name);
  file.set_contents(input);
  job.set_memory_limit_bytes(TextOf(line, "kind") == "memory" ? 100 * kMiB : kGiB);
  if (TextOf(line, "kind") == "hang") *job.mutable_timeout() = ToProto(absl::Milliseconds(600));
  return job;
}

// `signal` is empty for a hang.
void ExpectStockFails(const v1::Crash& crash, const std::string& signal, const std::string& frame) {
  const Replayer stock(/*test_passes=*/false);
  const int seconds = signal.empty() ? 1 : 60;
  std::vector<Finished> replays = {stock.RunLine(crash.reproducer(), seconds)};
  if (crash.stage() == v1::STAGE_PASS) {
    replays.push_back(stock.Run(crash.reproducer(), "mlir-opt --run-reproducer %s", seconds));
  }
  for (const Finished& replay : replays) {
    if (signal.empty()) {
      EXPECT_EQ(replay.status, 124) << replay;
    } else {
      EXPECT_EQ(SignalName(replay.status - 128), signal) << replay;
      EXPECT_THAT(replay.error, HasSubstr(frame));
    }
  }
}

TEST(RealFailuresTest, EachGetsItsPlaceAndAReproducerThatTheStockToolFailsOn) {
  if (SharedFolder().empty()) GTEST_SKIP() << "MLIRD_SHARED is not set";
  const std::string folder = SharedFolder() + "/failures/";
  TestServer server({.test_worker = false});
  std::map<std::string, std::set<std::string>> signatures_by_frame;
  std::map<std::string, std::set<std::string>> frames_by_signature;
  for (const nlohmann::json& line : ReadLines(folder + "failures.jsonl")) {
    SCOPED_TRACE(TextOf(line, "id"));
    const std::string kind = TextOf(line, "kind");
    const std::string input =
        line.contains("file")
            ? Contents(folder + TextOf(line, "file"))
            : RunProgram({.argv = {"sh", "-c", TextOf(line, "generate")}, .folder = folder}).output;
    v1::Job job = MakeJob(line, "case.mlir", input);
    job.add_command("case.mlir");
    const v1::JobResult result = Must(server.client().Compile(job));
    const v1::Crash& crash = result.crash();
    const bool is_undefined = TextOf(line, "id") == kUseAfterFree;
    if (is_undefined && result.outcome() == v1::OUTCOME_FAILED) continue;

    EXPECT_EQ(result.outcome(), kind == "hang"     ? v1::OUTCOME_TIMED_OUT
                                : kind == "memory" ? v1::OUTCOME_OUT_OF_MEMORY
                                                   : v1::OUTCOME_CRASHED);
    EXPECT_EQ(v1::Stage_Name(crash.stage()),
              "STAGE_" + absl::AsciiStrToUpper(TextOf(line, "stage")));
    EXPECT_EQ(crash.pass_name(), TextOf(line, "pass"));
    EXPECT_FALSE(crash.frames().empty());
    EXPECT_TRUE(crash.reproducer().verified() || is_undefined) << crash.reproducer().description();
    const std::string frame = TextOf(line, "top_frame");
    ExpectStockFails(crash, TextOf(line, "signal"), frame);
    if (result.outcome() != v1::OUTCOME_CRASHED || frame.empty() || is_undefined) continue;

    EXPECT_EQ(crash.signal(), TextOf(line, "signal"));
    EXPECT_TRUE(std::ranges::any_of(crash.frames(), [&](const v1::Frame& ours) {
      return ours.function().find(frame) != std::string::npos;
    })) << frame;
    signatures_by_frame[frame].insert(crash.signature());
    frames_by_signature[crash.signature()].insert(frame);
  }
  EXPECT_GE(signatures_by_frame.size(), 10);
  for (const auto& [frame, signatures] : signatures_by_frame) {
    EXPECT_EQ(signatures.size(), 1) << frame;
  }
  for (const auto& [signature, frames] : frames_by_signature) {
    EXPECT_EQ(frames.size(), 1) << signature;
  }
}

TEST(RealFailuresTest, SoDoTheCrashesInUpstreamsOwnTests) {
  if (SharedFolder().empty()) GTEST_SKIP() << "MLIRD_SHARED is not set";
  TestServer server({.test_worker = false});
  const std::vector<nlohmann::json> lines =
      ReadLines(SharedFolder() + "/corpus/stock-crashes.jsonl");
  ASSERT_FALSE(lines.empty());
  for (const nlohmann::json& line : lines) {
    const std::string name = line["args"].back();
    SCOPED_TRACE(name);
    const v1::JobResult result = Must(server.client().Compile(
        MakeJob(line, name, Contents(SharedFolder() + "/corpus/upstream/" + name))));
    const v1::Crash& crash = result.crash();
    const int signal = -line["exit"].get<int>();
    EXPECT_EQ(result.outcome(), v1::OUTCOME_CRASHED);
    EXPECT_EQ(result.exit_signal(), signal);
    // The stock tool's own stack shows the OpenMP verifier for those that abort.
    EXPECT_EQ(crash.stage(), signal == SIGABRT ? v1::STAGE_VERIFY : v1::STAGE_PASS);
    EXPECT_EQ(crash.pass_name(), signal == SIGABRT ? "" : "canonicalize");
    EXPECT_TRUE(crash.reproducer().verified()) << crash.reproducer().description();
    ExpectStockFails(crash, SignalName(signal), signal == SIGABRT ? "mlir::verify" : "getNanMode");
  }
}

TEST(RealFailuresTest, ACrashUnderEmitReplaysThroughTheStockTools) {
  if (SharedFolder().empty()) GTEST_SKIP() << "MLIRD_SHARED is not set";
  TestServer server({.test_worker = false});
  const auto crash_of = [&](const std::string& file) {
    v1::Job job = PipelineJob("builtin.module(symbol-dce)", Contents(SharedFolder() + file));
    job.set_emit(v1::EMIT_OBJ);
    return Must(server.client().Compile(job)).crash();
  };
  const v1::Crash translating = crash_of("/failures/failures/translate-op-outside-function.mlir");
  EXPECT_EQ(translating.stage(), v1::STAGE_TRANSLATE);
  EXPECT_EQ(translating.reproducer().command(0), "mlir-translate");
  ExpectStockFails(translating, "SIGSEGV", "ModuleTranslation::convertOperation");

  const v1::Crash generating = crash_of("/failures/controls/di-composite-is-own-scope.mlir");
  EXPECT_EQ(generating.kind(), v1::CRASH_KIND_STACK_OVERFLOW);
  EXPECT_EQ(generating.stage(), v1::STAGE_TRANSLATE);
  EXPECT_TRUE(generating.reproducer().verified());
  ExpectStockFails(generating, "SIGSEGV", "getOrCreateTypeDIE");
}

}  // namespace
}  // namespace mlird::testing
