// Adding, finding and removing toolchains.

#include <filesystem>
#include <list>

#include "test/e2e/toolchains/fixture.h"
#include "test/support/test_server.h"

namespace mlird::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::AllOf;
using ::testing::ElementsAre;

class ManagingTest : public ToolchainsTest {
 protected:
  std::vector<std::string> Names() const {
    const nlohmann::json list = Json({"toolchains"});
    std::vector<std::string> names;
    for (const nlohmann::json& status : list["toolchains"]) {
      names.push_back(status["toolchain"]["name"]);
    }
    return names;
  }

  size_t RunningWorkers() const { return ChildrenOf(Json({"status"})["pid"]).size(); }
};

TEST_F(ManagingTest, OneServerServesTwoVersionsOfMlirAndTheExampleAtOnce) {
  if (!Exists(kMlir19)) GTEST_SKIP() << "mlir-19-tools is not installed";
  Add({"19", kMlir19});
  Add({"calc", Built("my-opt")});

  std::list<std::pair<Process, Finished>> jobs;
  std::set<std::string> answers;
  for (const auto& [name, program] :
       {std::pair("default", StockProgram("mlir-opt")), std::pair("19", std::string(kMlir19)),
        std::pair("calc", Built("my-opt"))}) {
    const Finished by_hand = Run({program, "--show-dialects"});
    answers.insert(by_hand.output);
    for (int i = 0; i < 4; ++i) {
      jobs.emplace_back(
          Spec({"mlird", "compile", "--toolchain", name, "--", "mlir-opt", "--show-dialects"}),
          by_hand);
    }
  }
  EXPECT_EQ(answers.size(), 3);
  for (auto& [job, by_hand] : jobs) EXPECT_EQ(job.Wait(), by_hand);
}

TEST_F(ManagingTest, WhatIsAddedOrRemovedStaysSoAfterARestart) {
  fs::create_symlink(Built("my-opt"), folder_ / "mon opté");
  Add({"calc", "./mon opté"});
  Add({"other", Built("shared-opt")});
  ASSERT_EQ(Mlird({"stop"}).status, 0);
  EXPECT_THAT(Compile("calc", Example("powers.mlir"), kLowerCalc), Prints(0, "arith.muli"));
  EXPECT_THAT(Names(), ElementsAre("default", "calc", "other"));

  EXPECT_EQ(Mlird({"toolchains", "rm", "calc"}), Finished());
  EXPECT_THAT(Compile("calc", Example("powers.mlir"), kLowerCalc),
              Complains(5, "there is no toolchain 'calc'"));
  ASSERT_EQ(Mlird({"stop"}).status, 0);
  EXPECT_THAT(Names(), ElementsAre("default", "other"));
}

TEST_F(ManagingTest, AWorkerStartsOnItsFirstUse) {
  Add({"calc", Built("my-opt")});
  ASSERT_EQ(Mlird({"stop"}).status, 0);
  ASSERT_EQ(Compile("default", "empty.mlir", "cse").status, 0);
  const size_t before = RunningWorkers();
  ASSERT_EQ(Compile("calc", "empty.mlir", "cse").status, 0);
  EXPECT_EQ(RunningWorkers(), before + 1);
}

TEST_F(ManagingTest, AMistakeInAddingOrRemovingChangesNothing) {
  EXPECT_THAT(Mlird({"toolchains", "add", "calc", "./missing"}), Complains(2, "missing"));
  EXPECT_THAT(Mlird({"toolchains", "add", "a/b", Built("my-opt")}), Complains(2, "'a/b'"));
  EXPECT_THAT(Mlird({"toolchains", "add", "default", Built("my-opt")}), Complains(2, "'default'"));
  EXPECT_EQ(Mlird({"toolchains", "add", "folder", folder_.path()}).status, 2);
  EXPECT_THAT(Mlird({"toolchains", "rm", "default"}), Complains(2, "cannot be removed"));
  EXPECT_THAT(Mlird({"toolchains", "rm", "calc"}), Complains(5, "no toolchain 'calc'"));
  EXPECT_THAT(Names(), ElementsAre("default"));
}

TEST_F(ManagingTest, ASharedServerTakesThemOnlyFromItsConfiguration) {
  fs::create_symlink(Built("shared-opt"), folder_ / "beside-opt");
  const std::string file = folder_.Write("toolchains.json",
                                         "\xEF\xBB\xBF{\"toolchains\": [\r\n"
                                         R"({"name": "beside", "program": "beside-opt"}]})");
  const TestServer server(
      {.flags = {"--toolchain", "calc=" + Built("my-opt"), "--toolchains", file},
       .tcp = "127.0.0.1:0"});
  environment_.emplace_back();
  for (const std::string& address : {server.address(), server.tcp_address()}) {
    environment_.back() = "MLIRD_SERVER=" + address;
    EXPECT_THAT(Mlird({"toolchains", "add", "mine", Built("my-opt")}),
                Complains(5, "only from its configuration"));
    EXPECT_THAT(Mlird({"toolchains", "rm", "calc"}), Complains(5, "only from its configuration"));
    EXPECT_THAT(Names(), ElementsAre("default", "beside", "calc"));
    for (const char* toolchain : {"beside", "calc"}) {
      EXPECT_THAT(Compile(toolchain, Example("powers.mlir"), kLowerCalc), Prints(0, "arith.muli"));
    }
  }
}

TEST_F(ManagingTest, ALinkOrACommandWithItsNameIsItsDropIn) {
  Add({"my-opt", Built("my-opt")});
  const std::string link = folder_ / "my-opt";
  fs::create_symlink(BuiltProgram("mlird-opt"), link);
  for (const char* input : {"powers.mlir", "negative.mlir"}) {
    EXPECT_EQ(Run({link, Example(input), "--convert-calc-to-arith"}),
              Run({Built("my-opt"), Example(input), "--convert-calc-to-arith"}));
  }
  EXPECT_EQ(Run({link, Example("crash.mlir"), "--convert-calc-to-arith"}).status, -SIGSEGV);
  EXPECT_THAT(Mlird({"compile", "--", "my-opt", Example("powers.mlir"), "--convert-calc-to-arith"}),
              Prints(0, "arith.muli"));
  EXPECT_THAT(Mlird({"compile", "--", "your-opt", "empty.mlir"}), Complains(2, "'your-opt'"));
}

TEST_F(ManagingTest, AnEditedScriptGetsNoResultOfTheOldOne) {
  const auto write = [&](const std::string& line) {
    std::filesystem::permissions(
        folder_.Write("script", "#!/bin/sh\n" + line + "\nexec '" + TestWorkerProgram() + "'\n"),
        std::filesystem::perms::owner_all);
  };
  const auto is_cached = [&] {
    const nlohmann::json result = Json({"compile", "empty.mlir", "--toolchain", "script"});
    EXPECT_EQ(result["outcome"], "OUTCOME_OK");
    return result.value("cached", false);
  };
  write("");
  Add({"script", "./script"});
  EXPECT_FALSE(is_cached());
  EXPECT_TRUE(Eventually(is_cached));
  write("export SETTING=2");
  EXPECT_FALSE(is_cached());
}

TEST_F(ManagingTest, ALinkThatIsPointedElsewhereWhileItsWorkerStartsIsNoticed) {
  const auto write = [&](const std::string& name, const std::string& lines) {
    std::filesystem::permissions(folder_.Write(name, "#!/bin/sh\n" + lines),
                                 std::filesystem::perms::owner_all);
  };
  write("broken", "echo the other build; exit 1\n");
  write("moving", "ln -sf broken '" + folder_ / "link" + "'\nexec '" + TestWorkerProgram() + "'\n");
  std::filesystem::create_symlink("broken", folder_ / "link");
  Mlird({"toolchains", "add", "linked", "./link"});
  std::filesystem::remove(folder_ / "link");
  std::filesystem::create_symlink("moving", folder_ / "link");
  Compile("linked", "empty.mlir", "cse");
  EXPECT_THAT(Compile("linked", "empty.mlir", "cse"), Complains(5, "the other build"));
}

TEST_F(ManagingTest, TheFlagCountsBeforeACommandsNameAndThatBeforeTheVariable) {
  Add({"my-opt", Built("my-opt")});
  Add({"stamper", "--pass-plugin", Built("libstamp_plugin.so")});
  environment_.emplace_back("MLIRD_TOOLCHAIN=stamper");
  const std::string input = Example("powers.mlir");
  EXPECT_THAT(Mlird({"compile", "--", "my-opt", input}), Prints(0, "calc.pow"));
  const auto lacks_calc = Complains(1, "Dialect `calc' not found");
  EXPECT_THAT(Mlird({"compile", "--toolchain=default", "--", "my-opt", input}), lacks_calc);
  EXPECT_THAT(Mlird({"compile", "--", "mlir-opt", "empty.mlir", "--stamp"}), Prints(0, "built.by"));
  EXPECT_THAT(
      Mlird({"compare", "--toolchain=default", "--toolchain=my-opt", "--", "my-opt", input}),
      Prints(1, "default reports an error, and my-opt succeeds"));
}

TEST_F(ManagingTest, OneThatCannotStartGivesItsOwnErrorUntilItIsMended) {
  const std::string library = Built("libhelper.so");
  fs::rename(library, library + ".away");
  Mlird({"toolchains", "add", "broken", Built("shared-opt")});
  const std::string error = "libhelper.so: cannot open shared object file";
  EXPECT_THAT(Compile("broken", "empty.mlir", "cse"),
              AllOf(Complains(5, "'broken'"), Complains(5, error)));
  EXPECT_THAT(Mlird({"toolchains"}), Prints(0, error));
  EXPECT_EQ(Compile("default", "empty.mlir", "cse").status, 0);

  fs::rename(library + ".away", library);
  EXPECT_EQ(Compile("broken", "empty.mlir", "cse").status, 0);
}

TEST_F(ManagingTest, TheDropInIsNotTakenForACompiler) {
  Mlird({"toolchains", "add", "itself", BuiltProgram("mlird-opt")});
  EXPECT_THAT(Mlird({"compile", "--", "itself", "empty.mlir"}), Complains(5, "a client of mlird"));
}

TEST_F(ManagingTest, OneThatHangsAtItsStartHoldsUpNoOther) {
  const std::string script = folder_.Write(
      "slow-opt", "#!/bin/sh\ntouch '" + folder_ / "started" + "'\nexec tail -f /dev/null\n");
  fs::permissions(script, fs::perms::owner_all);
  const TestServer server({.flags = {"--jobs", "1", "--toolchain", "slow=" + script}});
  environment_.push_back("MLIRD_SERVER=" + server.address());

  const Process waiting(Spec({"mlird", "compile", "empty.mlir", "--toolchain", "slow"}));
  ASSERT_TRUE(Eventually([&] { return Exists(folder_ / "started"); }));
  EXPECT_EQ(Compile("default", "empty.mlir", "cse").status, 0);
  EXPECT_FALSE(waiting.HasExited());
}

}  // namespace
}  // namespace mlird::testing
