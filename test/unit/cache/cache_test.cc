#include <fcntl.h>
#include <unistd.h>

#include <filesystem>
#include <functional>
#include <map>
#include <random>
#include <set>
#include <thread>

#include "absl/strings/str_cat.h"
#include "gtest/gtest.h"
#include "lib/base/units.h"
#include "lib/job/command.h"
#include "server/cache/code_identity.h"
#include "server/cache/disk_tier.h"
#include "server/cache/entry.h"
#include "server/cache/key.h"
#include "test/support/programs.h"

namespace mlird::testing {
namespace {

using google::protobuf::Descriptor;
using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

// Each field of Job, and whether a result depends on it.
const std::map<std::string, bool>& JobFields() {
  static const auto& fields = *new std::map<std::string, bool>{
      {"input", true},          {"input_name", true},   {"pipeline", true},
      {"flags", true},          {"command", true},      {"files", true},
      {"emit", true},           {"target", true},       {"optimization_level", true},
      {"toolchain", true},      {"called_as", true},    {"cpu", true},
      {"features", true},       {"lower", true},        {"environment", true},
      {"unsent_folders", true}, {"absent_files", true}, {"working_directory", true},
      {"open", true},           {"streams", true},      {"reproduce_failure", true},
      {"input_blob", true},     {"no_output", true},    {"reuse_before", true},
      {"output_blob", false},   {"timeout", false},     {"memory_limit_bytes", false},
      {"no_cache", false}};
  return fields;
}

// Makes small changes from a tiny alphabet, so that jobs which a careless key confuses are common.
class Mutator {
 public:
  int Below(size_t bound) { return static_cast<int>(random_() % bound); }

  void ChangeAny(Message& message) {
    const Descriptor& type = *message.GetDescriptor();
    const FieldDescriptor& field = *type.field(Below(type.field_count()));
    // Where a blob lies is no part of a key.
    const bool is_place =
        &type == v1::Blob::descriptor() && (field.name() == "path" || field.name() == "inode");
    is_place ? ChangeAny(message) : Change(message, field);
  }

  void Change(Message& message, const FieldDescriptor& field) {
    const google::protobuf::Reflection& values = *message.GetReflection();
    if (field.is_repeated()) return ChangeList(message, field);
    switch (field.cpp_type()) {
      case FieldDescriptor::CPPTYPE_STRING:
        return values.SetString(&message, &field, Edit(values.GetString(message, &field)));
      case FieldDescriptor::CPPTYPE_MESSAGE:
        return ChangeAny(*values.MutableMessage(&message, &field));
      case FieldDescriptor::CPPTYPE_BOOL:
        return values.SetBool(&message, &field, !values.GetBool(message, &field));
      case FieldDescriptor::CPPTYPE_ENUM:
        return values.SetEnumValue(&message, &field, Below(7));
      case FieldDescriptor::CPPTYPE_INT32:
        return values.SetInt32(&message, &field, Below(4));
      case FieldDescriptor::CPPTYPE_UINT32:
        return values.SetUInt32(&message, &field, Below(4));
      case FieldDescriptor::CPPTYPE_INT64:
        return values.SetInt64(&message, &field, Below(4));
      case FieldDescriptor::CPPTYPE_UINT64:
        return values.SetUInt64(&message, &field, Below(4));
      default:
        FAIL() << "teach this test to change " << field.full_name();
    }
  }

 private:
  std::string Edit(std::string text) {
    const int place = Below(text.size() + 1);
    return Below(3) == 0 ? text.erase(place, 1) : text.insert(place, 1, "a \0"[Below(3)]);
  }

  void ChangeList(Message& message, const FieldDescriptor& field) {
    const google::protobuf::Reflection& values = *message.GetReflection();
    const int size = values.FieldSize(message, &field);
    const bool of_messages = field.cpp_type() == FieldDescriptor::CPPTYPE_MESSAGE;
    const int kind = size == 0 ? 0 : Below(4);
    const int i = Below(std::max(size, 1));
    if (kind == 0 && of_messages) {
      values.AddMessage(&message, &field);
    } else if (kind == 0) {
      values.AddString(&message, &field, Edit(""));
    } else if (kind == 1) {
      values.SwapElements(&message, &field, i, Below(size));
    } else if (of_messages) {
      ChangeAny(*values.MutableRepeatedMessage(&message, &field, i));
    } else {
      values.SetRepeatedString(&message, &field, i,
                               Edit(values.GetRepeatedString(message, &field, i)));
    }
  }

  std::mt19937 random_{20240607};  // NOLINT: the same cases on every run.
};

TEST(KeyTest, EveryFieldOfAJobIsClassified) {
  const Descriptor& type = *v1::Job::descriptor();
  for (int i = 0; i < type.field_count(); ++i) {
    EXPECT_TRUE(JobFields().contains(std::string(type.field(i)->name())))
        << "decide whether a result depends on " << type.field(i)->full_name();
  }
}

TEST(KeyTest, ChangingAnyOneThingThatAResultDependsOnChangesTheKey) {
  Mutator mutator;
  std::map<std::string, std::string> job_of_key;
  std::set<std::string> changed_fields;
  for (int round = 0; round < 500; ++round) {
    v1::Job job;
    for (int i = mutator.Below(80); i > 0; --i) mutator.ChangeAny(job);
    const std::string key = CacheKey("compiler", job);
    ASSERT_NE(CacheKey("another compiler", job), key);
    for (const auto& [name, matters] : JobFields()) {
      v1::Job changed = job;
      mutator.Change(changed, *v1::Job::descriptor()->FindFieldByName(name));
      if (changed.SerializeAsString() == job.SerializeAsString()) continue;
      changed_fields.insert(name);
      const std::string changed_key = CacheKey("compiler", changed);
      ASSERT_EQ(changed_key != key, matters) << name << " of " << changed.DebugString();

      // Nor do any two of all these jobs share a key.
      changed.clear_timeout();
      changed.clear_memory_limit_bytes();
      changed.clear_no_cache();
      changed.clear_output_blob();
      const std::string bytes = changed.SerializeAsString();
      ASSERT_EQ(job_of_key.emplace(changed_key, bytes).first->second, bytes);
    }
  }
  EXPECT_EQ(changed_fields.size(), JobFields().size());
}

bool Measures(const std::vector<std::string>& words,
              const std::map<std::string, std::string>& files = {}) {
  v1::Job job;
  job.add_command("mlir-opt");
  job.mutable_command()->Add(words.begin(), words.end());
  for (const auto& [name, contents] : files) {
    job.add_files()->set_name(name);
    job.mutable_files()->rbegin()->set_contents(contents);
  }
  return PrintsMeasurements(job);
}

TEST(KeyTest, TimingsAndStatisticsAreFoundInFlagsAndResponseFiles) {
  for (const char* flag :
       {"--mlir-timing", "-mlir-timing=true", "--mlir-pass-statistics", "--stats", "--time-passes",
        "--profile-actions-to=p.json", "--pass-pipeline=any(print-op-stats)"}) {
    EXPECT_TRUE(Measures({"a.mlir", flag})) << flag;
    EXPECT_TRUE(Measures({"@./d/../outer"},
                         {{"outer", "--cse @inner"}, {"inner", absl::StrCat("'", flag, "'\r\n")}}))
        << flag;
  }
  EXPECT_FALSE(Measures({"timing.mlir", "--generate-runtime-verification", "-o=stats"}));
  EXPECT_FALSE(
      Measures({"a.mlir", "@loop"}, {{"loop", "@loop"}, {"a.mlir", "// RUN: --mlir-timing"}}));
}

TEST(EntryTest, AnyChangedOrMissingByteOrAnotherKeyIsNoEntry) {
  v1::JobResult result;
  result.set_output("module {}");
  result.add_diagnostics()->set_message("a warning");
  const std::string bytes = result.output() + EntryTail("key", result, 7);
  const CacheEntry entry = ParseEntry("key", bytes).value_or(CacheEntry());
  EXPECT_EQ(entry.result.DebugString(), result.DebugString());
  EXPECT_EQ(entry.memory_limit_bytes, 7);
  EXPECT_FALSE(ParseEntry("another key", bytes));
  for (size_t i = 0; i < bytes.size(); ++i) {
    std::string damaged = bytes;
    damaged[i] ^= 1;
    EXPECT_FALSE(ParseEntry("key", damaged)) << i;
    EXPECT_FALSE(ParseEntry("key", bytes.substr(0, i))) << i;
  }
}

std::string Key(int number) { return CacheKey(absl::StrCat(number), {}); }

uint64_t FolderBytes(const TempFolder& folder) {
  uint64_t bytes = 0;
  for (const auto& file : std::filesystem::directory_iterator(folder.path())) {
    std::error_code gone;
    const uint64_t size = file.file_size(gone);
    if (!gone) bytes += size;
  }
  return bytes;
}

TEST(DiskTierTest, ItKeepsWithinItsLimitAndKeepsWhatIsUsed) {
  const TempFolder folder;
  const std::string foreign = folder.Write("notes.txt", "");
  DiskTier disk(folder.path(), kMiB);
  for (int i = 0; i < 200; ++i) {
    ASSERT_TRUE(disk.Write(Key(i), std::string(30'000, 'x'), "").ok());
    ASSERT_TRUE(disk.Read(Key(0))) << i;
    ASSERT_LE(FolderBytes(folder), kMiB);
  }
  EXPECT_FALSE(disk.Read(Key(1)));
  EXPECT_TRUE(absl::IsOutOfRange(disk.Write(Key(1), std::string(kMiB, 'x'), "")));
  EXPECT_TRUE(disk.Write(Key(1), std::string(500'000, 'x'), "").ok());
  EXPECT_TRUE(disk.Read(Key(199)));
  EXPECT_TRUE(Exists(foreign));
}

TEST(DiskTierTest, TwoMayShareAFolderAndASmallerLimitTrimsIt) {
  const TempFolder folder;
  const auto use = [&] {
    DiskTier disk(folder.path(), kMiB);
    for (int i = 0; i < 500; ++i) {
      const std::string value(10'000 + i % 150, 'x');
      disk.Write(Key(i % 150), value, "").IgnoreError();
      EXPECT_EQ(disk.Read(Key(i % 150)).value_or(value), value);
    }
  };
  std::thread other(use);
  use();
  other.join();
  ASSERT_GT(FolderBytes(folder), 100 * kKiB);
  const DiskTier small(folder.path(), 100 * kKiB);
  EXPECT_TRUE(Eventually([&] { return FolderBytes(folder) <= 100 * kKiB; }));
}

TEST(CodeIdentityTest, ItIsOfTheCodeAndNotOfItsPath) {
  const TempFolder folder;
  const auto identity = [](const std::string& path) {
    const mlird::Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    return Must(CodeIdentity({file.get()}));
  };
  std::filesystem::copy_file("/bin/sleep", folder / "sleep");
  EXPECT_EQ(identity(folder / "sleep"), identity("/bin/sleep"));
  EXPECT_NE(identity("/bin/true"), identity("/bin/sleep"));
  EXPECT_NE(identity(folder.Write("a", "no build id")), identity(folder.Write("b", "no build ID")));
}

}  // namespace
}  // namespace mlird::testing
