// Debian's Flang, untouched: fir-opt, and the compilers that are no *-opt.

#include <filesystem>
#include <map>

#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "test/e2e/toolchains/fixture.h"

namespace mlird::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

constexpr char kScale[] = R"(subroutine scale(a, n)
  integer :: n
  real :: a(n)
  a = 2 * a + sum(a)
end subroutine
)";

// Flang 22 cannot return this kind of complex number.
constexpr char kHalfComplex[] = R"(subroutine fine()
end subroutine
function victim(x)
  complex(2) :: victim, x
  victim = x
end function
)";

class FlangTest : public ToolchainsTest {
 protected:
  void SetUp() override {
    if (!Exists(flang_)) GTEST_SKIP() << "flang-22 is not installed";
    folder_.Write("scale.f90", kScale);
    folder_.Write("half.f90", kHalfComplex);
  }

  void EmitHlfir(const std::string& stem) const {
    ASSERT_EQ(Run({StockProgram("bbc"), "-emit-hlfir", stem + ".f90", "-o", stem + ".fir"}).status,
              0);
  }

  const std::string flang_ = StockProgram("flang");
  const std::string fir_opt_ = StockProgram("fir-opt");
  const std::string tco_ = StockProgram("tco");
};

TEST_F(FlangTest, ACompileIsOneTraceFromHlfirToTheLlvmDialect) {
  const nlohmann::json trace = Json({"trace", "--", flang_, "-c", "scale.f90"});
  std::map<std::string, std::string> texts;
  for (const nlohmann::json& text : trace["texts"]) texts[text["id"]] = text["text"];
  const nlohmann::json& steps = trace["steps"];
  ASSERT_GT(steps.size(), 2);
  EXPECT_THAT(texts[steps.front()["ir_after"]], HasSubstr("hlfir.elemental"));
  EXPECT_THAT(texts[steps.back()["ir_after"]],
              AllOf(HasSubstr("llvm.func"), Not(HasSubstr("hlfir"))));

  std::vector<std::string> classes;
  for (const nlohmann::json& step : steps) classes.push_back(step["pass_class"]);
  std::vector<std::string> expected = {""};
  const Finished stock = Run({flang_, "-c", "scale.f90", "-o", "stock.o", "-mmlir",
                              "--mlir-print-ir-before-all", "-mmlir", "--mlir-disable-threading"});
  for (absl::string_view line : absl::StrSplit(stock.error, '\n')) {
    if (absl::ConsumePrefix(&line, "// -----// IR Dump Before ")) {
      expected.emplace_back(line.substr(0, line.find(' ')));
    }
  }
  EXPECT_EQ(classes, expected);
  EXPECT_EQ(Contents(folder_ / "scale.o"), Contents(folder_ / "stock.o"));
}

TEST_F(FlangTest, BlameCountsTheModuleOnceOverAllPassManagers) {
  EXPECT_THAT(Mlird({"blame", "--op=hlfir.sum", "--", flang_, "-c", "scale.f90"}),
              AllOf(Prints(0, "hlfir.sum: 1 in the input, 0 at the end"),
                    Prints(0, "lower-hlfir-intrinsics (pass "), Prints(0, "scale.f90:4:")));
}

TEST_F(FlangTest, WhyExplainsAnHlfirOpThatIsLeftOver) {
  EmitHlfir("scale");
  EXPECT_THAT(Mlird({"why", "--", fir_opt_, "scale.fir", "--convert-hlfir-to-fir"}),
              Prints(1, "convert-hlfir-to-fir has no pattern for 'hlfir.sum'"));
  EXPECT_THAT(
      Mlird({"why", "--op=hlfir.sum", "--", StockProgram("bbc"), "-emit-hlfir", "scale.f90"})
          .output,
      HasSubstr("hlfir.sum"));
  // It is there after the first of flang's pass managers, and not after the last.
  EXPECT_EQ(
      Json({"why", "--op=hlfir.sum", "--", flang_, "-c", "scale.f90"})["report"]["ops"].size(), 0);
}

TEST_F(FlangTest, ACrashNamesItsPassAndHasAReproducerForFirOpt) {
  EmitHlfir("half");
  for (const std::vector<std::string>& command :
       {std::vector<std::string>{flang_, "-c", "half.f90"}, {tco_, "half.fir"}}) {
    std::vector<std::string> job = {"compile", "--reproducer", "bug.mlir", "--"};
    job.insert(job.end(), command.begin(), command.end());
    const nlohmann::json crash = Json(job)["crash"];
    EXPECT_EQ(crash["pass_name"], "target-rewrite") << command[0];
    EXPECT_EQ(crash["reproducer"]["verified"], true) << crash["reproducer"]["description"];
    EXPECT_EQ(crash["reproducer"]["command"][0], fir_opt_);
    EXPECT_THAT(Run({fir_opt_, "bug.mlir", crash["reproducer"]["command"].back()}),
                Complains(1, "not yet implemented: COMPLEX(KIND=2)"));
  }
  ASSERT_EQ(Mlird({"reduce", "-o", "small.mlir", "--", flang_, "-c", "half.f90"}).status, 0);
  EXPECT_THAT(Contents(folder_ / "small.mlir"), AllOf(HasSubstr("victim"), Not(HasSubstr("fine"))));
}

TEST_F(FlangTest, AnExportedStepRunsInFirOpt) {
  EmitHlfir("scale");
  const nlohmann::json steps = Json({"trace", "--no-ir", "--", tco_, "scale.fir"})["steps"];
  const auto step = std::find_if(steps.begin(), steps.end(), [](const nlohmann::json& one) {
    return one["pass_name"] == "convert-hlfir-to-fir";
  });
  ASSERT_NE(step, steps.end());
  const nlohmann::json exported = Json(
      {"trace", "--export", (*step)["number"].dump(), "-o", "step.mlir", "--", tco_, "scale.fir"});
  EXPECT_THAT(exported["pipeline"].get<std::string>(),
              ::testing::StartsWith("builtin.module(convert-hlfir-to-fir,"));
  EXPECT_THAT(Contents(folder_ / "step.mlir"),
              AllOf(HasSubstr("// RUN: " + fir_opt_), HasSubstr("The pipeline lacks 1 of"),
                    HasSubstr("hlfir.declare")));
  EXPECT_THAT(Run({fir_opt_, "step.mlir", "--convert-hlfir-to-fir"}),
              AllOf(Prints(0, "fir.declare"), Not(Prints(0, "hlfir."))));
}

TEST_F(FlangTest, ADriverThatStartsSeveralProgramsIsRunButNotWatched) {
  EXPECT_THAT(Mlird({"trace", "--", flang_, "-c", "scale.f90", "half.f90"}),
              Complains(5, "give it -c and one source file"));
  EXPECT_EQ(Mlird({"compile", "--", flang_, "-c", "missing.f90"}),
            Run({flang_, "-c", "missing.f90"}));
}

class FlangCorpusTest : public FlangTest {
 protected:
  void SetUp() override {
    if (SharedFolder().empty()) GTEST_SKIP() << "scripts/test --shared gives the corpus";
    FlangTest::SetUp();
  }

  // Each starts with "fir-opt" or "tco".
  static std::vector<std::vector<std::string>> Commands() {
    std::vector<std::vector<std::string>> commands;
    const std::string list = Contents(SharedFolder() + "/corpus/flang-cases.jsonl");
    for (const absl::string_view line : absl::StrSplit(list, '\n', absl::SkipEmpty())) {
      const nlohmann::json entry = nlohmann::json::parse(line);
      std::vector<std::string>& command =
          commands.emplace_back(entry["args"].get<std::vector<std::string>>());
      command.insert(command.begin(), entry["tool"].get<std::string>());
    }
    EXPECT_FALSE(commands.empty());
    return commands;
  }

  // Runs `command` with `words` in the place of its first.
  Finished RunAs(std::vector<std::string> words, const std::vector<std::string>& command) const {
    words.insert(words.end(), command.begin() + 1, command.end());
    RunSpec spec = Spec(std::move(words));
    spec.folder = SharedFolder() + "/corpus/flang";
    return RunProgram(spec);
  }
};

TEST_F(FlangCorpusTest, TheDropInsMatchFirOptAndTco) {
  for (const std::string name : {"fir-opt", "tco"}) {
    Add({name, StockProgram(name)});
    fs::create_symlink(BuiltProgram("mlird-opt"), folder_ / name);
  }
  for (const std::vector<std::string>& command : Commands()) {
    EXPECT_EQ(RunAs({folder_ / command[0]}, command), RunAs({StockProgram(command[0])}, command))
        << ::testing::PrintToString(command);
  }
}

TEST_F(FlangCorpusTest, ATracesFolderHasTheFilesThatTheProgramWrites) {
  const std::vector<std::vector<std::string>> commands = Commands();
  size_t files = 0;
  for (size_t i = 0; i < commands.size(); i += 5) {
    const std::string program = StockProgram(commands[i][0]);
    const TempFolder dumps;
    RunAs({program, "--mlir-print-ir-after-all", "--mlir-disable-threading",
           "--mlir-print-ir-tree-dir=" + dumps / "stock"},
          commands[i]);
    RunAs({"mlird", "trace", "--dir", dumps / "ours", "--", program}, commands[i]);
    if (!Exists(dumps / "stock")) continue;
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(dumps / "stock")) {
      if (!entry.is_regular_file()) continue;
      const std::string ours =
          dumps / ("ours/" + entry.path().lexically_relative(dumps / "stock").string());
      EXPECT_TRUE(Exists(ours) && Contents(ours) == Contents(entry.path()))
          << ours << " of " << ::testing::PrintToString(commands[i]);
      ++files;
    }
  }
  EXPECT_GT(files, 0);
}

}  // namespace
}  // namespace mlird::testing
