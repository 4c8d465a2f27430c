// The text of a pass pipeline as a tree, and back. There is no MLIR in here, so names are not
// looked up, and the server may use it too. Time and memory are linear in the text.
//
//   ParsedPipeline parsed =
//   ParsePipeline("builtin.module(func.func(cse),inline{max-iterations=2})"); if (parsed.ok()) {
//     parsed.elements[0].children.pop_back();
//     PrintPipeline(parsed.elements);  // builtin.module(func.func(cse))
//   }

#ifndef MLIRD_LIB_PIPELINE_SYNTAX_H_
#define MLIRD_LIB_PIPELINE_SYNTAX_H_

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace mlird {

// For nests, and for brackets in options. MLIR recurses on both without a limit.
inline constexpr int kMaxPipelineDepth = 256;
// Reading stops at this many errors, and no more warnings than this are kept.
inline constexpr size_t kMaxPipelineProblems = 100;

// Every offset is in bytes from the start of the text that was parsed.
struct PipelineOption {
  std::string name;
  // As written, with its quotes or braces. Unset where there is no "=".
  std::optional<std::string> value;
  size_t offset = 0;
  size_t value_offset = 0;
};

// A pass, `name{options}`, or a nest, `name(children)`, whose name is its anchor.
struct PipelineElement {
  std::string name;
  bool is_nest = false;
  std::vector<PipelineOption> options;
  std::vector<PipelineElement> children;
  size_t offset = 0;
};

struct PipelineProblem {
  enum class Level {
    // Layout that mlir-opt would not take, such as a comment.
    kNote,
    // The pipeline runs, though perhaps not as it was meant.
    kWarning,
    kError,
  };

  Level level = Level::kError;
  size_t offset = 0;
  std::string message;
  // Whether the tree holds a correction.
  bool corrected = true;
};

struct ParsedPipeline {
  // Whether there is no error.
  bool ok() const;

  // One nest for a pipeline in mlir-opt's form. After an error, the best guess at what was meant.
  std::vector<PipelineElement> elements;
  std::vector<PipelineProblem> problems;
};

// Takes what mlir-opt takes, and also a list with no anchor, comments, line continuations, and
// passes written as flags. Any bytes are safe.
ParsedPipeline ParsePipeline(std::string_view text);

// In the form that mlir-opt reads, with no space but that between options.
std::string PrintPipeline(const std::vector<PipelineElement>& elements);
std::string PrintPipeline(const PipelineElement& element);
// "a=1 b", without braces.
std::string PrintOptions(const std::vector<PipelineOption>& options);

// Splits what stands between a pass's braces, which is at `offset` in the pipeline.
std::vector<PipelineOption> ParseOptions(std::string_view text, size_t offset,
                                         std::vector<PipelineProblem>& problems);

// What a pass gets for a value: the part of it inside its quotes or braces.
std::string_view UnquoteValue(std::string_view value);

// The value of an option that is a list of these.
std::string QuoteList(const std::vector<std::string>& elements);

// The parts of a value between the commas that are outside all brackets and quotes.
std::vector<std::string_view> SplitValueAtCommas(std::string_view value);

// `text` in quotes for a message: cut if it is long, and with invisible characters spelt out.
std::string QuoteForMessage(std::string_view text);

}  // namespace mlird

#endif  // MLIRD_LIB_PIPELINE_SYNTAX_H_
