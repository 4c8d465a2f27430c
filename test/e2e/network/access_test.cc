// Who may call a server on TCP, and what each caller may do.

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "test/support/certificates.h"
#include "test/support/test_server.h"

namespace mlird::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

constexpr char kAlice[] = "alice-0123456789abcdef";
constexpr char kBob[] = "bob-0123456789abcdef";
constexpr char kRoot[] = "root-0123456789abcdef";

class AccessTest : public ::testing::Test {
 protected:
  TestServerOptions WithTls(std::vector<std::string> flags) const {
    flags.insert(flags.end(), {"--tls-cert", identity_.certificate, "--tls-key", identity_.key});
    return {.flags = flags, .tcp = "127.0.0.1:0"};
  }

  RunSpec As(const TestServer& server, std::vector<std::string> environment,
             std::vector<std::string> argv) const {
    RunSpec spec = server.Spec(std::move(argv), "module @private_name {}");
    spec.environment = {"MLIRD_SERVER=" + server.tcp_address(), "MLIRD_RETRY_TIME=0",
                        "MLIRD_TLS_CA=" + authority_.certificate()};
    spec.environment.insert(spec.environment.end(), environment.begin(), environment.end());
    return spec;
  }

  static std::string Token(const std::string& token) { return "MLIRD_TOKEN=" + token; }

  Finished StartServer(std::vector<std::string> flags) const {
    flags.insert(flags.begin(), BuiltProgram("mlird-server"));
    return RunProgram({.argv = flags, .environment = {"MLIRD_HOME=" + authority_.folder().path()}});
  }

  Authority authority_;
  const Authority::Identity identity_ = authority_.Issue("server");
  const std::string tokens_ = authority_.folder().Write(
      "tokens", std::string("\xEF\xBB\xBF# saved on Windows\r\nalice ") + kAlice + "\r\nbob\t" +
                    kBob + "\r\n\r\nops " + kRoot + " admin");
};

TEST_F(AccessTest, OnlyAKnownTokenOverTlsGetsIn) {
  TestServer server(WithTls({"--tokens", tokens_}));
  EXPECT_THAT(RunProgram(As(server, {Token(kAlice)}, {"mlird-opt"})).output,
              HasSubstr("@private_name"));
  const std::string file =
      "MLIRD_TOKEN_FILE=" + server.files().Write("token", std::string(kBob) + "\r\n");
  EXPECT_THAT(RunProgram(As(server, {file}, {"mlird", "status"})).output, HasSubstr("token:bob"));

  const Authority stranger;
  const std::vector<std::pair<std::vector<std::string>, std::string>> refusals = {
      {{}, "set MLIRD_TOKEN"},
      {{Token("wrong-0123456789abcdef")}, "does not know this token"},
      {{Token(kAlice), "MLIRD_TLS=0"}, "if it uses TLS"},
      {{Token(kAlice), "MLIRD_TLS_CA=" + stranger.certificate()}, "MLIRD_TLS_CA vouches"}};
  for (const auto& [environment, cause] : refusals) {
    const Finished refused = RunProgram(As(server, environment, {"mlird", "compile", "-"}));
    EXPECT_EQ(refused.status, 5);
    EXPECT_THAT(refused.error, HasSubstr(cause));
  }

  const std::string log = server.process().ErrorSoFar();
  EXPECT_THAT(log, ::testing::ContainsRegex("job=[0-9]+ outcome=ok .*caller=token:alice"));
  EXPECT_THAT(log, Not(HasSubstr("0123456789abcdef")));
  EXPECT_THAT(log, Not(HasSubstr("private_name")));
}

TEST_F(AccessTest, ACallerSeesAndCancelsOnlyItsOwnJobs) {
  TestServer server(WithTls({"--tokens", tokens_}));
  Process job(As(server, {Token(kAlice)},
                 {"mlird", "compile", "-", "-p", "builtin.module(fault{kind=sleep})"}));
  ASSERT_TRUE(Eventually([&] { return Must(server.client().ListJobs()).jobs_size() == 1; }));
  const auto run = [&](const std::string& token, std::vector<std::string> argv) {
    return RunProgram(As(server, {Token(token)}, std::move(argv)));
  };
  EXPECT_THAT(run(kAlice, {"mlird", "jobs"}).output, HasSubstr("fault"));
  EXPECT_THAT(run(kRoot, {"mlird", "jobs"}).output, HasSubstr("token:alice"));
  EXPECT_THAT(run(kBob, {"mlird", "jobs"}).output, HasSubstr("No jobs"));
  EXPECT_EQ(run(kBob, {"mlird", "cancel", "1"}).status, 5);
  EXPECT_THAT(run(kAlice, {"mlird", "stop"}).error, HasSubstr("only an administrator"));
  EXPECT_FALSE(job.HasExited());

  EXPECT_EQ(run(kAlice, {"mlird", "cancel", "1"}).status, 0);
  EXPECT_EQ(job.Wait().status, 5);
  server.client().Disconnect();
  EXPECT_EQ(run(kRoot, {"mlird", "stop"}).status, 0);
  EXPECT_EQ(server.process().Wait().status, 0);
}

TEST_F(AccessTest, MutualTlsKnowsACallerByItsCertificate) {
  const TestServer server(
      WithTls({"--tls-client-ca", authority_.certificate(), "--admin", "carol"}));
  const auto status_with = [&](const Authority::Identity& identity) {
    return RunProgram(
        As(server, {"MLIRD_TLS_CERT=" + identity.certificate, "MLIRD_TLS_KEY=" + identity.key},
           {"mlird", "status"}));
  };
  EXPECT_THAT(status_with(authority_.Issue("dave")).output, HasSubstr("cert:dave\n"));
  EXPECT_THAT(status_with(authority_.Issue("carol")).output,
              HasSubstr("cert:carol, an administrator"));
  const Authority stranger;
  EXPECT_EQ(status_with(stranger.Issue("carol")).status, 5);
  EXPECT_EQ(status_with({}).status, 5);
}

TEST_F(AccessTest, AServerThatCannotListenSafelySaysWhy) {
  const TestServer other({.tcp = "127.0.0.1:0"});
  const std::string here = "--listen=127.0.0.1:0";
  const std::vector<std::pair<std::vector<std::string>, std::string>> cases = {
      {{"--listen=0.0.0.0:0"}, "--insecure"},
      {{"--listen=0.0.0.0:0", "--tokens", tokens_}, "--insecure"},
      {{"--listen=[::]:0", "--tls-cert", identity_.certificate, "--tls-key", identity_.key},
       "--insecure"},
      {{"--listen", other.tcp_address()}, "the port is already in use"},
      {{here, "--metrics", other.tcp_address()}, "the port is already in use"},
      {{"--listen=7433"}, "'7433' is not an address"},
      {{here, "--tls-cert", identity_.certificate, "--tls-key", authority_.Issue("other").key},
       "is not that of"},
      {{here, "--tls-cert", tokens_, "--tls-key", identity_.key}, "holds no certificate"},
      {{here, "--tokens", authority_.folder().Write("short", "\nalice abc")},
       "line 2 needs a token of 16"}};
  for (const auto& [flags, cause] : cases) {
    const Finished refused = StartServer(flags);
    EXPECT_EQ(refused.status, 1) << cause;
    EXPECT_THAT(refused.error, HasSubstr(cause));
  }
}

TEST_F(AccessTest, ThePythonExampleCompilesOverTls) {
  const TestServer server(WithTls({"--tokens", tokens_}));
  ASSERT_EQ(
      RunProgram(
          {.argv =
               {"bash", "-c",
                R"(protoc -I proto --python_out="$0" --grpc_out="$0" )"
                R"sh(--plugin=protoc-gen-grpc="$(command -v grpc_python_plugin)" proto/mlird/v1/*.proto)sh",
                server.files().path()},
           .folder = SourcePath("")}),
      Finished{});
  const std::string sum = SourcePath("examples/sum.mlir");
  RunSpec python = As(server, {Token(kAlice), "PYTHONPATH=" + server.files().path()}, {"mlird"});
  // The one that gRPC was installed for: conda-forge's, or Debian's.
  const std::string beside_llvm = StockProgram("python3");
  python.argv = {Exists(beside_llvm) ? beside_llvm : "/usr/bin/python3",
                 SourcePath("examples/client.py"), server.tcp_address(), sum,
                 "builtin.module(cse)"};
  EXPECT_EQ(RunProgram(python), RunProgram({.argv = {StockProgram("mlir-opt"), sum, "--cse"}}));
}

}  // namespace
}  // namespace mlird::testing
