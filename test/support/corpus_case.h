#ifndef MLIRD_TEST_SUPPORT_CORPUS_CASE_H_
#define MLIRD_TEST_SUPPORT_CORPUS_CASE_H_

#include <set>

#include "mlird/pipelines.h"
#include "test/support/shared_lists.h"

namespace mlird::testing {

inline std::set<std::string> PassNames(Client& client) {
  std::set<std::string> names;
  const v1::ListPassesResponse listed = Must(ListPasses(client));
  for (const v1::PassDescription& pass : listed.passes()) names.insert(pass.name());
  return names;
}

// One of the corpus's command lines, taken apart.
struct CorpusCase {
  CorpusCase(const nlohmann::json& line, const std::set<std::string>& passes) {
    const std::vector<std::string> words = line["args"];
    std::vector<std::string> listed;
    for (size_t i = 0; i < words.size(); ++i) {
      const std::string& word = words[i];
      const size_t start = std::min(word.find_first_not_of('-'), word.size());
      const size_t equals = std::min(word.find('='), word.size());
      const std::string name = word.substr(start, equals - start);
      const std::string value = word.substr(std::min(equals + 1, word.size()));
      if (start == 0) {
        file = word;
      } else if (name == "o") {
        if (equals == word.size()) ++i;
      } else if (name.empty()) {
        continue;
      } else if (name == "pass-pipeline" || name == "p") {
        pipeline = equals == word.size() ? words.at(++i) : value;
      } else if (passes.contains(name)) {
        listed.push_back(absl::StrCat(name, "{", value, "}"));
      } else {
        flags.push_back(word);
      }
    }
    is_anchored = !pipeline.empty();
    if (!is_anchored) pipeline = absl::StrJoin(listed, ",");
    if (line["stdin"].is_string()) file = line["stdin"];
  }

  std::string file;
  std::string pipeline;
  // False for a list that was made from flags.
  bool is_anchored = false;
  std::vector<std::string> flags;
};

}  // namespace mlird::testing

#endif  // MLIRD_TEST_SUPPORT_CORPUS_CASE_H_
