// The crash store's contents, for a person.

#ifndef MLIRD_CLIENT_RENDER_STORED_CRASH_H_
#define MLIRD_CLIENT_RENDER_STORED_CRASH_H_

#include <string>

#include "client/render/output.h"
#include "mlird/v1/crash_store_service.pb.h"

namespace mlird {

// These are safe for a terminal.
std::string RenderCrashList(const v1::ListCrashesResponse& list);
std::string RenderStoredCrash(const v1::StoredCrash& stored, const Painter& paint);
std::string RenderReplays(const v1::ReplayCrashesResponse& response);

// Markdown, ready to file. All text that came from a job stands in code spans and blocks.
std::string RenderBugReport(const v1::StoredCrash& stored);

}  // namespace mlird

#endif  // MLIRD_CLIENT_RENDER_STORED_CRASH_H_
