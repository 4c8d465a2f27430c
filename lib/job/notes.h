#ifndef MLIRD_LIB_JOB_NOTES_H_
#define MLIRD_LIB_JOB_NOTES_H_

#include <string>

#include "mlird/v1/result.pb.h"

namespace mlird {

// Adds something that mlird has to say of a job, after all that the job has said itself.
inline v1::Diagnostic& AddDiagnostic(v1::Severity severity, std::string message,
                                     v1::JobResult& result) {
  v1::Diagnostic& diagnostic = *result.add_diagnostics();
  diagnostic.set_severity(severity);
  diagnostic.set_message(std::move(message));
  diagnostic.set_error_output_offset(result.error_output().size());
  return diagnostic;
}

}  // namespace mlird

#endif  // MLIRD_LIB_JOB_NOTES_H_
