// The words for a report of unconverted ops, which the notes of a failed compile and `mlird why`
// share. The text is not yet safe for a terminal.

#ifndef MLIRD_LIB_REPORT_WHY_TEXT_H_
#define MLIRD_LIB_REPORT_WHY_TEXT_H_

#include <string>
#include <vector>

#include "mlird/v1/why_service.pb.h"

namespace mlird {

// Such as "convert-arith-to-emitc has no pattern for 'arith.maximumf'".
std::string CauseSentence(const v1::UnconvertedOp& op);

// A line for each attempt, indented by its depth, and for each side of a cast.
std::vector<std::string> DetailLines(const v1::UnconvertedOp& op);

// The gist of both, for a table.
std::string ShortReason(const v1::UnconvertedOp& op);

// Such as "add convert-cf-to-llvm after convert-scf-to-cf", without the reason.
std::string EditPhrase(const v1::PipelineEdit& edit);

// Such as "1 op" and "2 ops".
std::string CountOfOps(uint64_t count);

// Such as "arith.addi (2), func.func, and 3 more kinds".
std::string KindList(const v1::WhyReport& report, int max_kinds);

}  // namespace mlird

#endif  // MLIRD_LIB_REPORT_WHY_TEXT_H_
