// `mlird --persistent_worker`, with this test in the place of Bazel.

#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "google/protobuf/io/zero_copy_stream_impl.h"
#include "google/protobuf/util/delimited_message_util.h"
#include "lib/base/process.h"
#include "lib/base/socket.h"
#include "mlird/internal/bazel_worker.pb.h"
#include "test/support/test_server.h"

namespace mlird::testing {
namespace {

using internal::WorkRequest;
using internal::WorkResponse;
using ::testing::HasSubstr;

class WorkerTest : public ::testing::Test {
 protected:
  WorkerTest() {
    const RunSpec spec = server_.Spec({"mlird", "--persistent_worker"});
    pid_ = Must(Spawn({.argv = spec.argv,
                       .environment = spec.environment,
                       .descriptors = {ends_.second.get(), ends_.second.get(), STDERR_FILENO},
                       .working_directory = spec.folder}));
    ends_.second.Reset();
    files_.Write("a.mlir", "module {}");
  }

  void TearDown() override {
    shutdown(ends_.first.get(), SHUT_WR);
    int status = -1;
    waitpid(pid_, &status, 0);
    EXPECT_EQ(status, 0);
  }

  void Send(const WorkRequest& request) const {
    google::protobuf::util::SerializeDelimitedToFileDescriptor(request, ends_.first.get());
  }

  void Ask(int id, const std::vector<std::string>& arguments, const std::string& folder = "") {
    WorkRequest request;
    request.set_request_id(id);
    request.mutable_arguments()->Add(arguments.begin(), arguments.end());
    request.set_sandbox_dir(folder);
    Send(request);
  }

  void Cancel(int id) {
    WorkRequest request;
    request.set_request_id(id);
    request.set_cancel(true);
    Send(request);
  }

  WorkResponse Receive() {
    WorkResponse response;
    EXPECT_TRUE(
        google::protobuf::util::ParseDelimitedFromZeroCopyStream(&response, &responses_, nullptr));
    return response;
  }

  int Running() { return Must(server_.client().ListJobs()).jobs_size(); }

  TestServer server_{{.flags = {"--jobs", "2"}}};
  const TempFolder& files_ = server_.files();
  std::pair<Descriptor, Descriptor> ends_ = Must(CreateSocketPair(SOCK_STREAM));
  google::protobuf::io::FileInputStream responses_{ends_.first.get()};
  pid_t pid_ = 0;
};

TEST_F(WorkerTest, RequestsAtOnceKeepToTheirOwnSandboxesAndMessages) {
  constexpr int kRequests = 40;
  for (int id = 1; id <= kRequests; ++id) {
    const std::string folder = absl::StrCat("sandbox/", id);
    files_.Write(folder + "/in.mlir",
                 id % 2 == 0 ? absl::StrCat("module @m", id, " {}") : absl::StrCat("bad", id, "_"));
    files_.Write(folder + "/passes", "builtin.module(cse)");
    Ask(id, {"compile", "in.mlir", "-p", "@passes", "-o", "out.mlir"}, folder);
  }
  for (int i = 0; i < kRequests; ++i) {
    const WorkResponse response = Receive();
    const int id = response.request_id();
    EXPECT_EQ(response.exit_code(), id % 2);
    if (id % 2 == 0) {
      EXPECT_EQ(response.output(), "");
      EXPECT_THAT(Contents(files_ / absl::StrCat("sandbox/", id, "/out.mlir")),
                  HasSubstr(absl::StrCat("@m", id, " ")));
    } else {
      EXPECT_THAT(response.output(), HasSubstr(absl::StrCat("bad", id, "_")));
    }
  }
}

TEST_F(WorkerTest, AHungRequestHoldsUpNoOtherAndCancellingItEndsItsJob) {
  Ask(1, {"compile", "a.mlir", "-p", "builtin.module(fault{kind=sleep})"});
  ASSERT_TRUE(Eventually([&] { return Running() == 1; }));
  Ask(2, {"compile", "a.mlir", "-o", "out.mlir"});
  EXPECT_EQ(Receive().request_id(), 2);

  Cancel(2);  // Too late, so it gets no answer.
  Cancel(1);
  const WorkResponse response = Receive();
  EXPECT_EQ(response.request_id(), 1);
  EXPECT_TRUE(response.was_cancelled());
  EXPECT_TRUE(Eventually([&] { return Running() == 0; }));
}

TEST_F(WorkerTest, ACrashOrAWrongRequestCostsThatRequestAlone) {
  Ask(0, {"compile", "a.mlir", "-p", "builtin.module(fault{kind=segv})"});
  EXPECT_EQ(Receive().exit_code(), 3);
  Ask(0, {"compile", "--no-such-flag"});
  EXPECT_THAT(Receive().output(), HasSubstr("--no-such-flag"));
  Ask(0, {"stop"});
  EXPECT_EQ(Receive().exit_code(), 2);
  Ask(0, {"compile", "a.mlir"}, "gone");
  EXPECT_THAT(Receive().output(), HasSubstr("cannot enter 'gone'"));
  Ask(0, {"compile", "-"});  // Its standard input is not the protocol's.
  EXPECT_EQ(Receive().output(), "module {\n}\n\n");
}

TEST_F(WorkerTest, WithoutAWorkerTheRequestComesInAFile) {
  files_.Write("é b.mlir", "module @b {}");
  files_.Write("params", "compile\r\né b.mlir\r\n");
  EXPECT_THAT(server_.Command({"mlird", "@params"}).output, HasSubstr("@b"));
  EXPECT_THAT(server_.Command({"mlird", "--flagfile=params"}).output, HasSubstr("@b"));
}

}  // namespace
}  // namespace mlird::testing
