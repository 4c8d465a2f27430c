// The runner's two tasks, whose standard input is an object: to run it, and to say where it died.

#include <dlfcn.h>
#include <unistd.h>
#include <unwind.h>

#include "lib/wire/fields.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/DebugInfo/Symbolize/Symbolize.h"
#include "llvm/ExecutionEngine/Orc/AbsoluteSymbols.h"
#include "llvm/ExecutionEngine/Orc/LLJIT.h"
#include "llvm/Object/ObjectFile.h"
#include "llvm/TargetParser/Host.h"
#include "mlir/ExecutionEngine/ExecutionEngine.h"
#include "worker/driver/program/interface.h"
#include "worker/runner/call.h"
#include "worker/runner/libraries.h"
#include "worker/runner/memory.h"
#include "worker/runtime/child.h"

namespace mlird {
namespace {

using mlir::ExecutionEngine;

struct Object {
  // It is leaked, as the process is about to end.
  static llvm::Expected<Object> Read() {
    auto input = llvm::errorOrToExpected(llvm::MemoryBuffer::getSTDIN());
    if (!input) return input.takeError();
    auto file = llvm::object::ObjectFile::createObjectFile(*input->release());
    if (!file) return file.takeError();
    if (const llvm::Triple own(llvm::sys::getProcessTriple());
        (*file)->getArch() != own.getArch()) {
      return llvm::createStringError("the program's target is not the server's, which is " +
                                     own.str());
    }
    for (const llvm::object::SymbolRef& symbol : (*file)->symbols()) {
      if (llvm::expectedToOptional(symbol.getName()) != kCallFunction) continue;
      return Object{file->release(), *llvm::cantFail(symbol.getSection()),
                    llvm::cantFail(symbol.getValue())};
    }
    return llvm::createStringError("the object has no entry");
  }

  const llvm::object::ObjectFile* file;
  llvm::object::SectionRef code;
  // Of kCallFunction, in `code`.
  uint64_t call_offset;
};

// A library that has both of these functions lists its symbols itself.
llvm::Error Load(const std::string& path, llvm::StringMap<void*>& symbols,
                 std::vector<ExecutionEngine::LibraryDestroyFn>& endings) {
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_GLOBAL);
  if (library == nullptr) {
    return llvm::createStringError("the server cannot load " + path +
                                   "; 'ldd' on it shows what it lacks");
  }
  void* start = dlsym(library, ExecutionEngine::kLibraryInitFnName);
  void* end = dlsym(library, ExecutionEngine::kLibraryDestroyFnName);
  if (start == nullptr || end == nullptr) return llvm::Error::success();
  reinterpret_cast<ExecutionEngine::LibraryInitFn>(start)(symbols);
  endings.push_back(reinterpret_cast<ExecutionEngine::LibraryDestroyFn>(end));
  return llvm::Error::success();
}

// The JIT is leaked.
llvm::Expected<llvm::orc::LLJIT&> Link(const Object& object,
                                       const llvm::StringMap<void*>& symbols) {
  auto made = llvm::orc::LLJITBuilder().create();
  if (!made) return made.takeError();
  llvm::orc::LLJIT& jit = *made->release();
  llvm::orc::SymbolMap given;
  for (const auto& symbol : symbols) {
    given[jit.mangleAndIntern(symbol.first())] = {llvm::orc::ExecutorAddr::fromPtr(symbol.second),
                                                  llvm::JITSymbolFlags::Exported};
  }
  if (auto error = jit.getProcessSymbolsJITDylib()->define(absoluteSymbols(std::move(given)))) {
    return error;
  }
  if (auto error = jit.addObjectFile(
          llvm::MemoryBuffer::getMemBuffer(object.file->getMemoryBufferRef(), false))) {
    return error;
  }
  auto& cause = *new std::string;
  jit.getExecutionSession().setErrorReporter([&cause](llvm::Error error) {
    cause = llvm::toString(
        llvm::handleErrors(std::move(error), [](const llvm::orc::SymbolsNotFound& missing) {
          std::set<llvm::StringRef> names;
          for (const auto& name : missing.getSymbols()) names.insert(*name);
          return llvm::createStringError("the program needs '" + llvm::join(names, "', '") +
                                         "', which neither it nor a library has");
        }));
  });
  auto call = jit.lookup(kCallFunction);
  if (call) return jit;
  const std::string said = llvm::toString(call.takeError());
  return llvm::createStringError(cause.empty() ? said : cause);
}

v1::CallTimes Time(EntryCall& call, EntryCall::Function* function, uint32_t count) {
  // What it prints has been seen once.
  fflush(stdout);
  close(STDOUT_FILENO);
  std::vector<absl::Duration> times(count);
  for (absl::Duration& time : times) {
    call.Reset();
    const auto start = std::chrono::steady_clock::now();
    call.Make(function);
    time = absl::FromChrono(std::chrono::steady_clock::now() - start);
  }
  std::ranges::sort(times);
  v1::CallTimes summary;
  summary.set_calls(count);
  *summary.mutable_least() = ToProto(times.front());
  *summary.mutable_median() = ToProto(times[count / 2]);
  *summary.mutable_most() = ToProto(times.back());
  return summary;
}

llvm::Error Run(Child& child, const internal::RunTask& task) {
  llvm::Expected<Object> object = Object::Read();
  if (!object) return object.takeError();
  internal::ProgramStarted started;
  std::vector<std::string> libraries = RunnerLibraries();
  started.mutable_libraries()->Add(libraries.begin(), libraries.end());
  const auto& own = task.call().shared_libraries();
  libraries.insert(libraries.begin(), own.begin(), own.end());

  llvm::StringMap<void*> symbols;
  std::vector<ExecutionEngine::LibraryDestroyFn> endings;
  for (const std::string& path : libraries) {
    if (llvm::Error error = Load(path, symbols, endings)) return error;
  }
  if (task.has_fill()) WatchMemory(task.fill(), task.checks_memory(), symbols);
  llvm::Expected<llvm::orc::LLJIT&> jit = Link(*object, symbols);
  if (!jit) return jit.takeError();
  const auto find = [&](const char* name) {
    return llvm::cantFail(jit->lookup(name)).toPtr<EntryCall::Function>();
  };
  EntryCall::Function* const function = find(kCallFunction);
  EntryCall call(task);
  if (const absl::Status status = call.Prepare(); !status.ok()) {
    return llvm::createStringError(std::string(status.message()));
  }

  // The unwinder allocates when it first meets new code, which a signal handler must not do.
  _Unwind_Backtrace([](_Unwind_Context*, void*) { return _URC_NO_REASON; }, nullptr);
  // What it prints before it dies is not lost.
  setvbuf(stdout, nullptr, _IOLBF, 0);
  started.set_code_start(reinterpret_cast<uint64_t>(function) - object->call_offset);
  started.set_code_size(object->code.getSize());
  child.ReportExtension(started);

  v1::RunResponse response;
  find(kStartFunction)(nullptr, nullptr);
  call.Make(function);
  call.AddResults(response);
  if (const uint32_t count = task.call().repeat(); count > 0) {
    *response.mutable_times() = Time(call, function, count);
  }
  find(kEndFunction)(nullptr, nullptr);
  for (const auto end : endings) end();
  child.ReportExtension(response);
  return llvm::Error::success();
}

llvm::Error Locate(Child& child, const internal::LocateTask& task) {
  llvm::Expected<Object> object = Object::Read();
  if (!object) return object.takeError();
  if (object->code.getSize() != task.code_size()) return llvm::Error::success();
  llvm::symbolize::LLVMSymbolizer::Options options;
  options.Demangle = false;
  llvm::symbolize::LLVMSymbolizer symbolizer(options);
  v1::Crash crash;
  for (const uint64_t offset : task.offsets()) {
    auto place = symbolizer.symbolizeCode(*object->file, {offset, object->code.getIndex()});
    if (!place) return place.takeError();
    if (place->FunctionName.starts_with("mlird.")) continue;
    v1::Frame& frame = *crash.add_frames();
    frame.set_function(ValidUtf8(place->FunctionName));
    if (place->Line == 0) continue;
    frame.mutable_location()->set_file(ValidUtf8(place->FileName));
    frame.mutable_location()->set_line(place->Line);
    frame.mutable_location()->set_column(place->Column);
  }
  if (!crash.frames().empty()) {
    crash.set_op_symbol(crash.frames(0).function());
    if (crash.frames(0).has_location()) *crash.mutable_op_location() = crash.frames(0).location();
  }
  child.ReportExtension(crash);
  return llvm::Error::success();
}

template <typename Task>
std::optional<int> DoIfAskedFor(Child& child, llvm::Error (*work)(Child&, const Task&)) {
  Task task;
  if (!child.request().task().UnpackTo(&task)) return std::nullopt;
  llvm::Error error = work(child, task);
  if (!error) return 0;
  internal::ChildEvent event;
  event.mutable_diagnostic()->set_severity(v1::SEVERITY_ERROR);
  event.mutable_diagnostic()->set_message(ValidUtf8(llvm::toString(std::move(error))));
  child.Report(event);
  return 1;
}

}  // namespace

std::optional<int> RunProgram(Child& child, mlir::DialectRegistry* /*registry*/) {
  return DoIfAskedFor(child, Run);
}

std::optional<int> LocateInProgram(Child& child, mlir::DialectRegistry* /*registry*/) {
  return DoIfAskedFor(child, Locate);
}

}  // namespace mlird
