#ifndef MLIRD_CLIENT_API_CALLER_PROCESS_H_
#define MLIRD_CLIENT_API_CALLER_PROCESS_H_

#include <string>
#include <vector>

#include "mlird/v1/job.pb.h"

namespace mlird {

// What a program that this process started would inherit. Thread-safe.
v1::OpenAccess DescribeThisProcess();

// The descriptors that such a program would have, lowest first.
std::vector<int> InheritableDescriptors();

// How this process's standard streams are connected, for a job that cannot have the streams
// themselves.
v1::Streams DescribeStandardStreams();

// This process's, and no other's. See Call::client.
const std::string& ClientName();

// A program that has a command line says so first. Messages then name the flags that would help,
// unless MLIRD_NAME_FLAGS is 0, as it is where another client runs the program.
void DeclareFlags();
bool HasFlags();

// For a request's field `toolchain`. A program's path is made absolute, and a name stays as it is.
std::string ToolchainField(const std::string& name_or_path);

}  // namespace mlird

#endif  // MLIRD_CLIENT_API_CALLER_PROCESS_H_
