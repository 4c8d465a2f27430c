// Reads the symbol tables of ELF files. Thread-safe. Runs in the server.

#ifndef MLIRD_SERVER_CRASHES_REPORT_SYMBOLS_H_
#define MLIRD_SERVER_CRASHES_REPORT_SYMBOLS_H_

#include <cstdint>
#include <map>
#include <set>
#include <string>

namespace mlird {

// The demangled name of the function at each address of `file`, or an empty one. The addresses
// are the file's own, before any relocation. Addresses that were not asked for before cost one pass
// over the symbol table, which is not kept.
std::map<uint64_t, std::string> FindFunctions(int file, const std::set<uint64_t>& addresses);

// Empty if the file holds nothing at that address.
std::string ReadProgramBytes(int file, uint64_t address, size_t size);

}  // namespace mlird

#endif  // MLIRD_SERVER_CRASHES_REPORT_SYMBOLS_H_
