// What a sealed job gets of its caller's files and variables, and what it says of the rest.

#include <filesystem>

#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "mlird/jobs.h"
#include "test/support/system.h"
#include "test/support/test_server.h"

namespace mlird::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

constexpr char kKernel[] = R"(
gpu.module @kernels [#nvvm.target<chip = "sm_80" LINK>] {
  llvm.func @__nv_cosf(f32) -> f32
  llvm.func @cosine(%at: !llvm.ptr) attributes {gpu.kernel, nvvm.kernel} {
    %angle = llvm.load %at : !llvm.ptr -> f32
    %cosine = llvm.call @__nv_cosf(%angle) : (f32) -> f32
    llvm.store %cosine, %at : f32, !llvm.ptr
    llvm.return
  }
})";
constexpr char kLibdevice[] = "kit/nvvm/libdevice/libdevice.10.bc";

class FilesTest : public ::testing::Test {
 protected:
  FilesTest() { files_.Write("in.mlir", "module {}"); }

  Finished Run(const std::vector<std::string>& argv, const std::vector<std::string>& variables = {},
               const std::string& input = "") {
    RunSpec spec = server_.Spec(argv, input);
    spec.environment.insert(spec.environment.end(), variables.begin(), variables.end());
    return RunProgram(spec);
  }

  Finished Compile(const std::string& pipeline, std::vector<std::string> flags = {},
                   const std::vector<std::string>& variables = {}) {
    flags.insert(flags.begin(), {"mlird", "compile", "in.mlir", "-p", pipeline});
    return Run(flags, variables);
  }

  Finished Remotely(const std::vector<std::string>& argv, std::vector<std::string> variables = {},
                    const std::string& input = "") {
    variables.push_back("MLIRD_SERVER=" + server_.tcp_address());
    RunSpec spec = server_.Spec(argv, input);
    spec.argv.insert(spec.argv.begin(), variables.begin(), variables.end());
    spec.argv.insert(spec.argv.begin(), "env");
    return RunProgram(spec);
  }

  // What comes before it says how long the compile took.
  static std::string Assembly(const std::string& module) {
    return module.substr(std::min(module.find("assembly"), module.size()));
  }

  std::string StockAssembly(const std::string& flag,
                            const std::vector<std::string>& variables = {}) {
    return Assembly(RunProgram({.argv = {StockProgram("mlir-opt"), "in.mlir", flag},
                                .folder = files_.path(),
                                .environment = variables})
                        .output);
  }

  void WriteKernel(const std::string& link = "") {
    std::string text = kKernel;
    files_.Write("in.mlir", text.replace(text.find("LINK"), 4, link));
  }

  // A toolkit whose cosine adds `number`, beside a file that no job could carry.
  void WriteToolkit(const std::string& number) {
    const Finished assembled = RunProgram(
        {.argv = {StockProgram("llvm-as")},
         .input = absl::StrCat("target triple = \"nvptx64-nvidia-cuda\"\n",
                               "define float @__nv_cosf(float %x) {\n%y = fadd float %x, ", number,
                               "\nret float %y\n}")});
    files_.Write(kLibdevice, assembled.output);
    fs::resize_file(files_.Write("kit/lib/huge", ""), uint64_t{5} << 30);
  }

  static bool IsCached(const Finished& json) {
    return ::testing::Value(json.output, ContainsRegex("\"cached\": ?true"));
  }

  TestServer server_{{.tcp = "127.0.0.1:0"}};
  const TempFolder& files_ = server_.files();
};

TEST_F(FilesTest, AJobGetsWhatItReadsOfANamedToolkitAndThatIsInTheKeyAndTheDepfile) {
  const std::string pipeline = "gpu-module-to-binary{format=isa toolkit=kit}";
  WriteKernel();
  for (const auto& [number, bits] : {std::pair("2.0", "0f40000000"), {"4.0", "0f40800000"}}) {
    WriteToolkit(number);
    EXPECT_FALSE(IsCached(Compile(pipeline, {"--json"})));
    EXPECT_TRUE(IsCached(Compile(pipeline, {"--json"})));
    EXPECT_EQ(Compile(pipeline, {"-o", "out", "--depfile", "out.d"}).status, 0);
    EXPECT_EQ(Assembly(Contents(files_ / "out")),
              StockAssembly("--gpu-module-to-binary=format=isa toolkit=kit"));
    EXPECT_THAT(Contents(files_ / "out"), HasSubstr(bits));
    EXPECT_THAT(Contents(files_ / "out.d"), AllOf(HasSubstr(kLibdevice), Not(HasSubstr("huge"))));
  }
}

TEST_F(FilesTest, AJobThatMissedAVariableSaysHowToSendItAndIsNotCached) {
  const std::string pipeline = "gpu-module-to-binary{format=isa}";
  const std::string flag = "--gpu-module-to-binary=format=isa";
  const std::vector<std::string> root = {"CUDA_ROOT=" + files_ / "kit"};
  WriteKernel();
  WriteToolkit("2.0");
  for (int i = 0; i < 2; ++i) {
    const Finished missed = Compile(pipeline, {"--json"}, root);
    EXPECT_THAT(missed.output, HasSubstr("--send-env CUDA_ROOT"));
    EXPECT_FALSE(IsCached(missed));
  }
  EXPECT_THAT(Run({"mlird", "trace", "in.mlir", "-p", pipeline}, root).error,
              HasSubstr("--send-env CUDA_ROOT"));
  EXPECT_THAT(Run({"mlird", "compare", "in.mlir", "-p", pipeline, "--toolchain", "default",
                   "--toolchain", "default"},
                  root)
                  .error,
              HasSubstr("--send-env CUDA_ROOT"));
  EXPECT_THAT(Remotely({"mlird-opt", "in.mlir", flag}, root).error,
              AllOf(HasSubstr("CUDA_ROOT"), HasSubstr("MLIRD_SEND_ENV")));

  const Finished sent = Compile(pipeline, {"--send-env", "CUDA_ROOT"}, root);
  EXPECT_THAT(sent.output, HasSubstr("0f40000000"));
  EXPECT_EQ(Assembly(sent.output), StockAssembly(flag, root));
  EXPECT_THAT(sent.error, Not(HasSubstr("--send")));
  EXPECT_EQ(
      Assembly(
          Remotely({"mlird-opt", "in.mlir", flag}, {root[0], "MLIRD_SEND_ENV=A,CUDA_ROOT"}).output),
      Assembly(sent.output));
  EXPECT_EQ(Compile(pipeline, {"--send-env", "CUDA_ROOT=kit"}).status, 2);
}

TEST_F(FilesTest, WhatTheCallerLacksTooIsNoReasonToWarnOrNotToCache) {
  const std::string pipeline = "errand{base=kit fetch=late ask=MLIRD_TEST_COLOUR}";
  files_.Write("kit/other", "");
  EXPECT_EQ(Compile(pipeline).error, "");
  EXPECT_TRUE(IsCached(Compile(pipeline, {"--json"})));

  const Finished set = Compile(pipeline, {"--json"}, {"MLIRD_TEST_COLOUR=red"});
  EXPECT_FALSE(IsCached(set));
  EXPECT_THAT(set.output, HasSubstr("--send-env MLIRD_TEST_COLOUR"));
  EXPECT_EQ(Compile(pipeline, {"-o", "out", "--depfile", "out.d"}).status, 0);
  EXPECT_THAT(Contents(files_ / "out.d"), HasSubstr("/kit:"));
  files_.Write("kit/late", "here now");
  EXPECT_THAT(Compile(pipeline).output, HasSubstr("here now"));
}

TEST_F(FilesTest, APathThatOnlyTheIrNamesStaysOutOfReach) {
  WriteToolkit("2.0");
  WriteKernel(absl::StrCat(", link = [\"", kLibdevice, "\"]"));
  const Finished unsent = Compile("gpu-module-to-binary{format=isa opts=/}");
  EXPECT_EQ(unsent.status, 1);
  EXPECT_THAT(unsent.error, HasSubstr(absl::StrCat("--send ", kLibdevice)));
  // Under another spelling too, it is the file that was sent.
  EXPECT_THAT(Compile("gpu-module-to-binary{format=isa}", {"--send", files_ / kLibdevice}).output,
              HasSubstr("0f40000000"));
}

TEST_F(FilesTest, AStepUpFromANamedFolderDoesNotReachWhatIsOutside) {
  files_.Write("kit/bin/tool", "");
  files_.Write("kit/inside", "inside");
  files_.Write("outside", "outside");
  EXPECT_THAT(Compile("errand{base=kit fetch=bin/../inside}").output, HasSubstr("\"inside\""));
  const Finished outside = Compile("errand{base=kit fetch=../outside}");
  EXPECT_THAT(outside.output, HasSubstr("\"none\""));
  EXPECT_THAT(outside.error, HasSubstr("--send kit/../outside"));
}

TEST_F(FilesTest, AStepUpFromALinkIsTakenAsTheKernelTakesIt) {
  files_.Write("x", "near");
  files_.Write("far/x", "far");
  fs::create_directory(files_ / "far/deep");
  fs::create_directory_symlink("far/deep", files_ / "link");
  EXPECT_THAT(Compile("errand{fetch=link/../x,x}").output, HasSubstr("\"farnear\""));
  EXPECT_THAT(Compile("errand{fetch=x,link/../x}").output, HasSubstr("\"nearfar\""));
}

TEST_F(FilesTest, ASentFolderHasWhatItsLinksLeadToAndLinksInACircleEnd) {
  files_.Write("real/x", "linked");
  fs::create_directory(files_ / "sent");
  fs::create_directory_symlink("../real", files_ / "sent/link");
  fs::create_directory_symlink(".", files_ / "sent/again");
  fs::create_symlink("nowhere", files_ / "sent/broken");
  v1::Job job = PipelineJob("errand{fetch=sent/link/x}", "module {}");
  ASSERT_TRUE(AttachFile("sent", job, files_.path()).ok());
  EXPECT_THAT(Must(server_.client().Compile(job)).output(), HasSubstr("\"linked\""));
  EXPECT_THAT(Compile("errand{base=sent/again fetch=again/link/x}", {"--send", "sent"}).output,
              HasSubstr("\"linked\""));
}

TEST_F(FilesTest, AFolderIsListedWholeHoweverDeepAndAFolderThatIsNotReadIsNotSent) {
  std::string path = "tree";
  for (int depth = 0; depth < 20; ++depth) files_.Write((path += "/d") + "/f", "");
  const Finished listed = Compile("errand{list=tree}");
  EXPECT_EQ(listed.output,
            RunProgram({.argv = {TestWorkerProgram(), "in.mlir", "--errand=list=tree"},
                        .folder = files_.path()})
                .output);
  EXPECT_THAT(listed.output, HasSubstr("d d f f"));

  EXPECT_EQ(Compile("errand{ask=tree}", {"-o", "out", "--depfile", "out.d"}).status, 0);
  EXPECT_THAT(Contents(files_ / "out.d"), Not(HasSubstr("tree")));
}

TEST_F(FilesTest, EveryKindOfCallGetsTheFilesOfANamedFolder) {
  const std::string pipeline = "errand{base=kit fetch=a/b}";
  files_.Write("kit/a/b", "found");
  EXPECT_THAT(Run({"mlird", "trace", "in.mlir", "-p", pipeline, "--diff"}).output,
              HasSubstr("found"));
  EXPECT_EQ(Run({"mlird", "batch", "in.mlir", "-p", pipeline, "-o", "batch"}).status, 0);
  EXPECT_THAT(Contents(files_ / "batch/in.mlir"), HasSubstr("found"));
  EXPECT_THAT(Remotely({"mlird-opt", "--errand=base=kit fetch=a/b"}, {}, "module {}").output,
              HasSubstr("found"));
  const v1::Job job = Must(MakePipelineJob("in.mlir", pipeline, {}, files_.path()));
  EXPECT_THAT(Must(server_.client().Compile(job)).output(), HasSubstr("found"));
}

TEST_F(FilesTest, ACrashIsReproducedWithTheFilesAndVariablesThatItNeeds) {
  files_.Write("kit/a/b", "boom");
  files_.Write("kit/unread", "");
  const Finished open = Run(
      {"mlird", "compile", "--json", "--", "mlir-opt", "in.mlir", "--errand=base=kit fetch=a/b"});
  EXPECT_EQ(open.status, 3);
  EXPECT_THAT(open.output, ContainsRegex("\"verified\": ?true"));

  EXPECT_EQ(Run({"mlird", "crashes", "rm", "--all"}).status, 0);
  const Finished sealed = Compile("errand{ask=MLIRD_TEST_WORD}",
                                  {"--send-env", "MLIRD_TEST_WORD", "--reproducer", "bug.mlir"},
                                  {"MLIRD_TEST_WORD=boom"});
  EXPECT_EQ(sealed.status, 3);
  EXPECT_THAT(Contents(files_ / "bug.mlir"), HasSubstr("RUN: env MLIRD_TEST_WORD=boom "));
  EXPECT_THAT(Run({"mlird", "crashes", "replay", "--json"}).output, HasSubstr("STILL_FAILS"));
}

TEST_F(FilesTest, AFileComesBackWhateverItsOptionIsCalledButNotIntoAnyFolder) {
  for (int i = 0; i < 2; ++i)
    EXPECT_EQ(Remotely({"mlird-opt", "in.mlir", "--errand=leave=log"}).error, "");
  EXPECT_EQ(Contents(files_ / "log"), "left\nleft\n");
  EXPECT_EQ(Compile("errand{base=new leave=a/log}").error, "");
  EXPECT_EQ(Contents(files_ / "new/a/log"), "left\n");

  files_.Write("src/main.c", "mine");
  EXPECT_THAT(Remotely({"mlird-opt", "in.mlir", "--errand=base=src leave=main.c"}).error,
              HasSubstr("the job wrote 'src/main.c'"));
  EXPECT_EQ(Contents(files_ / "src/main.c"), "mine");
}

TEST_F(FilesTest, AServerCannotOverwriteOrRemoveWhatTheCommandOnlyReads) {
  const v1::Job job =
      Must(MakeSealedCommandJob({"mlir-opt", "--cse", "in.mlir", "--irdl-file", "d",
                                 "--transform-preload-library=transform-library-paths=library"},
                                files_.path()));
  const std::vector<std::string> names = {"in.mlir", "d", "library", "unnamed"};
  v1::JobResult result;
  for (const std::string& name : names) {
    files_.Write(name, "mine");
    result.add_files()->set_name(name);
    result.add_removed_files(name);
  }
  EXPECT_EQ(Must(WriteReturnedFiles(job, result, files_.path())), names);
  for (const std::string& name : names) EXPECT_EQ(Contents(files_ / name), "mine");
}

TEST_F(FilesTest, TheCompilerSaysWhetherAWordIsAFlagsValueOrTheInput) {
  const std::string piped = "module @piped { func.func @f() { return } }";
  files_.Write("8", "module @file {}");
  for (const std::vector<std::string>& start :
       {std::vector<std::string>{"mlird", "compile"}, {"mlird", "trace", "-o", "-"}}) {
    const auto command = [&](const std::vector<std::string>& words) {
      std::vector<std::string> argv = start;
      argv.insert(argv.end(), {"--", "mlir-opt"});
      argv.insert(argv.end(), words.begin(), words.end());
      return argv;
    };
    for (const std::string flag : {"--mlir-elide-elementsattrs-if-larger", "--errand-label"}) {
      EXPECT_THAT(Run(command({flag, "8", "--cse"}), {}, piped).output, HasSubstr("@piped"));
      EXPECT_THAT(Remotely(command({flag, "8", "--cse"}), {}, piped).output, HasSubstr("@piped"));
    }
    EXPECT_THAT(Run(command({"--cse", "8"}), {}, piped).output, HasSubstr("@file"));
    EXPECT_THAT(Remotely(command({"--cse", "8"}), {}, piped).output, HasSubstr("@file"));
  }
  EXPECT_EQ(Compile("cse", {"--mlir-elide-elementsattrs-if-larger", "4"}).output,
            "module {\n}\n\n");
}

TEST_F(FilesTest, AReproducerTellsAFlagsValueFromTheInputByTheCompilersTable) {
  files_.Write("label", "not MLIR");
  EXPECT_EQ(Run({"mlird", "compile", "--reproducer", "bug.mlir", "--", "mlir-opt",
                 "--fault=kind=bus", "in.mlir", "--errand-label", "label"})
                .status,
            3);
  EXPECT_THAT(Contents(files_ / "bug.mlir"),
              AllOf(HasSubstr("module {"), Not(HasSubstr("not MLIR"))));
}

}  // namespace
}  // namespace mlird::testing
