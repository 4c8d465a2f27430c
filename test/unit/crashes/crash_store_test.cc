#include "server/crashes/store/crash_store.h"

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <random>
#include <thread>

#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "test/support/programs.h"

namespace mlird::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

Caller Named(const std::string& name) { return {.name = name, .is_administrator = name == "root"}; }

v1::StoredCrash Seen(const std::string& signature, const std::string& contents = "module {}",
                     bool verified = true) {
  v1::StoredCrash seen;
  seen.mutable_crash()->set_signature(signature);
  seen.mutable_crash()->mutable_reproducer()->set_contents(contents);
  seen.mutable_crash()->mutable_reproducer()->set_verified(verified);
  return seen;
}

// It does not compress.
std::string Noise(size_t size) {
  std::minstd_rand random(size);
  std::string bytes(size, '\0');
  for (char& byte : bytes) byte = static_cast<char>(random() >> 8);
  return bytes;
}

class CrashStoreTest : public ::testing::Test {
 protected:
  void Open(CrashStore::Bounds bounds = {}) { store_.emplace(folder_.path(), bounds); }
  void SetUp() override { Open(); }

  absl::Status Record(const std::string& owner, const v1::StoredCrash& seen) {
    return store_->Record(owner, seen, absl::FromUnixSeconds(++clock_));
  }
  void MustRecord(const std::string& owner, const v1::StoredCrash& seen) {
    EXPECT_EQ(Record(owner, seen), absl::OkStatus());
  }
  v1::StoredCrash Get(const std::string& viewer, const std::string& signature) {
    return Must(store_->Get(Named(viewer), CrashStore::IdOf(signature)));
  }
  std::vector<std::string> Signatures(const std::string& viewer) {
    std::vector<std::string> signatures;
    for (const v1::StoredCrash& stored : Must(store_->List(Named(viewer)))) {
      signatures.push_back(stored.crash().signature());
    }
    return signatures;
  }

  TempFolder folder_;
  std::optional<CrashStore> store_;
  std::atomic<int64_t> clock_ = 0;
};

TEST_F(CrashStoreTest, LookingMakesNoFile) {
  EXPECT_THAT(Signatures("ann"), IsEmpty());
  EXPECT_TRUE(absl::IsNotFound(store_->Get(Named("ann"), "abc").status()));
  EXPECT_TRUE(absl::IsNotFound(store_->Remove(Named("ann"), {"abc"}).status()));
  EXPECT_TRUE(std::filesystem::is_empty(folder_.path()));
}

TEST_F(CrashStoreTest, OneBugIsOneRowWithTheSmallestVerifiedReproducer) {
  MustRecord("ann", Seen("bug", "x", /*verified=*/false));
  MustRecord("ann", Seen("bug", "the longest"));
  MustRecord("ann", Seen("bug", "short"));
  MustRecord("ann", Seen("bug", "longer"));
  MustRecord("ann", Seen("bug", "y", /*verified=*/false));
  Open();

  const v1::StoredCrash stored = Get("ann", "bug");
  EXPECT_THAT(Signatures("ann"), ElementsAre("bug"));
  EXPECT_EQ(stored.count(), 5);
  EXPECT_EQ(stored.first_seen().seconds(), 1);
  EXPECT_EQ(stored.last_seen().seconds(), 5);
  EXPECT_EQ(stored.crash().reproducer().contents(), "short");
}

TEST_F(CrashStoreTest, CallersShareNothingAndAnAdministratorSeesTheSum) {
  MustRecord("ann", Seen("bug", "ann's"));
  MustRecord("bob", Seen("bug", "bob's own"));
  MustRecord("ann", Seen("other"));

  EXPECT_THAT(Signatures("bob"), ElementsAre("bug"));
  EXPECT_EQ(Get("bob", "bug").crash().reproducer().contents(), "bob's own");
  EXPECT_EQ(Get("bob", "bug").count(), 1);
  EXPECT_TRUE(absl::IsNotFound(store_->Remove(Named("bob"), {CrashStore::IdOf("other")}).status()));
  EXPECT_THAT(Signatures("root"), ElementsAre("other", "bug"));
  EXPECT_EQ(Get("root", "bug").count(), 2);
  EXPECT_EQ(Get("root", "bug").crash().reproducer().contents(), "ann's");

  Must(store_->Remove(Named("bob"), {CrashStore::IdOf("bug")}));
  EXPECT_THAT(Get("root", "bug").callers(), ElementsAre("ann"));
}

TEST_F(CrashStoreTest, APrefixHasToBeUniqueAndIsNoPattern) {
  for (int i = 0; i < 100; ++i) MustRecord("ann", Seen(absl::StrCat(i)));
  const std::string id = CrashStore::IdOf("7");

  EXPECT_EQ(Must(store_->Get(Named("ann"), id.substr(0, 6))).id(), id);
  EXPECT_TRUE(absl::IsInvalidArgument(store_->Get(Named("ann"), id.substr(0, 1)).status()));
  for (const char* wrong : {"", "%", "' OR 1 --"}) {
    EXPECT_TRUE(absl::IsNotFound(store_->Remove(Named("ann"), {id, wrong}).status())) << wrong;
  }
  EXPECT_EQ(Signatures("ann").size(), 100);
}

TEST_F(CrashStoreTest, TheCallerWithTheMostLosesItsOldest) {
  Open({.rows = 3});
  MustRecord("ann", Seen("old"));
  for (const char* signature : {"a", "b", "c", "d"}) MustRecord("bob", Seen(signature));
  EXPECT_THAT(Signatures("root"), ElementsAre("d", "c", "old"));
}

TEST_F(CrashStoreTest, TheFileStaysWithinItsBound) {
  Open({.bytes = kMiB, .reproducer_bytes = 300 * kKiB});
  for (int i = 0; i < 30; ++i) MustRecord("ann", Seen(absl::StrCat(i), Noise(200 * kKiB + i)));
  MustRecord("ann", Seen("huge", Noise(400 * kKiB)));

  EXPECT_EQ(Get("ann", "29").crash().reproducer().contents(), Noise(200 * kKiB + 29));
  EXPECT_EQ(Get("ann", "huge").reproducer_bytes(), 0);
  store_.reset();
  EXPECT_LT(std::filesystem::file_size(folder_ / "crashes.db"), 1.1 * kMiB);
}

TEST_F(CrashStoreTest, ACrashIsOfferedToTheReducerOnce) {
  MustRecord("ann", Seen("race", "module {}", /*verified=*/false));
  MustRecord("ann", Seen("bug", "large"));
  EXPECT_EQ(Must(store_->NextToReduce())->crash().signature(), "bug");

  v1::StoredCrash smaller = Seen("bug", "s");
  smaller.set_reduced(true);
  EXPECT_EQ(store_->Improve("ann", smaller), absl::OkStatus());
  EXPECT_EQ(store_->Improve("bob", smaller), absl::OkStatus());
  MustRecord("ann", Seen("bug", "large"));

  EXPECT_FALSE(Must(store_->NextToReduce()).has_value());
  EXPECT_EQ(Get("ann", "bug").count(), 2);
  EXPECT_THAT(Signatures("bob"), IsEmpty());
}

TEST_F(CrashStoreTest, AKillInMidWriteLosesAtMostThatWrite) {
  store_.reset();
  for (uint64_t round = 1; round <= 8; ++round) {
    int written[2];
    ASSERT_EQ(pipe(written), 0);
    const pid_t writer = fork();
    if (writer == 0) {
      Open();
      // Each is smaller than the last, and so is written in full.
      for (size_t size = kMiB - round * 10'000;; --size) {
        if (!Record("ann", Seen("bug", Noise(size))).ok() || write(written[1], "", 1) != 1)
          _exit(1);
      }
    }
    close(written[1]);
    char byte = 0;
    EXPECT_EQ(read(written[0], &byte, 1), 1);
    // Spreads the kills over the next write.
    Noise(round * kMiB / 6);
    kill(writer, SIGKILL);
    waitpid(writer, nullptr, 0);
    close(written[0]);

    Open();
    const v1::StoredCrash stored = Get("ann", "bug");
    EXPECT_GE(stored.count(), round);
    EXPECT_TRUE(stored.crash().reproducer().contents() == Noise(stored.reproducer_bytes()));
    store_.reset();
  }
}

TEST_F(CrashStoreTest, TwoServersCanShareTheFile) {
  MustRecord("ann", Seen("bug"));
  CrashStore other(folder_.path(), {});
  std::thread thread([&] {
    for (int i = 0; i < 50; ++i) EXPECT_TRUE(other.Record("ann", Seen("bug"), absl::Now()).ok());
  });
  for (int i = 0; i < 50; ++i) MustRecord("ann", Seen("bug"));
  thread.join();
  EXPECT_EQ(Get("ann", "bug").count(), 101);
}

TEST_F(CrashStoreTest, AFullDiskFailsOneWriteAndHarmsNothing) {
  MustRecord("ann", Seen("before"));
  signal(SIGXFSZ, SIG_IGN);
  rlimit usual = {};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit small = {.rlim_cur = 200 * kKiB, .rlim_max = usual.rlim_max};
  setrlimit(RLIMIT_FSIZE, &small);
  const absl::Status status = Record("ann", Seen("large", Noise(kMiB)));
  setrlimit(RLIMIT_FSIZE, &usual);

  EXPECT_TRUE(absl::IsFailedPrecondition(status)) << status;
  MustRecord("ann", Seen("after"));
  EXPECT_THAT(Signatures("ann"), ElementsAre("after", "before"));
}

TEST_F(CrashStoreTest, ADamagedFileIsSetAside) {
  folder_.Write("crashes.db", Noise(10'000));
  MustRecord("ann", Seen("bug"));
  EXPECT_THAT(Signatures("ann"), ElementsAre("bug"));
  EXPECT_TRUE(Contents(folder_ / "crashes.db.damaged") == Noise(10'000));
}

TEST_F(CrashStoreTest, ANewerFormatIsLeftAlone) {
  ASSERT_TRUE(Must(Database::Open(folder_ / "crashes.db")).Run("PRAGMA user_version = 2").ok());
  const std::string before = Contents(folder_ / "crashes.db");
  EXPECT_THAT(std::string(Record("ann", Seen("bug")).message()), HasSubstr("use a newer mlird"));
  EXPECT_TRUE(Contents(folder_ / "crashes.db") == before);
}

}  // namespace
}  // namespace mlird::testing
