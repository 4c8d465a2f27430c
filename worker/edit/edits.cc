#include "worker/edit/edits.h"

#include <functional>

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/Interfaces/FunctionInterfaces.h"
#include "worker/edit/foreign.h"
#include "worker/edit/surgeon.h"

namespace mlird {
namespace {

using mlir::Operation;

// Lists the sites of one kind of edit. They are applied from the last to the first, so an index
// into an op's operands or a block's arguments stays right.
class SiteFinder {
 public:
  using Site = std::function<void(Surgeon&)>;

  SiteFinder(Operation* root, const internal::EditTask& task) : root_(root), task_(task) {
    Visit(root, 0);
  }

  const std::vector<Site>& sites() const { return sites_; }
  uint32_t depths() const { return depths_; }

 private:
  void Visit(Operation* op, uint32_t level) {
    depths_ = std::max(depths_, level);
    AddSitesOf(op, level);
    for (mlir::Region& region : op->getRegions()) {
      for (Operation& inner : region.getOps()) Visit(&inner, level + 1);
    }
  }

  // A site that is void once `op` is gone.
  void Add(Operation* op, Site site) {
    sites_.emplace_back([op, site = std::move(site)](Surgeon& surgeon) {
      if (!surgeon.IsGone(op)) site(surgeon);
    });
  }

  void AddSitesOf(Operation* op, uint32_t level) {
    const bool removable = op != root_ && !IsTerminator(op);
    switch (task_.kind()) {
      case internal::EDIT_KIND_ERASE_OPS:
      case internal::EDIT_KIND_ERASE_USERS:
        if (removable && level == task_.depth() + 1) Add(op, [=](Surgeon& s) { s.Erase(op); });
        break;
      case internal::EDIT_KIND_UNWRAP_REGIONS:
        // A body outside its function would be smaller, and no example of anything.
        if (!removable || llvm::isa<mlir::FunctionOpInterface>(op) || IsForeignFunction(op)) break;
        for (unsigned i = 0; i < op->getNumRegions(); ++i) {
          Add(op, [=](Surgeon& s) { s.Unwrap(op, i); });
        }
        break;
      case internal::EDIT_KIND_EMPTY_REGIONS:
        for (unsigned i = 0; op != root_ && i < op->getNumRegions(); ++i) {
          if (!op->getRegion(i).empty()) Add(op, [=](Surgeon& s) { s.Empty(op, i); });
        }
        break;
      case internal::EDIT_KIND_CUT_BRANCHES:
        for (unsigned i = 0; op->getNumSuccessors() > 0 && i <= op->getNumSuccessors(); ++i) {
          Add(op, [=](Surgeon& s) { s.CutBranch(op, i); });
        }
        break;
      case internal::EDIT_KIND_BYPASS_OPS:
        for (unsigned i = 0; removable && i < op->getNumOperands(); ++i) {
          if (!llvm::is_contained(op->getResultTypes(), op->getOperand(i).getType())) continue;
          Add(op, [=](Surgeon& s) { s.Bypass(op, i); });
        }
        break;
      case internal::EDIT_KIND_FOLD_OPS:
        if (removable && op->isRegistered() && op->getNumOperands() > 0 && !op->use_empty()) {
          Add(op, [=](Surgeon& s) { s.Fold(op); });
        }
        break;
      case internal::EDIT_KIND_DROP_RESULTS:
        AddResults(op);
        break;
      case internal::EDIT_KIND_DROP_ARGUMENTS:
        AddArguments(op);
        break;
      case internal::EDIT_KIND_DROP_OPERANDS:
        for (unsigned i = 0; i < op->getNumOperands(); ++i) {
          Add(op, [=](Surgeon&) { Surgeon::DropOperand(op, i); });
        }
        break;
      case internal::EDIT_KIND_DROP_ATTRIBUTES:
        for (const mlir::NamedAttribute attribute : op->getAttrDictionary()) {
          Add(op, [=](Surgeon&) { DropAttribute(op, attribute.getName()); });
        }
        break;
      case internal::EDIT_KIND_SHRINK_ATTRIBUTES:
        for (const mlir::NamedAttribute attribute : op->getAttrDictionary()) {
          for (size_t i = 0; i < WaysToShrink(attribute.getValue()); ++i) {
            Add(op, [=, name = attribute.getName()](Surgeon&) {
              op->setAttr(name, Shrunk(op->getAttr(name), i));
            });
          }
        }
        break;
      case internal::EDIT_KIND_DROP_LOCATIONS:
        Add(op, [=](Surgeon&) { DropLocations(op); });
        break;
      default:
        if (op == root_) Add(op, [](Surgeon&) {});
    }
  }

  void AddResults(Operation* op) {
    if (auto function = llvm::dyn_cast<mlir::FunctionOpInterface>(op)) {
      for (unsigned i = 0; i < function.getNumResults(); ++i) {
        Add(op, [=](Surgeon& s) { s.DropFunctionResult(op, i); });
      }
    } else if (op != root_ && op->getNumRegions() > 0) {
      // Not through Add(): the op is rebuilt for each result that it loses.
      for (unsigned i = 0; i < op->getNumResults(); ++i) {
        sites_.emplace_back([=](Surgeon& s) { s.DropYieldedResult(op, i); });
      }
    }
  }

  void AddArguments(Operation* op) {
    for (mlir::Region& region : op->getRegions()) {
      for (mlir::Block& block : region) {
        for (unsigned i = 0; !block.empty() && i < block.getNumArguments(); ++i) {
          if (block.isEntryBlock() && !block.getArgument(i).use_empty()) continue;
          Add(op, [block = &block, i](Surgeon& s) {
            // It may have become the stand-in for another.
            if (!block->isEntryBlock() || block->getArgument(i).use_empty()) {
              s.DropArgument(block, i);
            }
          });
        }
      }
    }
  }

  static void DropAttribute(Operation* op, mlir::StringAttr name) {
    if (!op->removeDiscardableAttr(name)) op->removeAttr(name);
  }

  static size_t WaysToShrink(mlir::Attribute attribute) {
    if (const auto array = llvm::dyn_cast<mlir::ArrayAttr>(attribute)) return array.size();
    if (const auto named = llvm::dyn_cast<mlir::DictionaryAttr>(attribute)) return named.size();
    const auto dense = llvm::dyn_cast<mlir::DenseElementsAttr>(attribute);
    return dense && !dense.isSplat() && !dense.empty() ? 1 : 0;
  }

  template <typename Container>
  static mlir::Attribute Without(Container container, size_t index) {
    auto elements = llvm::to_vector(container.getValue());
    elements.erase(elements.begin() + index);
    return Container::get(container.getContext(), elements);
  }

  static mlir::Attribute Shrunk(mlir::Attribute attribute, size_t way) {
    if (const auto array = llvm::dyn_cast<mlir::ArrayAttr>(attribute)) return Without(array, way);
    if (const auto named = llvm::dyn_cast<mlir::DictionaryAttr>(attribute)) {
      return Without(named, way);
    }
    const auto dense = llvm::cast<mlir::DenseElementsAttr>(attribute);
    return mlir::DenseElementsAttr::get(dense.getType(), *dense.value_begin<mlir::Attribute>());
  }

  static void DropLocations(Operation* op) {
    const mlir::Location unknown = mlir::UnknownLoc::get(op->getContext());
    op->setLoc(unknown);
    for (mlir::Region& region : op->getRegions()) {
      for (mlir::Block& block : region) {
        for (mlir::BlockArgument argument : block.getArguments()) argument.setLoc(unknown);
      }
    }
  }

  Operation* const root_;
  const internal::EditTask& task_;
  std::vector<Site> sites_;
  uint32_t depths_ = 0;
};

}  // namespace

internal::EditSurvey SurveySites(Operation* root, const internal::EditTask& task) {
  const SiteFinder finder(root, task);
  internal::EditSurvey survey;
  survey.set_sites(finder.sites().size());
  survey.set_depths(finder.depths());
  return survey;
}

void EditSites(Operation* root, const internal::EditTask& task, uint64_t begin, uint64_t end) {
  const SiteFinder finder(root, task);
  Surgeon surgeon(root, task.is_program());
  if (task.kind() == internal::EDIT_KIND_FOLD_OPS) {
    // Constants flow forwards.
    for (uint64_t i = begin; i < end; ++i) finder.sites()[i](surgeon);
    return;
  }
  for (uint64_t i = end; i > begin; --i) finder.sites()[i - 1](surgeon);
  if (task.kind() == internal::EDIT_KIND_ERASE_USERS) surgeon.ReturnOrphans();
}

}  // namespace mlird
