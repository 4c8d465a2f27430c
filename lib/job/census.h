// Questions about the census of a module, which the server and a child have to answer alike.
//
// A pattern is a shell wildcard for an op's name, such as "arith.*". After a colon, it can also ask
// for a part of the op's types, as in "arith.*:tensor", or for an op with no translation to LLVM
// IR, as in "*:foreign".

#ifndef MLIRD_LIB_JOB_CENSUS_H_
#define MLIRD_LIB_JOB_CENSUS_H_

#include <string>
#include <string_view>

#include "mlird/internal/lower.pb.h"

namespace mlird {

using internal::Census;
using Patterns = google::protobuf::RepeatedPtrField<std::string>;

inline constexpr char kCastOp[] = "builtin.unrealized_conversion_cast";

bool Matches(const Census::Kind& kind, const Patterns& patterns);
bool Matches(const Census& census, const Patterns& patterns);

// By `when` and `unless` alone.
bool Applies(const internal::TrialStep& step, const Census& census);

// Null if there is no such op.
const Census::Kind* FindKind(const Census& census, std::string_view name);
uint64_t CountOf(const Census& census, std::string_view name);

bool HasForeignOps(const Census& census);
bool HasTensors(const Census::Kind& kind);

}  // namespace mlird

#endif  // MLIRD_LIB_JOB_CENSUS_H_
