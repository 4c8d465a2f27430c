// The page of `mlird trace --html`, in a headless Chromium.

#include <unistd.h>

#include <csignal>

#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "test/e2e/trace/trace_fixture.h"

namespace mlird::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

// Runs BODY once the page shows a step, and logs what it returns.
constexpr char kDriver[] = R"js(<script>
const text = (selector) => [...document.querySelectorAll(selector)].map((e) => e.textContent).join('|');
const shown = () => new Promise((done) =>
    new MutationObserver(done).observe(document.body, {attributeFilter: ['data-step']}));
const press = (key) => document.body.dispatchEvent(new KeyboardEvent('keydown', {key, bubbles: true}));
const type = (id, value) => {
  document.getElementById(id).value = value;
  document.getElementById(id).dispatchEvent(new Event('input'));
};
shown().then(async () => { BODY }).catch((error) => `${error}`)
    .then((answer) => console.log(`ANSWER[${answer}]END`));
</script>)js";

class PageTest : public TraceFixture {
 protected:
  void SetUp() override {
    if (RunProgram({.argv = {"sh", "-c", "command -v chromium"}}).status != 0)
      GTEST_SKIP() << "there is no chromium on the PATH";
  }

  // Opens page.html, and returns what the script `body` returns there.
  std::string Ask(const std::string& body, const std::string& fragment = "") {
    const TempFolder folder;
    const std::string page = folder.Write(
        "page.html", Contents(Path("page.html")) + absl::StrReplaceAll(kDriver, {{"BODY", body}}));
    RunSpec spec = {.argv = {"chromium", "--headless", "--disable-gpu", "--disable-quic",
                             "--no-first-run", "--disable-background-networking",
                             "--disable-component-update", "--disable-sync",
                             "--enable-logging=stderr", "--window-size=1400,900",
                             "--user-data-dir=" + folder / "profile", "file://" + page + fragment}};
    if (geteuid() == 0) spec.argv.emplace_back("--no-sandbox");
    Process browser(spec);
    Eventually(
        [&] { return browser.HasExited() || absl::StrContains(browser.ErrorSoFar(), "]END"); });
    kill(browser.pid(), SIGTERM);
    std::string log = browser.Wait().error;
    EXPECT_THAT(log, Not(HasSubstr("Uncaught")));
    const size_t start = log.find("ANSWER[");
    if (start == std::string::npos) return log;
    return log.substr(0, log.rfind("]END")).substr(start + strlen("ANSWER["));
  }
};

TEST_F(PageTest, KeysSearchAndLinksLeadToASideBySideDiff) {
  ASSERT_EQ(Trace(Function("f") + Function("g"), "symbol-dce,func.func(cse,canonicalize)",
                  {"--html", "page.html"})
                .status,
            0);
  EXPECT_EQ(Ask(R"(
      const seen = [text('#step'), text('#before .removed .op'), text('#after .added').length];
      press('ArrowDown');
      await shown();
      seen.push(location.hash, text('#tree .chosen .label'));
      type('find', 'xori');
      seen.push(text('#found'), document.querySelectorAll('#chart .time').length);
      document.getElementById('hide').click();
      seen.push(text('#tree a .number'));
      type('search', '@f cse');
      seen.push(text('#tree .label'));
      const paper = () => getComputedStyle(document.body).backgroundColor;
      const first = paper();
      document.getElementById('theme').click();
      return [...seen, paper() !== first].join('; ');)",
                "#step=4"),
            "4  cse on func.func @g; arith.addi; 0; #step=5; canonicalize; 1 of 1; 3; 0|2|3|4|5; "
            "builtin.module|func.func @f|cse; true");
}

TEST_F(PageTest, OpensAtTheFailingPassAndKeepsTextText) {
  const std::string markup =
      "</script><img src=x onerror=alert(1)><!-- %007 %5 %999999999 %1234567890 %0";
  const std::string input = absl::StrCat("func.func @\"", markup, "\"() { return }");
  ASSERT_EQ(Trace(input, "cse,func.func(fault{kind=segv}),cse", {"--html", "page.html"}).status, 3);
  EXPECT_THAT(
      Ask("return [text('#outcome'), document.body.dataset.step, document.images.length, "
          "text('#after .text')];"),
      AllOf(HasSubstr("crashed in fault,2,0,"), HasSubstr("func.func @\"" + markup + "\"() {")));
}

TEST_F(PageTest, ALongTextHasElementsOnlyForTheRowsInView) {
  std::string input;
  for (int i = 0; i < 3000; ++i) input += Function(absl::StrCat("f", i));
  ASSERT_EQ(Trace(input, "cse,func.func(canonicalize)", {"--html", "page.html"}).status, 0);
  EXPECT_EQ(Ask(R"(
      type('find', '@f2999(');
      return [text('#after .found .symbol'), document.querySelectorAll('.row').length < 300];)"),
            "@f2999,true");
}

}  // namespace
}  // namespace mlird::testing
