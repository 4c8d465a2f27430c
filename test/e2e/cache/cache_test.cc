#include <dlfcn.h>
#include <sys/resource.h>

#include <csignal>
#include <filesystem>
#include <optional>

#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "lib/base/units.h"
#include "lib/wire/fields.h"
#include "test/support/test_server.h"

namespace mlird::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::HasSubstr;

constexpr char kInput[] = "func.func @f() { return }";
constexpr char kCse[] = "builtin.module(cse)";
constexpr char kHang[] = "builtin.module(fault{kind=sleep})";

v1::CacheStatus Cache(TestServer& server) { return Must(server.client().GetStatus()).cache(); }

bool IsHit(TestServer& server, const v1::Job& job) {
  return Must(server.client().Compile(job)).cached();
}

bool HasLoad(TestServer& server, uint32_t running, uint32_t queued) {
  return Eventually([&] {
    const v1::GetStatusResponse status = Must(server.client().GetStatus());
    return status.running_jobs() == running && status.queued_jobs() == queued;
  });
}

std::string Substance(v1::JobResult result) {
  result.clear_cached();
  result.clear_job_id();
  result.clear_queue_time();
  result.clear_run_time();
  return result.DebugString();
}

TEST(CacheTest, ARepeatIsAHitWithTheSameResultAndAnIdOfItsOwn) {
  TestServer server;
  v1::Job job = PipelineJob("builtin.module(fault{kind=bad-utf8})", kInput);
  job.add_flags("--mlir-print-ir-after-all");
  job.add_flags("-o=written.mlir");
  const v1::JobResult first = Must(server.client().Compile(job));
  const v1::JobResult second = Must(server.client().Compile(job));
  ASSERT_EQ(first.diagnostics_size() + first.files_size(), 2) << first.DebugString();
  EXPECT_FALSE(first.cached());
  EXPECT_TRUE(second.cached());
  EXPECT_EQ(Substance(second), Substance(first));
  EXPECT_EQ(second.job_id(), 2);
  EXPECT_THAT(server.process().ErrorSoFar(),
              ::testing::ContainsRegex("job=2 outcome=ok .*cached=yes"));
  const std::string status = server.Command({"mlird", "status"}).output;
  EXPECT_THAT(status, HasSubstr("hit rate 50% (1 of 2), time saved "));
  EXPECT_THAT(status, HasSubstr("2 ok"));
}

TEST(CacheTest, AnotherInputNameFlagSentFileOrCompilerIsAMiss) {
  const TempFolder state;
  const v1::Job job = PipelineJob(kCse, kInput);
  {
    TestServer server({.state_folder = state.path()});
    std::vector<v1::Job> jobs(6, job);
    jobs[1].mutable_input()->push_back(' ');
    jobs[2].set_input_name("other.mlir");
    jobs[3].add_flags("--mlir-print-debuginfo");
    jobs[4].add_files()->set_name("library.mlir");
    jobs[5].set_emit(v1::EMIT_BYTECODE);
    for (const v1::Job& one : jobs) EXPECT_FALSE(IsHit(server, one)) << one.DebugString();
    for (const v1::Job& one : jobs) EXPECT_TRUE(IsHit(server, one)) << one.DebugString();
  }
  TestServer same({.state_folder = state.path()});
  EXPECT_TRUE(IsHit(same, job));
  TestServer other({.test_worker = false, .state_folder = state.path()});
  EXPECT_FALSE(IsHit(other, job));
}

TEST(CacheTest, AnotherBuildOfLibmIsAMiss) {
  Dl_info libm = {};
  ASSERT_NE(dladdr(dlsym(dlopen("libm.so.6", RTLD_LAZY), "sin"), &libm), 0);
  const TempFolder state;
  const auto is_hit_with = [&](const std::string& library) {
    const TempFolder folder;
    folder.Write("libm.so.6", library);
    TestServer server(
        {.state_folder = state.path(), .environment = {"LD_LIBRARY_PATH=" + folder.path()}});
    return IsHit(server, PipelineJob(kCse, kInput));
  };
  std::string library = Contents(libm.dli_fname);
  EXPECT_FALSE(is_hit_with(library));
  EXPECT_TRUE(is_hit_with(library));
  const std::string_view build_id_note("\3\0\0\0GNU\0", 8);
  ++library.at(library.find(build_id_note) + build_id_note.size());
  EXPECT_FALSE(is_hit_with(library));
}

TEST(CacheTest, EachJobThatIsNotCachedIsCountedByItsReason) {
  TestServer server;
  server.files().Write("a.mlir", kInput);
  for (int i = 0; i < 2; ++i) {
    server.Command({"mlird", "compile", "a.mlir", "--no-cache"});
    server.Command({"mlird", "compile", "--", "mlir-opt", "a.mlir"});
    server.Run(kCse, "oops");
    server.Run("builtin.module(fault{kind=segv})", kInput);
    v1::Job timed = PipelineJob(kCse, kInput);
    timed.add_flags("@flags");
    timed.add_files()->set_name("flags");
    timed.mutable_files(0)->set_contents("--mlir-timing");
    EXPECT_THAT(Must(server.client().Compile(timed)).error_output(), HasSubstr("time report"));
  }
  EXPECT_THAT(server.Command({"mlird", "status"}).output,
              HasSubstr("2 measurements, 2 no_cache, 2 open, 4 unsuccessful"));
  EXPECT_EQ(Cache(server).entries(), 0);
}

TEST(CacheTest, AHitNeedsNoSlotButKeepsToTheJobsLimitsAndIsValidated) {
  TestServer server({.flags = {"--jobs=1", "--max-queue=0", "--timeout=1m"}});
  v1::Job job = PipelineJob(kCse, kInput);
  ASSERT_FALSE(IsHit(server, job));
  *job.mutable_timeout() = ToProto(absl::Nanoseconds(1));
  EXPECT_FALSE(IsHit(server, job));
  *job.mutable_timeout() = ToProto(absl::Hours(1));
  EXPECT_TRUE(absl::IsOutOfRange(server.client().Compile(job).status()));
  *job.mutable_timeout() = ToProto(absl::Minutes(1));
  job.set_memory_limit_bytes(300 * kMiB);
  EXPECT_FALSE(IsHit(server, job));

  const Process blocker(server.Spec({"mlird", "compile", "-", "-p", kHang}, kInput));
  ASSERT_TRUE(HasLoad(server, 1, 0));
  EXPECT_TRUE(IsHit(server, job));
}

TEST(CacheTest, ItSurvivesAKillAndADamagedEntryIsAMiss) {
  TestServer server;
  const std::string expected = server.Run(kCse, kInput).output();
  server.Restart();
  EXPECT_TRUE(server.Run(kCse, kInput).cached());

  const fs::path entry = fs::directory_iterator(server.home() / "cache")->path();
  const std::string whole = Contents(entry);
  for (const std::string& damaged : {std::string(), whole.substr(0, 40), "X" + whole.substr(1)}) {
    server.home().Write("cache/" + entry.filename().string(), damaged);
    const v1::JobResult result = server.Run(kCse, kInput);
    EXPECT_FALSE(result.cached());
    EXPECT_EQ(result.output(), expected);
    EXPECT_TRUE(server.Run(kCse, kInput).cached());
  }
  EXPECT_EQ(Cache(server).damaged_entries(), 3);

  fs::remove_all(server.home() / "cache");
  EXPECT_FALSE(server.Run(kCse, kInput).cached());
  EXPECT_TRUE(server.Run(kCse, kInput).cached());
}

TEST(CacheTest, AWriteThatRunsOutOfRoomCostsOnlyTheHitAndLeavesNothing) {
  TestServer server;
  // The limit admits the job's input, but not an entry, which holds the output and the command.
  const std::string name(500'000, 'n');
  v1::Job job = PipelineJob(kCse, "func.func private @" + name + "()");
  job.add_flags("--split-input-file=" + std::string(name.size(), 'm'));
  const rlimit limit = {.rlim_cur = 800'000, .rlim_max = 800'000};
  ASSERT_EQ(prlimit(server.process().pid(), RLIMIT_FSIZE, &limit, nullptr), 0);
  EXPECT_THAT(Must(server.client().Compile(job)).output(), HasSubstr(name));
  EXPECT_EQ(Cache(server).not_cached().count("write_failed"), 1);
  EXPECT_TRUE(fs::is_empty(server.home() / "cache"));
  server.Run(kCse, kInput);
  EXPECT_TRUE(server.Run(kCse, kInput).cached());
}

TEST(CacheTest, TheServersFlagsBoundItOrSwitchItOff) {
  TestServer small({.flags = {"--cache-size=64K"}});
  for (int i = 0; i < 40; ++i) small.Run(kCse, absl::StrCat("func.func private @f", i, "()"));
  EXPECT_LE(std::distance(fs::directory_iterator(small.home() / "cache"), {}), 16);
  EXPECT_TRUE(small.Run(kCse, "func.func private @f39()").cached());

  TestServer off({.flags = {"--no-cache"}});
  off.Run(kCse, kInput);
  EXPECT_FALSE(off.Run(kCse, kInput).cached());
  EXPECT_FALSE(Exists(off.home() / "cache"));
}

// While the worker is stopped it forks no child, so a job that has a slot stays in flight.
class FlightTest : public ::testing::Test {
 protected:
  void SetUp() override { kill(worker_, SIGSTOP); }
  void TearDown() override { kill(worker_, SIGCONT); }

  TestServer server_{{.flags = {"--jobs=4"}}};
  const pid_t worker_ = server_.WorkerPid();
};

TEST_F(FlightTest, EqualJobsRunOnceAndOneThatWaitsCanBeCancelled) {
  const RunSpec spec = server_.Spec({"mlird", "compile", "-", "-p", kCse}, kInput);
  Process leader(spec);
  ASSERT_TRUE(HasLoad(server_, 1, 0));
  Process cancelled(spec);
  ASSERT_TRUE(HasLoad(server_, 1, 1));
  Process second(spec);
  Process third(spec);
  ASSERT_TRUE(HasLoad(server_, 1, 3));
  ASSERT_TRUE(server_.client().CancelJob(2).ok());
  EXPECT_EQ(cancelled.Wait().status, 5);

  kill(worker_, SIGCONT);
  const Finished expected = leader.Wait();
  EXPECT_THAT(expected.output, HasSubstr("@f"));
  EXPECT_EQ(second.Wait(), expected);
  EXPECT_EQ(third.Wait(), expected);
  EXPECT_EQ(Cache(server_).misses(), 1);
  EXPECT_EQ(Cache(server_).hits(), 2);
}

TEST_F(FlightTest, OneJobsCancellationOrSmallerLimitDoesNotFailAnother) {
  kill(worker_, SIGCONT);
  const RunSpec spec = server_.Spec({"mlird", "compile", "-", "-p", kHang}, kInput);
  std::optional<Process> leader(std::in_place, spec);
  ASSERT_TRUE(HasLoad(server_, 1, 0));
  const Process follower(spec);
  ASSERT_TRUE(HasLoad(server_, 1, 1));
  EXPECT_EQ(
      server_.Command({"mlird", "compile", "-", "-p", kHang, "--timeout=50ms"}, kInput).status, 4);
  leader.reset();
  ASSERT_TRUE(HasLoad(server_, 1, 0));
  EXPECT_EQ(Must(server_.client().ListJobs()).jobs(0).id(), 2);
  EXPECT_FALSE(follower.HasExited());
}

}  // namespace
}  // namespace mlird::testing
