// Installs this build into temporary folders, and uses it from there.

#include <unistd.h>

#include <filesystem>
#include <sstream>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "lib/base/installation.h"
#include "test/support/programs.h"
#include "test/support/system.h"
#include "test/support/test_server.h"

namespace mlird::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

constexpr char kPipeline[] = "builtin.module(canonicalize,cse)";

std::string BuildFolder() { return fs::path(ProgramFolder()).parent_path(); }

// Returns the output of a program that has to succeed.
std::string Output(const std::vector<std::string>& argv) {
  const Finished finished = RunProgram({.argv = argv});
  EXPECT_EQ(finished.status, 0) << argv[0] << ": " << finished;
  return finished.output;
}

// CMake wraps its messages.
std::string Unwrapped(const std::string& text) {
  std::string line;
  std::istringstream words(text);
  for (std::string word; words >> word;) line += word + " ";
  return line;
}

Finished StockResult() {
  return {.output = Output({StockProgram("mlir-opt"), SourcePath("examples/sum.mlir"),
                            std::string("--pass-pipeline=") + kPipeline})};
}

class InstallTest : public ::testing::Test {
 protected:
  void SetUp() override {
    if (!Exists(BuildFolder() + "/CPackConfig.cmake")) GTEST_SKIP() << "this build is not shipped";
  }
  ~InstallTest() override {
    if (Exists(prefix_ + "/bin/mlird-server")) Run({"mlird", "stop"});
  }

  void Install(const std::string& component) const {
    Output({"cmake", "--install", BuildFolder(), "--prefix", prefix_, "--component", component});
  }

  // Runs an installed program in the installed examples, with no other mlird on the PATH.
  Finished Run(std::vector<std::string> argv, const std::string& server = "") const {
    argv[0] = prefix_ + "/bin/" + argv[0];
    return RunProgram({.argv = argv,
                       .folder = prefix_ + "/share/mlird/examples",
                       .environment = {"PATH=/nowhere", "MLIRD_HOME=" + folder_ / "home",
                                       "MLIRD_SERVER=" + server}});
  }

  void ExpectCompilesTheExample() const {
    EXPECT_EQ(Run({"mlird", "compile", "sum.mlir", "-p", kPipeline}), StockResult());
    const std::string lowered = folder_ / "lowered.mlir";
    EXPECT_EQ(Run({"mlird", "compile", "sum.mlir", "-p", "@lower.pipeline", "-o", lowered}),
              Finished());
    EXPECT_THAT(Run({"mlird-translate", "--mlir-to-llvmir", lowered}).output,
                HasSubstr("define i32 @sum_of_squares"));
  }

  // The one needs the shared worker, and the other the libraries in lib/mlird.
  void ExpectServesOtherToolchains() const {
    for (const std::string& program :
         {prefix_ + "/bin/mlird-shared-worker", StockProgram("mlir-opt")}) {
      EXPECT_EQ(Run({"mlird", "toolchains", "add", "other", program}).error, "");
      EXPECT_EQ(Run({"mlird", "compile", "sum.mlir", "-p", kPipeline, "--toolchain", "other"}),
                StockResult());
    }
  }

  void ExpectOnlyTheWorkersKeptTheirSymbols() const {
    const auto sections = [&](const std::string& program) {
      return Output({"readelf", "--sections", prefix_ + "/bin/" + program});
    };
    EXPECT_THAT(sections("mlird-worker"), HasSubstr(".symtab"));
    EXPECT_THAT(sections("mlird-translate-worker"), HasSubstr(".symtab"));
    EXPECT_THAT(sections("mlird-shared-worker"), HasSubstr(".symtab"));
    EXPECT_THAT(sections("mlird"), Not(HasSubstr(".symtab")));
  }

  std::string Manual(const std::string& name) const {
    const Finished page =
        RunProgram({.argv = {"man", "--warnings", "-M", prefix_ + "/share/man", name},
                    .environment = {"MANWIDTH=400", "LC_ALL=C.UTF-8"}});
    EXPECT_EQ(page.status, 0) << name;
    EXPECT_EQ(page.error, "") << name;
    return Unwrapped(page.output);
  }

  // Configures a project that is these lines of CMake, with no compiler.
  Finished Configure(const std::string& lines, const std::string& flag) const {
    const TempFolder project;
    project.Write("CMakeLists.txt",
                  "cmake_minimum_required(VERSION 3.20)\nproject(user NONE)\n" + lines);
    return RunProgram({.argv = {"cmake", "-S", project.path(), "-B", project / "build", flag}});
  }

  TempFolder folder_;
  std::string prefix_ = folder_ / "my préfix";
};

TEST_F(InstallTest, AStrippedInstallationThatWasMovedCompilesTheExample) {
  Output({"cmake", "--install", BuildFolder(), "--strip", "--prefix", folder_ / "first"});
  fs::rename(folder_ / "first", prefix_);
  ExpectCompilesTheExample();
  ExpectServesOtherToolchains();
  ExpectOnlyTheWorkersKeptTheirSymbols();
  EXPECT_THAT(Contents(prefix_ + "/lib/systemd/system/mlird.service"),
              HasSubstr("\nExecStart=mlird-server "));

  if (!IsOnPath("man")) GTEST_SKIP() << "there is no man to read the pages";
  for (const fs::path& program : fs::directory_iterator(prefix_ + "/bin")) {
    EXPECT_THAT(Manual(program.filename()), HasSubstr(program.filename().string()));
  }
  EXPECT_THAT(Manual("mlird-server"), HasSubstr("--tls-key FILE The certificate's key"));
}

TEST_F(InstallTest, ThePackageCompilesTheExampleAndNeedsNoLlvm) {
  if (!Exists("/var/lib/dpkg/status") || !StockProgram("").starts_with("/usr/")) {
    GTEST_SKIP() << "this build is not made from Debian's packages";
  }
  Output({"cpack", "--config", BuildFolder() + "/CPackConfig.cmake", "-B", folder_.path(), "-D",
          "CPACK_DEBIAN_COMPRESSION_TYPE=none", "-D", "CPACK_DEBIAN_FILE_NAME=mlird.deb"});
  Output({"dpkg-deb", "--extract", folder_ / "mlird.deb", folder_ / "root"});
  prefix_ = folder_ / "root/usr";
  ExpectCompilesTheExample();
  ExpectServesOtherToolchains();
  Output({"cmake", "-S", prefix_ + "/share/mlird/examples/dialect", "-B", folder_ / "build",
          "-DCMAKE_PREFIX_PATH=" + prefix_, "-DMLIR_DIR=" + StockProgram("../lib/cmake/mlir")});
  ExpectOnlyTheWorkersKeptTheirSymbols();
  EXPECT_THAT(Output({"dpkg-deb", "--field", folder_ / "mlird.deb", "Depends"}),
              AllOf(HasSubstr("libc6"), Not(HasSubstr("llvm")), Not(HasSubstr("mlir"))));
  EXPECT_TRUE(Exists(prefix_ + "/share/zsh/vendor-completions/_mlird"));
  const std::string maintainer =
      Output({"dpkg-deb", "--field", folder_ / "mlird.deb", "Maintainer"});
  EXPECT_THAT(maintainer, ::testing::MatchesRegex(".+ <.+@.+>\n"));
  // The changelog's newest entry is of this version.
  const std::string changelog = prefix_ + "/share/doc/mlird/changelog.gz";
  EXPECT_EQ(Output({"dpkg-parsechangelog", "--file", changelog, "--show-field", "Version"}),
            Output({"dpkg-deb", "--field", folder_ / "mlird.deb", "Version"}));
}

TEST_F(InstallTest, EachCommandHasAManualPageWithAllThatItsHelpSays) {
  if (!IsOnPath("man")) GTEST_SKIP() << "there is no man to read the pages";
  Install("client");
  const std::string overview = Run({"mlird", "--help"}).output;
  std::istringstream rows(overview.substr(overview.find("\n  ") + 1));
  int commands = 0;
  for (std::string row; std::getline(rows, row) && !row.empty(); ++commands) {
    const std::string command = row.substr(2, row.find(' ', 2) - 2);
    const std::string manual = Manual("mlird-" + command);
    std::istringstream help(Run({"mlird", command, "--help"}).output);
    for (std::string line; std::getline(help, line);) {
      if (!line.starts_with("  ")) continue;
      for (size_t at = line.find(",-"); at != std::string::npos; at = line.find(",-", at)) {
        if (line.starts_with("  -") && at < line.find(' ', 2)) line.insert(at + 1, "\t");
        ++at;
      }
      EXPECT_THAT(manual, HasSubstr(Unwrapped(line))) << command;
    }
  }
  EXPECT_GE(commands, 5);
}

TEST_F(InstallTest, TheShellsAndTheBuildToolsFindTheirFiles) {
  Install("client");
  EXPECT_EQ(Contents(prefix_ + "/share/bash-completion/completions/mlird"),
            Run({"mlird", "completion", "bash"}).output);
  EXPECT_EQ(Contents(prefix_ + "/share/zsh/site-functions/_mlird"),
            Run({"mlird", "completion", "zsh"}).output);
  EXPECT_TRUE(Exists(prefix_ + "/share/mlird/bazel/defs.bzl"));
  EXPECT_EQ(access((prefix_ + "/share/mlird/lit/mlird-lit").c_str(), X_OK), 0);
}

TEST_F(InstallTest, TheClientsAloneWorkAgainstAServerAndSayWhenThereIsNone) {
  Install("client");
  const std::vector<std::string> compile = {"mlird", "compile", "sum.mlir", "-p", kPipeline};
  const Finished alone = Run(compile);
  EXPECT_EQ(alone.status, 5);
  EXPECT_THAT(alone.error, HasSubstr("install it or set MLIRD_SERVER"));

  const TestServer server({.test_worker = false, .tcp = "127.0.0.1:0"});
  EXPECT_EQ(Run(compile, server.tcp_address()), StockResult());
  EXPECT_EQ(Run({"mlird-opt", "sum.mlir", "--canonicalize", "--cse"}, server.tcp_address()),
            StockResult());
}

TEST_F(InstallTest, AClientOnlyBuildUsesNothingOfLlvm) {
  Output({"env", "CXX=g++", "cmake", "-S", SourcePath(""), "-B", folder_.path(), "-G", "Ninja",
          "-DMLIRD_CLIENT_ONLY=ON", "-DMLIRD_LLVM_CONFIG=/nowhere/llvm-config"});
  EXPECT_THAT(
      Output({"ninja", "-C", folder_.path(), "-t", "commands"}),
      AllOf(HasSubstr("-o bin/mlird-opt"), Not(HasSubstr("/llvm")), Not(HasSubstr("libMLIR")),
            Not(HasSubstr("=lld")), Not(HasSubstr("bin/mlird-server"))));
  EXPECT_THAT(Unwrapped(Configure("find_package(mlird REQUIRED COMPONENTS worker)",
                                  "-Dmlird_DIR=" + folder_.path())
                            .error),
              HasSubstr("built with only the clients"));
}

TEST_F(InstallTest, AProgramBuildsAgainstTheInstalledLibrary) {
  Install("client");
  Install("development");
  Output({"cmake", "-S", prefix_ + "/share/mlird/examples/cpp_client", "-B", folder_ / "build",
          "-G", "Ninja", "-DCMAKE_PREFIX_PATH=" + prefix_});
  Output({"cmake", "--build", folder_ / "build"});

  const TestServer server({.test_worker = false});
  EXPECT_EQ(RunProgram(
                {.argv = {folder_ / "build/cpp_client", SourcePath("examples/sum.mlir"), kPipeline},
                 .environment = {"MLIRD_SERVER=" + server.address()}}),
            StockResult());
}

TEST_F(InstallTest, TheInstalledHeadersAndProtosNeedNothingFromTheCheckout) {
  Install("client");
  Install("development");
  std::string includes;
  for (const fs::path& header : fs::directory_iterator(SourcePath("include/mlird"))) {
    includes += "#include <mlird/" + header.filename().string() + ">\n";
  }
  Output({"c++", "-std=c++20", "-fsyntax-only", "-I", prefix_ + "/include",
          folder_.Write("all.cc", includes)});

  std::vector<std::string> protoc = {"protoc", "-I", prefix_ + "/share/mlird/proto", "-o",
                                     folder_ / "descriptors"};
  for (const fs::path& proto : fs::directory_iterator(SourcePath("proto/mlird/v1"))) {
    protoc.push_back("mlird/v1/" + proto.filename().string());
  }
  Output(protoc);
}

TEST_F(InstallTest, FindPackageGivesTheProgramOfAnInstallationOrOfTheBuildTree) {
  Install("client");
  const std::string lines = R"(find_package(mlird 0.1 REQUIRED)
    get_target_property(program mlird::mlird IMPORTED_LOCATION)
    if(COMMAND mlird_compile)
      message("${program}")
    endif())";
  EXPECT_EQ(Configure(lines, "-DCMAKE_PREFIX_PATH=" + prefix_).error, prefix_ + "/bin/mlird\n");
  EXPECT_EQ(Configure(lines, "-Dmlird_DIR=" + BuildFolder()).error, BuiltProgram("mlird") + "\n");
}

TEST_F(InstallTest, FindPackageSaysWhyThereIsNoClientLibraryOrWorker) {
  const auto problem = [&](const std::string& component) {
    return Unwrapped(Configure("find_package(mlird REQUIRED COMPONENTS " + component + ")",
                               "-DCMAKE_PREFIX_PATH=" + prefix_)
                         .error);
  };
  Install("client");
  for (const char* component : {"client_library", "worker"}) {
    EXPECT_THAT(problem(component), HasSubstr("install mlird's component 'development'"));
  }
  Install("development");
  for (const char* component : {"client_library", "worker"}) {
    EXPECT_THAT(problem(component), HasSubstr("needs CXX among the project's languages"));
  }
}

}  // namespace
}  // namespace mlird::testing
