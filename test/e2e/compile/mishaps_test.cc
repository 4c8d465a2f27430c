// Disks that are full, files that cannot be replaced, and servers that die under a job.

#include <csignal>
#include <filesystem>

#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "lib/job/limits.h"
#include "mlird/jobs.h"
#include "test/support/test_server.h"

namespace mlird::testing {
namespace {

using ::testing::HasSubstr;

class DiskTest : public ::testing::Test {
 protected:
  void SetUp() override {
    files_.Write("in.mlir", "module attributes {a.b = \"" + std::string(20'000, 'x') + "\"} {}");
    if (WithMounts("true").status != 0) GTEST_SKIP() << "this user cannot mount";
  }

  // Runs a script with mounts of its own, in which $0 is mlird. "small" has room for 8 KiB.
  Finished WithMounts(const std::string& script) const {
    RunSpec spec = server_.Spec({"mlird"});
    spec.argv = {"unshare",
                 "--mount",
                 "sh",
                 "-c",
                 "mkdir -p small && mount -t tmpfs -o size=8k none small && " + script,
                 spec.argv[0]};
    return RunProgram(spec);
  }

  TestServer server_;
  const TempFolder& files_ = server_.files();
};

TEST_F(DiskTest, AFullDiskIsAFileThatCannotBeWritten) {
  for (const char* command :
       {"compile in.mlir -o small/out", "compile in.mlir -o /dev/full",
        "trace in.mlir -p cse --html small/page", "batch in.mlir -p cse -o small",
        "compile --depfile d -- mlir-opt in.mlir -o small/out"}) {
    const Finished finished = WithMounts(absl::StrCat("\"$0\" ", command));
    EXPECT_EQ(finished.status, 2) << command;
    EXPECT_THAT(finished.error, HasSubstr("No space left")) << command;
  }
}

TEST_F(DiskTest, AMountedFileIsWrittenInPlaceAndKeptIfThereIsNoRoom) {
  files_.Write("folder/out", "");
  for (const char* folder : {"", "mount --bind -o ro folder folder && "}) {
    files_.Write("real", std::string(50'000, 'o'));
    EXPECT_EQ(WithMounts(absl::StrCat(
                  folder, R"(mount --bind real folder/out && "$0" compile in.mlir -o folder/out)")),
              Finished());
    EXPECT_EQ(Contents(files_ / "real"), server_.Command({"mlird", "compile", "in.mlir"}).output);
  }
  EXPECT_EQ(WithMounts(R"(echo old >small/real && mount --bind small/real folder/out &&
                          "$0" compile in.mlir -o folder/out; echo $?; cat folder/out)")
                .output,
            "2\nold\n");
}

TEST(LimitsTest, ARefusalShowsHowTheJobDiffersFromTheLimit) {
  const TestServer server({.flags = {"--memory=1G", "--timeout=10m"}});
  EXPECT_THAT(server.Command({"mlird", "compile", "-", "--memory=1025M"}).error,
              HasSubstr("of 1 GiB and 1 MiB, and the server's limit is 1 GiB"));
  EXPECT_THAT(server.Command({"mlird", "compile", "-", "--timeout=600.1s"}).error,
              HasSubstr("of 10m0.1s, and the server's limit is 10m"));
}

TEST(LimitsTest, SystemdWaitsLongerForAJobThanItsLimit) {
  const std::string unit = Contents(SourcePath("examples/mlird.service"));
  const int minutes = std::stoi(unit.substr(unit.find('=', unit.find("\nTimeoutStopSec")) + 1));
  EXPECT_THAT(unit, HasSubstr(absl::StrCat("TimeoutStopSec=", minutes, "min\n")));
  EXPECT_GT(absl::Minutes(minutes), Limits().timeout);
}

class OpenJobTest : public ::testing::Test {
 protected:
  // Returns once the job has written a file, which is removed again, and hangs.
  std::unique_ptr<Process> StartHanging(const std::string& command) {
    auto process = std::make_unique<Process>(
        server_.Spec({"mlird", command, "--timeout=20s", "--", "mlir-opt",
                      "--snapshot-op-locations=filename=ran", "--fault=kind=sleep"}));
    EXPECT_TRUE(Eventually([&] { return std::filesystem::remove(server_.files() / "ran"); }));
    return process;
  }

  void ExpectNotRunAgain(Process& process) const {
    const Finished finished = process.Wait();
    EXPECT_EQ(finished.status, 5) << finished;
    EXPECT_THAT(finished.error,
                ::testing::ContainsRegex("not run again|went away during the trace"));
    EXPECT_FALSE(Exists(server_.files() / "ran"));
  }

  TestServer server_;
};

TEST_F(OpenJobTest, ItIsNotSentAgainWhenItsWorkerOrItsServerDies) {
  for (const char* command : {"compile", "trace"}) {
    std::unique_ptr<Process> process = StartHanging(command);
    kill(server_.WorkerPid(), SIGKILL);
    ExpectNotRunAgain(*process);

    process = StartHanging(command);
    kill(server_.process().pid(), SIGKILL);
    server_.Restart();
    ExpectNotRunAgain(*process);
  }
}

TEST_F(OpenJobTest, ItIsSentAgainWhereItCannotHaveStarted) {
  Client client({.server = server_.address()});
  const v1::Job job = Must(MakeOpenCommandJob({"mlir-opt"}));
  EXPECT_EQ(Must(client.Compile(job)).outcome(), v1::OUTCOME_OK);
  kill(server_.process().pid(), SIGKILL);
  server_.Restart();
  EXPECT_EQ(Must(client.Compile(job)).outcome(), v1::OUTCOME_OK);
}

TEST(FullQueueTest, AnOpenJobThatIsRefusedMayBeSentAgain) {
  TestServer server({.flags = {"--jobs=1", "--max-queue=1"}});
  // Busy, since a drop-in that sleeps lends its slot.
  const RunSpec hanging = server.Spec({"mlird-opt", "--fault=kind=hang"});
  const Process running(hanging);
  ASSERT_TRUE(Eventually([&] { return Must(server.client().GetStatus()).running_jobs() == 1; }));
  const Process queued(hanging);
  ASSERT_TRUE(Eventually([&] { return Must(server.client().GetStatus()).queued_jobs() == 1; }));
  Client client({.server = server.address(), .retry_time = absl::ZeroDuration()});
  const absl::Status refusal = client.Compile(Must(MakeOpenCommandJob({"mlir-opt"}))).status();
  EXPECT_TRUE(absl::IsUnavailable(refusal)) << refusal;
}

}  // namespace
}  // namespace mlird::testing
