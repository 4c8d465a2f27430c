// The seal, from inside a program that is handed to `mlird run`.

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include <csignal>

#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"
#include "gtest/gtest.h"
#include "test/support/test_server.h"

namespace mlird::testing {
namespace {

// Stands for the address of the path among a call's arguments.
constexpr int64_t kPath = INT64_MIN;

// Makes one bare system call, and returns 1 if the kernel has refused it.
std::string ProgramFor(const std::vector<int64_t>& call, const std::string& path) {
  std::string constants;
  std::string operands;
  std::string types;
  for (size_t i = 0; i < 7; ++i) {
    const int64_t value = i < call.size() ? call[i] : 0;
    absl::StrAppend(&constants, "%a", i,
                    value == kPath ? " = llvm.ptrtoint %path : !llvm.ptr to i64\n"
                                   : absl::StrCat(" = llvm.mlir.constant(", value, ") : i64\n"));
    absl::StrAppend(&operands, i == 0 ? "" : ", ", "%a", i);
    absl::StrAppend(&types, i == 0 ? "" : ", ", "i64");
  }
  return absl::Substitute(R"(
    llvm.mlir.global private constant @path("$0\00")
    llvm.func @syscall(i64, ...) -> i64
    llvm.func @__errno_location() -> !llvm.ptr
    llvm.func @main() -> i32 {
      %path = llvm.mlir.addressof @path : !llvm.ptr
      $1
      %errno = llvm.call @__errno_location() : () -> !llvm.ptr
      %zero = llvm.mlir.constant(0 : i32) : i32
      llvm.store %zero, %errno : i32, !llvm.ptr
      %r = llvm.call @syscall($2) vararg(!llvm.func<i64 (i64, ...)>) : ($3) -> i64
      %error = llvm.load %errno : !llvm.ptr -> i32
      %refused = llvm.mlir.constant($4 : i32) : i32
      %is = llvm.icmp "eq" %error, %refused : i32
      %answer = llvm.zext %is : i1 to i32
      llvm.return %answer : i32
    })",
                          path, constants, operands, types, EPERM);
}

TEST(ProgramSealTest, TheKernelDeniesAProgramEachWayOutThatTheStockRunnerLeavesIt) {
  const TestServer server({.flags = {"--allow-run"}});
  const Process bystander({.argv = {"sleep", "600"}});
  const int64_t pid = bystander.pid();
  const std::vector<std::pair<const char*, std::vector<int64_t>>> ways = {
      {"read", {SYS_openat, AT_FDCWD, kPath, O_RDONLY}},
      {"create", {SYS_openat, AT_FDCWD, kPath, O_WRONLY | O_CREAT, 0600}},
      {"stat", {SYS_faccessat, AT_FDCWD, kPath, F_OK}},
      {"remove", {SYS_unlinkat, AT_FDCWD, kPath}},
      {"exec", {SYS_execve, kPath}},
      {"unix-socket", {SYS_socket, AF_UNIX, SOCK_STREAM}},
      {"network", {SYS_socket, AF_INET, SOCK_STREAM}},
      {"fork", {SYS_clone, SIGCHLD}},
      {"signal", {SYS_kill, pid, SIGCONT}},
      {"signal-thread", {SYS_tgkill, pid, pid, SIGCONT}},
      {"signal-by-owner", {SYS_fcntl, STDOUT_FILENO, F_SETOWN, pid}},
      {"pidfd", {SYS_pidfd_open, pid}},
      {"memory", {SYS_process_vm_readv, pid}},
      {"limits", {SYS_prlimit64, pid, RLIMIT_CORE}}};
  for (const auto& [way, call] : ways) {
    const std::string program = ProgramFor(call, server.files().Write("target", "text"));
    EXPECT_EQ(server.Command({"mlird", "run", "-"}, program), Finished{.output = "1\n"}) << way;
    EXPECT_TRUE(Exists(server.files() / "target"));
    const Finished stock = RunProgram(
        {.argv = {StockProgram("mlir-runner"), "--entry-point-result=i32"}, .input = program});
    EXPECT_TRUE(stock.output.starts_with("0\n")) << way << stock;
  }
}

}  // namespace
}  // namespace mlird::testing
