#include "worker/probes/trace/ir_sender.h"

#include <algorithm>

#include "mlir/IR/AsmState.h"
#include "xxhash.h"

namespace mlird {
namespace {

using mlir::Operation;

// On IR, the levels from 2 to 5 are both slower and worse.
constexpr int kZstdLevel = 1;

struct Place {
  unsigned line;
  unsigned indent;
  // In the list of ops.
  size_t index;
};

// The printer does not count a line break that an op's own printer writes as a plain character. So
// each op is looked for, from where it should be.
void CorrectLines(llvm::StringRef text, const std::vector<Operation*>& ops,
                  std::vector<Place>& places) {
  constexpr unsigned kMaxUncounted = 1000;
  const auto by_line = [](const Place& a, const Place& b) { return a.line < b.line; };
  if (!llvm::is_sorted(places, by_line)) llvm::sort(places, by_line);
  unsigned at = 1;
  unsigned shift = 0;
  for (Place& place : places) {
    for (; at < place.line + shift; ++at) text = text.split('\n').second;
    // An op of the default dialect is printed without that.
    const llvm::StringRef name = ops[place.index]->getName().stripDialect();
    llvm::StringRef rest = text;
    for (unsigned more = 0; more < kMaxUncounted && !rest.empty(); ++more) {
      const auto [line, after] = rest.split('\n');
      rest = after;
      if (line.find_first_not_of(' ') != place.indent || !line.contains(name)) continue;
      shift += more;
      break;
    }
    place.line += shift;
  }
}

v1::TraceListing ListOps(Operation* root, llvm::StringRef text,
                         const mlir::AsmState::LocationMap& printed, OpHistory& history) {
  const std::vector<Operation*> ops = OpsIn(root);
  std::vector<Place> places;
  for (size_t i = 0; i < ops.size(); ++i) {
    const auto found = printed.find(ops[i]);
    if (found != printed.end()) places.push_back({found->second.first, found->second.second, i});
  }
  CorrectLines(text, ops, places);
  std::vector<uint32_t> lines(ops.size());
  for (const Place& place : places) lines[place.index] = place.line;
  llvm::DenseMap<Operation*, uint32_t> lines_of_holders;
  for (const auto& [op, line] : llvm::zip(ops, lines)) {
    if (line == 0) line = lines_of_holders.lookup(op->getParentOp());
    if (op->getNumRegions() > 0) lines_of_holders[op] = line;
  }
  const std::vector<OpNumber> numbers = history.NumbersOf(ops);
  v1::TraceListing listing;
  listing.mutable_ops()->Add(numbers.begin(), numbers.end());
  listing.mutable_lines()->Add(lines.begin(), lines.end());
  return listing;
}

}  // namespace

void IrSender::Start(const mlir::OpPrintingFlags& flags) {
  flags_ = flags;
  printed_.clear();
}

IrSender::Sent IrSender::Send(Operation* op, const Version& version, bool is_valid) {
  {
    const std::lock_guard lock(mutex_);
    if (const auto found = printed_.find(version); found != printed_.end()) return found->second;
  }
  std::string text;
  llvm::raw_string_ostream stream(text);
  stream.SetBufferSize(64 << 10);
  mlir::OpPrintingFlags flags = flags_;
  if (is_valid) flags.assumeVerified();
  // Aliases would be collected from the whole module, which other threads are changing.
  if (op->getBlock() != nullptr) flags.useLocalScope();
  mlir::AsmState::LocationMap places;
  mlir::AsmState state(op, flags, history_ == nullptr ? nullptr : &places);
  op->print(stream, state);
  stream.flush();
  v1::TraceResponse listing;
  if (history_ != nullptr) *listing.mutable_listing() = ListOps(op, text, places, *history_);

  Sent sent = {.text = std::max<uint64_t>(XXH3_64bits(text.data(), text.size()), 1)};
  // Held until the text is sent, so that no step that refers to it can come first.
  const std::lock_guard lock(mutex_);
  if (sent_texts_.insert(sent.text).second) {
    v1::TraceResponse response;
    response.mutable_ir()->set_id(sent.text);
    std::string& packed = *response.mutable_ir()->mutable_zstd_text();
    packed.resize(ZSTD_compressBound(text.size()));
    const size_t size = ZSTD_compressCCtx(zstd_.get(), packed.data(), packed.size(), text.data(),
                                          text.size(), kZstdLevel);
    if (ZSTD_isError(size) != 0) llvm::report_bad_alloc_error("cannot compress the IR");
    packed.resize(size);
    child_.ReportExtension(response);
  }
  if (history_ != nullptr) {
    listing.mutable_listing()->set_id(sent.listing = ++listings_);
    child_.ReportExtension(listing);
  }
  return printed_[version] = sent;
}

}  // namespace mlird
