#include "server/scheduler/queue.h"

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "test/support/programs.h"

namespace mlird::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

class QueueTest : public ::testing::Test {
 protected:
  absl::Status Enter(const std::string& caller, const std::string& connection = "",
                     uint64_t bytes = 1) {
    std::unique_ptr<JobQueue::Ticket> ticket = Must(queue_.Receive(
        {.caller = {.name = caller}, .connection = connection}, caller + connection, bytes));
    if (absl::Status room = ticket->LineUp(); !room.ok()) return room;
    const uint64_t id = ticket->id();
    tickets_[id] = std::move(ticket);
    return absl::OkStatus();
  }

  // Ends `count` running jobs, one after another, and returns their descriptions.
  std::vector<std::string> Finish(int count) {
    std::vector<std::string> order;
    while (count-- > 0) {
      const std::vector<JobQueue::Entry> entries = queue_.List({.is_administrator = true});
      const auto running = std::ranges::find_if(entries, &JobQueue::Entry::running);
      order.push_back(running->description);
      tickets_.erase(running->id);
    }
    return order;
  }

  JobQueue queue_{1, {.queued_jobs = 1000, .queued_bytes = 100 * kMiB}};
  std::map<uint64_t, std::unique_ptr<JobQueue::Ticket>> tickets_;
};

TEST_F(QueueTest, APersonDoesNotWaitBehindAFarmThatHasFilledTheQueue) {
  for (int i = 0; i <= 1000; ++i) ASSERT_TRUE(Enter("farm").ok());
  EXPECT_THAT(std::string(Enter("farm").message()), HasSubstr("limit of 1000 jobs"));
  ASSERT_TRUE(Enter("person").ok());
  EXPECT_THAT(Finish(3), ElementsAre("farm", "person", "farm"));
}

TEST_F(QueueTest, OneCallersConnectionsTakeTurns) {
  for (const char* connection : {"A", "A", "A", "A", "B", "B"})
    ASSERT_TRUE(Enter("me", connection).ok());
  EXPECT_THAT(Finish(6), ElementsAre("meA", "meA", "meB", "meA", "meB", "meA"));
}

TEST_F(QueueTest, QueuedBytesAreLimitedAndComeFreeAgain) {
  ASSERT_TRUE(Enter("farm", "", 500 * kMiB).ok());  // It runs at once.
  ASSERT_TRUE(Enter("farm", "", 60 * kMiB).ok());
  EXPECT_THAT(std::string(Enter("farm", "", 60 * kMiB).message()), HasSubstr("--max-queue-bytes"));
  Finish(1);
  EXPECT_TRUE(Enter("farm", "", 60 * kMiB).ok());
}

TEST_F(QueueTest, ALentSlotRunsAnotherJobAndIsNotLost) {
  for (int i = 0; i < 3; ++i) ASSERT_TRUE(Enter("me").ok());
  tickets_[1]->SetLending(true);
  EXPECT_EQ(queue_.load().running, 2);
  tickets_[1]->SetLending(false);
  tickets_.erase(2);
  EXPECT_EQ(queue_.load().waiting, 1);
  tickets_.erase(1);
  EXPECT_EQ(queue_.load().waiting, 0);
}

}  // namespace
}  // namespace mlird::testing
