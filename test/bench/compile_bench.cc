// Plain compiles: small and large, one at a time and under load.

#include <thread>

#include "absl/strings/str_cat.h"
#include "mlird/jobs.h"
#include "re2/re2.h"
#include "test/bench/bench.h"

namespace mlird::testing {
namespace {

constexpr char kOlderStock[] = "/usr/lib/llvm-19/bin/mlir-opt";

constexpr Table kLoad = {
    "Under load (`load`)",
    "work | stock's median | mlird's median | stock's 99th percentile | mlird's 99th percentile"};

// Every way to compile one workload has to give what the first gave.
class Agreement {
 public:
  explicit Agreement(Workload work) : work_(std::move(work)) {}

  Trial Programs(const RunSpec& spec, int at_once = 1) {
    return [this, specs = std::vector(at_once, spec)] {
      std::vector<Finished> finished;
      const double seconds = Timed([&] { finished = MustRunAtOnce(specs); })();
      for (const Finished& one : finished) Check(one.output);
      return seconds;
    };
  }

  Trial Request(Client& client, const v1::Job& job) {
    return Timed([this, &client, job] { Check(MustCompile(client, job).output()); });
  }

  Trial WarmProcess(int repeats) {
    return [this, repeats] {
      const Limit limit = MeasureLimit(work_, repeats);
      Check(limit.output);
      return limit.seconds;
    };
  }

 private:
  void Check(const std::string& output) {
    if (expected_.empty()) expected_ = output;
    if (output != expected_) Die(work_.name + " differs");
  }

  const Workload work_;
  std::string expected_;
};

void Small(const Bench& bench) {
  const Workload& work = bench.small;
  Agreement same(work);
  const std::vector<double> seconds = MediansInTurns(
      7, 30,
      {same.Programs(StockRun(work)), same.Request(bench.server.client(), UncachedJob(work)),
       same.Programs(DropInRun(bench.server, work)), same.Programs(CompileRun(bench.server, work)),
       same.WarmProcess(15)});
  AddSpeedRow("Small module, request on an open channel", {seconds[0], seconds[1]}, seconds[4]);
  AddSpeedRow("The same, one `mlird-opt` process", {seconds[0], seconds[2]});
  AddSpeedRow("The same, one `mlird compile` process", {seconds[0], seconds[3]});
}

void ServedAsItIs(const Bench& bench) {
  if (!Exists(kOlderStock)) return Skip("Debian's mlir-19-tools is not installed");
  TestServer server(ServerOptions({"--toolchain", absl::StrCat("19=", kOlderStock)}));
  RunSpec stock = StockRun(bench.small);
  stock.argv[0] = kOlderStock;
  v1::Job job = UncachedJob(bench.small);
  job.set_toolchain("19");
  RunSpec drop_in = DropInRun(server, bench.small);
  drop_in.environment.emplace_back("MLIRD_TOOLCHAIN=19");
  Agreement same(bench.small);
  const std::vector<double> seconds = MediansInTurns(
      5, 30, {same.Programs(stock), same.Request(server.client(), job), same.Programs(drop_in)});
  AddSpeedRow("Small module on `mlir-opt` 19 served as it is, request on an open channel",
              {seconds[0], seconds[1]});
  AddSpeedRow("The same, one `mlird-opt` process", {seconds[0], seconds[2]});
}

void Corpus(const Bench& bench) {
  if (bench.shared.empty()) return Skip("it needs the folder with corpus/");
  const std::string summary = MustRun({.argv = {"python3", bench.shared + "/corpus/parity",
                                                BuiltProgram(""), "--jobs", "1"}})
                                  .output;
  int cases = 0;
  Times times = {};
  if (!RE2::PartialMatch(summary, R"(of (\d+) cases equal; stock (\S+) s, mlird (\S+) s)", &cases,
                         &times.peer, &times.ours)) {
    Die("parity said: " + summary);
  }
  AddSpeedRow("All " + FormatCount(cases) + " cases of the corpus, one process each ¹", times);
}

void Large(const Bench& bench) {
  std::vector<Times> all;
  std::vector<Times> by_drop_in;
  for (const Workload& work : bench.large) {
    Agreement same(work);
    const std::vector<double> seconds = MediansInTurns(
        5, 1,
        {same.Programs(StockRun(work)), same.Programs(CompileRun(bench.server, work)),
         same.Programs(DropInRun(bench.server, work)), same.WarmProcess(1)});
    all.push_back({seconds[0], seconds[1]});
    by_drop_in.push_back({seconds[0], seconds[2]});
    AddSpeedRow(work.name, all.back(), seconds[3]);
  }
  AddMeanSpeedRow("The models on an idle server", all);
  AddMeanSpeedRow("The same through `mlird-opt`", by_drop_in);
}

void Busy(const Bench& bench) {
  std::vector<Times> all;
  for (const Workload& work : bench.large) {
    Agreement same(work);
    const std::vector<double> seconds =
        MediansInTurns(5, 1,
                       {same.Programs(StockRun(work), Cores()),
                        same.Programs(CompileRun(bench.server, work), Cores())});
    all.push_back({seconds[0], seconds[1]});
    AddSpeedRow(absl::StrCat(work.name, ", ", Cores(), " at once"), all.back());
  }
  AddMeanSpeedRow("The models with every core busy", all);
}

// Each of `clients` threads does `work` as soon as its last is done. Adds the times to `seconds`.
void KeepBusy(int clients, int repeats, const std::function<void(int client)>& work,
              std::vector<double>& seconds) {
  const size_t start = seconds.size();
  seconds.resize(start + static_cast<size_t>(clients) * repeats);
  std::vector<std::jthread> threads(clients);
  for (int client = 0; client < clients; ++client) {
    threads[client] = std::jthread([&, client] {
      for (size_t i = start + client; i < seconds.size(); i += clients) {
        seconds[i] = Timed([&] { work(client); })();
      }
    });
  }
}

void Load(const Bench& bench) {
  const Workload& work = bench.small;
  const v1::Job job = UncachedJob(work);
  const int clients = 4 * Cores();
  std::vector<std::unique_ptr<Client>> channels(clients);
  for (std::unique_ptr<Client>& channel : channels) {
    channel = std::make_unique<Client>(ClientOptions{.server = bench.server.address()});
    MustCompile(*channel, job);
  }
  std::vector<double> stock;
  std::vector<double> requests;
  std::vector<double> processes;
  for (int round = 0; round < Rounds(3); ++round) {
    KeepBusy(clients, 20, [&](int) { MustRun(StockRun(work)); }, stock);
    KeepBusy(clients, 80, [&](int client) { MustCompile(*channels[client], job); }, requests);
    KeepBusy(clients, 80, [&](int) { MustRun(DropInRun(bench.server, work)); }, processes);
  }
  const auto add_row = [&](const std::string& title, const std::vector<double>& ours) {
    AddRow(kLoad, {title, FormatSeconds(Median(stock)), FormatSeconds(Median(ours)),
                   FormatSeconds(Percentile(stock, 0.99)), FormatSeconds(Percentile(ours, 0.99))});
  };
  add_row(absl::StrCat("Small module, ", clients, " clients on open channels"), requests);
  add_row(absl::StrCat("The same, ", clients, " `mlird-opt` processes at once"), processes);
}

// The peer is the open job.
void Sealing(const Bench& bench) {
  const std::vector<std::string> command = {"mlir-opt", bench.small.file,
                                            "--pass-pipeline=" + bench.small.pipeline};
  v1::Job open = Must(MakeOpenCommandJob(command));
  open.mutable_open()->clear_environment();
  v1::Job sealed = Must(MakeSealedCommandJob(command));
  sealed.set_no_cache(true);
  Client& client = bench.server.client();
  AddCostRow("The seal, small module", TimeInTurns(
                                           20, 100, [&] { MustCompile(client, open); },
                                           [&] { MustCompile(client, sealed); }));
}

const BenchRegistration kSmall(10, "small", Small);
const BenchRegistration kServed(11, "mlir-19", ServedAsItIs);
const BenchRegistration kCorpus(12, "corpus", Corpus);
const BenchRegistration kLarge(13, "large", Large);
const BenchRegistration kBusy(14, "busy", Busy);
const BenchRegistration kUnderLoad(33, "load", Load);
const BenchRegistration kSealing(39, "sealing", Sealing);

}  // namespace
}  // namespace mlird::testing
