#include "mlird/cpu.h"

#include <fstream>
#include <set>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"

namespace mlird {
namespace {

using Flags = std::set<std::string, std::less<>>;

// kFeatures has LLVM's names, each with the kernel's after a ":" where that is another.
#if defined(__x86_64__)
constexpr char kArchitecture[] = "x86_64";
constexpr char kFlagsLine[] = "flags";
constexpr char kFeatures[] =
    "sse3:pni ssse3 sse4.1:sse4_1 sse4.2:sse4_2 sse4a popcnt cx16 sahf:lahf_lm movbe lzcnt:abm "
    "bmi:bmi1 bmi2 adx aes pclmul:pclmulqdq sha:sha_ni rdrnd:rdrand rdseed rdpid fsgsbase xsave "
    "xsaveopt xsavec xsaves clflushopt clwb prfchw:3dnowprefetch gfni avx f16c fma fma4 xop avx2 "
    "vaes vpclmulqdq avxvnni:avx_vnni avx512f avx512cd avx512dq avx512bw avx512vl avx512ifma "
    "avx512vbmi avx512vbmi2:avx512_vbmi2 avx512vnni:avx512_vnni avx512bitalg:avx512_bitalg "
    "avx512vpopcntdq:avx512_vpopcntdq avx512bf16:avx512_bf16 avx512fp16:avx512_fp16 "
    "avx512vp2intersect:avx512_vp2intersect amx-tile:amx_tile amx-int8:amx_int8 amx-bf16:amx_bf16";

// For tuning. Of a model that is not known here, it is the nearest level of the architecture.
std::string CpuName(const Flags& flags) {
  const bool has_avx512 = flags.contains("avx512f");
  if (__builtin_cpu_is("amd") && flags.contains("clzero")) {
    if (has_avx512) return flags.contains("avx512_vp2intersect") ? "znver5" : "znver4";
    if (flags.contains("vaes")) return "znver3";
    return flags.contains("clwb") ? "znver2" : "znver1";
  }
  if (__builtin_cpu_is("intel") && flags.contains("avx2")) {
    if (flags.contains("amx_tile")) return "sapphirerapids";
    if (has_avx512) return flags.contains("avx512_vbmi2") ? "icelake-client" : "skylake-avx512";
    if (flags.contains("avx_vnni")) return "alderlake";
    return flags.contains("clflushopt") ? "skylake" : "haswell";
  }
  return flags.contains("avx2") ? "x86-64-v3" : "x86-64";
}
#elif defined(__aarch64__)
constexpr char kArchitecture[] = "aarch64";
constexpr char kFlagsLine[] = "Features";
constexpr char kFeatures[] =
    "fp-armv8:fp neon:asimd crc:crc32 lse:atomics aes sha2 sha3 sm4 rdm:asimdrdm fullfp16:asimdhp "
    "fp16fml:asimdfhm dotprod:asimddp complxnum:fcma jsconv:jscvt rcpc:lrcpc i8mm bf16 sve sve2 "
    "sme sme2";

std::string CpuName(const Flags& /*flags*/) { return "generic"; }
#else
constexpr char kArchitecture[] = "";
constexpr char kFlagsLine[] = "no such line";
constexpr char kFeatures[] = "";

std::string CpuName(const Flags& /*flags*/) { return ""; }
#endif

// The kernel lists only what programs can use, which in a virtual machine is less than the model's.
Flags ReadFlags() {
  std::ifstream file("/proc/cpuinfo");
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with(kFlagsLine)) return absl::StrSplit(line, ' ');
  }
  return {};
}

}  // namespace

absl::Status ResolveNativeCpu(v1::Job& job) {
  if (job.cpu() != "native") return absl::OkStatus();
  static const Flags& flags = *new Flags(ReadFlags());
  if (flags.empty()) {
    return absl::InvalidArgumentError("cannot tell which CPU this machine has; give --cpu a name");
  }
  if (job.target().empty()) job.set_target(absl::StrCat(kArchitecture, "-linux-gnu"));
  if (!absl::StartsWith(job.target(), kArchitecture)) {
    return absl::InvalidArgumentError(absl::StrCat("--cpu=native is this machine's ", kArchitecture,
                                                   ", and the target is ", job.target()));
  }
  std::vector<std::string> features;
  for (const absl::string_view entry : absl::StrSplit(kFeatures, ' ')) {
    const bool has_it = flags.contains(std::string(entry.substr(entry.find(':') + 1)));
    features.push_back(absl::StrCat(has_it ? "+" : "-", entry.substr(0, entry.find(':'))));
  }
  if (!job.features().empty()) features.push_back(job.features());
  job.set_cpu(CpuName(flags));
  job.set_features(absl::StrJoin(features, ","));
  return absl::OkStatus();
}

}  // namespace mlird
