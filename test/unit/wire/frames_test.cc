#include "lib/wire/frames.h"

#include <thread>

#include "gtest/gtest.h"
#include "lib/base/socket.h"
#include "lib/base/units.h"
#include "lib/wire/fields.h"
#include "mlird/v1/job.pb.h"
#include "test/support/programs.h"

namespace mlird::testing {
namespace {

class FramesTest : public ::testing::Test {
 protected:
  static v1::File FileOf(size_t bytes) {
    v1::File file;
    file.set_contents(std::string(bytes, 'x'));
    return file;
  }

  int sender() const { return ends_.first.get(); }
  int receiver() const { return ends_.second.get(); }

  std::pair<Descriptor, Descriptor> ends_ = Must(CreateSocketPair(SOCK_STREAM));
  v1::File received_;
};

TEST_F(FramesTest, MessagesOfAnySizeArriveWholeAndInOrder) {
  const std::vector<size_t> sizes = {0, 1, 8 * kMiB, 0, 127};
  const std::jthread sending([&] {
    for (const size_t size : sizes) EXPECT_TRUE(SendFrame(sender(), FileOf(size)).ok());
  });
  for (const size_t size : sizes) {
    EXPECT_EQ(Must(ReceiveFrame(receiver(), received_)), FileOf(size).ByteSizeLong());
    EXPECT_EQ(received_.contents().size(), size);
  }
}

TEST_F(FramesTest, DescriptorsComeWithTheirOwnFrame) {
  const Descriptor file = Must(CreateMemoryFile("along"));
  ASSERT_TRUE(SendFrame(sender(), FileOf(1)).ok());
  ASSERT_TRUE(SendFrame(sender(), FileOf(2), {file.get()}).ok());
  std::vector<Descriptor> descriptors;
  Must(ReceiveFrame(receiver(), received_, kMaxMessageBytes, &descriptors));
  EXPECT_TRUE(descriptors.empty());
  Must(ReceiveFrame(receiver(), received_, kMaxMessageBytes, &descriptors));
  ASSERT_EQ(descriptors.size(), 1);
  EXPECT_EQ(Must(ReadAll(descriptors[0].get())), "along");
}

TEST_F(FramesTest, ALengthPastTheLimitIsRefusedBeforeItsBytesCome) {
  ASSERT_TRUE(SendStruct(sender(), uint64_t{101}).ok());
  EXPECT_TRUE(absl::IsResourceExhausted(ReceiveFrame(receiver(), received_, 100).status()));
  ASSERT_TRUE(SendStruct(sender(), UINT64_MAX).ok());
  EXPECT_TRUE(absl::IsResourceExhausted(ReceiveFrame(receiver(), received_, UINT64_MAX).status()));
}

TEST_F(FramesTest, AMalformedFrameIsToldFromOneThatIsCutOff) {
  ASSERT_TRUE(SendStruct(sender(), uint64_t{2}).ok() && Send(sender(), "\xFF\xFF").ok());
  EXPECT_TRUE(absl::IsDataLoss(ReceiveFrame(receiver(), received_).status()));
  ASSERT_TRUE(SendStruct(sender(), uint64_t{9}).ok() && Send(sender(), "half").ok());
  ends_.first.Reset();
  EXPECT_TRUE(absl::IsUnavailable(ReceiveFrame(receiver(), received_).status()));
}

TEST_F(FramesTest, SendingToAPeerThatIsGoneIsAnErrorAndNoSignal) {
  ends_.second.Reset();
  EXPECT_FALSE(SendFrame(sender(), FileOf(1)).ok());
}

TEST(FieldsTest, AQuotedNameIsOneShortLineOfValidText) {
  EXPECT_EQ(Quoted("a\nb\xFF\x1B"),
            "'a b?"
            "?'");
  EXPECT_EQ(Quoted(std::string(999, 'x')), "'" + std::string(200, 'x') + "...'");
}

}  // namespace
}  // namespace mlird::testing
