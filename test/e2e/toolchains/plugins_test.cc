#include "test/e2e/toolchains/fixture.h"
#include "test/support/test_server.h"

namespace mlird::testing {
namespace {

using ::testing::HasSubstr;
using PluginsTest = ToolchainsTest;

std::vector<std::string> Loading(const std::string& program, const std::string& plugin,
                                 const std::string& input) {
  return {program,   "--load-dialect-plugin=" + plugin, "--load-pass-plugin", plugin, input, "-p",
          kLowerCalc};
}

TEST_F(PluginsTest, TheDropInLoadsThemAsTheStockToolDoes) {
  const std::string plugin = Built("libcalc_plugin.so");
  EXPECT_THAT(Run(Loading("mlird-opt", plugin, Example("powers.mlir"))), Prints(0, "arith.muli"));
  for (const std::string& file : {plugin, std::string("./missing.so"), Built("libhelper.so")}) {
    for (const char* input : {"powers.mlir", "negative.mlir"}) {
      EXPECT_EQ(Run(Loading("mlird-opt", file, Example(input))),
                Run(Loading(StockProgram("mlir-opt"), file, Example(input))));
    }
  }
  EXPECT_EQ(Run(Loading("mlird-opt", plugin, Example("crash.mlir"))).status, -SIGSEGV);
}

TEST_F(PluginsTest, TheFlagsGoWithAPipelineToo) {
  const std::string plugin = Built("libcalc_plugin.so");
  EXPECT_THAT(Mlird({"compile", Example("powers.mlir"), "-p", kLowerCalc,
                     "--load-dialect-plugin=" + plugin, "--load-pass-plugin=" + plugin}),
              Prints(0, "arith.muli"));
}

TEST_F(PluginsTest, WhatOneJobLoadedIsNotThereForTheNext) {
  const std::string plugin = Built("libcalc_plugin.so");
  ASSERT_EQ(Run(Loading("mlird-opt", plugin, Example("powers.mlir"))).status, 0);
  EXPECT_THAT(Run({"mlird-opt", "--load-pass-plugin=" + Built("libstamp_plugin.so"),
                   Example("powers.mlir")}),
              Complains(1, "Dialect `calc' not found"));
}

TEST_F(PluginsTest, ARemoteCallerUsesTheServersPluginsAndCannotLoadOne) {
  const std::string plugin = Built("libcalc_plugin.so");
  const nlohmann::json calc = {
      {"name", "calc"}, {"pass_plugins", {plugin}}, {"dialect_plugins", {plugin}}};
  const std::string file =
      folder_.Write("toolchains.json", R"({"toolchains": [)" + calc.dump() + "]}");
  const TestServer server(
      {.flags = {"--toolchains", file}, .test_worker = false, .tcp = "127.0.0.1:0"});
  environment_.push_back("MLIRD_SERVER=" + server.tcp_address());

  EXPECT_THAT(Compile("calc", Example("powers.mlir"), kLowerCalc), Prints(0, "arith.muli"));
  EXPECT_THAT(Run(Loading("mlird-opt", plugin, Example("powers.mlir"))), Complains(5, "plugin"));

  const std::string flag = "--load-pass-plugin=" + Built("libstamp_plugin.so");
  folder_.Write("flags.rsp", flag);
  for (const char* toolchain : {"default", "calc"}) {
    for (const std::string& word : {flag, std::string("@flags.rsp")}) {
      const Finished refused = Mlird({"compile", "--toolchain", toolchain, "--", "mlir-opt", word,
                                      "empty.mlir", "-p", "builtin.module(stamp)"});
      EXPECT_NE(refused.status, 0) << toolchain << " " << word;
      EXPECT_THAT(refused.error, HasSubstr("plugin"));
    }
  }
}

TEST_F(PluginsTest, AReplayLoadsNoneThatTheCrashsCallerCouldNotHave) {
  ASSERT_EQ(Run(Loading("mlird-opt", Built("libcalc_plugin.so"), Example("crash.mlir"))).status,
            -SIGSEGV);
  EXPECT_EQ(Json({"crashes", "replay"})["replays"][0]["verdict"], "REPLAY_VERDICT_STILL_FAILS");

  // The same command, as if another caller had got it into the store.
  Mlird({"stop"});
  ASSERT_EQ(Run({"python3", "-c",
                 "import sqlite3\n"
                 "with sqlite3.connect('home/crashes.db') as store:\n"
                 "  store.execute(\"UPDATE crashes SET owner = 'token:other'\")"}),
            Finished());
  nlohmann::json replay = Json({"crashes", "replay"})["replays"][0];
  EXPECT_EQ(replay["verdict"], "REPLAY_VERDICT_UNKNOWN");
  EXPECT_THAT(replay["detail"].get<std::string>(),
              ::testing::ContainsRegex("rights of token:other.*plugin"));
}

TEST_F(PluginsTest, OneThatRegistersADialectTwiceIsNoCrashInTheParser) {
  const Finished finished =
      Mlird({"compile", "empty.mlir", "--load-dialect-plugin=" + Built("libtwin_plugin.so")});
  EXPECT_THAT(finished, Complains(3, "register"));
  EXPECT_THAT(finished.error + Mlird({"crashes"}).output, ::testing::Not(HasSubstr("parser")));
}

TEST_F(PluginsTest, AProgramOnTheSharedLibraryTakesThemWithOrWithoutTheWorker) {
  const std::string plugin = Built("libstamp_plugin.so");
  EXPECT_EQ(Add({"as-is", StockProgram("mlir-opt"), "--pass-plugin", plugin})["kind"],
            "TOOLCHAIN_KIND_AS_IS");
  Add({"linked", BuiltProgram("mlird-shared-worker"), "--pass-plugin", plugin});
  for (const char* toolchain : {"as-is", "linked"}) {
    EXPECT_THAT(Compile(toolchain, "empty.mlir", "builtin.module(stamp)"), Prints(0, "built.by"));
  }
}

TEST_F(PluginsTest, AProgramWithItsOwnCopyOfMlirSaysThatItCannotTakeThem) {
  Mlird({"toolchains", "add", "mixed", Built("my-opt"), "--pass-plugin",
         Built("libstamp_plugin.so")});
  EXPECT_THAT(Compile("mixed", "empty.mlir", "builtin.module(stamp)"), Complains(5, "libMLIR.so"));
}

TEST_F(PluginsTest, AFileThatIsNoPluginStopsItsToolchain) {
  Mlird({"toolchains", "add", "wrong", "--pass-plugin", Built("libhelper.so")});
  EXPECT_THAT(Compile("wrong", "empty.mlir", "cse"), Complains(5, "libhelper.so"));
}

}  // namespace
}  // namespace mlird::testing
