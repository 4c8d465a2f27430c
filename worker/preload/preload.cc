// The library that a program gets through LD_PRELOAD to be served as it is. The C library starts
// every program's main through one function, and this takes that function's place.
//
// The fork server is a library of its own, loaded apart from the program's symbols, since a
// compiler may well have another protobuf than mlird's.

#include <dlfcn.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "lib/wire/zygote_protocol.h"
#include "worker/preload/fork_server.h"

namespace mlird {
namespace {

MainFunction program_main = nullptr;
decltype(&MlirdFinishJob) finish = nullptr;

void AtExit(int exit_code, void* /*argument*/) {
  if (finish != nullptr) finish(exit_code);
}

int ServeInPlaceOfMain(int /*argc*/, char** /*argv*/, char** /*environment*/) {
  close(kPreloadDescriptor);
  void* library = dlopen(getenv(kForkServerVariable), RTLD_NOW | RTLD_LOCAL | RTLD_DEEPBIND);
  if (library == nullptr) {
    fprintf(stderr, "%s\n", dlerror());
    return EXIT_FAILURE;
  }
  finish = reinterpret_cast<decltype(finish)>(dlsym(library, "MlirdFinishJob"));
  const auto await = reinterpret_cast<decltype(&MlirdAwaitJob)>(dlsym(library, "MlirdAwaitJob"));
  int count = 0;
  char** words = await(&count);
  [[clang::musttail]] return program_main(count, words, environ);
}

}  // namespace

int StartMain(MainFunction main, int argc, char** argv, void* init, void* fini, void* loader_fini,
              void* stack_end) asm("__libc_start_main");
int StartMain(MainFunction main, int argc, char** argv, void* init, void* fini, void* loader_fini,
              void* stack_end) {
  program_main = main;
  // Before the program's constructors and the loader register theirs, so that it runs after them.
  on_exit(AtExit, nullptr);
  const auto start = reinterpret_cast<decltype(&StartMain)>(dlsym(RTLD_NEXT, "__libc_start_main"));
  [[clang::musttail]] return start(ServeInPlaceOfMain, argc, argv, init, fini, loader_fini,
                                   stack_end);
}

}  // namespace mlird
