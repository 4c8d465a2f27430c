// Models with weights.

#include <csignal>
#include <filesystem>

#include "absl/strings/str_cat.h"
#include "lib/base/units.h"
#include "test/bench/bench.h"
#include "test/support/weights.h"

namespace mlird::testing {
namespace {

constexpr Table kWeights = {
    "With weights (`weights`)",
    "work | stock | mlird | times faster | the client's peak memory | the server's"};
constexpr char kPipeline[] = "builtin.module(canonicalize,cse)";
constexpr char kCrash[] = "builtin.module(cse,test-pass-crash)";

// Each row has a new server, whose peak is then that row's.
class Scale {
 public:
  explicit Scale(uint64_t mebibytes)
      : size_(absl::StrCat(FormatCount(static_cast<int>(mebibytes)), " MiB, ")) {
    WriteModelWithWeights(model_, mebibytes);
  }

  void Compile(const std::string& title, int rounds, bool is_remote) {
    Measure(title, rounds, kPipeline, 0, is_remote,
            {"compile", model_, "-p", kPipeline, "--emit=bytecode", "-o", folder_ / "ours"});
    if (!AreEqualFiles(folder_ / "ours", folder_ / "stock")) Die(size_ + title + " differs");
  }

  void Why() { Measure("`why`", 5, kPipeline, 0, false, {"why", model_, "-p", kPipeline}); }

  void Crash() {
    Measure("a crash and its report", 5, kCrash, 3, false, {"compile", model_, "-p", kCrash});
  }

 private:
  void Measure(const std::string& title, int rounds, const std::string& pipeline, int status,
               bool is_remote, std::vector<std::string> command) {
    TestServerOptions options = ServerOptions({"--no-idle-reduce"});
    options.tcp = "127.0.0.1:0";
    TestServer server(options);
    server.Run("cse", "module {}");
    command.insert(command.begin(), "mlird");
    RunSpec ours = server.Spec(command);
    if (is_remote) ours.environment.push_back("MLIRD_SERVER=" + server.tcp_address());
    const RunSpec stock = {.argv = {StockProgram("mlir-opt"), model_, "-p", pipeline,
                                    "--emit-bytecode", "-o", folder_ / "stock"}};
    uint64_t client_bytes = 0;
    const auto trial = [&](const RunSpec& spec, const char* output, int wanted) -> Trial {
      return [&, output, wanted] {
        // So each is a first time for a local server, and neither pays for the other's writing.
        std::filesystem::last_write_time(model_, std::filesystem::file_time_type::clock::now());
        std::filesystem::remove(folder_ / output);
        sync();
        Finished finished;
        const double seconds = Timed([&] { finished = RunProgram(spec); })();
        if (finished.status != wanted) Die(size_ + title + ": " + finished.error);
        if (&spec == &ours) client_bytes = std::max(client_bytes, finished.peak_memory_bytes);
        return seconds;
      };
    };
    const std::vector<double> seconds = MediansInTurns(
        rounds, 1,
        {trial(stock, "stock", status == 0 ? 0 : -SIGABRT), trial(ours, "ours", status)});
    AddRow(kWeights,
           {size_ + title, FormatSeconds(seconds[0]), FormatSeconds(seconds[1]),
            FormatRatio(seconds[0] / seconds[1]), FormatBytes(client_bytes),
            FormatBytes(ProcField(ProcFile(server.process().pid(), "status"), "VmHWM:") * kKiB)});
  }

  const std::string size_;
  TempFolder folder_;
  const std::string model_ = folder_ / "model.mlirbc";
};

void Weights(const Bench& /*bench*/) {
  Scale(60).Crash();
  Scale model(500);
  model.Compile("`compile -p` to bytecode", 5, /*is_remote=*/false);
  model.Why();
  model.Compile("over TCP, the first time ¹", 1, /*is_remote=*/true);
}

void ManyWeights(const Bench& /*bench*/) {
  Scale model(4096);
  model.Compile("`compile -p` to bytecode ¹", 1, /*is_remote=*/false);
  model.Compile("over TCP, the first time ¹", 1, /*is_remote=*/true);
}

// First, since the kernel counts the memory of this process into the peak of one that it starts.
const BenchRegistration kModel(1, "weights", Weights);
const BenchRegistration kLargeModel(2, "weights-4g", ManyWeights);

}  // namespace
}  // namespace mlird::testing
