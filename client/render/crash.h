#ifndef MLIRD_CLIENT_RENDER_CRASH_H_
#define MLIRD_CLIENT_RENDER_CRASH_H_

#include <string>

#include "client/render/output.h"
#include "mlird/v1/crash.pb.h"

namespace mlird {

// The report for a person. Safe for a terminal.
std::string RenderCrash(const v1::Crash& crash, const Painter& paint);

}  // namespace mlird

#endif  // MLIRD_CLIENT_RENDER_CRASH_H_
