// The loop of editing, building and running.

#include <fcntl.h>
#include <sys/stat.h>

#include "test/e2e/toolchains/fixture.h"
#include "test/support/test_server.h"

namespace mlird::testing {
namespace {

struct Loop {
  // Null for mlird's own, with the plugin.
  const char* program;
  const char* edited_target;
};

std::ostream& operator<<(std::ostream& stream, const Loop& loop) {
  return stream << loop.edited_target << " in " << (loop.program ? loop.program : "a plugin");
}

class RebuildTest : public ToolchainsTest, public ::testing::WithParamInterface<Loop> {
 protected:
  void SetUp() override {
    nlohmann::json toolchain = {{"name", "mine"}};
    if (GetParam().program != nullptr) {
      toolchain["program"] = Built(GetParam().program);
    } else {
      toolchain["pass_plugins"] = {Built("libstamp_plugin.so")};
    }
    const std::string file =
        folder_.Write("toolchains.json", R"({"toolchains": [)" + toolchain.dump() + "]}");
    server_.emplace(TestServerOptions{.flags = {"--jobs", "2", "--toolchains", file}});
    environment_.push_back("MLIRD_SERVER=" + server_->address());
    environment_.emplace_back("MLIRD_TOOLCHAIN=mine");
  }

  // Returns what --stamp then prints, which no other test's build does.
  static std::string Edit() {
    static int edits = 0;
    const std::string word = "edit" + std::to_string(++edits) + ".";
    Rebuild(GetParam().edited_target, word);
    return "=" + word;
  }

  Finished Stamp() const { return Compile("mine", "empty.mlir", "builtin.module(stamp)"); }

  std::optional<TestServer> server_;
};

INSTANTIATE_TEST_SUITE_P(, RebuildTest,
                         ::testing::Values(Loop{"shared-opt", "shared-opt"},
                                           Loop{"shared-opt", "helper"},
                                           Loop{"plain-opt", "plain-opt"},
                                           Loop{"plain-opt", "helper"},
                                           Loop{nullptr, "stamp_plugin"}, Loop{nullptr, "helper"}));

// Each rebuild takes seconds, so one loop will do.
class ReuseTest : public RebuildTest {};
INSTANTIATE_TEST_SUITE_P(, ReuseTest, ::testing::Values(Loop{nullptr, "stamp_plugin"}));

TEST_P(ReuseTest, OnlyWhoAsksForItGetsTheIrThatTheOldBuildHasMade) {
  const auto compile = [&](std::vector<std::string> flags) {
    flags.insert(flags.begin(), {"compile", "empty.mlir", "-p", "builtin.module(cse,cse,stamp)"});
    return Json(flags);
  };
  Edit();
  EXPECT_EQ(compile({})["resumed_passes"], 0);
  const std::string word = Edit();
  const Finished reused = Mlird(
      {"compile", "empty.mlir", "-p", "builtin.module(cse,cse,stamp)", "--reuse-before", "stamp"});
  EXPECT_THAT(reused, Complains(0, "from an earlier build"));
  EXPECT_THAT(reused.output, ::testing::HasSubstr(word));
  EXPECT_EQ(compile({"--reuse-before", "cse#2"})["resumed_passes"], 1);
  const nlohmann::json plain = compile({});
  EXPECT_EQ(plain["resumed_passes"], 0);
  EXPECT_EQ(plain["cached"], false);
}

TEST_P(RebuildTest, TheNextJobUsesTheNewBuildAndNoStoredResultOfTheOld) {
  const auto is_cached = [&] {
    return Json({"compile", "empty.mlir", "-p", "builtin.module(stamp)"})["cached"];
  };
  ASSERT_EQ(is_cached(), false);
  ASSERT_EQ(is_cached(), true);

  std::string word = Edit();
  EXPECT_THAT(Stamp(), Prints(0, word));
  EXPECT_EQ(is_cached(), true);

  // The cache is on disk too.
  ASSERT_EQ(Mlird({"stop"}).status, 0);
  word = Edit();
  server_->Restart();
  EXPECT_THAT(Stamp(), Prints(0, word));
}

TEST_P(RebuildTest, ARunningJobFinishesOnTheOldBuild) {
  const Finished old = Stamp();
  const std::string path = folder_ / "gate";
  ASSERT_EQ(mkfifo(path.c_str(), 0600), 0);
  Process running(Spec({"mlird-opt", "empty.mlir", "-p", "builtin.module(stamp{gate=gate})"}));
  // It opens only once the pass waits at the other end.
  Descriptor gate;
  ASSERT_TRUE(Eventually([&] {
    gate = Descriptor(open(path.c_str(), O_WRONLY | O_NONBLOCK | O_CLOEXEC));
    return gate.valid() || running.HasExited();
  }));

  const std::string word = Edit();
  EXPECT_THAT(Run({"mlird-opt", "empty.mlir", "-p", "builtin.module(stamp)"}), Prints(0, word));
  EXPECT_FALSE(running.HasExited());
  gate.Reset();
  EXPECT_EQ(running.Wait(), old);
}

}  // namespace
}  // namespace mlird::testing
