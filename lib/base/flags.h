// Command lines. This is CLI11, kept behind one source file because it is slow to compile.

#ifndef MLIRD_LIB_BASE_FLAGS_H_
#define MLIRD_LIB_BASE_FLAGS_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/time/time.h"

namespace mlird {

// Names are as CLI11 takes them: "-o,--output", or "FILE" for a positional argument. A variable
// keeps its value where its flag is not given. Not thread-safe.
class Flags {
 public:
  // `program` is what the user types, such as "mlird compile". `footer` ends the help.
  Flags(const std::string& program, const std::string& summary, const std::string& footer);
  ~Flags();

  void Switch(const std::string& names, bool* value, const std::string& help);

  // `shape` stands for the value in the help, such as "FILE".
  void Text(const std::string& names, const std::string& shape, std::string* value,
            const std::string& help);
  void Text(const std::string& names, const std::string& shape, std::optional<std::string>* value,
            const std::string& help);
  // A flag that may be repeated, or all remaining positional arguments.
  void List(const std::string& names, const std::string& shape, std::vector<std::string>* values,
            const std::string& help);
  void Choice(const std::string& names, const std::vector<std::string>& choices, std::string* value,
              const std::string& help);
  void Number(const std::string& names, int64_t min, int64_t max, int64_t* value,
              const std::string& help);
  // One that is not negative.
  void Real(const std::string& names, std::optional<double>* value, const std::string& help);
  void Size(const std::string& names, uint64_t* bytes, const std::string& help);
  void Duration(const std::string& names, absl::Duration* value, const std::string& help);

  // Returns the exit code if the program is done: 0 after printing the help to `output`, or 2 after
  // printing what is wrong with `arguments` to `error`.
  std::optional<int> Parse(const std::vector<std::string>& arguments, int output = 1,
                           int error = 2);

  // The named flags, such as "--output" and "-o".
  std::vector<std::string> Names() const;

 private:
  struct Parser;
  std::unique_ptr<Parser> parser_;
};

}  // namespace mlird

#endif  // MLIRD_LIB_BASE_FLAGS_H_
