// The parts of the client that need no server.

#include <filesystem>

#include "client/api/retry.h"
#include "gmock/gmock.h"
#include "mlird/jobs.h"
#include "test/support/programs.h"

namespace mlird::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::UnorderedElementsAre;

std::vector<std::string> Names(const v1::Job& job) {
  std::vector<std::string> names;
  for (const v1::File& file : job.files()) names.push_back(file.name());
  return names;
}

TEST(JobsTest, ACommandIsSentWhatItReadsUnderItsOwnNamesAndNothingElse) {
  const TempFolder folder;
  for (const char* name : {"in.mlir", "out.mlir", "d.irdl", "lib/a.mlir", "other", "plugin.so"}) {
    folder.Write(name, "contents");
  }
  folder.Write("flags", "--irdl-file d.irdl @flags --load-pass-plugin=plugin.so");
  const v1::Job job =
      Must(MakeSealedCommandJob({"mlir-opt", "./in.mlir", "-o", "out.mlir", "@flags",
                                 "--transform-preload-library=transform-library-paths=lib,absent"},
                                folder.path()));
  EXPECT_THAT(Names(job),
              UnorderedElementsAre("./in.mlir", "flags", "d.irdl", "lib", "lib/a.mlir"));
  EXPECT_EQ(job.working_directory(), std::filesystem::canonical(folder.path()));
}

TEST(JobsTest, AFileThatCannotBeReadIsNamed) {
  const TempFolder folder;
  EXPECT_THAT(
      std::string(MakePipelineJob("gone.mlir", "cse", {}, folder.path()).status().message()),
      HasSubstr(folder / "gone.mlir"));
}

TEST(JobsTest, AReturnedFileIsWrittenInTheJobsFolder) {
  const TempFolder folder;
  v1::JobResult result;
  v1::File& file = *result.add_files();
  file.set_name("out");
  file.set_contents("returned");
  const v1::Job job = Must(MakeSealedCommandJob({"mlir-opt", "-o", "./out"}, folder.path()));
  EXPECT_TRUE(Must(WriteReturnedFiles(job, result, folder.path())).empty());
  EXPECT_EQ(Contents(folder / "out"), "returned");
}

// Returns how often a call was made that fails twice with `error`.
int Attempts(const absl::Status& error, absl::Duration patience) {
  int attempts = 0;
  RetryWhileUnavailable(patience, absl::InfiniteFuture(), [&] {
    return ++attempts <= 2 ? error : absl::OkStatus();
  }).IgnoreError();
  return attempts;
}

TEST(RetryTest, OnlyAnUnavailableServerIsTriedAgainAndOnlyWithPatience) {
  EXPECT_EQ(Attempts(absl::UnavailableError("busy"), absl::Hours(1)), 3);
  EXPECT_EQ(Attempts(absl::UnavailableError("busy"), absl::ZeroDuration()), 1);
  EXPECT_EQ(Attempts(absl::InvalidArgumentError("wrong"), absl::Hours(1)), 1);
}

}  // namespace
}  // namespace mlird::testing
