#ifndef MLIRD_CLIENT_RENDER_DIAGNOSTIC_H_
#define MLIRD_CLIENT_RENDER_DIAGNOSTIC_H_

#include <string>

#include "client/render/output.h"
#include "mlird/v1/diagnostic.pb.h"

namespace mlird {

// FILE:LINE:COLUMN, not yet safe for a terminal.
std::string FormatLocation(const v1::Location& location);

// As mlir-opt prints it, with source line, caret and notes. Safe for a terminal.
std::string RenderDiagnostic(const v1::Diagnostic& diagnostic, const Painter& paint);

}  // namespace mlird

#endif  // MLIRD_CLIENT_RENDER_DIAGNOSTIC_H_
