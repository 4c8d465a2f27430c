#include "server/scheduler/programs.h"

#include <fcntl.h>
#include <re2/re2.h>
#include <unistd.h>

#include <filesystem>

#include "absl/strings/match.h"
#include "lib/base/elf_file.h"
#include "lib/base/units.h"
#include "lib/job/command.h"

namespace mlird {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMaxPrograms = 16;
// Its mlir-opt and mlir-translate are those that mlird's own stand for.
constexpr char kStockFolder[] = MLIRD_STOCK_FOLDER;

// Compilers whose names do not tell their project's *-opt.
constexpr std::pair<const char*, const char*> kOptOfCompiler[] = {
    {"bbc", "fir-opt"}, {"flang", "fir-opt"}, {"tco", "fir-opt"}};

// The first that `name_of` makes of the program's name, or of that of the file that it links to.
std::string Beside(const std::string& program,
                   absl::FunctionRef<std::string(const std::string&)> name_of) {
  std::error_code error;
  for (const fs::path& path : {fs::path(program), fs::canonical(program, error)}) {
    const std::string name = path.empty() ? "" : name_of(path.filename());
    const fs::path other = path.parent_path() / name;
    if (!name.empty() && access(other.c_str(), X_OK) == 0) return other;
  }
  return "";
}

// Whether `path` is a program that is linked against libMLIR.so itself.
bool UsesSharedMlir(const std::string& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  const ElfFile elf(file.get());
  const std::optional<Elf64_Shdr> names = elf.FindSection(".dynstr");
  const std::optional<Elf64_Shdr> entries = elf.FindSection(".dynamic");
  if (!names || !entries) return false;
  const size_t count = std::min<size_t>(entries->sh_size / sizeof(Elf64_Dyn), kKiB);
  return std::ranges::any_of(
      elf.Read<Elf64_Dyn>(entries->sh_offset, count), [&](const auto& entry) {
        return entry.d_tag == DT_NEEDED &&
               elf.Text(names->sh_offset + entry.d_un.d_val, 16).starts_with("libMLIR");
      });
}

}  // namespace

std::shared_ptr<Supervisor> ProgramsByPath::Get(const std::string& path,
                                                const std::optional<std::string>& library_path) {
  // It leaves outside the lock.
  std::shared_ptr<Supervisor> leaving;
  const absl::MutexLock lock(&mutex_);
  const auto known = std::ranges::find_if(programs_, [&](const auto& supervisor) {
    return supervisor->program() == path &&
           (!library_path || supervisor->toolchain().library_path() == *library_path);
  });
  if (known != programs_.end()) {
    programs_.splice(programs_.begin(), programs_, known);
    return programs_.front();
  }
  if (programs_.size() == kMaxPrograms) {
    leaving = std::move(programs_.back());
    programs_.pop_back();
  }
  v1::Toolchain toolchain;
  toolchain.set_name(path);
  toolchain.set_program(path);
  toolchain.set_library_path(library_path.value_or(""));
  return programs_.emplace_front(std::make_shared<Supervisor>(toolchain, Tool::kOpt, path));
}

std::vector<std::shared_ptr<Supervisor>> ProgramsByPath::All() const {
  const absl::MutexLock lock(&mutex_);
  return {programs_.begin(), programs_.end()};
}

std::string ToolBeside(Tool tool, const std::string& program) {
  const std::string found = Beside(program, [&](const std::string& name) {
    // Debian's mlir-opt-19 has an mlir-translate-19.
    const size_t opt = name.rfind("-opt");
    return ToolName(tool) + (opt == std::string::npos ? "" : name.substr(opt + strlen("-opt")));
  });
  // Under its plain name, a command that starts with it is known for one of that tool.
  std::error_code error;
  const fs::path file = fs::canonical(found, error);
  return file.filename() == ToolName(tool) ? file.string() : found;
}

std::string OptBeside(const std::string& program) {
  return Beside(program, [](const std::string& name) -> std::string {
    const std::string project = name.substr(0, name.find('-'));
    for (const auto& [compiler, opt] : kOptOfCompiler) {
      if (project == compiler) return opt;
    }
    const size_t translate = name.rfind("-translate");
    if (translate != std::string::npos) {
      return std::string(name).replace(translate, strlen("-translate"), "-opt");
    }
    return project + "-opt";
  });
}

bool IsOptTool(const std::string& path) {
  std::error_code error;
  const std::string name = fs::canonical(path, error).filename();
  if (absl::StrContains(name, "-translate")) return false;
  if (absl::StrContains(name, "opt") || !UsesSharedMlir(path)) return true;
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  const ElfFile elf(file.get());
  const Elf64_Shdr section = elf.FindSection(".dynstr").value_or(Elf64_Shdr());
  const std::vector<char> names =
      elf.Read<char>(section.sh_offset, std::min<uint64_t>(section.sh_size, 64 * kMiB));
  return absl::StrContains({names.data(), names.size()}, "MlirOptMain");
}

bool IsAnotherCompiler(const std::string& path) {
  static const LazyRE2 kToolName = {.pattern_ = R"(.+-(opt|translate)(-\d+)?)"};
  std::error_code error;
  const fs::path file = fs::canonical(path, error);
  const std::string name = file.filename();
  if (name.starts_with("mlird") || (ToolOfProgram(name) && file.parent_path() == kStockFolder)) {
    return false;
  }
  const Descriptor opened(open(file.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  return (RE2::FullMatch(name, *kToolName) && ElfFile(opened.get()).valid()) ||
         UsesSharedMlir(path);
}

}  // namespace mlird
