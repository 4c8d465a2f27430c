// The page of `mlird trace --html`, used with the mouse and the keyboard in Chromium and Firefox.

#include <csignal>
#include <map>

#include "test/e2e/trace/trace_fixture.h"
#include "test/support/browser.h"

namespace mlird::testing {
namespace {

using ::testing::AllOf;
using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;

// What each script can use. It starts once the page has done all that it was told.
constexpr char kHelpers[] = R"js(
  const all = (selector, text = '') => [...document.querySelectorAll(selector)].filter((e) => e.textContent.includes(text));
  const pointOf = (element) => {
    const box = element.getBoundingClientRect();
    return [Math.round(box.left + Math.min(box.width / 2, 20)), Math.round(box.top + Math.min(box.height / 2, 10))];
  };
  const isInView = (element) => !!element && element.contains(document.elementFromPoint(...pointOf(element)));
  const frame = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  const isReady = () => 'step' in document.body.dataset && !('busy' in document.body.dataset);
  const ready = async () => { do await frame(); while (!isReady()); };
)js";

// A function with `count` divisions that no pass changes, and `last` behind them.
std::string Divisions(const std::string& first, int count, const std::string& last = "") {
  std::string text = "func.func @f(%v0: i32, %b: i32, %n: index) -> i32 {\n" + first;
  for (int i = 0; i < count; ++i)
    absl::StrAppend(&text, "  %v", i + 1, " = arith.divsi %v", i, ", %b : i32\n");
  return absl::StrCat(text, last, "  return %v", count, " : i32\n}\n");
}

class PageTest : public TraceFixture, public ::testing::WithParamInterface<Browser::Kind> {
 protected:
  static void TearDownTestSuite() { browsers_.clear(); }

  void SetUp() override {
    if (!Browser::IsInstalled(GetParam()))
      GTEST_SKIP() << "there is no " << Browser::ProgramOf(GetParam());
    browser().Resize(1024, 700);
  }

  Browser& browser() { return browsers_.try_emplace(GetParam(), GetParam()).first->second; }

  // Returns the exit code.
  int Open(const std::string& input, const std::string& passes,
           std::vector<std::string> flags = {}) {
    flags.emplace_back("--html=page.html");
    const int status = Trace(input, passes, flags).status;
    Visit("");
    return status;
  }

  void Visit(const std::string& fragment) {
    browser().Open("about:blank");
    browser().Open("file://" + Path("page.html") + fragment);
    Ask("0");
  }

  nlohmann::json Ask(const std::string& expression) {
    return browser().Run(absl::StrCat(kHelpers, "return ready().then(() => ", expression, ");"));
  }

  static std::string All(const std::string& selector, const std::string& text) {
    return absl::StrCat("all(", nlohmann::json(selector).dump(), ", ", nlohmann::json(text).dump(),
                        ")");
  }

  // Of all that `selector` finds, with "|" between them.
  std::string Text(const std::string& selector) {
    return Ask(All(selector, "") + ".map((e) => e.textContent).join('|')");
  }

  bool IsInView(const std::string& selector, const std::string& text = "") {
    return Ask(All(selector, text) + ".some(isInView)");
  }

  void Click(const std::string& selector, const std::string& text = "",
             const std::string& held = "") {
    ASSERT_TRUE(IsInView(selector, text)) << selector << " " << text;
    browser().Click(Ask("pointOf(" + All(selector, text) + ".find(isInView))"), held);
  }

  void Press(const std::string& keys, const std::string& held = "") {
    Ask("0");
    browser().Press(keys, held);
  }

  std::string Focus() { return Ask("document.activeElement.id"); }

  std::string Saved(const std::string& name) {
    const std::string path = browser().downloads() + "/" + name;
    EXPECT_TRUE(Eventually([&] { return Exists(path) && !Contents(path).empty(); })) << name;
    return Exists(path) ? Contents(path) : "";
  }

 private:
  // Each takes seconds to start.
  static inline std::map<Browser::Kind, Browser> browsers_;
};

TEST_P(PageTest, TheTreeIsSearchedAndSaysWhenNothingMatches) {
  ASSERT_EQ(Open(Function("f") + Function("g"), "symbol-dce,func.func(cse,canonicalize)"), 0);
  EXPECT_EQ(Text("#step"), "2  cse on func.func @f");
  Click("#step-4");
  EXPECT_EQ(Text("#step, #before .removed .op, #after .added"),
            "4  cse on func.func @g|arith.addi");
  Press(key::kDown);
  EXPECT_EQ(Text("#tree .chosen .number"), "5");
  Click("#hide");
  EXPECT_EQ(Text("#tree a .number"), "0|2|3|4|5");
  Press("/@f cse");
  EXPECT_EQ(Text("#tree .label"), "builtin.module|func.func @f|cse");
  EXPECT_EQ(Ask("all('#tree .label')[1].title"), "func.func @f");
  Press("x");
  EXPECT_TRUE(IsInView("#no-steps", "No step that changed the IR matches “@f csex”"));
  const std::string paper = Ask("getComputedStyle(document.body).backgroundColor");
  Click("#theme");
  EXPECT_NE(Ask("getComputedStyle(document.body).backgroundColor"), paper);
}

TEST_P(PageTest, AClickFollowsAnOpBackToTheInputAndOnToTheEnd) {
  ASSERT_EQ(Open(Function("f") + "func.func @g(%x: tensor<4xf32>) -> tensor<4xf32> {\n"
                                 "  %y = tosa.rsqrt %x : (tensor<4xf32>) -> tensor<4xf32>\n  "
                                 "return %y : tensor<4xf32>\n}",
                 "func.func(tosa-to-linalg),convert-math-to-llvm"),
            0);
  Click("#after .op", "math.rsqrt");
  EXPECT_THAT(
      Text("#story .entry"),
      AllOf(StartsWith("0 inputtosa.rsqrt at in.mlir:11|2 tosa-to-linalgmath.rsqrt made from "
                       "tosa.rsqrt by PointwiseConverter"),
            HasSubstr("|3 convert-math-to-llvmmath.rsqrt became "), HasSubstr("|at the endllvm.")));
  EXPECT_EQ(Text("#before .related .op"), "tosa.rsqrt");
  Click("#story a", "llvm.intr.sqrt");
  EXPECT_THAT(Text("#step"), StartsWith("3 "));
  EXPECT_TRUE(IsInView("#after .selected .op", "llvm.intr.sqrt"));
  Click("#story a", "tosa.rsqrt");
  EXPECT_EQ(Text("#step, #after .selected .op"), "0  input|tosa.rsqrt");
}

TEST_P(PageTest, AFailedConversionOpensAtItsOpWithThePatternsReasons) {
  ASSERT_EQ(Open(Divisions("", 500, "  %buf = memref.alloca(%n) : memref<?xi32>\n"),
                 "convert-memref-to-emitc"),
            1);
  EXPECT_TRUE(IsInView("#after .blamed .op", "memref.alloca"));
  EXPECT_EQ(Text("#after .blamed .number"), "503");
  EXPECT_THAT(Text("#messages"),
              AllOf(StartsWith("line 503: error: failed to legalize"),
                    HasSubstr("cannot transform alloca with dynamic shape"), Not(HasSubstr("%"))));
}

TEST_P(PageTest, ACrashGivesItsReproducerAndKeepsTextText) {
  const std::string markup =
      "</script><img src=x onerror=alert(1)><!-- %007 %5 %999999999 %1234567890 %0";
  const std::string input = absl::StrCat("func.func @\"", markup, "\"() { return }");
  ASSERT_EQ(Open(input, "cse,func.func(fault{kind=segv}),cse"), 3);
  EXPECT_EQ(Text("#outcome, #tree .chosen .number"), "crashed in fault|2");
  EXPECT_EQ(Ask("document.images.length"), 0);
  EXPECT_THAT(Text("#after .text"), HasSubstr("func.func @\"" + markup + "\"() {"));

  EXPECT_TRUE(IsInView("#reproducer code", "reproducer.mlir"));
  Click("#reproducer button", "Save reproducer.mlir");
  server_.files().Write("reproducer.mlir", Saved("reproducer.mlir"));
  const std::string command = Text("#reproducer code");
  EXPECT_THAT(
      RunProgram({.argv = {"sh", "-c", TestWorkerProgram() + command.substr(command.find(' '))},
                  .folder = server_.files().path()})
          .status,
      ::testing::AnyOf(-SIGSEGV, 128 + SIGSEGV));

  const int height = Ask("all('#report')[0].offsetHeight");
  browser().Drag(Ask("all('#report').map((e) => e.getBoundingClientRect()).flatMap((box) => "
                     "[box.right - 5, box.bottom - 6].map(Math.round))"),
                 0, 100);
  EXPECT_GT(Ask("all('#report')[0].offsetHeight"), height + 50);
}

TEST_P(PageTest, AllOfALongTextIsSavedAndCopied) {
  ASSERT_EQ(Open(Functions(3000), "cse", {"-o", "out.mlir"}), 0);
  EXPECT_LT(Ask("all('.row').length"), 300);
  Click("#save-after");
  const std::string text = Saved("step1-after.mlir");
  EXPECT_EQ(text + "\n", Contents(Path("out.mlir")));

  const auto pasted = [&] {
    browser().Run(
        "window.pasted = null; document.onpaste = (event) => { window.pasted = "
        "event.clipboardData.getData('text'); return false; }");
    Press("c", key::kControl);
    Click("#find");
    Press("v", key::kControl);
    return Ask("window.pasted");
  };
  Click("#after .op", "arith.muli");
  Click("#after .op", "arith.xori", key::kShift);
  EXPECT_EQ(pasted(),
            "    %1 = arith.muli %0, %c1_i32 : i32\n    %2 = arith.xori %1, %arg0 : i32\n");
  Click("#after .op", "arith.muli");
  Press("a", key::kControl);
  EXPECT_TRUE(pasted() == text);
}

TEST_P(PageTest, ALongLineIsReadAndFoundToItsEnd) {
  std::string arguments;
  for (int i = 0; i < 900; ++i) absl::StrAppend(&arguments, "%a", i, ": i32, ");
  ASSERT_EQ(Open(Divisions("", 200) + "func.func @\"関数\"(" + arguments + "%last: f80) { return }",
                 "cse"),
            0);
  Press("ff80");
  EXPECT_EQ(Text("#found, mark"), "1 of 1|f80");
  EXPECT_TRUE(IsInView("mark.current"));
  Click("#wrap");
  Click("#find");
  Press(key::kEnter);
  EXPECT_TRUE(IsInView("mark.current"));
  EXPECT_EQ(Ask("all('#after')[0].scrollWidth - all('#after')[0].clientWidth"), 0);
  Press("a", key::kControl);
  Press("関数");
  EXPECT_EQ(Text("#found, mark"), "1 of 1|\\E9\\96\\A2\\E6\\95\\B0");
  EXPECT_TRUE(IsInView("mark.current"));
  Press("?");
  EXPECT_EQ(Text("#found, mark"), "not found");

  Visit("#step=00&wrap=1&find=f80");
  EXPECT_TRUE(IsInView("mark.current"));
  // The keys go through a line that is higher than the pane, and not past it.
  Visit("#step=0&wrap=1&find=%25arg10%3A");
  Click("#find");
  Press(key::kEscape);
  const double top = Ask("all('#after')[0].scrollTop");
  Press(absl::StrCat(key::kDown, key::kDown));
  EXPECT_NEAR(Ask("all('#after')[0].scrollTop"), top + 40, 1);
}

TEST_P(PageTest, ALinkAReloadAndBackAllGiveTheSameView) {
  ASSERT_EQ(Open(Functions(300), "cse,canonicalize"), 0);
  Press("f@f200(");
  Click("#before .removed .op");
  const auto view = [&] {
    return Ask(
        "[document.body.dataset.step, all('#before .selected')[0]?.textContent, "
        "all('#find')[0].value, "
        "all('#before .selected .op').some(isInView), all('#story')[0].textContent]");
  };
  const nlohmann::json first = view();
  ASSERT_EQ(first[3], true);
  const nlohmann::json top = Ask("Math.round(all('#after')[0].scrollTop / 20)");
  const std::string link = Ask("location.hash");
  EXPECT_THAT(link, StartsWith("#step=1&side=before&line="));
  Click("#step-2");
  EXPECT_NE(view(), first);
  browser().Back();
  EXPECT_EQ(view(), first);
  EXPECT_EQ(Ask("Math.round(all('#after')[0].scrollTop / 20)"), top);
  browser().Reload();
  EXPECT_EQ(view(), first);
  EXPECT_EQ(Ask("Math.round(all('#after')[0].scrollTop / 20)"), top);
  Visit(link);
  EXPECT_EQ(view(), first);

  Visit("#step=3");
  EXPECT_TRUE(IsInView("#notice", "There is no step 3. The steps of this trace go from 0 to 2."));
  EXPECT_FALSE(IsInView("#after"));
  Visit("#step=1&line=99999");
  EXPECT_TRUE(IsInView("#notice", "There is no line 99999"));
}

TEST_P(PageTest, TheKeyboardAloneReachesEveryPart) {
  ASSERT_EQ(Open(Functions(200), "func.func(cse,convert-arith-to-llvm)"), 0);
  std::string stops;
  for (int i = 0; i < 16; ++i) {
    Press(key::kTab);
    stops += " " + Focus();
  }
  EXPECT_THAT(stops, HasSubstr("search hide tree step find wrap report more copy-before "
                               "save-before before copy-after save-after"));
  Press(absl::StrCat(key::kEscape, key::kEnd));
  EXPECT_TRUE(IsInView("#tree .chosen", "400"));
  Press(key::kRight, key::kShift);
  EXPECT_GT(Ask("all('#before')[0].scrollLeft"), 0);
  Press("w");
  EXPECT_EQ(Ask("all('#after')[0].scrollWidth - all('#after')[0].clientWidth"), 0);
  Press(key::kEnter);
  Press(key::kDown);
  Press(key::kDown);
  EXPECT_EQ(Focus(), "after");
  EXPECT_TRUE(IsInView("#story", "llvm.add made from arith.addi"));
  Press(key::kEnter);
  Press(absl::StrCat(key::kTab, key::kEnter));
  EXPECT_EQ(Text("#step, #after .selected .op"), "0  input|arith.addi");
  Press("?");
  EXPECT_TRUE(IsInView("#keys"));
}

TEST_P(PageTest, ItOpensAtASwapOfOperands) {
  const std::string input =
      Divisions("  %c = arith.constant 3 : i32\n", 100, "  %dead = arith.xori %b, %v0 : i32\n");
  ASSERT_EQ(Open(std::string(input).replace(input.find("divsi %v0"), 9, "muli %c"), "canonicalize"),
            0);
  EXPECT_TRUE(IsInView("#after .changed .op", "arith.muli"));
  EXPECT_EQ(Text("#after .changed .differs"), "%arg1|%c3_i32");
  EXPECT_FALSE(IsInView("#before .removed"));
  Press(key::kRight);
  EXPECT_TRUE(IsInView("#before .removed .op", "arith.xori"));
}

TEST_P(PageTest, AFilterLeavesTheChartsCountsAndTheLineageWhole) {
  ASSERT_EQ(Open(Functions(10), "func.func(cse,canonicalize),convert-arith-to-llvm",
                 {"--pass=convert-arith-to-llvm"}),
            0);
  EXPECT_THAT(Text("#chart title"), EndsWith(", 51 → 51 ops"));
  Visit("#step=0&line=5");
  EXPECT_THAT(Text("#story"), AllOf(HasSubstr("1 csearith.addi replaced by arith.addi"),
                                    EndsWith("at the endllvm.add")));
  Visit("#step=2");
  EXPECT_TRUE(IsInView("#notice", "a filter that left out step 2"));
}

INSTANTIATE_TEST_SUITE_P(Browsers, PageTest,
                         ::testing::Values(Browser::Kind::kChromium, Browser::Kind::kFirefox),
                         [](const auto& info) { return info.index == 0 ? "Chromium" : "Firefox"; });

}  // namespace
}  // namespace mlird::testing
