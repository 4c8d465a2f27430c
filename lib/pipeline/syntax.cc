#include "lib/pipeline/syntax.h"

#include <algorithm>

#include "lib/pipeline/layout.h"

namespace mlird {
namespace {

using Level = PipelineProblem::Level;
constexpr size_t kNone = std::string_view::npos;

// Goes on after an error with what was most likely meant, so that one run finds them all.
class Parser {
 public:
  Parser(std::string_view text, std::vector<PipelineProblem>& problems)
      : text_(text), problems_(problems) {}

  // Reads up to the ")" that ends the list, or for the outermost list to the end of the text.
  std::vector<PipelineElement> List(int depth) {
    std::vector<PipelineElement> elements;
    size_t comma = kNone;
    size_t last_end = 0;
    for (SkipSpaces(); !AtEnd() && (Next() != ')' || depth == 0); SkipSpaces()) {
      if (Next() == ')' || Next() == '}') {
        Say(Level::kError, at_, std::string("unbalanced '") + Next() + "': it closes nothing");
        ++at_;
      } else if (Next() == ',' || Next() == ';') {
        if (Next() == ';') Say(Level::kError, at_, "passes are separated by a comma, not by ';'");
        if (elements.empty() || comma != kNone) {
          Say(Level::kError, at_, "there is no pass before this comma");
        }
        comma = at_++;
      } else {
        if (!elements.empty() && comma == kNone) WithoutComma(elements.back(), last_end, depth);
        elements.push_back(Element(depth));
        last_end = at_;
        comma = kNone;
      }
    }
    if (comma != kNone && !elements.empty()) {
      SayOnce(said_trailing_comma_, Level::kNote, comma, "a trailing comma is ignored");
    }
    return elements;
  }

 private:
  void WithoutComma(const PipelineElement& last, size_t last_end, int depth) {
    if (depth == 0 && Next() == '-') return;
    if (depth == 0 && text_.substr(last_end, at_ - last_end).find('\n') != kNone) {
      SayOnce(said_line_break_, Level::kNote, last_end, "a line break is read as a comma");
    } else {
      Say(Level::kError, last_end,
          "a comma is missing after " + QuoteForMessage(last.name + (last.is_nest ? "(...)" : "")));
    }
  }

  PipelineElement Element(int depth) {
    const size_t start = at_;
    while (!AtEnd() && Next() == '-') ++at_;
    const bool is_flag = at_ != start;
    PipelineElement element = {.offset = at_};
    at_ = std::min(text_.find_first_of(",;(){}= \t\n\v\f\r", at_), text_.size());
    element.name = text_.substr(element.offset, at_ - element.offset);
    if (element.name.empty()) {
      Say(Level::kError, start, "the name of a pass or an op is missing here", false);
    } else if (is_flag) {
      SayOnce(said_flag_, Level::kWarning, start,
              "a pass in a pipeline has no '--' before it; this is read as " +
                  QuoteForMessage(element.name));
    }

    if (Take('=')) {
      FlagOptions(element, is_flag);
    } else if (Take('{')) {
      BracedOptions(element);
    }
    if (Take('(')) Nest(element, depth);
    return element;
  }

  void Nest(PipelineElement& nest, int depth) {
    const size_t open = at_ - 1;
    if (depth == kMaxPipelineDepth) return TooDeep(open);
    if (!nest.options.empty()) {
      Say(Level::kError, nest.options[0].offset,
          "the nest " + QuoteForMessage(nest.name) + " takes no options; only a pass does");
      nest.options.clear();
    }
    nest.is_nest = true;
    nest.children = List(depth + 1);
    if (Take(')')) return;
    Say(Level::kError, open,
        "unbalanced parentheses: no ')' closes " + QuoteForMessage(nest.name + "("));
  }

  // Like mlir-opt, it counts braces in quotes too.
  void BracedOptions(PipelineElement& pass) {
    const size_t start = at_;
    for (size_t braces = 1; !AtEnd(); ++at_) {
      if (Next() == '{') ++braces;
      if (Next() == '}' && --braces == 0) return SetOptions(pass, start, at_++);
    }
    at_ = start;
    SkipToEndOfOptions([&] { return Next() == ')' || Next() == '\n'; });
    SetOptions(pass, start, at_);
    Say(Level::kError, start - 1,
        "unbalanced braces: no '}' closes the options of " + QuoteForMessage(pass.name));
  }

  // As on mlir-opt's command line: pass=a=1, or pass="a=1 b=2".
  void FlagOptions(PipelineElement& pass, bool is_flag) {
    const size_t start = at_;
    const bool is_quoted = !AtEnd() && (Next() == '"' || Next() == '\'');
    if (const size_t close = is_quoted ? text_.find(Next(), start + 1) : kNone; close != kNone) {
      at_ = close + 1;
      SetOptions(pass, start + 1, close);
    } else if (!AtEnd() && Next() == '{') {
      ++at_;
      BracedOptions(pass);
    } else {
      SkipToEndOfOptions([&] {
        if (Next() != ',') return Next() == ')' || IsSpace(Next());
        // A comma ends them unless a list goes on after it.
        const char after = at_ + 1 < text_.size() ? text_[at_ + 1] : ' ';
        return is_flag ? after == '-' || IsSpace(after) : after < '0' || after > '9';
      });
      SetOptions(pass, start, at_);
    }
    const std::string printed = PrintPipeline(pass);
    if (!BracesPair(printed)) {
      Say(Level::kError, start, "unbalanced braces in the options of " + QuoteForMessage(pass.name),
          false);
    } else if (!is_flag) {
      Say(Level::kError, start - 1, "options go in braces; write " + QuoteForMessage(printed));
    }
  }

  // Whether the first "{", if there is one, is closed by the last character.
  static bool BracesPair(std::string_view pass) {
    size_t braces = 0;
    for (size_t i = 0; i < pass.size(); ++i) {
      if (pass[i] == '{') ++braces;
      if (pass[i] == '}' && --braces == 0) return i + 1 == pass.size();
    }
    return braces == 0;
  }

  template <typename Predicate>
  void SkipToEndOfOptions(Predicate is_end) {
    for (size_t depth = 0; !AtEnd() && (depth > 0 || !is_end()); ++at_) {
      if (Next() == '(' || Next() == '{') ++depth;
      if ((Next() == ')' || Next() == '}') && depth > 0) --depth;
    }
  }

  void SetOptions(PipelineElement& pass, size_t start, size_t end) {
    std::string open;
    for (size_t i = start; i < end; ++i) {
      if (const size_t kind = std::string_view("({[").find(text_[i]); kind != kNone) {
        open += ")}]"[kind];
      } else if (!open.empty() && text_[i] == open.back()) {
        open.pop_back();
      }
      if (open.size() > kMaxPipelineDepth) return TooDeep(i);
    }
    pass.options = ParseOptions(text_.substr(start, end - start), start, problems_);
  }

  void TooDeep(size_t at) {
    Stop(at, "the pipeline is nested more than " + std::to_string(kMaxPipelineDepth) + " deep");
  }

  void Stop(size_t at, std::string message) {
    if (!stopped_) problems_.push_back({Level::kError, at, std::move(message), false});
    stopped_ = true;
  }

  void Say(Level level, size_t at, std::string message, bool corrected = true) {
    if (stopped_) return;
    if (level == Level::kError && ++errors_ == kMaxPipelineProblems) {
      return Stop(at, "too many errors; the rest of the pipeline is not read");
    }
    problems_.push_back({level, at, std::move(message), corrected});
  }

  void SayOnce(bool& said, Level level, size_t at, std::string message) {
    if (!said) Say(level, at, std::move(message));
    said = true;
  }

  // Moves past `c` if only spaces stand before it.
  bool Take(char c) {
    const size_t next = text_.find_first_not_of(kSpaces, at_);
    if (stopped_ || next == kNone || text_[next] != c) return false;
    at_ = next + 1;
    return true;
  }

  void SkipSpaces() { at_ = std::min(text_.find_first_not_of(kSpaces, at_), text_.size()); }
  bool AtEnd() const { return stopped_ || at_ >= text_.size(); }
  char Next() const { return text_[at_]; }

  const std::string_view text_;
  std::vector<PipelineProblem>& problems_;
  size_t at_ = 0;
  size_t errors_ = 0;
  bool stopped_ = false;
  bool said_trailing_comma_ = false;
  bool said_line_break_ = false;
  bool said_flag_ = false;
};

void Append(const PipelineElement& element, std::string& text);

void Append(const std::vector<PipelineElement>& elements, std::string& text) {
  for (const PipelineElement& element : elements) {
    if (&element != elements.data()) text += ',';
    Append(element, text);
  }
}

void Append(const PipelineElement& element, std::string& text) {
  text += element.name;
  if (!element.options.empty()) text.append("{").append(PrintOptions(element.options)).append("}");
  if (!element.is_nest) return;
  text += '(';
  Append(element.children, text);
  text += ')';
}

}  // namespace

bool ParsedPipeline::ok() const {
  return std::ranges::find(problems, Level::kError, &PipelineProblem::level) == problems.end();
}

ParsedPipeline ParsePipeline(std::string_view text) {
  ParsedPipeline parsed;
  const std::string words = BlankLayout(text, parsed.problems);
  parsed.elements = Parser(words, parsed.problems).List(0);
  return parsed;
}

std::string PrintPipeline(const std::vector<PipelineElement>& elements) {
  std::string text;
  Append(elements, text);
  return text;
}

std::string PrintPipeline(const PipelineElement& element) {
  std::string text;
  Append(element, text);
  return text;
}

}  // namespace mlird
