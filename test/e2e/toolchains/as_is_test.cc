// Debian's mlir-opt 19, which knows nothing of mlird.

#include "test/e2e/crashes/replay.h"
#include "test/e2e/toolchains/fixture.h"

namespace mlird::testing {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::StartsWith;

// MLIR 22 has no bufferization.to_memref.
constexpr char kOldInput[] = R"(func.func @f(%t: tensor<4xi32>) -> memref<4xi32> {
  %unused = arith.constant 0 : i32
  %m = bufferization.to_memref %t : memref<4xi32>
  return %m : memref<4xi32>
}
)";

class AsIsTest : public ToolchainsTest {
 protected:
  void SetUp() override {
    if (!Exists(kMlir19)) GTEST_SKIP() << "mlir-19-tools is not installed";
    status_ = Add({"19", kMlir19});
    environment_.emplace_back("MLIRD_TOOLCHAIN=19");
    folder_.Write("old.mlir", kOldInput);
  }

  nlohmann::json status_;
};

TEST_F(AsIsTest, BothFormsOfAJobGiveWhatTheProgramGives) {
  const Finished stock = Run({kMlir19, "old.mlir", "--cse"});
  ASSERT_THAT(stock, Prints(0, "to_memref"));
  EXPECT_EQ(Compile("19", "old.mlir", "builtin.module(cse)"), stock);
  EXPECT_EQ(Mlird({"compile", "--", "mlir-opt", "old.mlir", "--cse"}), stock);
  EXPECT_EQ(Run({"mlird-opt", "old.mlir", "--cse"}), stock);
  EXPECT_EQ(Run({"mlird-opt", "old.mlir", "--cse", "-o", "out.mlir"}), Finished());
  EXPECT_EQ(Contents(folder_ / "out.mlir"), stock.output);

  folder_.Write("wrong.mlir", "func.func @f() -> i32 { return }\n");
  EXPECT_EQ(Compile("19", "wrong.mlir", "builtin.module(cse)"), Run({kMlir19, "wrong.mlir"}));
}

TEST_F(AsIsTest, ItsResultsAreCachedApartFromThoseOfOtherToolchains) {
  const std::vector<std::string> job = {"compile", "old.mlir", "-p", "builtin.module(cse)"};
  EXPECT_EQ(Json(job)["cached"], false);
  EXPECT_EQ(Json(job)["cached"], true);
  EXPECT_THAT(Compile("default", "old.mlir", "builtin.module(cse)"), Complains(1, "is unknown"));
}

TEST_F(AsIsTest, ASealedJobSeesOnlyTheFilesThatAreSentWithIt) {
  Client client({.server = "unix:" + folder_ / "home/server.sock"});
  v1::Job job;
  job.set_toolchain("19");
  const std::string input = folder_ / "old.mlir";
  const std::string output = folder_ / "out.mlir";
  for (const std::string& word : {std::string("mlir-opt"), input, "-o=" + output}) {
    job.add_command(word);
  }
  EXPECT_THAT(Must(client.Compile(job)).error_output(), HasSubstr("cannot open input file"));

  v1::File& sent = *job.add_files();
  sent.set_name(input);
  sent.set_contents("module @sent {}");
  const v1::JobResult result = Must(client.Compile(job));
  ASSERT_EQ(result.files_size(), 1) << result.DebugString();
  EXPECT_THAT(result.files(0).contents(), HasSubstr("@sent"));
  EXPECT_FALSE(Exists(output));
}

TEST_F(AsIsTest, AJobIsStoppedAtItsLimits) {
  folder_.Write("loop.mlir", kLongLoop);
  const auto outcome = [&](const std::string& limit) {
    return Json({"compile", "loop.mlir", limit, "-p",
                 "builtin.module(func.func(affine-loop-unroll{unroll-full}))"})["outcome"];
  };
  EXPECT_EQ(outcome("--timeout=300ms"), "OUTCOME_TIMED_OUT");
  EXPECT_EQ(outcome("--memory=150M"), "OUTCOME_OUT_OF_MEMORY");
}

TEST_F(AsIsTest, ACrashHasAStackAndAReproducerOfTheWholeInput) {
  nlohmann::json crash = Json({"compile", "old.mlir", "-p", "builtin.module(test-pass-crash)",
                               "--reproducer", "bug.mlir"})["crash"];
  EXPECT_EQ(crash["signal"], "SIGABRT");
  EXPECT_THAT(crash["frames"].dump(), HasSubstr("mlir::PassManager::run"));
  EXPECT_EQ(crash["reproducer"]["verified"], true);

  v1::Reproducer reproducer;
  reproducer.set_contents(Contents(folder_ / "bug.mlir"));
  EXPECT_THAT(reproducer.contents(), AllOf(StartsWith("// RUN: "), HasSubstr(kOldInput)));
  EXPECT_EQ(Replayer(/*test_passes=*/false).RunLine(reproducer).status, 128 + SIGABRT);
}

TEST_F(AsIsTest, ADropInsCrashIsStoredWithItsFileOrItsStandardInput) {
  for (const char* command : {"\"$0\" old.mlir", "cat old.mlir | \"$0\"", "<old.mlir \"$0\""}) {
    SCOPED_TRACE(command);
    const std::string script = std::string(command) + " --test-pass-crash; exit $?";
    EXPECT_EQ(Run({"sh", "-c", script, BuiltProgram("mlird-opt")}).status, 128 + SIGABRT);
    const nlohmann::json stored = Json({"crashes"})["crashes"];
    ASSERT_EQ(stored.size(), 1);
    const std::string id = stored[0]["id"];
    EXPECT_THAT(Mlird({"crashes", "show", id}), Prints(0, "bufferization.to_memref"));
    EXPECT_THAT(Mlird({"crashes", "replay", id}), Prints(0, "still fails"));
    ASSERT_EQ(Mlird({"crashes", "rm", id}).status, 0);
  }
}

TEST_F(AsIsTest, ItsProgramsPathOrNameChoosesItThoughThatIsMlirOpt) {
  environment_.pop_back();
  const Finished version = Run({kMlir19, "--version"});
  std::filesystem::create_symlink(kMlir19, folder_ / "old-opt");
  Add({"19", "./old-opt"});
  EXPECT_EQ(Mlird({"compile", "--", kMlir19, "--version"}), version);
  EXPECT_NE(Mlird({"compile", "--", "mlir-opt", "--version"}), version);

  const TempFolder links;
  std::filesystem::create_symlink(BuiltProgram("mlird-opt"), links / "old-opt");
  EXPECT_EQ(Run({links / "old-opt", "--version"}), version);
}

TEST_F(AsIsTest, APathCountsAsTheFileThatItIsAndNotByItsName) {
  environment_.back() = "MLIRD_TOOLCHAIN=default";
  EXPECT_EQ(Mlird({"compile", "--", kMlir19, "--version"}), Run({kMlir19, "--version"}));

  environment_.pop_back();
  std::filesystem::create_symlink(StockProgram("mlir-opt"), folder_ / "19");
  EXPECT_THAT(Mlird({"compile", "--", "./19", "--version"}), Complains(2, "toolchains add"));
}

TEST_F(AsIsTest, OnlyAUsersOwnServerTakesAProgramsPathForAToolchain) {
  const std::vector<std::string> job = {"compile", "old.mlir", "-p", "cse", "--toolchain", kMlir19};
  EXPECT_EQ(Mlird(job), Run({kMlir19, "old.mlir", "--cse"}));

  // It need not have been added.
  environment_.pop_back();
  ASSERT_EQ(Mlird({"toolchains", "rm", "19"}).status, 0);
  std::filesystem::create_symlink(kMlir19, folder_ / "old");
  EXPECT_EQ(Compile("./old", "old.mlir", "cse"), Run({kMlir19, "old.mlir", "--cse"}));
  EXPECT_THAT(Mlird({"dialects", "--toolchain=./old"}), Prints(0, "polynomial"));
  for (const char* word : {kMlir19, "./old", "mlir-opt-19"}) {
    EXPECT_EQ(Mlird({"compile", "--", word, "--version"}), Run({kMlir19, "--version"})) << word;
  }
  EXPECT_THAT(Mlird({"compile", "--", "true"}), Complains(2, "toolchains add"));

  const TestServer shared;
  EXPECT_THAT(shared.Command({"mlird", "compile", "-", "--toolchain", kMlir19}, kOldInput),
              Complains(5, "only your own server"));
  EXPECT_THAT(shared.Command({"mlird", "toolchains", "list", kMlir19}),
              Complains(5, "only your own server"));
}

TEST_F(AsIsTest, WhatItCannotDoIsListedAndRefusedWithTheRemedy) {
  EXPECT_EQ(status_["kind"], "TOOLCHAIN_KIND_AS_IS");
  EXPECT_THAT(status_["lacks"], AllOf(Contains("CAPABILITY_WHY"), Contains("CAPABILITY_BLAME")));
  EXPECT_THAT(Mlird({"toolchains"}).output,
              ::testing::ContainsRegex(
                  "trace +reduce +check +why .*\n19 +19\\.[0-9.]+( +flags){5}( +no){3} "));
  EXPECT_THAT(Mlird({"toolchains"}), Prints(0, "say why an op stayed"));

  for (std::vector<std::string> command : std::vector<std::vector<std::string>>{
           {"why"}, {"blame", "--op=a.b"}, {"compile", "--emit=llvm"}}) {
    command.insert(command.end(), {"old.mlir", "-p", "builtin.module(test-pass-crash)"});
    EXPECT_THAT(Mlird(command), AllOf(Complains(5, "'19' cannot"), Complains(5, "mlird::worker")))
        << command[0];
  }
}

TEST_F(AsIsTest, ItMatchesTheProgramOnASampleOfTheCorpus) {
  if (SharedFolder().empty()) GTEST_SKIP() << "scripts/test --shared gives the corpus";
  const Finished parity = Run({"python3", SharedFolder() + "/corpus/parity", BuiltProgram(""),
                               "--tool=mlir-opt", "--sample=150", "--stock=/usr/lib/llvm-19/bin"});
  EXPECT_EQ(parity.status, 0) << parity;
  std::cout << parity.output;
}

}  // namespace
}  // namespace mlird::testing
