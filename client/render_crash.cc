#include "client/render_crash.h"

#include "absl/strings/str_cat.h"

namespace mlird {

std::string RenderCrash(const v1::Crash& crash, const Painter& paint) {
  return absl::StrCat("mlird: ", paint(Color::kRed, "error: "),
                      paint(Color::kBold, crash.message()), "\n");
}

}  // namespace mlird
