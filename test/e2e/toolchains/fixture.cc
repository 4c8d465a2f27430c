#include "test/e2e/toolchains/fixture.h"

#include <filesystem>
#include <thread>

#include "lib/base/process.h"

namespace mlird::testing {
namespace {

namespace fs = std::filesystem;

void MustRun(const std::vector<std::string>& argv) {
  const Finished finished = RunProgram({.argv = argv});
  if (finished.status != 0) Die(finished.output + finished.error);
}

const std::string& Prefix() {
  static const TempFolder folder;
  static const std::string prefix = [] {
    // Under sanitizers, the workers are those of the ordinary build.
    const fs::path mlird = fs::canonical(BuiltProgram("mlird-worker")).parent_path().parent_path();
    const std::string prefix = folder / "my préfix";
    for (const char* component : {"client", "development"}) {
      MustRun({"cmake", "--install", mlird, "--prefix", prefix, "--component", component});
    }
    return prefix;
  }();
  return prefix;
}

class Project {
 public:
  Project(const std::string& source, std::vector<std::string> flags, const std::string& target) {
    flags.insert(flags.begin(),
                 {"cmake", "-S", SourcePath("test/e2e/toolchains/" + source), "-B",
                  folder_ / "build", "-G", "Ninja", "-DCMAKE_PREFIX_PATH=" + Prefix(),
                  "-DEXAMPLE=" + Prefix() + "/share/mlird/examples/dialect"});
    MustRun(flags);
    Build(target);
  }

  void Build(const std::string& target) const {
    MustRun({"cmake", "--build", folder_ / "build", "--target", target, "--parallel",
             std::to_string(std::thread::hardware_concurrency())});
  }

  const TempFolder& folder() const { return folder_; }

 private:
  TempFolder folder_;
};

const Project& TheProject() {
  static const Project project(
      "project", {"-DCMAKE_CXX_COMPILER=g++", "-DMLIR_DIR=" + StockProgram("../lib/cmake/mlir")},
      "all");
  return project;
}

}  // namespace

std::string Built(const std::string& name) { return TheProject().folder() / ("build/" + name); }

void Rebuild(const std::string& target, const std::string& word) {
  TheProject().folder().Write("build/" + target + ".word", '"' + word + '"');
  TheProject().Build(target);
}

std::string OtherMlir() { return GetEnvironment("MLIRD_OTHER_MLIR"); }

std::string BuiltOnOtherMlir(const std::string& name) {
  static const Project project("other_project",
                               {"-DMLIR_DIR=" + OtherMlir() + "/lib/cmake/mlir",
                                "-DCMAKE_CXX_COMPILER=" + StockProgram("clang++")},
                               "my-opt");
  const std::string build = project.folder() / "build";
  const std::string copy = project.folder() / name;
  if (Exists(copy)) return copy;
  const bool is_moved = name == "moved-opt";
  if (name != "plain-opt") MustRun({"cmake", build, is_moved ? "-DMOVED=ON" : "-DMOVED=OFF"});
  const std::string target = is_moved ? "my-opt" : name;
  project.Build(target);
  fs::copy_file(build + "/" + target, copy);
  return copy;
}

std::string Example(const std::string& name) { return SourcePath("examples/dialect/" + name); }

ToolchainsTest::ToolchainsTest() { folder_.Write("empty.mlir", "module {}\n"); }

ToolchainsTest::~ToolchainsTest() {
  environment_.resize(1);
  Mlird({"stop"});
}

RunSpec ToolchainsTest::Spec(std::vector<std::string> argv) const {
  if (argv[0].starts_with("mlird")) argv[0] = BuiltProgram(argv[0]);
  return {.argv = std::move(argv), .folder = folder_.path(), .environment = environment_};
}

Finished ToolchainsTest::Run(std::vector<std::string> argv) const {
  return RunProgram(Spec(std::move(argv)));
}

Finished ToolchainsTest::Mlird(std::vector<std::string> arguments) const {
  arguments.insert(arguments.begin(), "mlird");
  return Run(std::move(arguments));
}

nlohmann::json ToolchainsTest::Json(std::vector<std::string> arguments) const {
  arguments.insert(arguments.begin() + 1, "--json");
  const Finished finished = Mlird(std::move(arguments));
  const nlohmann::json json = nlohmann::json::parse(finished.output, nullptr, false);
  if (json.is_discarded()) Die("no JSON: " + finished.output + finished.error);
  EXPECT_FALSE(json.contains("error")) << finished;
  return json;
}

nlohmann::json ToolchainsTest::Add(std::vector<std::string> arguments) const {
  arguments.insert(arguments.begin(), {"toolchains", "add"});
  nlohmann::json status = Json(std::move(arguments))["status"];
  EXPECT_EQ(status["error"], "");
  return status;
}

Finished ToolchainsTest::Compile(const std::string& toolchain, const std::string& file,
                                 const std::string& pipeline) const {
  return Mlird({"compile", file, "-p", pipeline, "--toolchain", toolchain});
}

}  // namespace mlird::testing
