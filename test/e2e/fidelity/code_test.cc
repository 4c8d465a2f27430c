// Machine code is what the stock command gives, for the CPU that was asked for.

#include <nlohmann/json.hpp>

#include "absl/strings/escaping.h"
#include "test/e2e/fidelity/fixture.h"

namespace mlird::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

constexpr char kLower[] = "convert-scf-to-cf,convert-to-llvm,reconcile-unrealized-casts";
constexpr char kX86[] = "--target=x86_64-linux-gnu";

constexpr char kLoop[] = R"(
func.func @scale(%data: memref<1024xf32>, %by: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %end = arith.constant 1024 : index
  scf.for %i = %c0 to %end step %c1 {
    %x = memref.load %data[%i] : memref<1024xf32>
    %y = arith.mulf %x, %by : f32
    memref.store %y, %data[%i] : memref<1024xf32>
  }
  return
})";

class CodeTest : public ServerTest {
 protected:
  static Finished Compile(const std::vector<std::string>& flags, const std::string& input = kLoop,
                          const std::string& pipeline = kLower) {
    std::vector<std::string> words = {"compile", "-", "-p", pipeline};
    words.insert(words.end(), flags.begin(), flags.end());
    return Mlird(words, input);
  }

  static void ExpectSameAsStock(std::vector<std::string> flags, const std::string& input = kLoop,
                                const std::string& pipeline = kLower) {
    flags.emplace_back("--json");
    const Finished done = Compile(flags, input, pipeline);
    ASSERT_EQ(done.status, 0) << done;
    const auto result = nlohmann::json::parse(done.output);
    std::string output;
    ASSERT_TRUE(absl::Base64Unescape(result["output"].get<std::string>(), &output));
    EXPECT_EQ(Shell(result["stock_command"], input).output, output) << result["stock_command"];
  }
};

TEST_F(CodeTest, TheStockCommandGivesTheSameBytes) {
  ExpectSameAsStock({"--emit=asm", "-O2"});
  ExpectSameAsStock({"--emit=obj", "-O0"});
  ExpectSameAsStock({"--emit=llvm", "-O2"});
  ExpectSameAsStock({"--emit=obj", "-O3", "--cpu=native"});
  ExpectSameAsStock({"--emit=llvm", kX86, "--features=avx2"});
  ExpectSameAsStock({"--emit=obj", "-O1", "--target=riscv64-linux-gnu"});
  ExpectSameAsStock({"--emit=asm", "-O2"},
                    std::string("module attributes {llvm.target_triple = \"aarch64-linux-gnu\", "
                                "llvm.data_layout = \"e-p:64:64\"} {") +
                        kLoop + "}");
}

TEST_F(CodeTest, CoroutinesAndMatricesAreLoweredAtEveryLevel) {
  for (const char* level : {"-O0", "-O2"}) {
    ExpectSameAsStock({"--emit=obj", level}, R"(func.func @wait() {
      %token = async.execute { async.yield }
      async.await %token : !async.token
      return
    })",
                      "async-to-async-runtime,async-runtime-ref-counting,convert-async-to-llvm," +
                          std::string(kLower));
    ExpectSameAsStock({"--emit=obj", level},
                      R"(llvm.func @flip(%m: vector<6xf32>) -> vector<6xf32> {
      %t = llvm.intr.matrix.transpose %m {rows = 2 : i32, columns = 3 : i32} : vector<6xf32> into vector<6xf32>
      llvm.return %t : vector<6xf32>
    })");
  }
}

TEST_F(CodeTest, ObjectsLinkWithClangs) {
  Server().files().Write("other.c", "double twice(double x) { return x + x; }");
  for (const std::string target : {"riscv64-linux-gnu", "riscv32-unknown-elf",
                                   "loongarch64-linux-gnu", "armv7-linux-gnueabihf"}) {
    ASSERT_EQ(Compile({"--emit=obj", "--target=" + target, "-o", "own.o"}), Finished{});
    EXPECT_EQ(
        Shell("clang --target=" + target + " -c other.c && ld.lld -r own.o other.o -o both.o"),
        Finished{})
        << target;
  }
}

TEST_F(CodeTest, TheCpuAndItsFeaturesChooseTheInstructions) {
  const auto code = [](const std::string& a, const std::string& b = "-O2") {
    return Compile({"--emit=asm", kX86, a, b}).output;
  };
  EXPECT_THAT(code("--cpu=x86-64"), AllOf(HasSubstr("xmm"), Not(HasSubstr("ymm"))));
  EXPECT_THAT(code("--cpu=x86-64-v3"), HasSubstr("ymm"));
  EXPECT_THAT(code("--features=+avx2"), HasSubstr("ymm"));
  EXPECT_THAT(Compile({"--emit=asm", kX86, "-O2", "--cpu=haswell", "--features", "-avx"}).output,
              AllOf(HasSubstr("xmm"), Not(HasSubstr("ymm"))));
}

TEST_F(CodeTest, ANameThatLlvmWouldIgnoreIsRefused) {
  for (const auto& [flag, message] : std::vector<std::pair<std::string, std::string>>{
           {"--cpu=haswel", "did you mean 'haswell'"},
           {"--cpu=i486", "not a 64-bit CPU"},
           {"--features=+avx2,+neon", "has no feature 'neon'"}}) {
    const Finished done = Compile({"--emit=obj", kX86, flag});
    EXPECT_EQ(done.status, 1) << flag;
    EXPECT_THAT(done.error, HasSubstr(message));
  }
  EXPECT_THAT(Compile({"--emit=obj", "--target=x86_64-linux-gnu+avx2"}).error,
              HasSubstr("--features"));
  EXPECT_EQ(Compile({"--cpu=haswell"}).status, 2);
  EXPECT_EQ(Compile({"--emit=obj", "--cpu=native", "--target=riscv64-linux-gnu"}).status, 2);

  v1::Job job = PipelineJob(kLower, kLoop);
  job.set_emit(v1::EMIT_OBJ);
  job.set_cpu("native");
  EXPECT_THAT(std::string(Server().client().Compile(job).status().message()),
              HasSubstr("caller's CPU"));
}

}  // namespace
}  // namespace mlird::testing
