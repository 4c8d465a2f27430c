// mlird::worker, from the build tree. test/e2e/toolchains has it from an installation.

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "test/support/system.h"
#include "test/support/test_server.h"

namespace mlird::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

constexpr char kFindWorker[] = "find_package(mlird REQUIRED COMPONENTS worker)\n";
constexpr char kProgram[] = R"(add_executable(my-opt main.cc)
  target_link_libraries(my-opt mlird::worker)
)";

class WorkerTargetTest : public ::testing::Test {
 protected:
  WorkerTargetTest() {
    project_.Write("main.cc", R"(#include "mlir/IR/DialectRegistry.h"
      #include "mlir/Tools/mlir-opt/MlirOptMain.h"
      int main(int argc, char** argv) {
        mlir::DialectRegistry registry;
        return mlir::MlirOptMain(argc, argv, "", registry).failed();
      })");
  }

  // Configures a project that is these lines, and returns CMake's complaint on one line.
  std::string Configure(const std::string& lines) const {
    // CMake warns of a -D that goes unused, so these are in the file.
    const std::string folders = "set(mlird_DIR \"" + BuiltProgram("..") + "\" CACHE PATH \"\")\n" +
                                "set(MLIR_DIR \"" + StockProgram("../lib/cmake/mlir") +
                                "\" CACHE PATH \"\")\n";
    project_.Write("CMakeLists.txt",
                   "cmake_minimum_required(VERSION 3.20)\nproject(user C CXX)\n" + folders + lines);
    const Finished finished = RunProgram(
        {.argv = {"cmake", "-S", project_.path(), "-B", project_ / "build", "-G", "Ninja"},
         .environment = {"CC=" + StockProgram("clang"), "CXX=" + StockProgram("clang++")}});
    std::string error = absl::StrReplaceAll(finished.error, {{"\n", " "}});
    absl::RemoveExtraAsciiWhitespace(&error);
    EXPECT_EQ(finished.status == 0, error.empty()) << finished;
    return error;
  }

  std::string LinkCommand(const std::string& lines) const {
    EXPECT_EQ(Configure(lines), "");
    return RunProgram(
               {.argv = {"ninja", "-C", project_ / "build", "-t", "commands", "-s", "my-opt"}})
        .output;
  }

  TempFolder project_;
};

TEST_F(WorkerTargetTest, ClangLinksAWorkerWithTheProgramsOwnAllocator) {
  ASSERT_EQ(Configure(std::string(kFindWorker) + kProgram + R"(
    set(MLIRD_WORKER_JEMALLOC OFF)
    find_package(MLIR REQUIRED CONFIG)
    target_include_directories(my-opt PRIVATE ${MLIR_INCLUDE_DIRS})
    target_link_libraries(my-opt MLIROptLib))"),
            "");
  const Finished built = RunProgram({.argv = {"ninja", "-C", project_ / "build"}});
  ASSERT_EQ(built.status, 0) << built;

  const TestServer server({.flags = {"--toolchain", "mine=" + project_ / "build/my-opt"}});
  EXPECT_EQ(server.Command({"mlird", "compile", "-", "--toolchain", "mine"}, "module @a {}"),
            Finished{.output = "module @a {\n}\n\n"});
  EXPECT_THAT(server.Command({"mlird", "toolchains", "list", "mine"}).output,
              HasSubstr("do everything"));
}

TEST_F(WorkerTargetTest, JemallocIsLeftOutOnRequestAndUnderASanitizer) {
  if (!HasFastHeap()) GTEST_SKIP() << "this build has no jemalloc";
  const std::string project = std::string(kFindWorker) + kProgram;
  const auto lacks_it = AllOf(HasSubstr("--wrap"), Not(HasSubstr("jemalloc")));
  EXPECT_THAT(LinkCommand(project), HasSubstr("jemalloc"));
  EXPECT_THAT(LinkCommand(project + "set(MLIRD_WORKER_JEMALLOC OFF)"), lacks_it);
  EXPECT_THAT(LinkCommand("add_link_options(-fsanitize=address)\n" + project), lacks_it);
}

TEST_F(WorkerTargetTest, NoArchiveOfMlirStandsBesideItsSharedLibraryHoweverThatIsReached) {
  const std::string project =
      std::string("find_package(MLIR REQUIRED CONFIG)\n") + kFindWorker + kProgram;
  EXPECT_THAT(LinkCommand(project + "target_link_libraries(my-opt MLIROptLib)"),
              AllOf(HasSubstr("libMLIRPass.a"), Not(HasSubstr("libMLIR.so")),
                    Not(HasSubstr("libLLVMSupport.a"))));

  project_.Write("later/CMakeLists.txt", R"(add_library(inner SHARED ../main.cc)
    target_link_libraries(inner PRIVATE $<BUILD_INTERFACE:MLIR>)
    add_library(outer STATIC ../main.cc)
    target_link_libraries(outer PRIVATE inner)
    add_library(my::outer ALIAS outer))");
  for (const char* library : {"MLIR", "my::outer", "MLIRExecutionEngine"}) {
    EXPECT_THAT(LinkCommand(project + "target_link_libraries(my-opt " + library +
                            ")\nadd_subdirectory(later)"),
                AllOf(HasSubstr("libMLIR.so"), Not(HasSubstr("libMLIRPass.a"))))
        << library;
  }
}

TEST_F(WorkerTargetTest, AProgramCanNameTheLibrariesOfMlirItself) {
  EXPECT_THAT(LinkCommand(std::string(kFindWorker) + kProgram +
                          "set_property(TARGET my-opt PROPERTY MLIRD_WORKER_MLIR_LIBRARIES mine)"),
              AllOf(HasSubstr("-lmine"), Not(HasSubstr("libMLIR")), Not(HasSubstr("libLLVM"))));
}

TEST_F(WorkerTargetTest, TooOldAnMlirIsRefusedWhetherItIsFoundBeforeOrAfter) {
  // What find_package(MLIR) leaves.
  const std::string older = "set(LLVM_PACKAGE_VERSION 18.1.8)\n";
  const auto names_it = AllOf(HasSubstr("this project uses 18.1.8"), HasSubstr("as it is"));
  EXPECT_THAT(Configure(older + kFindWorker), names_it);
  EXPECT_THAT(Configure(kFindWorker + older + kProgram), names_it);
  EXPECT_THAT(Configure(older + "find_package(mlird REQUIRED)\n" + kProgram), names_it);
  EXPECT_EQ(Configure(older + "find_package(mlird REQUIRED)"), "");
}

TEST_F(WorkerTargetTest, ItIsCompiledForAnyMlirButMlirdsOwnWithThatOnesSettings) {
  const std::string project =
      std::string("find_package(MLIR REQUIRED CONFIG)\n") + kFindWorker + kProgram;
  EXPECT_THAT(LinkCommand(project), HasSubstr("libmlird_worker_mlir.a"));
  for (const char* line :
       {"set(LLVM_PACKAGE_VERSION 23.0.0git)", "set(MLIRD_WORKER_FROM_SOURCE ON)"}) {
    EXPECT_THAT(
        LinkCommand(project + line + "\nset(LLVM_ENABLE_ASSERTIONS ON)\nset(LLVM_ENABLE_RTTI OFF)"),
        AllOf(HasSubstr("my-opt-mlird-parts.rsp"), Not(HasSubstr("libmlird_worker_mlir.a"))));
    EXPECT_THAT(Contents(project_ / "build/build.ninja"),
                AllOf(HasSubstr("run_seams.cc.o"), HasSubstr("-UNDEBUG -fno-rtti")));
  }
}

TEST_F(WorkerTargetTest, ASharedLibraryIsToldThatTheWorkerBelongsInTheProgram) {
  EXPECT_THAT(Configure(std::string(kFindWorker) + R"(add_library(compiler SHARED main.cc)
                        target_link_libraries(compiler mlird::worker))"),
              HasSubstr("link mlird::worker into the program"));
}

TEST_F(WorkerTargetTest, AMissingLinkerOrLibraryIsNamedWithItsPackage) {
  EXPECT_THAT(Configure(std::string("set(mlird_LLD /nowhere/ld.lld)\n") + kFindWorker),
              HasSubstr("install lld-22"));
  EXPECT_THAT(Configure(std::string("set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)\n"
                                    "set(CMAKE_FIND_ROOT_PATH /nowhere)\n") +
                        kFindWorker),
              ::testing::ContainsRegex("on Debian, install lib[a-z]+-dev"));
}

}  // namespace
}  // namespace mlird::testing
