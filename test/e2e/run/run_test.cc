#include "test/e2e/run/fixture.h"
#include "test/support/system.h"

namespace mlird::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

using RunTest = ProgramTest;

constexpr char kMatmul[] = R"(
func.func @forward(%a: tensor<2x3xf32>, %b: tensor<3x?xf32>, %s: f16, %m: memref<2xi8>) -> (tensor<2x?xf32>, f16) {
  %c1 = arith.constant 1 : index
  %n = tensor.dim %b, %c1 : tensor<3x?xf32>
  %zero = arith.constant 0.0 : f32
  %out = tensor.splat %zero[%n] : tensor<2x?xf32>
  %r = linalg.matmul ins(%a, %b : tensor<2x3xf32>, tensor<3x?xf32>) outs(%out : tensor<2x?xf32>) -> tensor<2x?xf32>
  %v = arith.constant -3 : i8
  memref.store %v, %m[%c1] : memref<2xi8>
  %t = arith.addf %s, %s : f16
  return %r, %t : tensor<2x?xf32>, f16
})";

constexpr char kDivision[] = R"(func.func @divide(%a: i32, %b: i32) -> i32 {
  %q = arith.divsi %a, %b : i32
  return %q : i32
}
func.func @main(%b: i32) -> i32 {
  vector.print %b : i32
  %q = call @divide(%b, %b) : (i32, i32) -> i32
  return %q : i32
})";

std::string Identity(const std::string& type) {
  return absl::StrCat("func.func @f(%x: ", type, ") -> ", type, " { return %x : ", type, " }");
}

// As numpy.save writes it.
std::string Npy(const std::string& header, const std::string& data) {
  const std::string padded = header + std::string(117 - header.size(), ' ') + "\n";
  return std::string("\x93NUMPY\1\0\x76\0", 10) + padded + data;
}

TEST_F(RunTest, TensorsMemrefsAndScalarsGoInAndOut) {
  EXPECT_EQ(
      Mlird(kMatmul, {"run", "--input", "1", "--input", "[[1, 2], [3, 4], [5, 6]]", "--input",
                      "-1.5", "--input", "[7, 8]"}),
      Finished{.output = "result 0: [[9, 12], [9, 12]]\nresult 1: -3\nargument 3: [7, -3]\n"});
  EXPECT_EQ(Mlird(Identity("complex<f32>"), {"run", "--input", "2"}).output, "(2, 0)\n");
  EXPECT_EQ(Mlird(Identity("tensor<2xi1>"), {"run", "--input", "[true, false]"}).output,
            "[1, 0]\n");
  EXPECT_EQ(Mlird(Identity("tensor<0x2xf64>"), {"run"}).output, "[]\n");
}

TEST_F(RunTest, AResultIsReadThroughItsStrides) {
  EXPECT_EQ(Mlird(R"(func.func @f(%x: tensor<3x3xi64>) -> tensor<2x2xi64> {
                       %y = tensor.extract_slice %x[1, 0] [2, 2] [1, 2] : tensor<3x3xi64> to tensor<2x2xi64>
                       return %y : tensor<2x2xi64>
                     })",
                  {"run", "--input", "[[1, 2, 3], [4, 5, 6], [7, 8, 9]]"})
                .output,
            "[[4, 6], [7, 9]]\n");
}

TEST_F(RunTest, ThePipelineMayChooseAnotherCallingConvention) {
  const std::string bufferize =
      "convert-elementwise-to-linalg,one-shot-bufferize{bufferize-function-boundaries "
      "function-boundary-type-conversion=identity-layout-map},";
  const std::string loops = "convert-linalg-to-loops,convert-scf-to-cf,";
  const char* public_too = MlirVersion() >= 22 ? "{modify-public-functions}" : "";
  for (const std::string& pipeline :
       {bufferize + "buffer-results-to-out-params" + public_too,
        bufferize + loops + "convert-func-to-llvm{use-bare-ptr-memref-call-conv}"}) {
    EXPECT_THAT(Mlird(Contents(SourcePath("examples/scale.mlir")),
                      {"run", "-p", pipeline, "--input", "3", "--input", "2"}),
                Prints(0, "[[6, 6, 6], [6, 6, 6]]\n"))
        << pipeline;
  }
}

TEST_F(RunTest, RandomArgumentsDependOnlyOnTheSeed) {
  const std::string module = Identity("tensor<8xf32>");
  const Finished first = Mlird(module, {"run"});
  EXPECT_THAT(first, Prints(0, "0."));
  EXPECT_EQ(Mlird(module, {"run", "-O2"}), first);
  EXPECT_NE(Mlird(module, {"run", "--seed", "1"}), first);
}

TEST_F(RunTest, NpyFilesAreReadInAnyOrderOfBytesAndAxesAndWrittenAsNumpyDoes) {
  files_.Write("é x.npy", Npy("{'descr': '>i2', 'fortran_order': True, 'shape': (2, 3), }",
                              std::string("\0\1\0\4\0\2\0\5\0\3\1\0", 12)));
  EXPECT_EQ(Mlird(Identity("tensor<?x3xi16>"), {"run", "--input", "é x.npy", "--output", "y.npy"}),
            Finished{});
  EXPECT_EQ(Contents(files_ / "y.npy"),
            Npy("{'descr': '<i2', 'fortran_order': False, 'shape': (2, 3), }",
                std::string("\1\0\2\0\3\0\4\0\5\0\0\1", 12)));
  EXPECT_EQ(Mlird(Identity("tensor<1xbf16>"), {"run", "--input", "1.5", "-o", "y.npy"}),
            Finished{});
  EXPECT_EQ(Mlird(Identity("tensor<1xf32>"), {"run", "--input", "y.npy"}).output, "[1.5]\n");
}

TEST_F(RunTest, AWrongCallIsNamedBeforeAnyPassRuns) {
  files_.Write("x.npy", Npy("{'descr': '<f8', 'fortran_order': False, 'shape': (1,), }",
                            std::string(8, '\0')));
  files_.Write("cut.npy", Contents(files_ / "x.npy").substr(0, 130));
  const auto run = [&](const std::string& module, std::vector<std::string> words) {
    words.insert(words.begin(), {"run", "-p", "fault{kind=abort}"});
    return Mlird(module, words);
  };
  EXPECT_THAT(run(Identity("tensor<1xf32>"), {"--input", "x.npy"}),
              Complains(2, "argument 0 of @f is tensor<1xf32>, and its input is '1xf64'"));
  EXPECT_THAT(run(Identity("tensor<2xf64>"), {"--input", "x.npy"}),
              Complains(2, "its input is '1xf64'"));
  EXPECT_THAT(run(Identity("f64"), {"--input", "cut.npy"}), Complains(2, "not a whole .npy file"));
  EXPECT_THAT(run(Identity("f64"), {"--input", "1", "--input", "2"}),
              Complains(2, "more inputs than arguments"));
  EXPECT_THAT(
      run(kMatmul, {}),
      Complains(2, "argument 1 of @forward is tensor<3x?xf32>, and its shape is not static"));
  EXPECT_THAT(run(kDivision, {"--entry", "mian"}), Complains(2, "among 'divide', 'main'"));
  EXPECT_THAT(run(Identity("vector<4xf32>"), {}), Complains(2, "@f takes vector<4xf32>"));
  EXPECT_THAT(run(Identity("memref<2x2xf32, strided<[4, 1]>>"), {}),
              Complains(2, "@f takes memref"));
}

TEST_F(RunTest, AProgramThatDiesHasItsPlaceAndIsNoCompilersBug) {
  const Finished died = Mlird(kDivision, {"run", "--input", "0"});
  EXPECT_THAT(
      died, AllOf(Prints(6, "0\n"), Complains(6, "the program died of SIGFPE"),
                  Complains(6, "@divide at in.mlir:2:8"), Complains(6, "#1  main at in.mlir:7:8")));
  EXPECT_EQ(Json(kDivision, {"run", "--input", "0"})["outcome"], "OUTCOME_PROGRAM_FAILED");
  EXPECT_THAT(server_.Command({"mlird", "crashes", "list", "--json"}).output,
              HasSubstr("\"crashes\": []"));
  EXPECT_THAT(Mlird(kDivision, {"run", "-p", "fault{kind=segv}"}),
              Complains(3, "the compiler died"));
}

TEST_F(RunTest, AProgramThatHangsHasItsPlace) {
  EXPECT_THAT(Mlird("func.func @main() {\n cf.br ^loop\n^loop:\n cf.br ^loop\n}",
                    {"run", "--timeout", "2s"}),
              AllOf(Complains(4, "the program ran past its time limit"),
                    Complains(4, "@main at in.mlir:4")));
}

TEST_F(RunTest, AProgramMayCallExit) {
  const std::string module = R"(func.func private @exit(i32)
                                func.func @main(%code: i32) { call @exit(%code) : (i32) -> () return })";
  EXPECT_EQ(Mlird(module, {"run", "--input", "0"}), Finished{});
  EXPECT_THAT(Mlird(module, {"run", "--input", "3"}), Complains(6, "the program called exit(3)"));
}

TEST_F(RunTest, AFunctionThatNoLibraryHasIsNamedAndCanBeGiven) {
  const std::string module = R"(func.func private @answer() -> i32
                                func.func @main() -> i32 { %a = call @answer() : () -> i32 return %a : i32 })";
  EXPECT_THAT(Mlird(module, {"run"}), Complains(1, "the program needs 'answer'"));
  ASSERT_EQ(
      RunProgram({.argv = {StockProgram("clang"), "-shared", "-xc", "-", "-o", files_ / "own.so"},
                  .input = "int answer(void) { return 42; }"}),
      Finished{});
  EXPECT_EQ(Mlird(module, {"run", "--shared-libs", "own.so"}), Finished{.output = "42\n"});

  RunSpec remote = server_.Spec({"mlird", "run", "in.mlir", "--shared-libs", "own.so"});
  remote.environment = {"MLIRD_SERVER=" + server_.tcp_address()};
  EXPECT_THAT(RunProgram(remote), Complains(5, "only the server's own user may load a library"));
}

TEST_F(RunTest, ConstructorsRunFirst) {
  EXPECT_EQ(Mlird(R"(llvm.mlir.global internal thread_local @g(1 : i32) : i32
      llvm.func @set() { %p = llvm.mlir.addressof @g : !llvm.ptr  %v = llvm.mlir.constant(5 : i32) : i32
                         llvm.store %v, %p : i32, !llvm.ptr  llvm.return }
      llvm.mlir.global_ctors ctors = [@set], priorities = [0 : i32], data = [#llvm.zero]
      llvm.func @main() -> i32 { %p = llvm.mlir.addressof @g : !llvm.ptr
                                 %v = llvm.load %p : !llvm.ptr -> i32  llvm.return %v : i32 })",
                  {"run"}),
            Finished{.output = "5\n"});
}

TEST_F(RunTest, RepeatedCallsAreTimedAndPrintNothingMore) {
  const Finished timed = Mlird(kDivision, {"run", "--input", "4", "--repeat", "50", "-O2"});
  EXPECT_EQ(timed.output, "4\n1\n");
  EXPECT_THAT(timed, Complains(0, "50 calls at -O2: median "));
  // Without freeing each result, this would take 4 GiB.
  EXPECT_THAT(
      Mlird(
          "func.func @f(%x: i8) -> tensor<4000000xi8> { %t = tensor.splat %x : tensor<4000000xi8> "
          "return %t : tensor<4000000xi8> }",
          {"run", "--repeat", "1000", "-O2", "--memory", "500M"}),
      Prints(0, "and 3999000 more"));
}

TEST_F(RunTest, TheCpuCanBeChosen) {
  EXPECT_THAT(Mlird(kDivision, {"run", "--input", "4", "--cpu", "native"}), Prints(0, "4\n1\n"));
  EXPECT_THAT(Mlird(kDivision, {"run", "--cpu", "abacus"}), Complains(1, "has no CPU 'abacus'"));
  EXPECT_THAT(Mlird("module attributes {llvm.target_triple = \"riscv64-linux-gnu\"} { func.func "
                    "@main() { return } }",
                    {"run"}),
              Complains(1, "the program's target is not the server's"));
}

TEST_F(RunTest, ARunIsNeverAnsweredFromTheCache) {
  const std::string module = R"(llvm.func @getpid() -> i32
      llvm.func @main() -> i32 { %p = llvm.call @getpid() : () -> i32  llvm.return %p : i32 })";
  EXPECT_NE(Mlird(module, {"run"}).output, Mlird(module, {"run"}).output);
  v1::Job job;
  for (const char* word : {"mlir-runner", "--entry-point-result=i32"}) job.add_command(word);
  job.set_input(module);
  EXPECT_NE(Must(server_.client().Compile(job)).output(),
            Must(server_.client().Compile(job)).output());
}

TEST_F(RunTest, ItsStockCommandPrintsTheSame) {
  const std::string module = Contents(SourcePath("examples/wrong.mlir"));
  const std::string command = Json(module, {"run"})["stock_command"];
  EXPECT_EQ(RunProgram({.argv = {"/bin/sh", "-c", command},
                        .folder = files_.path(),
                        .environment = {"PATH=" + StockProgram("")}}),
            Finished{.output = "2\n4\n8\n"});
}

TEST(AllowRunTest, ASharedServerRunsNothingUnlessItIsAllowedAndOnesOwnAlwaysDoes) {
  const TestServer server;
  const std::string file = SourcePath("examples/wrong.mlir");
  for (const std::vector<std::string>& command : std::vector<std::vector<std::string>>{
           {"mlird", "run", file},
           {"mlird", "bisect", file},
           {"mlird-runner", file},
           {"mlird", "compile", "--", "mlir-runner", file},
           {"mlird", "compile", "--", StockProgram("mlir-runner"), file}}) {
    EXPECT_THAT(server.Command(command), Complains(5, "--allow-run")) << command[1];
  }
  const TempFolder home;
  RunSpec own = {.argv = {BuiltProgram("mlird"), "run", file},
                 .environment = {"MLIRD_HOME=" + home.path()}};
  EXPECT_THAT(RunProgram(own), Prints(0, "2\n4\n8\n"));
  own.argv = {BuiltProgram("mlird"), "stop"};
  RunProgram(own);
}

}  // namespace
}  // namespace mlird::testing
