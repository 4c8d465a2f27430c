#ifndef MLIRD_CLIENT_COMPARE_DIFFERENCES_H_
#define MLIRD_CLIENT_COMPARE_DIFFERENCES_H_

#include <string>
#include <vector>

#include "mlird/v1/comparison.pb.h"

namespace mlird {

// What a user of the two runs would find different. Where one died or was stopped, that is only
// the outcome: what it printed until then is no result.
std::vector<v1::Difference> FindDifferences(const v1::ComparedRun& a, const v1::ComparedRun& b);

// Such as "succeeds" or "crashes: SIGSEGV in pass cse".
std::string DescribeOutcome(const v1::JobResult& result);

// The hunks of a unified diff, without colour, as a message's text.
std::string PlainDiff(const std::string& a, const std::string& b);

}  // namespace mlird

#endif  // MLIRD_CLIENT_COMPARE_DIFFERENCES_H_
