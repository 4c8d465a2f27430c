#include "worker/preload/outline.h"

#include <optional>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "lib/wire/fields.h"

namespace mlird {
namespace {

constexpr size_t kMaxDepth = 64;
constexpr size_t kNone = absl::string_view::npos;

// Takes a string literal off the start of `text`. The printer writes a quote in one as \22.
std::string TakeLiteral(absl::string_view& text) {
  std::string value;
  size_t at = 1;
  for (; at < text.size() && text[at] != '"'; ++at) {
    if (text[at] != '\\' || at + 2 >= text.size()) {
      value += text[at];
    } else if (int byte = 0; absl::SimpleHexAtoi(text.substr(at + 1, 2), &byte)) {
      value += static_cast<char>(byte);
      at += 2;
    } else {
      value += text[++at];
    }
  }
  text.remove_prefix(std::min(at + 1, text.size()));
  return ValidUtf8(value);
}

// A name in a dictionary within the op's own is not the op's.
std::optional<std::string> SymbolIn(absl::string_view line) {
  for (int braces = 0; !line.empty();) {
    const char first = line.front();
    if (first == '"') {
      TakeLiteral(line);
      continue;
    }
    line.remove_prefix(1);
    if (first == '{') ++braces;
    if (first == '}' && braces > 0) --braces;
    if (braces == 1 && (first == '{' || first == ' ') && absl::StartsWith(line, "sym_name = \"")) {
      line.remove_prefix(line.find('"'));
      return TakeLiteral(line);
    }
  }
  return std::nullopt;
}

void ReadLocation(absl::string_view line, internal::Outline& outline) {
  const size_t start = line.rfind(" loc(\"");
  if (start == kNone) return;
  line.remove_prefix(line.find('"', start));
  const std::string file = TakeLiteral(line);
  const std::vector<absl::string_view> parts = absl::StrSplit(line, absl::ByAnyChar(":) "));
  uint32_t row = 0;
  uint32_t column = 0;
  if (parts.size() < 3 || !absl::SimpleAtoi(parts[1], &row) ||
      !absl::SimpleAtoi(parts[2], &column)) {
    return;
  }
  outline.mutable_location()->set_file(file);
  outline.mutable_location()->set_line(row);
  outline.mutable_location()->set_column(column);
}

}  // namespace

internal::Outline OutlineGenericForm(absl::string_view text) {
  internal::Outline outline;
  // The ops whose regions are open. Null for one that is too deep.
  std::vector<internal::OutlinedOp*> open;
  for (absl::string_view line : absl::StrSplit(text, '\n')) {
    line = absl::StripLeadingAsciiWhitespace(line);
    if (absl::StartsWith(line, "})") && !open.empty()) {
      // Before MLIR 17, and in dialects without properties, the name comes after the regions.
      if (internal::OutlinedOp* op = open.back(); op != nullptr && !op->has_symbol()) {
        if (const auto symbol = SymbolIn(line)) op->set_symbol(*symbol);
      }
      open.pop_back();
      if (!open.empty()) continue;
      ReadLocation(line, outline);
      break;
    }
    if (absl::StartsWith(line, "%")) line.remove_prefix(std::min(line.find('"'), line.size()));
    if (!absl::StartsWith(line, "\"")) continue;

    const std::string name = TakeLiteral(line);
    ++(*outline.mutable_counts())[name];
    // With --mlir-print-value-users, a comment comes only after the regions.
    const bool has_regions = absl::EndsWith(line, "({");
    internal::OutlinedOp* op = nullptr;
    if ((has_regions || open.empty()) && open.size() < kMaxDepth) {
      op = outline.add_ops();
      op->set_depth(open.size());
      op->set_name(name);
      if (const auto symbol = SymbolIn(line)) op->set_symbol(*symbol);
    }
    if (has_regions) open.push_back(op);
    if (open.empty()) break;
  }
  return outline;
}

}  // namespace mlird
