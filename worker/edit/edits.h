// Where each kind of edit applies in a module, and what it does there. Runs in a child.

#ifndef MLIRD_WORKER_EDIT_EDITS_H_
#define MLIRD_WORKER_EDIT_EDITS_H_

#include <cstdint>

#include "mlird/internal/edit.pb.h"

namespace mlir {
class Operation;
}  // namespace mlir

namespace mlird {

internal::EditSurvey SurveySites(mlir::Operation* root, const internal::EditTask& task);

// Applies the task's edit to the sites from `begin` up to `end`.
void EditSites(mlir::Operation* root, const internal::EditTask& task, uint64_t begin, uint64_t end);

}  // namespace mlird

#endif  // MLIRD_WORKER_EDIT_EDITS_H_
