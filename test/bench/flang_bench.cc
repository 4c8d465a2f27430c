// Flang's own tests through the drop-in, on Debian's fir-opt and tco.

#include <filesystem>

#include "absl/strings/str_cat.h"
#include "test/bench/bench.h"
#include "test/support/shared_lists.h"

namespace mlird::testing {
namespace {

void Flang(const Bench& bench) {
  if (bench.shared.empty()) return Skip("it needs the folder with corpus/");
  if (!Exists(StockProgram("fir-opt"))) return Skip("Debian's flang-22 is not installed");
  const TempFolder links;
  std::vector<std::string> flags;
  for (const std::string name : {"fir-opt", "tco"}) {
    flags.push_back(absl::StrCat("--toolchain=", name, "=", StockProgram(name)));
    std::filesystem::create_symlink(BuiltProgram("mlird-opt"), links / name);
  }
  const TestServer server(ServerOptions(flags));
  const std::vector<nlohmann::json> cases = ReadList("corpus/flang-cases.jsonl", bench.shared);
  const auto run_all = [&](const std::string& programs) {
    for (const nlohmann::json& entry : cases) {
      RunSpec spec = server.Spec({"mlird-opt"});
      spec.argv = entry["args"].get<std::vector<std::string>>();
      spec.argv.insert(spec.argv.begin(), programs + "/" + entry["tool"].get<std::string>());
      spec.folder = bench.shared + "/corpus/flang";
      if (RunProgram(spec).status != entry["exit"]) Die("another exit status for " + entry.dump());
    }
  };
  AddSpeedRow(
      absl::StrCat("All ", cases.size(),
                   " cases of Flang, on `fir-opt` and `tco`, one process each"),
      TimeInTurns(5, 1, [&] { run_all(StockProgram("")); }, [&] { run_all(links.path()); }));
}

const BenchRegistration kRegistration(11, "flang", Flang);

}  // namespace
}  // namespace mlird::testing
