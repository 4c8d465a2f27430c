// A lit suite that calls its project's own tool.

#include <filesystem>

#include "test/e2e/toolchains/fixture.h"

namespace mlird::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::AllOf;

class LitTest : public ToolchainsTest {
 protected:
  // One test finds own-opt on the PATH, one by substitution, and one loads a plugin into mlir-opt.
  void WriteSuite(const std::string& name, const std::string& program, const std::string& word) {
    fs::create_directories(folder_ / (name + "/bin"));
    fs::create_symlink(program, folder_ / (name + "/bin/own-opt"));
    folder_.Write(name + "/lit.cfg.py", "import lit.formats, os\nconfig.name = '" + name + R"('
config.test_format = lit.formats.ShTest()
config.suffixes = ['.mlir']
own = os.path.join(os.path.dirname(__file__), 'bin')
config.environment['PATH'] = ':'.join([own, lit_config.params['llvm'], '/usr/bin', '/bin'])
config.substitutions.append(('%own', f"'{own}/own-opt'"))
)");
    const std::string check = " '%s' --stamp | grep own=" + word + "\n";
    folder_.Write(name + "/path.mlir", "// RUN: own-opt" + check);
    folder_.Write(name + "/substituted.mlir", "// RUN: %own" + check);
    folder_.Write(name + "/plugin.mlir", "// RUN: mlir-opt '%s' --load-pass-plugin='" +
                                             Built("libstamp_plugin.so") +
                                             "' -p 'builtin.module(stamp)' | grep own=\n");
  }

  Finished Lit(const std::vector<std::string>& suites) const {
    std::vector<std::string> argv = {SourcePath("share/lit/mlird-lit"), "-v",
                                     "-Dllvm=" + StockProgram(""),
                                     "-Dmlird_bin=" + BuiltProgram("")};
    argv.insert(argv.end(), suites.begin(), suites.end());
    return Run(argv);
  }
};

TEST_F(LitTest, TheToolsOfTwoBuildFoldersAreEachServedAsThemselvesAndCounted) {
  Rebuild("plain-opt", "first");
  Rebuild("shared-opt", "second");
  WriteSuite("one build", Built("plain-opt"), "first");
  WriteSuite("another", Built("shared-opt"), "second");
  const auto passes = AllOf(Prints(0, "Passed: 6 (100"),
                            Prints(0, "mlird served 6 calls: own-opt 4, mlir-opt 2\n"));
  EXPECT_THAT(Lit({"one build", "another"}), passes);
  EXPECT_THAT(Mlird({"toolchains", "--json"}), ::testing::Not(Prints(0, "own-opt")));

  // Neither a toolchain of the tool's name nor the variable takes another tool's calls.
  Add({"own-opt", "another/bin/own-opt"});
  environment_.emplace_back("MLIRD_TOOLCHAIN=own-opt");
  EXPECT_THAT(Lit({"one build", "another"}), passes);
}

TEST_F(LitTest, AToolThatCannotBeServedRunsDirectlyAndTheSummarySaysWhy) {
  const std::string script = folder_.Write("script", "#!/bin/sh\necho MLIR own=script\n");
  fs::permissions(script, fs::perms::owner_all);
  WriteSuite("suite", script, "script");
  EXPECT_THAT(Lit({"suite"}),
              AllOf(Prints(0, "Passed: 3 (100"), Prints(0, "mlird served 1 call: mlir-opt 1\n"),
                    Prints(0, "own-opt ran directly (2 of its calls): "),
                    Prints(0, "not a compiled program")));
}

}  // namespace
}  // namespace mlird::testing
