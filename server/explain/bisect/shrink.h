#ifndef MLIRD_SERVER_EXPLAIN_BISECT_SHRINK_H_
#define MLIRD_SERVER_EXPLAIN_BISECT_SHRINK_H_

#include "mlird/v1/bisect_service.pb.h"
#include "server/explain/bisect/lab.h"

namespace mlird {

// Makes a lit test for the response's guilty pass, and shrinks it for as long as that pass changes
// its result. `earlier` are the passes that come between `input` and that one. Where there can be
// no test, a caveat says why. The lab is of no other use afterwards.
void ShrinkProgram(Lab& lab, const std::string& input, const std::string& earlier,
                   absl::Time deadline, const std::function<void(std::string)>& on_progress,
                   v1::BisectResponse& response);

}  // namespace mlird

#endif  // MLIRD_SERVER_EXPLAIN_BISECT_SHRINK_H_
