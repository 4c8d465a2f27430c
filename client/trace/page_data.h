// What the page's script knows of a trace. page/data.js has the types.

#ifndef MLIRD_CLIENT_TRACE_PAGE_DATA_H_
#define MLIRD_CLIENT_TRACE_PAGE_DATA_H_

#include <string>
#include <vector>

#include "client/trace/alignment.h"

namespace mlird {

// The ids of the page's elements. Each is empty where the step has none.
std::string TextElement(uint64_t text);
std::string ListingElement(uint32_t listing);
std::string RowsElement(const v1::TraceStep& step);

struct SavedFile {
  std::string name;
  std::string element;
  const std::string* contents;
};

// The crash's reproducer, and then the files that it reads. They point into `tree`.
std::vector<SavedFile> ReproducerFiles(const v1::TraceTree& tree);

// Each is JSON.
std::string TraceData(const std::string& title, const v1::TraceTree& tree);
std::string HistoryData(const v1::TraceTree& tree);
std::string ListingData(const v1::TraceListing& listing);
std::string RowsData(const std::vector<AlignedRow>& rows);

}  // namespace mlird

#endif  // MLIRD_CLIENT_TRACE_PAGE_DATA_H_
