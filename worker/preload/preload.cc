// The library that a program gets through LD_PRELOAD to be served as it is. The C library starts
// every program's main through one function, and this takes that function's place.
//
// The fork server is a library of its own, so that it can be loaded apart from the program's
// symbols.

#include <dlfcn.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <initializer_list>

#include "lib/wire/zygote_protocol.h"
#include "worker/preload/fork_server.h"

namespace mlird {
namespace {

MainFunction program_main = nullptr;
decltype(&MlirdFinishJob) finish = nullptr;

void AtExit(int exit_code, void* /*argument*/) {
  if (finish != nullptr) finish(exit_code);
}

// A compiler may well have another protobuf than mlird's. If not, the fork server is better off
// with the program's symbols, as its allocator may be among them.
int Binding() {
  for (const char* symbol : {"_ZN6google8protobuf8internal26fixed_address_empty_stringB5cxx11E",
                             "_ZN6google8protobuf8internal26fixed_address_empty_stringE",
                             "_ZTVN6google8protobuf11MessageLiteE"}) {
    if (dlsym(RTLD_DEFAULT, symbol) != nullptr) return RTLD_DEEPBIND;
  }
  return 0;
}

int ServeInPlaceOfMain(int /*argc*/, char** /*argv*/, char** /*environment*/) {
  close(kPreloadDescriptor);
  void* library = dlopen(getenv(kForkServerVariable), RTLD_NOW | RTLD_LOCAL | Binding());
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
