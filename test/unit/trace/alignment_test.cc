// How the IR before and after a step is laid side by side.

#include "client/trace/alignment.h"

#include <unordered_map>

#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "client/trace/ir_store.h"
#include "gmock/gmock.h"
#include "lib/base/text.h"
#include "mlird/trace.h"
#include "test/support/shared_lists.h"
#include "test/support/test_server.h"

namespace mlird::testing {
namespace {

using ::testing::ElementsAre;
using Rows = std::vector<AlignedRow>;

Rows ByText(const std::string& before, const std::string& after) {
  const v1::TraceTree tree;
  return Aligner(tree).Align({}, SplitLines(before), SplitLines(after));
}

// Expects the n-th line that has `old_word` to be beside the n-th that has `new_word`. Returns how
// many there are.
int CountPairs(const Rows& rows, const Lines& before, const Lines& after,
               const std::string& old_word, const std::string& new_word) {
  int pairs = 0;
  int strays = 0;
  for (const AlignedRow& row : rows) {
    const bool is_old =
        row.before != AlignedRow::kNone && absl::StrContains(before[row.before], old_word);
    const bool is_new =
        row.after != AlignedRow::kNone && absl::StrContains(after[row.after], new_word);
    pairs += is_old && is_new ? 1 : 0;
    strays += is_old != is_new ? 1 : 0;
  }
  EXPECT_EQ(strays, 0) << old_word;
  return pairs;
}

TEST(TextAlignmentTest, HoldsItsPlaceAmongEqualLayersWhenOneSideGrowsFourfold) {
  std::string before;
  std::string after;
  for (int layer = 0; layer < 2000; ++layer) {
    before += "%0 = empty\n%1 = high %0\n%2 = matmul %1\n";
    after += "%0 = empty\n";
    for (int i = 0; i < 5; ++i) after += "%1 = empty\n%2 = low %1\n";
    after += "%3 = matmul %2\n";
  }
  EXPECT_EQ(
      CountPairs(ByText(before, after), SplitLines(before), SplitLines(after), "matmul", "matmul"),
      2000);
}

TEST(TextAlignmentTest, TellsASwapFromARenumbering) {
  std::vector<AlignedRow::Kind> kinds;
  for (const AlignedRow& row :
       ByText("%0 = dead\n%1 = a\n%2 = b\n%3 = sub %1, %2\n%4 = mul %3, %1\n",
              "%0 = a\n%1 = b\n%2 = sub %0, %1\n%3 = mul %0, %2\n")) {
    kinds.push_back(row.kind);
  }
  EXPECT_THAT(kinds, ElementsAre(AlignedRow::kEdited, AlignedRow::kSame, AlignedRow::kSame,
                                 AlignedRow::kSame, AlignedRow::kChanged));
}

class WorkloadTest : public ::testing::TestWithParam<int> {
 protected:
  using Check = std::function<void(const v1::TraceStep&, const Lines&, const Lines&, const Rows&)>;

  void SetUp() override {
    if (SharedFolder().empty()) GTEST_SKIP() << "MLIRD_SHARED is not set";
    if (kIsSanitized) GTEST_SKIP() << "a sanitized build has no worker with the pass 'relocate'";
    workload_ = ReadList("corpus/workloads.jsonl").at(GetParam());
  }

  v1::TraceRequest Request(const std::string& pipeline) const {
    v1::TraceRequest request;
    *request.mutable_job() = PipelineJob(
        pipeline, Contents(SharedFolder() + "/corpus/" + workload_["file"].get<std::string>()));
    request.mutable_options()->set_ir_before(true);
    request.mutable_options()->set_ir_after(true);
    return request;
  }

  void ForEachChange(const v1::TraceRequest& request, const Check& check) {
    TestServer server;
    IrStore store;
    const v1::TraceTree tree = Must(
        TraceJob(server.client(), request, [&](const v1::TraceIr& ir) { return store.Add(ir); }));
    ASSERT_EQ(tree.result().outcome(), v1::OUTCOME_OK);
    const Aligner aligner(tree);
    for (const v1::TraceStep& step : tree.steps()) {
      if (!step.changed() || step.pass_name() == "relocate") continue;
      SCOPED_TRACE(absl::StrCat("step ", step.number(), ", ", step.pass_name()));
      const std::string old_text = Must(store.Text(step.ir_before()));
      const std::string new_text = Must(store.Text(step.ir_after()));
      const Lines before = SplitLines(old_text);
      const Lines after = SplitLines(new_text);
      check(step, before, after, aligner.Align(step, before, after));
    }
  }

  nlohmann::json workload_;
};

// By a location that `relocate` gave, the op's name and its types: the line, or kNone if several
// lines have that. An op with regions has its location on its last line.
std::unordered_map<std::string, int> LinesByIdentity(const Lines& lines) {
  std::unordered_map<std::string, int> found;
  for (int line = 0; line < std::ssize(lines); ++line) {
    if (!absl::EndsWith(lines[line], ":0)") || !absl::StrContains(lines[line], "loc(\"op\":"))
      continue;
    std::string identity;
    bool is_name = false;
    for (const char c : lines[line]) {
      is_name = c == '%' || c == '^' || (is_name && (IsInName(c) || c == '#'));
      if (!is_name && c != ' ') identity += c;
    }
    const auto [entry, is_new] = found.try_emplace(identity, line);
    if (!is_new) entry->second = AlignedRow::kNone;
  }
  return found;
}

// It puts copies of ops elsewhere, and removes the ops.
constexpr char kFuser[] = "linalg-fuse-elementwise-ops";

// The judge knows nothing of lineage. Before each pass, every op gets a location of its own, so a
// line that reads the same after the pass is the same op, or else its only copy.
TEST_P(WorkloadTest, EachOpThatAPassLeftAloneIsPairedWithItself) {
  v1::TraceRequest request = Request(absl::StrReplaceAll(
      workload_["pipeline"].get<std::string>(), {{",", ",relocate,"}, {"(", "(relocate,"}}));
  request.mutable_job()->add_flags("--mlir-print-local-scope");
  request.mutable_options()->set_locations(true);
  request.mutable_options()->set_lineage(true);
  int paired = 0;
  int moved = 0;
  int copies = 0;
  ForEachChange(request, [&](const v1::TraceStep& step, const Lines& before, const Lines& after,
                             const Rows& rows) {
    std::vector<const AlignedRow*> old_rows;
    std::vector<const AlignedRow*> new_rows;
    for (const AlignedRow& row : rows) {
      if (row.before != AlignedRow::kNone) old_rows.push_back(&row);
      if (row.after != AlignedRow::kNone) new_rows.push_back(&row);
    }
    ASSERT_EQ(old_rows.size(), before.size());
    ASSERT_EQ(new_rows.size(), after.size());
    const auto new_lines = LinesByIdentity(after);
    int strays = 0;
    std::string example;
    for (const auto& [identity, line] : LinesByIdentity(before)) {
      const auto twin = new_lines.find(identity);
      if (line == AlignedRow::kNone || twin == new_lines.end() || twin->second == AlignedRow::kNone)
        continue;
      const AlignedRow& old_row = *old_rows[line];
      const AlignedRow& new_row = *new_rows[twin->second];
      if (&old_row == &new_row) {
        ++paired;
      } else if (old_row.kind == AlignedRow::kMoved && new_row.kind == AlignedRow::kMoved) {
        ++moved;
      } else if (old_row.kind == AlignedRow::kEdited && new_row.kind == AlignedRow::kEdited &&
                 step.pass_name() == kFuser) {
        ++copies;
      } else {
        ++strays;
        example = std::string(before[line]);
      }
    }
    EXPECT_EQ(strays, 0) << example;
  });
  std::cout << workload_["id"] << ": " << paired << " ops are paired, and " << moved << " moved, "
            << copies << " copied\n";
  EXPECT_GT(paired, 100'000);
  EXPECT_LT(moved, paired / 50);
}

INSTANTIATE_TEST_SUITE_P(Models, WorkloadTest, ::testing::Range(0, 4));

using TosaTest = WorkloadTest;

TEST_P(TosaTest, LayersThatLookAlikeAreNotMixedUpWithOrWithoutLineage) {
  for (const bool has_lineage : {true, false}) {
    v1::TraceRequest request = Request(workload_["pipeline"]);
    request.mutable_options()->set_lineage(has_lineage);
    request.mutable_options()->add_passes("tosa-to-linalg");
    request.mutable_options()->add_passes("finalize-memref-to-llvm");
    std::vector<int> counts;
    ForEachChange(request, [&](const v1::TraceStep& step, const Lines& before, const Lines& after,
                               const Rows& rows) {
      const char* kept = step.pass_name() == "tosa-to-linalg" ? "linalg.matmul " : "llvm.intr.sqrt";
      counts.push_back(CountPairs(rows, before, after, kept, kept));
      if (has_lineage && step.pass_name() == "tosa-to-linalg") {
        EXPECT_EQ(CountPairs(rows, before, after, "tosa.rsqrt", "math.rsqrt"), 57);
      }
    });
    EXPECT_THAT(counts, ElementsAre(197, 57));
  }
}

INSTANTIATE_TEST_SUITE_P(Models, TosaTest, ::testing::Values(0));

}  // namespace
}  // namespace mlird::testing
