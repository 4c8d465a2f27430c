#include "lib/chunks/chunks.h"

#include <random>

#include "gtest/gtest.h"
#include "test/support/programs.h"

namespace mlird::testing {
namespace {

std::vector<std::string> DigestsOf(const std::string& bytes) {
  const Descriptor file = Must(CreateMemoryFile(bytes));
  std::vector<std::string> digests;
  std::string joined;
  EXPECT_TRUE(ForEachChunk(file.get(), [&](absl::string_view chunk) {
                EXPECT_LE(chunk.size(), kMaxChunkBytes);
                joined.append(chunk.data(), chunk.size());
                digests.push_back(DescribeChunk(chunk).sha256());
                return absl::OkStatus();
              }).ok());
  EXPECT_TRUE(joined == bytes);
  return digests;
}

TEST(ChunksTest, AnEditThatMovesAllAfterItChangesFewChunks) {
  std::mt19937_64 random(1);  // NOLINT(bugprone-random-generator-seed)
  std::vector<uint64_t> words(3 * kMiB);
  std::ranges::generate(words, std::ref(random));
  const std::string bytes(reinterpret_cast<const char*>(words.data()), 24 * kMiB);
  const std::vector<std::string> before = DigestsOf(bytes);
  ASSERT_GT(before.size(), 12U);
  for (int edit = 0; edit < 5; ++edit) {
    std::string edited = bytes;
    edited.insert(random() % bytes.size(), 1 + random() % 1000, 'x');
    int fresh = 0;
    for (const std::string& digest : DigestsOf(edited))
      fresh += !std::ranges::count(before, digest);
    EXPECT_GE(fresh, 1);
    EXPECT_LE(fresh, 3);
  }
}

TEST(ChunksTest, AFileOfZerosOrOfNothingIsCutToo) {
  EXPECT_EQ(DigestsOf(std::string(5 * kMiB, '\0')).size(), 3U);
  EXPECT_EQ(DigestsOf("").size(), 0U);
}

}  // namespace
}  // namespace mlird::testing
