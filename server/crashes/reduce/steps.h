// The steps of a reduction. Each goes once over one part of a search's best case, and offers it
// smaller ones. They run in the server, and leave all reading of IR to children.

#ifndef MLIRD_SERVER_CRASHES_REDUCE_STEPS_H_
#define MLIRD_SERVER_CRASHES_REDUCE_STEPS_H_

#include "server/crashes/reduce/search.h"

namespace mlird {

// Passes, their options, flags and files.
void ShrinkCommand(Search& search);

// Replaces the first passes by their result, for a failure that needs what they do.
void ApplyFirstPasses(Judge& judge, Search& search);

uint32_t CountPasses(const std::string& pipeline);

// Functions, blocks, ops, operands and attributes. False if the input cannot be read, or does not
// fail any more once it has been read and printed.
bool ShrinkModule(JobRunner& runner, const Limits& server_limits, Search& search);

// Zero if the input cannot be read.
uint64_t CountOps(JobRunner& runner, const Limits& server_limits, const Case& failing);

// The parts of a file for --split-input-file.
void ShrinkToOnePart(Search& search);

// The lines that define attribute and type aliases, which is where MLIR prints what is large or
// nested, such as debug info. This needs no knowledge of their dialects.
void ShrinkAliases(Search& search);

// Statements, lines, brackets and words, with no regard to what they mean.
void ShrinkText(Search& search);

}  // namespace mlird

#endif  // MLIRD_SERVER_CRASHES_REDUCE_STEPS_H_
