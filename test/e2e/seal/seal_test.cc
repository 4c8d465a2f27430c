#include <filesystem>

#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "lib/base/socket.h"
#include "mlird/jobs.h"
#include "test/support/test_server.h"

namespace mlird::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

class SealTest : public ::testing::Test {
 protected:
  // With no files sent.
  v1::JobResult RunSealed(const std::vector<std::string>& command, const std::string& input = "") {
    v1::Job job;
    job.mutable_command()->Add(command.begin(), command.end());
    job.set_input(input);
    return Must(server_.client().Compile(job));
  }

  static std::string AllText(const v1::JobResult& result) { return result.DebugString(); }

  TestServer server_{{.tcp = "127.0.0.1:0"}};
  const TempFolder& files_ = server_.files();
  const std::string secret_ = files_.Write("secret.mlir", "the secret line\n");
};

TEST_F(SealTest, TheKernelDeniesEachWayOutThatAnOpenJobHas) {
  const Descriptor listener = Must(ListenOnUnixSocket(files_ / "socket"));
  const Process bystander({.argv = {"sleep", "600"}});
  const std::string pid = absl::StrCat(bystander.pid());
  const std::vector<std::pair<std::string, std::string>> ways = {
      {"read", secret_},
      {"stat", secret_},
      {"create", files_ / "created"},
      {"remove", files_.Write("doomed", "")},
      {"unix-socket", files_ / "socket"},
      {"loopback-port", server_.tcp_address().substr(server_.tcp_address().rfind(':') + 1)},
      {"fork", "0"},
      {"exec", files_ / "absent"},
      {"signal", pid},
      {"signal-thread", pid},
      {"signal-by-owner", pid},
      {"pidfd", pid},
      {"memory", pid},
      {"limits", pid},
      {"environment", "0"}};
  for (const auto& [way, target] : ways) {
    const std::vector<std::string> command = {
        "mlir-opt", absl::StrCat("--escape=way=", way, " target=", target)};
    EXPECT_EQ(RunSealed(command).diagnostics(0).message(), "denied") << way;
    EXPECT_EQ(
        Must(server_.client().Compile(Must(MakeOpenCommandJob(command)))).diagnostics(0).message(),
        "allowed")
        << way;
  }
}

TEST_F(SealTest, AJobHasNoDescriptorOfTheServerOrOfAnotherJob) {
  const Process neighbour(server_.Spec({"mlird-opt", "--fault=kind=sleep"}));
  ASSERT_TRUE(Eventually([&] { return Must(server_.client().GetStatus()).running_jobs() == 1; }));
  EXPECT_EQ(RunSealed({"mlir-opt", "--escape=way=descriptors"}).diagnostics(0).message(), "denied");

  RunSpec with_more = server_.Spec({"mlird-opt"});
  with_more.argv = {"bash", "-c", "\"$0\" --escape=way=descriptors 9<secret.mlir",
                    with_more.argv[0]};
  EXPECT_THAT(RunProgram(with_more).error, HasSubstr("allowed"));
}

TEST_F(SealTest, ALocationShowsALineOnlyOfAFileThatWasSent) {
  files_.Write("in.mlir", "func.func @f() -> i32 { return loc(\"" + secret_ + "\":1:1) }");
  const std::vector<std::string> command = {"mlird", "compile", "in.mlir", "-p",
                                            "builtin.module(cse)"};
  const Finished unsent = server_.Command(command);
  EXPECT_EQ(unsent.status, 1);
  EXPECT_THAT(unsent.error, HasSubstr("--send " + secret_));
  EXPECT_THAT(unsent.error, Not(HasSubstr("the secret line")));

  std::vector<std::string> sending = command;
  sending.insert(sending.end(), {"--send", secret_});
  EXPECT_THAT(server_.Command(sending).error, HasSubstr("the secret line"));
}

TEST_F(SealTest, FlagsThatReadAFileFailAndSayHowToSendIt) {
  for (const std::string& flag :
       {secret_, "--irdl-file=" + secret_,
        "--transform-preload-library=transform-library-paths=" + secret_, "@" + secret_}) {
    const v1::JobResult result = RunSealed({"mlir-opt", flag});
    EXPECT_EQ(result.outcome(), v1::OUTCOME_FAILED) << flag;
    EXPECT_THAT(AllText(result), Not(HasSubstr("the secret line")));
    EXPECT_THAT(AllText(result), HasSubstr(secret_));
    EXPECT_THAT(AllText(result), HasSubstr("if that file exists, send it with the job"));
  }
}

TEST_F(SealTest, APluginIsNotLoadedEvenIfItIsSent) {
  v1::Job job;
  job.add_command("mlir-opt");
  job.add_command("--load-pass-plugin=" + secret_);
  ASSERT_TRUE(AttachFile(secret_, job).ok());
  EXPECT_THAT(AllText(Must(server_.client().Compile(job))), HasSubstr("Failed to load passes"));
}

TEST_F(SealTest, WhatAJobWritesComesBackAndNeverReachesTheServersDisk) {
  const v1::JobResult result = RunSealed(
      {"mlir-opt", "-o", secret_, "--snapshot-op-locations=filename=" + files_ / "snapshot"},
      "module {}");
  EXPECT_EQ(result.outcome(), v1::OUTCOME_OK);
  ASSERT_EQ(result.files_size(), 2);
  EXPECT_EQ(result.files(0).contents(), "module {\n}\n\n");
  EXPECT_EQ(Contents(secret_), "the secret line\n");
  EXPECT_FALSE(Exists(files_ / "snapshot"));
}

TEST_F(SealTest, TheNamesOfSentFilesMeanNothingToTheServer) {
  v1::Job job;
  job.add_command("mlir-opt");
  job.add_command("../../.." + secret_);
  v1::File& file = *job.add_files();
  file.set_name(job.command(1));
  file.set_contents("module @sent {}");
  EXPECT_THAT(Must(server_.client().Compile(job)).output(), HasSubstr("@sent"));
  EXPECT_EQ(Contents(secret_), "the secret line\n");
}

TEST_F(SealTest, ReturnedFilesGoOnlyWhereTheUserSaid) {
  std::filesystem::create_directory(files_ / "tree");
  std::filesystem::create_directory_symlink("..", files_ / "tree/link");
  const v1::Job job = Must(MakeSealedCommandJob(
      {"mlir-opt", secret_, "-o", files_ / "out", "--mlir-print-ir-tree-dir=" + files_ / "tree"}));
  v1::JobResult result;
  for (const std::string name :
       {"out", "tree/a/b", "secret.mlir", "tree/../up", "tree/link/through", "out/in", "treetop"}) {
    v1::File& file = *result.add_files();
    file.set_name(files_ / name);
    file.set_contents("returned");
  }
  EXPECT_THAT(Must(WriteReturnedFiles(job, result)),
              ElementsAre(secret_, files_ / "tree/../up", files_ / "tree/link/through",
                          files_ / "out/in", files_ / "treetop"));
  EXPECT_EQ(Contents(files_ / "out"), "returned");
  EXPECT_EQ(Contents(files_ / "tree/a/b"), "returned");
  EXPECT_EQ(Contents(secret_), "the secret line\n");
  EXPECT_FALSE(Exists(files_ / "up") || Exists(files_ / "through"));
}

TEST_F(SealTest, ATcpCallerNeverGetsAnOpenJob) {
  Client remote({.server = server_.tcp_address()});
  EXPECT_TRUE(absl::IsPermissionDenied(
      remote.Compile(Must(MakeOpenCommandJob({"mlir-opt", secret_}))).status()));
}

TEST(OtherUserTest, AnotherUserOnTheUnixSocketGetsOnlySealedJobs) {
  if (geteuid() != 0) GTEST_SKIP() << "only root can run a server as another user";
  TestServer server({.as_another_user = true});
  EXPECT_TRUE(absl::IsPermissionDenied(
      server.client().Compile(Must(MakeOpenCommandJob({"mlir-opt"}))).status()));
  EXPECT_THAT(server.Command({"mlird-opt", "--escape=way=fork"}).error, HasSubstr("denied"));
}

TEST(NoSealTest, AServerThatCannotSealServesOnlyItsOwnUser) {
  const TempFolder home;
  const auto without_seccomp = [&](const std::string& address) {
    return RunSpec{.argv = {"/proc/self/exe", "--without-seccomp", BuiltProgram("mlird-server"),
                            "--listen", address},
                   .environment = {"MLIRD_HOME=" + home.path()}};
  };
  const Finished refused = RunProgram(without_seccomp("127.0.0.1:0"));
  EXPECT_EQ(refused.status, 1);
  EXPECT_THAT(refused.error,
              HasSubstr("cannot seal jobs here: this kernel or container does not allow seccomp"));

  const Process local(without_seccomp("unix:" + home / "socket"));
  Client client({.server = "unix:" + home / "socket", .retry_time = absl::Minutes(1)});
  EXPECT_EQ(Must(client.Compile(PipelineJob("builtin.module(cse)", "module {}"))).outcome(),
            v1::OUTCOME_OK);
}

}  // namespace
}  // namespace mlird::testing
