#include "worker/preload/dump_seams.h"

#include <unistd.h>
#include <xxhash.h>

#include <algorithm>
#include <chrono>
#include <mutex>
#include <unordered_set>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "lib/base/compression.h"
#include "lib/base/seam.h"
#include "lib/wire/fields.h"
#include "mlird/internal/dumps.pb.h"
#include "mlird/v1/trace_service.pb.h"
#include "worker/preload/outline.h"

namespace mlird {
namespace {

using Clock = std::chrono::steady_clock;

constexpr absl::string_view kDumpStart = "// -----// IR Dump ";
constexpr absl::string_view kDumpEnd = "\n\n";
constexpr absl::string_view kPipelineStart = "Pass Manager with ";
constexpr absl::string_view kPipelineEnd = ")\n\n";
constexpr absl::string_view kPartMarker = "// -----\n";

// Such as "After CSE Failed (cse) ('func.func' operation: @f) //----- //".
void ReadHeader(absl::string_view header, internal::Dump& dump) {
  const bool is_before = absl::ConsumePrefix(&header, "Before ");
  absl::ConsumePrefix(&header, "After ");
  header = header.substr(0, std::min(header.find(" ('"), header.find(" //-")));
  // A class can be called "(anonymous namespace)::Pass", so the name is looked for at the end.
  if (const size_t name = header.rfind(" ("); name != header.npos && header.back() == ')') {
    dump.set_pass_name(ValidUtf8(std::string(header.substr(name + 2, header.size() - name - 3))));
    header = header.substr(0, name);
  }
  const bool has_failed = !is_before && absl::ConsumeSuffix(&header, " Failed");
  dump.set_kind(has_failed ? internal::DUMP_KIND_FAILED : internal::DUMP_KIND_AFTER);
  if (is_before) dump.set_kind(internal::DUMP_KIND_BEFORE);
  dump.set_pass_class(ValidUtf8(std::string(header)));
}

class Listener {
 public:
  Listener(Child& child, internal::ListenRequest request)
      : child_(child), request_(std::move(request)) {}

  // Returns whether the bytes are taken, and so not to be written.
  bool Hear(int fd, absl::string_view bytes) {
    const std::lock_guard lock(mutex_);
    if (fd == STDOUT_FILENO) {
      if (request_.takes_output()) output_.append(bytes.data(), bytes.size());
      return request_.takes_output();
    }
    if (text_.empty()) {
      if (!absl::StartsWith(bytes, kDumpStart) && bytes != kPipelineStart) return false;
      begin_ = Now();
    }
    text_.append(bytes.data(), bytes.size());
    const bool is_pipeline = absl::StartsWith(text_, kPipelineStart);
    if (is_pipeline ? absl::EndsWith(text_, kPipelineEnd) : bytes == kDumpEnd) End(is_pipeline);
    return true;
  }

  void ReportOutput() {
    const std::lock_guard lock(mutex_);
    if (!request_.takes_output()) return;
    std::vector<std::string> parts(1);
    for (absl::string_view rest = output_; !rest.empty();) {
      const absl::string_view line = rest.substr(0, std::min(rest.find('\n'), rest.size() - 1) + 1);
      rest.remove_prefix(line.size());
      if (line == kPartMarker) {
        parts.emplace_back();
      } else {
        parts.back().append(line.data(), line.size());
      }
    }
    for (std::string& part : parts) {
      if (part.ends_with("\n\n")) part.pop_back();
      internal::Dump dump;
      dump.set_kind(internal::DUMP_KIND_OUTPUT);
      if (!part.empty()) Digest(part, dump);
      if (request_.plain_texts()) dump.set_text(std::move(part));
      child_.ReportExtension(dump);
    }
  }

 private:
  int64_t Now() const { return std::chrono::nanoseconds(Clock::now() - start_).count(); }

  void End(bool is_pipeline) {
    const std::string all = std::exchange(text_, {});
    const size_t body = std::min(all.find('\n') + 1, all.size() - kDumpEnd.size());
    std::string text = all.substr(body, all.size() - kDumpEnd.size() - body);
    const bool is_last = ++dumps_ == request_.stop_after();
    internal::Dump dump;
    if (is_pipeline) {
      dump.set_kind(internal::DUMP_KIND_PIPELINE);
    } else {
      ReadHeader(absl::StripPrefix(absl::string_view(all).substr(0, body), kDumpStart), dump);
      Digest(text, dump);
    }
    if (is_pipeline || (is_last && request_.plain_texts())) dump.set_text(std::move(text));
    dump.set_error_offset(std::max<off_t>(lseek(STDERR_FILENO, 0, SEEK_CUR), 0));
    dump.set_begin_nanoseconds(begin_);
    dump.set_end_nanoseconds(Now());
    child_.ReportExtension(dump);
    if (is_last) child_.Finish(0);
  }

  void Digest(const std::string& text, internal::Dump& dump) {
    dump.set_id(std::max<uint64_t>(XXH3_64bits(text.data(), text.size()), 1));
    const bool is_traced = dump.kind() == internal::DUMP_KIND_BEFORE ? request_.trace_before()
                                                                     : request_.trace_after();
    if ((!is_traced && !request_.outlines()) || !sent_.insert(dump.id()).second) return;
    if (request_.outlines()) {
      internal::Outline outline = OutlineGenericForm(text);
      outline.set_id(dump.id());
      child_.ReportExtension(outline);
      return;
    }
    v1::TraceResponse response;
    response.mutable_ir()->set_id(dump.id());
    response.mutable_ir()->set_zstd_text(Compress(text));
    child_.ReportExtension(response);
  }

  Child& child_;
  const internal::ListenRequest request_;
  const Clock::time_point start_ = Clock::now();

  // Recursive, since a fatal error in here prints too.
  std::recursive_mutex mutex_;
  // Of the dump that is being printed, from its header on.
  std::string text_;
  int64_t begin_ = 0;
  uint64_t dumps_ = 0;
  std::string output_;
  std::unordered_set<uint64_t> sent_;
};

Listener* listener = nullptr;

}  // namespace

void ListenForDumps(Child& child, std::vector<std::string>& words) {
  for (const google::protobuf::Any& probe : child.request().probes()) {
    internal::ListenRequest request;
    if (!probe.UnpackTo(&request)) continue;
    words.insert(std::ranges::find(words, "--"), request.flags().begin(), request.flags().end());
    listener = new Listener(child, std::move(request));
  }
}

void FinishListening() {
  if (listener != nullptr) listener->ReportOutput();
}

ssize_t RealWrite(int fd, const void* buffer, size_t size) MLIRD_REAL("write");
ssize_t WrapWrite(int fd, const void* buffer, size_t size) MLIRD_WRAP("write");
ssize_t WrapWrite(int fd, const void* buffer, size_t size) {
  const bool is_heard = listener != nullptr && (fd == STDOUT_FILENO || fd == STDERR_FILENO);
  if (is_heard && listener->Hear(fd, {static_cast<const char*>(buffer), size})) {
    return static_cast<ssize_t>(size);
  }
  return RealWrite(fd, buffer, size);
}

}  // namespace mlird
